package checker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/sandbox"
)

const (
	shrinkTime   = 10 * time.Second
	shrinkSearch = 50_000 // transitions searched for a shorter way to the fault
	shrinkRuns   = 2000   // of those, how many are tried
)

// shrink returns the shortest walk it finds that fails as the given one does.
func (c *conformer) shrink(ctx context.Context, failed *walker) *walker {
	if errors.Is(failed.err, sandbox.ErrHang) || len(failed.asked) == 0 {
		return failed
	}
	ctx, cancel := context.WithTimeout(ctx, shrinkTime)
	defer cancel()
	improve := func(init *graph.Node, labels []*graph.Label) bool {
		if ctx.Err() != nil {
			return false
		}
		w := c.walk(ctx, c.graph, init, func(w *walker) error { return w.repeat(labels) })
		better := w.err != nil && !provesNothing(ctx, w.err) && sameKind(w.err, failed.err) && len(w.asked) < len(failed.asked)
		if better {
			failed = w
		}
		return better
	}

	// Most faults depend only on the state and the step, so try the nearest steps of that action.
	culprit, runs := failed.asked[len(failed.asked)-1].Action.Name, 0
	tree := c.graph.Explore(ctx, shrinkSearch, nil)
	for _, e := range tree.Edges {
		if e.Action.Name != culprit {
			continue
		}
		plan := tree.Through(e)
		labels := visible(plan.Edges)
		if runs++; runs > shrinkRuns || len(labels) >= len(failed.asked) || improve(plan.Init, labels) {
			break
		}
	}
	if len(failed.asked) > 1 {
		last := failed.path().Via
		if i := slices.Index(tree.Edges, last); i >= 0 {
			plan := tree.Through(last)
			improve(plan.Init, visible(plan.Edges))
		}
	}
	// The rest depend on what went before, so leave out ever smaller runs of steps.
	for size := len(failed.asked) / 2; size > 0; size = min(size-1, max(size/2, 3)) {
		for start := 0; start+size <= len(failed.asked) && ctx.Err() == nil; {
			if !improve(failed.init, slices.Concat(failed.asked[:start], failed.asked[start+size:])) {
				start += max(1, size/4)
			}
		}
	}
	return failed
}

func visible(edges []*graph.Edge) []*graph.Label {
	var labels []*graph.Label
	for _, e := range edges {
		if !e.Internal {
			labels = append(labels, e.Label)
		}
	}
	return labels
}

func sameKind(a, b error) bool {
	_, aDiverged := errors.AsType[*divergence](a)
	_, bDiverged := errors.AsType[*divergence](b)
	return aDiverged == bDiverged && !isInputError(a) && !slices.ContainsFunc([]error{sandbox.ErrPanic, sandbox.ErrHang, sandbox.ErrLeak},
		func(kind error) bool { return errors.Is(a, kind) != errors.Is(b, kind) })
}

// path returns a run of the model with a failed walk's steps.
func (w *walker) path() *graph.Path {
	if d, ok := errors.AsType[*divergence](w.err); ok {
		return d.nearest
	}
	states := w.states.Start(w.init, nil)
	for _, label := range w.asked {
		if after := states.After(label.Text); !after.Empty() {
			states = after
		}
	}
	return states.Paths[0]
}

// explain plays a failed walk once more, now keeping each step and the log.
func (c *conformer) explain(ctx context.Context, failed *walker) {
	trace := c.graph.Trace(failed.path())
	c.Cause = failed.located().Error()
	if !errors.Is(failed.err, sandbox.ErrHang) {
		replay, err := Play(ctx, c.model, trace, c.Binding)
		if err == nil && replay.Result == Diverged {
			c.Replay, c.Cause = replay, replay.Cause
			return
		}
		c.Notes = append(c.Notes, "these steps did not fail when they were played again, so the fault depends on scheduling")
	}
	c.Replay = Describe(trace)
	c.Replay.Result, c.Replay.Cause = Diverged, c.Cause
	c.Replay.Steps[c.Replay.Step].Status = StepDiverged
}
