package search

import (
	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/value"
)

// spanCutter writes states in sheets that are small enough to be read for the sake of one.
type spanCutter struct {
	*runner
	next  span
	spans []span
	ends  []int // of each in words
	// firstBytes is what the first state of the next sheet took. The others are likely to share much of that.
	firstBytes int
}

func (r *runner) cutSpans(first int) *spanCutter {
	r.words = r.words[:0]
	return &spanCutter{runner: r, next: span{First: first}}
}

func (c *spanCutter) add(row []value.ID, parent, serial int) {
	const sheetBytes = 128 << 10
	if c.next.Count == 0 {
		c.next.FirstSerial = serial
	}
	c.next.Count++
	c.writer.add(row, parent, serial)
	if c.next.Count == 1 {
		c.firstBytes = c.writer.bytes()
	}
	if c.writer.bytes() >= max(sheetBytes, 2*c.firstBytes) {
		c.cut()
	}
}

func (c *spanCutter) cut() {
	if c.next.Count == 0 {
		return
	}
	c.words = c.writer.finish(c.words)
	c.spans = append(c.spans, c.next)
	c.ends = append(c.ends, len(c.words))
	c.next = span{First: c.next.First + c.next.Count}
}

// flush puts the states that have been added in one file, and returns their spans.
func (c *spanCutter) flush(at *stage, index int) []span {
	c.cut()
	spans := c.spans
	if len(spans) == 0 {
		return nil
	}
	var lists [][]uint64
	start := 0
	for _, end := range c.ends {
		lists = append(lists, c.words[start:end])
		start = end
	}
	for i, part := range c.write(at, index, disk.States, lists...) {
		spans[i].Part = part
	}
	c.words = c.words[:0]
	c.spans, c.ends = nil, nil
	return spans
}

// writeInitial lists the initial states in files, as the tasks of depth 0 take them. It may halt.
func (r *runner) writeInitial() (spans []span) {
	w, cutter := r.workers[0], r.cutSpans(0)
	row := make([]value.ID, r.layout.width())
	files := 0
	w.Level = 0
	w.plan.Init.Each(func() bool {
		w.Poll()
		copy(r.layout.state(row), w.Next)
		cutter.add(row, orphan, 0)
		if 8*len(r.words) > r.bytes/initialFileShare {
			spans = append(spans, cutter.flush(&stage{}, files)...)
			files++
		}
		return true
	})
	return append(spans, cutter.flush(&stage{}, files)...)
}
