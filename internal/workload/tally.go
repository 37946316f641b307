package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/parallel"
	"github.com/lockstep/lockstep/internal/plural"
)

// Tally is what has become of a workload's runs.
type Tally struct {
	Passed int
	Failed *Trial // the one with the lowest number, whichever ended first

	failedAt  int
	vacuous   int    // runs in which nothing happened
	undecided *Trial // a run that could not be judged for another reason
	example   *Trial // of the vacuous ones
	last      *Trial // of those that passed
}

// Add counts the trial that has a number.
func (t *Tally) Add(number int, trial *Trial) {
	switch {
	case trial.Result == verdict.Pass:
		t.Passed++
		t.last = trial
	case errors.Is(trial.err, checker.ErrVacuous):
		t.vacuous++
		t.example = trial
	case trial.Result == verdict.Incomplete:
		t.undecided = trial
	case t.Failed == nil || number < t.failedAt:
		t.Failed = trial
		t.failedAt = number
	}
}

// Conclude fills in the check of some runs, none of which failed. Its error says why they are still no pass.
func (r *Runner) Conclude(ctx context.Context, t *Tally, c *verdict.Check, runs int) error {
	if r.Unexplored != "" {
		c.Notes = append(c.Notes, "no goroutine schedules were explored: "+r.Unexplored)
	}
	if t.undecided != nil || t.Passed <= t.vacuous {
		return verdict.Incompletef("only %d of %d runs could be judged: %s", t.Passed, runs, cmp.Or(t.undecided, t.example).Cause)
	}
	if t.vacuous > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("%d more left out: %s", t.vacuous, t.example.Cause))
	}
	c.Summary = plural.Count(t.Passed, "run")
	c.Count = t.Passed
	if t.last.outcome != nil {
		c.Summary += ", each under its own schedule"
		if why := r.unfixed(ctx, t.last); why != "" {
			c.Notes = append(c.Notes, why)
		}
	}
	return nil
}

// Check makes some runs, up to the first that fails, and fills in their check. The error is the check's.
func (r *Runner) Check(ctx context.Context, c *verdict.Check, runs int) error {
	var mu sync.Mutex
	var tally Tally
	var stopped error
	parallel.Each(r.Workers(), runs, func(number int) bool {
		trial, err := r.Trial(ctx, number)
		mu.Lock()
		defer mu.Unlock()
		stopped = cmp.Or(stopped, err, ctx.Err())
		if stopped == nil {
			tally.Add(number, trial)
		}
		return stopped == nil && tally.Failed == nil
	})
	switch {
	case stopped != nil:
		return stopped
	case tally.Failed != nil && tally.Failed.rejected != nil && r.Workload.Control:
		c.Summary = fmt.Sprintf("control: run %d was rejected, as it must be", tally.failedAt+1)
		return nil
	case tally.Failed != nil:
		c.Summary = fmt.Sprintf("run %d failed", tally.failedAt+1)
		return r.Explain(ctx, c, tally.Failed)
	}
	if err := r.Conclude(ctx, &tally, c, runs); err != nil || !r.Workload.Control {
		return err
	}
	return fmt.Errorf("none of %s was rejected, so the judge is not shown to notice this fault", plural.Count(tally.Passed, "control run"))
}
