package conform

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
)

// defaultMaxCalls is smaller than DefaultMaxTransitions, since each call of such a tour takes a walk of its own.
const defaultMaxCalls = 20_000

// trial is a transition to ask for, with the requests that brought the code to its state.
type trial struct {
	init *graph.Node
	way  []graph.Request
	edge *graph.Edge // nil to only start the code
}

// tourCalls tours a model that has reported actions. Most of its states lie in the middle of a call, or on
// ways that the code's calls never take, so no plan can be made from the model alone. The tour goes breadth-first
// through the states in which calls end, and asks for every step from each. It gives up after limit steps.
func (c *conformer) tourCalls(ctx context.Context, limit int) (complete bool) {
	var queued, forgone graph.Marks
	var missed []trial
	level := lists.Map(c.graph.Inits, func(init *graph.Node) trial { return trial{init: init} })
	for len(level) > 0 {
		if queued.Len() > limit {
			return false
		}
		walkers := make([]*walker, len(level))
		c.walkAll(len(level), func(i int) *walker {
			walkers[i] = c.walk(ctx, level[i].init, func(w *walker) error { return w.try(level[i]) })
			return walkers[i]
		})
		if c.failed != nil || ctx.Err() != nil {
			return false
		}
		var next []trial
		for i, w := range walkers {
			if w.untaken != nil {
				missed = append(missed, level[i])
			}
			for _, e := range w.states.Forgone() {
				if !forgone.Has(e) {
					forgone.Add(e)
					missed = append(missed, trial{w.init, w.asked, e})
				}
			}
			for _, e := range w.states.Askable() {
				if !queued.Has(e) {
					queued.Add(e)
					next = append(next, trial{w.init, w.asked, e})
				}
			}
		}
		level = next
	}
	c.concludeCalls(ctx, missed)
	return true
}

// concludeCalls counts the transitions of a finished tour: those that the code took,
// those that it was asked for in vain, and those that it could have gone on to by itself when a call ended.
func (c *conformer) concludeCalls(ctx context.Context, missed []trial) {
	missed = lists.Where(missed, func(t trial) bool { return !c.seen.transitions.Has(t.edge) })
	c.result.Transitions = c.seen.transitions.Len() + len(missed)
	if len(missed) > 0 {
		way := lists.Map(missed[0].way, func(r graph.Request) string { return r.Text })
		c.noteMissed(len(missed), append(way, missed[0].edge.Text))
	}
	if len(c.unfired()) > 0 {
		c.seen.notePossible(c.graph.Explore(ctx, nearTransitions, nil))
	}
}

// try brings the code to a transition's state, and asks for it.
func (w *walker) try(t trial) error {
	if t.edge == nil {
		return nil
	}
	if err := w.repeat(t.way); err != nil {
		return err
	}
	w.untaken = t.edge
	if !w.states.Has(t.edge.From) {
		return nil // the code has made other choices this time
	}
	if _, err := w.take(w.requestFor(t.edge)); err != nil {
		return err
	}
	for _, p := range w.states.Paths {
		if edges := p.Edges(); slices.Contains(edges, t.edge) {
			w.taken = edges
			w.untaken = nil
			break
		}
	}
	return nil
}
