package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockstep/lockstep/model/internal/disk"
)

// round takes some states of one depth through the phases. The checkpoint does not change until all are over.
type round struct {
	stage
	started    time.Time
	quota      *quota
	plannedEnd int  // see end
	isStride   bool // it is to take all that is left of one, whatever that costs
	expansions []*expandTask
	expanded   []report

	batches    []sifted
	fresh      []int // in each batch
	partitions []int // that got offers
	sifts      []disk.Sifted

	kept, linked []report
	states       []span // all, with those of this round

	// failed is the task with the failure that one worker would meet first, or nil.
	failed task
}

// play runs a round's phases. Each sees only what comes before the failure of the last, so its own failure comes first.
func (c *coordinator) play(ctx context.Context, r *round) (err error) {
	tasks := make([]task, len(r.expansions))
	for i, t := range r.expansions {
		tasks[i] = t
	}
	untilDue := func(done *report) bool {
		c.showProgress(done)
		return r.quota.isUsedUp(done.Offers, time.Since(r.started))
	}
	all := func(done *report) bool {
		c.showProgress(done)
		return false
	}
	if r.expanded, err = c.pool.run(ctx, tasks, untilDue); err != nil {
		return err
	}
	r.expansions = r.expansions[:len(r.expanded)]
	if i := slices.IndexFunc(r.expanded, func(r report) bool { return r.AtomFailed }); i >= 0 {
		r.failed = tasks[i]
	}
	r.noteFailure(tasks, r.expanded)
	if err := c.sift(ctx, r); err != nil {
		return err
	}

	tasks = nil
	number := c.Stats.Distinct
	for i, batch := range r.batches {
		if r.fresh[i] > 0 {
			tasks = append(tasks, &keepTask{stage: &r.stage, sifted: batch, FirstNumber: number})
			number += r.fresh[i]
		}
	}
	if r.kept, err = c.pool.run(ctx, tasks, all); err != nil {
		return err
	}
	r.states = c.States
	for _, kept := range r.kept {
		r.states = append(r.states, kept.States...)
	}
	hasFailed := r.noteFailure(tasks, r.kept)
	if hasFailed || !isLinked(c.plan) {
		return nil
	}

	tasks = nil
	later := &stage{Search: r.Search, Round: r.Round, Depth: r.Depth, States: r.states}
	for i, batch := range r.batches {
		t := &linkTask{stage: later, sifted: batch, Disagreement: c.Disagreement}
		if r.failed == nil {
			t.Atoms = r.expanded[i].Atoms
		}
		tasks = append(tasks, t)
	}
	if r.linked, err = c.pool.run(ctx, tasks, all); err != nil {
		return err
	}
	r.noteFailure(tasks, r.linked)
	return nil
}

// end returns the number of the first state that the round leaves for later.
func (r *round) end() int { return r.expansions[len(r.expansions)-1].To }

// noteFailure reports whether a phase ended in a failure, which then takes the place of any earlier phase's.
func (r *round) noteFailure(tasks []task, reports []report) bool {
	last := len(reports) - 1
	if last < 0 || !reports[last].stops() {
		return false
	}
	r.failed = tasks[last]
	return true
}

// sift has each partition that got offers find its new states.
func (c *coordinator) sift(ctx context.Context, r *round) (err error) {
	var tasks []disk.Sift
	var senders [][]int // for each task, the batch of each of its offers
	taskOf := map[int]int{}
	serial := c.Serial
	for batch, expanded := range r.expanded {
		r.batches = append(r.batches, sifted{Index: batch, Sheet: expanded.Sheet, FirstSerial: serial})
		for _, offer := range expanded.Offers {
			i, isKnown := taskOf[offer.Partition]
			if !isKnown {
				i = len(tasks)
				taskOf[offer.Partition] = i
				r.partitions = append(r.partitions, offer.Partition)
				senders = append(senders, nil)
				tasks = append(tasks, disk.Sift{
					Seen: c.Seen[offer.Partition], Linked: isLinked(c.plan),
					RunFile:   disk.Name(c.ID, r.Round, offer.Partition, disk.Seen),
					FatesFile: disk.Name(c.ID, r.Round, offer.Partition, disk.Fates),
				})
			}
			tasks[i].Offers = append(tasks[i].Offers, disk.Offers{Part: offer.Part, FirstSerial: serial})
			senders[i] = append(senders[i], batch)
		}
		serial += expanded.Candidates
	}
	if r.sifts, err = c.pool.sift(ctx, r.Round, tasks); err != nil {
		return err
	}
	r.fresh = make([]int, len(r.batches))
	for i, result := range r.sifts {
		for k, batch := range senders[i] {
			r.batches[batch].Fates = append(r.batches[batch].Fates, result.Fates[k])
			r.fresh[batch] += result.Fresh[k]
		}
	}
	return nil
}

// count adds what some tasks generated, noted and witnessed.
func (c *checkpoint) count(reports ...report) {
	for i := range reports {
		r := &reports[i]
		c.Stats.Generated += r.Generated
		for action, steps := range r.Fired {
			c.Fired[action] += steps
		}
		for name, held := range r.Witnesses {
			c.Witnesses[name] += held
		}
		c.Notes = withNotes(c.Notes, r.Notes)
	}
}

// advance sets how many states have been expanded, and how many found.
func (c *checkpoint) advance(next, distinct int) {
	c.Next, c.Stats.Distinct = next, distinct
	c.Stats.Queued = distinct
	if c.Stats.Diameter > 0 {
		c.Stats.Queued -= next
	}
}

// countOf returns how many states there are up to the end of some spans.
func countOf(spans []span) int {
	if len(spans) == 0 {
		return 0
	}
	last := spans[len(spans)-1]
	return last.First + last.Count
}

// commit adds a round without a failure to the checkpoint, and removes the files that are spent.
func (c *coordinator) commit(r *round) (err error) {
	c.Round = r.Round
	c.States = r.states
	c.advance(r.end(), countOf(r.states))
	c.count(r.expanded...)
	c.count(r.kept...)
	c.count(r.linked...)
	for _, linked := range r.linked {
		if c.Disagreement == "" {
			c.Disagreement = linked.Disagreement
		}
		if linked.Links.Words > 0 {
			c.Edges = append(c.Edges, linked.Links)
		}
	}
	for _, expanded := range r.expanded {
		c.Serial += expanded.Candidates
		c.EdgeCount += expanded.Edges
		err = errors.Join(err, c.store.Remove(expanded.Sheet.File))
	}
	for i, result := range r.sifts {
		c.Seen[r.partitions[i]] = result.Seen
		err = errors.Join(err, c.store.Remove(result.Fates[0].File))
		for _, run := range result.Spent {
			err = errors.Join(err, c.store.Remove(run.File))
		}
	}
	if err != nil {
		return err
	}
	return c.joinSmallFiles()
}
