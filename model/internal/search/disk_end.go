package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/standard"
)

var errNotRepeated = errors.New("a check failed, but not when it was repeated, so the spec depends on more than its states")

// reproduce has the lead meet the failure of a round that ends its stride, and counts the search up to there.
func (c *coordinator) reproduce(ctx context.Context, r *round, strideEnd int) *failure {
	if f := c.takeLead(ctx); f != nil {
		return f
	}
	repeated := r.failed
	if t, isKeep := repeated.(*keepTask); isKeep {
		repeated = t.again(len(r.expansions))
	}
	_, f, err := c.lead.do(repeated)
	if err != nil {
		return halted(err)
	}
	if f == nil {
		return halted(errNotRepeated)
	}
	counts := c.checkpoint
	counts.Fired, counts.Witnesses = slices.Clone(c.Fired), maps.Clone(c.Witnesses)
	c.atFailure = &counts
	distinct := c.Stats.Distinct
	for _, fresh := range r.fresh {
		distinct += fresh
	}
	counts.advance(strideEnd, distinct)
	counts.count(slices.Concat(r.expanded, r.kept, r.linked)...)
	return f
}

// outcome sums up a search that has ended, with a failure or with nil. isOver is unset if it was only cut short.
func (c *coordinator) outcome(ctx context.Context, f *failure) (outcome Outcome, isOver bool) {
	c.pool.empty()
	hadFailed := f != nil && f.verdict != Incomplete
	if f == nil || hadFailed {
		f = cmp.Or(c.takeLead(ctx), f)
	}
	if f == nil || f.verdict != Incomplete {
		outcome, f = c.conclude(f)
	}
	if f != nil && f.verdict == Incomplete {
		outcome = Outcome{Finding: f.finding(), Stats: c.Stats, Notes: slices.Concat(c.startNotes, c.Notes)}
		if hadFailed || c.suspects != nil {
			outcome.Notes = append(outcome.Notes, "the search found a violation or an error, but was stopped before it could read the trace")
		}
		if c.plan != nil {
			outcome.Coverage, outcome.Actions = coverage(c.plan.Actions, c.Fired), c.plan.Actions
		}
		return outcome, false
	}
	// A limit may have ended the postconditions.
	return outcome, outcome.Verdict != Incomplete || c.lead.run.Budget.Err() == nil
}

// conclude has the lead read the trace and check the postconditions. It returns a failure only if it was halted.
func (c *coordinator) conclude(f *failure) (outcome Outcome, halt *failure) {
	s := c.lead.searcher
	if s.archive == nil {
		return s.outcome(f), nil
	}
	counts := cmp.Or(c.atFailure, &c.checkpoint)
	s.run.Stats, s.fired = counts.Stats, counts.Fired
	if c.options.AllowIO {
		s.run.Inputs = nil // a postcondition may write to a file that has been read
	}
	if c.Disagreement != "" {
		s.doubt = viewDoubt(c.Disagreement)
	}
	w := s.workers[0]
	err := w.Try(func() {
		w.RestoreRegisters(&c.registers)
		w.RestoreWitnesses(counts.Witnesses.Memory())
		outcome = s.outcome(f)
	})
	if err != nil {
		return outcome, failed(err)
	}
	outcome.addNotes(counts.Notes)
	return outcome, nil
}

// tidy removes the files of a search that is over, and saves one that is not.
func (c *coordinator) tidy(outcome *Outcome, isOver bool) {
	if errors.Is(outcome.Err, disk.ErrDamaged) || errors.Is(outcome.Err, standard.ErrChanged) {
		outcome.Verdict, outcome.Err = Error, c.unusable(outcome.Err)
	}
	if isMemoryLimit(outcome.Err) {
		// It named a runner's share.
		outcome.Err = fmt.Errorf("%w, by what has to be in memory at once", flat.LimitError(c.options.MaxMemory))
	}
	var err error
	switch {
	case c.isSaved && (outcome.Verdict == Error || c.plan == nil):
		// The cause may pass, as with a data file that is yet to be put in place, or an assumption that held in the last run.
		err = c.folder.Revert()
	case isOver || outcome.Verdict == Error || c.Round == 0:
		c.isSaved = false
		err = c.folder.Clear()
	default:
		if err = c.save(); err != nil {
			err = errors.Join(err, c.folder.Revert())
		}
	}
	if err != nil {
		outcome.Notes = append(outcome.Notes, c.options.Disk.Folder+" could not be brought up to date: "+firstLine(err))
	}
	if c.isSaved && outcome.Verdict == Incomplete {
		outcome.Notes = append(outcome.Notes, "the same command resumes from the checkpoint in "+c.options.Disk.Folder)
	}
}
