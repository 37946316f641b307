package search

import (
	"errors"

	"github.com/lockstep/lockstep/model/internal/disk"
)

// joinSmallFiles keeps a narrow search from leaving a file for each depth.
func (c *coordinator) joinSmallFiles() error {
	from, whole, err := c.join(disk.States, len(c.States), func(i int) disk.Part { return c.States[i].Part })
	if from < len(c.States) {
		c.States[from].Count = countOf(c.States) - c.States[from].First
		c.States[from].Part = whole
		c.States = c.States[:from+1]
	}
	if err != nil {
		return err
	}
	from, whole, err = c.join(disk.Edges, len(c.Edges), func(i int) disk.Part { return c.Edges[i] })
	if from < len(c.Edges) {
		c.Edges = append(c.Edges[:from], whole)
	}
	return err
}

// join puts the small files at the end of a list in one, once there are many. That replaces the parts from an index on.
func (c *coordinator) join(kind disk.Kind, count int, part func(i int) disk.Part) (from int, whole disk.Part, err error) {
	// Only a large part has another after it in its file, so a small one at the start is alone.
	const smallWords = 4 << 10
	from = count
	for from > 0 && part(from-1).Offset == 0 && part(from-1).Words < smallWords {
		from--
	}
	if count-from < c.options.Disk.JoinedFiles {
		return count, disk.Part{}, nil
	}
	var words []uint64
	for i := from; i < count; i++ {
		if words, err = part(i).Append(c.store, words); err != nil {
			return count, disk.Part{}, err
		}
	}
	// No task of the round has this index.
	index := c.options.Disk.RoundTasks + c.options.Thresholds.BatchStates
	parts, err := disk.Write(c.store, disk.Name(c.ID, c.Round, index, kind), words)
	if err != nil {
		return count, disk.Part{}, err
	}
	for i := from; i < count; i++ {
		err = errors.Join(err, c.store.Remove(part(i).File))
	}
	return from, parts[0], err
}
