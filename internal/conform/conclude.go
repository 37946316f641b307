package conform

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/replay"
	"github.com/lockstep/lockstep/internal/sandbox"
)

// summarize puts what the walks covered in the result.
func (c *conformer) summarize() {
	r := &c.result
	states, transitions := c.graph.Seen()
	r.States = states
	if !r.Exhaustive {
		r.Transitions = transitions
	}
	r.Covered = c.seen.transitions.Len()
	for _, name := range c.subject.Actions {
		count := verdict.ActionCount{Action: name, Partial: c.failed != nil || c.seen.ignored(name), Unseen: c.subject.IsInternal(name)}
		if !c.seen.ignored(name) {
			count.Steps = c.seen.fired[name]
		}
		r.Coverage = append(r.Coverage, count)
	}
	if refused := c.seen.alwaysRefused(); len(refused) > 0 && c.failed == nil {
		c.note("the code refused these steps every time, which what it showed does not rule out: %s", graph.List(refused))
	}
	if c.seen.beyond != "" {
		c.note("the code ran past the constraint %s; it was compared there, but not driven further", c.seen.beyond)
	}
}

// conclude gives the result its verdict. The error is bad input.
func (c *conformer) conclude(ctx context.Context) error {
	err := cmp.Or(ctx.Err(), behaviour.ModelError(c.graph.Err()))
	// A walk that met the graph's limit knows at which step.
	if c.failed != nil && (err == nil || errors.Is(err, graph.ErrTooLarge) && errors.Is(c.failed.err, graph.ErrTooLarge)) {
		err = c.failed.located()
	}
	r := &c.result
	r.Result = verdict.Undecided
	neverShown := lists.Where(c.subject.Required, func(name string) bool { return !c.seen.shown[name] })
	switch {
	case verdict.IsInputError(err):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		r.Cause = "interrupted"
	case binding.ProvesNothing(ctx, err):
		r.Cause = err.Error()
	case err != nil && c.subject.Model.Unforeseeable() != "":
		r.Cause = fmt.Sprintf("%v\nthat is no proof of a divergence, since %s", err, c.subject.Model.Unforeseeable())
	case err != nil:
		r.Result = verdict.Diverged
		c.explain(ctx, c.shrink(ctx, c.failed))
	case r.Steps == 0:
		r.Cause = "the model has no step for the driver to take"
	case len(c.seen.shown) == 0:
		r.Cause = binding.NothingObserved
	case len(neverShown) > 0:
		r.Result = verdict.Diverged
		r.Cause = "the driver never gave a value for " + lists.Join(neverShown) + "; observe it, or declare it internal"
	default:
		r.Cause, err = c.shortfall()
		if r.Cause == "" {
			r.Result = verdict.Conforms
		}
		return err
	}
	return nil
}

// shortfall says why walks that all fit the model are still no pass, or returns "".
func (c *conformer) shortfall() (string, error) {
	restricted, err := c.graph.Restricted()
	if err != nil {
		return "", behaviour.ModelError(err)
	}
	idle := c.idleActions()
	switch {
	case idle != "":
		return idle + "the model allows that, but a driver that ignores or refuses steps looks the same; make the choice a parameter of its action", nil
	case restricted:
		return "beside Init and Next, the spec has a conjunct such as []P, to which the code was not held: make it a guard of the actions", nil
	case c.result.Covered == 0 && c.seen.beyond != "":
		return "the code passed the constraint " + c.seen.beyond + " at once, so it took none of the model's transitions: widen the constraint", nil
	case !c.seen.moved:
		return binding.NothingChanged, nil
	}
	return "", nil
}

// idleActions names, in whole lines, the actions that the code never took or never to any effect.
func (c *conformer) idleActions() (lines string) {
	if c.options.OneOfSeveral {
		return ""
	}
	var ignored, untaken []string
	for _, name := range c.subject.Actions {
		switch {
		case c.subject.IsInternal(name):
		case c.seen.ignored(name):
			ignored = append(ignored, name)
		case c.seen.possible[name] && c.seen.fired[name] == 0:
			untaken = append(untaken, name)
		}
	}
	if len(ignored) > 0 {
		lines += lists.Join(ignored) + " never changed what the driver shows, though the model says it can\n"
	}
	if len(untaken) > 0 {
		lines += "the code never took " + lists.Join(untaken) + ", though the model can\n"
	}
	return lines
}

// explain plays a failed walk once more, now keeping each step and the log.
func (c *conformer) explain(ctx context.Context, failed *walker) {
	r := &c.result
	trace := c.graph.Trace(failed.path())
	if !errors.Is(failed.err, sandbox.ErrHang) {
		again, err := replay.Play(ctx, c.subject.Binding, trace, replay.Against(c.subject.Model))
		if err == nil && again.Result == verdict.Diverged {
			r.Replay = again
			r.Cause = again.Cause
			return
		}
		c.note("these steps did not fail when they were played again, so the fault depends on scheduling")
	}
	r.Cause = failed.located().Error()
	r.Replay = behaviour.Describe(trace)
	r.Replay.Result = verdict.Diverged
	r.Replay.Cause = r.Cause
	r.Replay.Steps[r.Replay.Step].Status = verdict.StepDiverged
}
