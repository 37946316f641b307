package search

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/temporal"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Under a VIEW, an edge leads to the stored state with the view of its target, which may be another
// state. So the stored states along a lasso need not follow from each other. retrace takes real
// steps that match the edges instead. Their loop closes on the view, and maybe not on the state.

const notRetraced = "the trace shows one state for each value of the VIEW, as no real steps were found that follow it: " +
	"it may not be a behaviour, so check without the VIEW"

// retrace returns a real behaviour for a lasso. Failing that, it adds a note and returns the stored one.
func (s *searcher) retrace(stored behaviour, lasso *temporal.Lasso, outcome *Outcome) behaviour {
	w := s.workers[0]
	var b behaviour
	followed := false
	// A fault can only be in a state that the search has not expanded, and does not undo the verdict.
	_ = w.Try(func() { b, followed = w.followLasso(stored.states[0], s.withVisibleLoop(lasso)) })
	if !followed {
		outcome.Notes = append(outcome.Notes, notRetraced)
		return stored
	}
	return b
}

// withVisibleLoop takes a loop of one edge twice unless that is stuttering, which is how a trace would show it.
func (s *searcher) withVisibleLoop(lasso *temporal.Lasso) *temporal.Lasso {
	last := len(lasso.States) - 1
	state, step := lasso.States[last], lasso.Steps[last]
	if lasso.Loop < last || slices.Equal(step, s.graph.checked.StutterAtoms(state)) {
		return lasso
	}
	return &temporal.Lasso{
		States: append(slices.Clip(lasso.States), state),
		Steps:  append(slices.Clip(lasso.Steps), step),
		Loop:   last,
	}
}

// followLasso takes a step for each edge of a lasso, and reports whether there was one.
func (w *worker) followLasso(initial []value.ID, lasso *temporal.Lasso) (b behaviour, followed bool) {
	b = behaviour{loop: lasso.Loop}
	w.SetHistory(func() [][]value.ID { return b.states })
	state := initial
	for i, number := range lasso.States {
		b.states = append(b.states, state)
		b.seeds = append(b.seeds, uint64(number))
		target := lasso.States[following(i, len(lasso.States), lasso.Loop)]
		if state = w.stepLike(b.states, number, target, lasso.Steps[i]); state == nil {
			return b, false
		}
	}
	b.closing = state
	return b, true
}

// stepLike returns a state that follows a path as the edge with these ends and atoms follows from, or nil.
// It has the view and the atoms of the edge's target, and is that stored state if it can be.
func (w *worker) stepLike(path [][]value.ID, from, to uint32, atoms []uint64) []value.ID {
	s, g := w.searcher, w.searcher.graph
	level := len(path)
	state := path[level-1]
	if from == to && slices.Equal(atoms, g.checked.StutterAtoms(from)) {
		return state
	}
	row := s.rowOf(uint64(to))
	view, stored := row[0], s.layout.state(row)
	possible := g.appendPossible(nil, g.checked.StateAtoms(from))
	isLike := func(successor []value.ID) bool {
		return w.plan.View.Value() == view &&
			slices.Equal(w.stateAtoms(g, successor, level+1), g.checked.StateAtoms(to)) &&
			slices.Equal(w.stepAtoms(possible, state, successor, level), atoms)
	}
	isStored := func(successor []value.ID) bool { return slices.Equal(successor, stored) && isLike(successor) }
	if next := w.findSuccessor(path, uint64(from), isStored); next != nil {
		return next
	}
	return w.findSuccessor(path, uint64(from), isLike)
}
