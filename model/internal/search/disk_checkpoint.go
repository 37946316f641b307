package search

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/standard"
)

// checkpoint is all that a search on disk has done, up to the end of a round. Change disk.Format with it.
type checkpoint struct {
	ID string
	// Premises and DataFiles have digests of what the search depends on, by name.
	Premises, DataFiles map[string]string

	Round     int
	Stats     eval.Stats
	Next, End int // the states of the depth in hand that are left to expand
	StrideEnd int // see stride
	Serial    int // of the next candidate

	Initial []span // as the initial predicate lists them, until all have been admitted
	States  []span
	Seen    [][]disk.Run // by partition

	Fired        []int
	Notes        []string
	Witnesses    standard.Witnesses
	Disagreement string // the first between states that the view merges

	Edges          []disk.Part
	EdgeCount      int
	NextCycleCheck int
}

// newID returns what disk.Name takes to tell one writer's files from another's.
func newID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it never fails
	return fmt.Sprintf("%x", id)
}

func newCheckpoint(options Options) checkpoint {
	return checkpoint{
		ID:             newID(),
		Serial:         1, // so that the zero Fate is no state's
		Seen:           make([][]disk.Run, options.Disk.Partitions),
		Witnesses:      standard.Witnesses{},
		NextCycleCheck: options.Thresholds.FirstCycleCheck,
	}
}

// files returns the names of those that it needs.
func (c *checkpoint) files() map[string]bool {
	names := map[string]bool{}
	for _, s := range slices.Concat(c.Initial, c.States) {
		names[s.File] = true
	}
	for _, run := range slices.Concat(c.Seen...) {
		names[run.File] = true
	}
	for _, part := range c.Edges {
		names[part.File] = true
	}
	return names
}

// resume takes up the folder's checkpoint, if it has one. It changes nothing in a folder that it refuses.
func (c *coordinator) resume() error {
	content, err := c.folder.Load()
	if err != nil {
		return err
	}
	c.checkpoint = newCheckpoint(c.options)
	if content == nil {
		c.Premises = premises(c.ID, c.analysis.Program(), c.options)
		return c.folder.Resume(nil)
	}
	if err := json.Unmarshal(content, &c.checkpoint); err != nil {
		return fmt.Errorf("the file %s %w", disk.CheckpointName, disk.ErrDamaged)
	}
	if name := changedPremise(c.Premises, premises(c.ID, c.analysis.Program(), c.options)); name != "" {
		return fmt.Errorf("%s %w", name, standard.ErrChanged)
	}
	if err := c.options.Inputs.Restore(c.DataFiles); err != nil {
		return err
	}
	c.isSaved = true
	return c.folder.Resume(c.files())
}

func (c *coordinator) save() error {
	c.DataFiles = c.options.Inputs.Digests()
	content, err := json.Marshal(&c.checkpoint)
	if err == nil {
		err = c.folder.Save(content, c.files())
	}
	c.isSaved = c.isSaved || err == nil
	return err
}
