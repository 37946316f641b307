package conform

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/sandbox"
)

const (
	shrinkTime   = 10 * time.Second
	shrinkSearch = 50_000 // transitions searched for a shorter way to the fault
	shrinkRuns   = 2000   // of those, how many are tried
)

// shrinker looks for a shorter walk that fails as the first one did.
type shrinker struct {
	conformer *conformer
	shortest  *walker
}

func (c *conformer) shrink(ctx context.Context, failed *walker) *walker {
	if c.options.NoShrink || errors.Is(failed.err, sandbox.ErrHang) || len(failed.asked) == 0 {
		return failed
	}
	ctx, cancel := context.WithTimeout(ctx, shrinkTime)
	defer cancel()
	s := &shrinker{c, failed}
	s.takeShortcuts(ctx)
	s.leaveOutSteps(ctx)
	return s.shortest
}

// takeShortcuts serves a fault that depends only on the state and the step, as most do.
// It tries the nearest steps of the failing action, and then the shortest way to the very same transition.
func (s *shrinker) takeShortcuts(ctx context.Context) {
	culprit := s.shortest.asked[len(s.shortest.asked)-1].Action.Name
	near := s.conformer.graph.Explore(ctx, shrinkSearch, nil)
	suspects := lists.Where(near.Edges, func(e *graph.Edge) bool { return e.Action.Name == culprit })
	for _, e := range suspects[:min(len(suspects), shrinkRuns)] {
		plan := near.Through(e)
		steps := s.visible(plan)
		if len(steps) >= len(s.shortest.asked) || s.improves(ctx, plan.Init, steps) {
			break
		}
	}
	if last := s.shortest.path().Via; len(s.shortest.asked) > 1 && slices.Contains(near.Edges, last) {
		plan := near.Through(last)
		s.improves(ctx, plan.Init, s.visible(plan))
	}
}

// leaveOutSteps serves a fault that depends on what went before. It drops ever smaller runs of steps.
func (s *shrinker) leaveOutSteps(ctx context.Context) {
	for size := len(s.shortest.asked) / 2; size > 0; size = min(size-1, max(size/2, 3)) {
		start := 0
		for start+size <= len(s.shortest.asked) && ctx.Err() == nil {
			asked := s.shortest.asked
			if !s.improves(ctx, s.shortest.init, slices.Concat(asked[:start], asked[start+size:])) {
				start += max(1, size/4)
			}
		}
	}
}

// improves tries some steps, and keeps them if they fail sooner in the same way.
func (s *shrinker) improves(ctx context.Context, init *graph.Node, steps []graph.Request) bool {
	if ctx.Err() != nil {
		return false
	}
	w := s.conformer.walk(ctx, init, func(w *walker) error { return w.repeat(steps) })
	failsAlike := w.err != nil && !binding.ProvesNothing(ctx, w.err) && binding.SameKind(w.err, s.shortest.err)
	if !failsAlike || len(w.asked) >= len(s.shortest.asked) {
		return false
	}
	s.shortest = w
	return true
}

// visible lists the steps of a plan that the driver is asked for.
func (s *shrinker) visible(plan graph.Walk) []graph.Request {
	askable := lists.Where(plan.Edges, func(e *graph.Edge) bool { return e.Askable() })
	return lists.Map(askable, s.shortest.requestFor)
}
