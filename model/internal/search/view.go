package search

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Under a VIEW, the first state with each view stands for all that have it. That is sound only
// if they are alike in all that is checked. So each state that is merged with another is held to
// the invariants, and it and its steps are compared with the other and its steps.

func comparesMerged(plan *eval.Plan) bool {
	// Evaluating more would change the registers or the draws, and with them the search.
	return plan.View != nil && !plan.Serial && !plan.Random
}

func viewDoubt(disagreement string) error {
	return fmt.Errorf("the VIEW merges states that differ in %s, so it may hide a violation: make it show more, or check without it", disagreement)
}

// checkMerged does that for a batch. It notes the first disagreement in s.doubt.
func (s *searcher) checkMerged(chunks []*chunk) *failure {
	if !comparesMerged(s.plan) {
		return nil
	}
	output := s.run.Output
	s.run.Output = nil
	checked, f := s.untilFailure(chunks, (*worker).checkMerged)
	s.run.Output = output
	for _, c := range checked {
		if s.doubt == nil && c.disagreement != "" {
			s.doubt = viewDoubt(c.disagreement)
		}
	}
	return f
}

func (w *worker) checkMerged(c *chunk) {
	s := w.searcher
	c.disagreement = ""
	w.guard(c, func(place *failure) *eval.Formula {
		for i, candidate := range c.candidates {
			row := c.rows[i*s.layout.width():]
			number := s.seen.number(candidate)
			merged, kept := s.layout.state(row), s.layout.state(s.states.At(number))
			if slices.Equal(merged, kept) {
				continue
			}
			place.last, place.beyond = s.layout.parent(row), merged
			if check := w.judgeMerged(c, place, func() uint32 { return number }); check != nil || place.verdict != "" {
				return check
			}
		}
		return nil
	})
}

// judgeMerged checks the merged state at a place. kept gives the row of the state that stands for it, which on disk takes a read.
func (w *worker) judgeMerged(c *chunk, place *failure, kept func() uint32) *eval.Formula {
	s := w.searcher
	level := s.run.Stats.Diameter + 1
	w.Poll()
	w.At(place.beyond, level)
	if check := w.judge(c, place, w.plan.StateChecks); check != nil {
		return check
	}
	if s.run.Deadlock && w.isStuck() && w.stopsAtDeadlock(c, place) {
		return nil
	}
	if s.doubt == nil && c.disagreement == "" {
		c.disagreement = w.disagreement(place, kept, level)
	}
	return nil
}

// isStuck reports whether the state in Current has no successor.
func (w *worker) isStuck() bool {
	stuck := true
	w.plan.Next.Each(func() bool {
		stuck = false
		return false
	})
	return stuck
}

// disagreement says what the merged state at a place and a stored state, or their steps, differ in, or returns "".
func (w *worker) disagreement(place *failure, kept func() uint32, level int) string {
	if len(w.plan.StepChecks)+len(w.plan.Liveness) == 0 {
		return ""
	}
	s := w.searcher
	own := w.lookAhead(place.beyond, level)
	if hidden := w.hiddenCheck(own.broken, place, kept); hidden != nil {
		return "whether their steps keep " + hidden.Name
	}
	if len(w.plan.Liveness) == 0 {
		return ""
	}
	other := w.lookAhead(s.layout.state(s.states.At(kept())), level)
	atom := differingAtom(w.plan.StateAtoms, own.atoms, other.atoms)
	for _, view := range slices.SortedFunc(maps.Keys(own.steps), w.Compare) {
		mine, theirs := own.steps[view], other.steps[view]
		if theirs == nil {
			return "the views that their steps lead to"
		}
		atom = cmp.Or(atom, w.unmatchedAtom(mine, theirs), w.unmatchedAtom(theirs, mine))
	}
	if atom == nil {
		return ""
	}
	return "the formula at " + atom.Span.String()
}

// hiddenCheck returns one of some action properties that no step of a stored state breaks, or nil.
// The search itself finds the others, when it takes those steps at the stored state's own level.
func (w *worker) hiddenCheck(broken []*eval.Formula, place *failure, kept func() uint32) *eval.Formula {
	if len(broken) == 0 {
		return nil
	}
	merged := *place
	*place = failure{last: value.ID(kept())}
	path := w.searcher.pathOf(place)
	found := w.lookAhead(path[len(path)-1], len(path)).broken
	*place = merged
	for _, check := range broken {
		if !slices.Contains(found, check) {
			return check
		}
	}
	return nil
}

// outlook holds the temporal atoms of a state, and those of its steps by the view that they lead to.
type outlook struct {
	atoms  []uint64
	steps  map[value.ID][][]uint64
	broken []*eval.Formula // the action properties that its steps break
}

// lookAhead returns a state's outlook. Like the search, it stops at a broken action property unless it is to continue.
func (w *worker) lookAhead(state []value.ID, level int) (o outlook) {
	g := w.searcher.graph
	var possible []int
	if g != nil {
		o.atoms = w.stateAtoms(g, state, level)
		view := w.plan.View.Value()
		possible = g.appendPossible(nil, o.atoms)
		o.steps = map[value.ID][][]uint64{view: {w.stepAtoms(g.plainSteps, state, state, level)}}
	}
	w.generate(state, level, 0)
	for i := range w.actions {
		successor := w.successor(i)
		inBounds, brokenStep := w.checkStep(state, successor, level)
		if brokenStep != nil && !w.searcher.options.Continue {
			o.broken = append(o.broken, brokenStep)
			return o
		}
		if brokenStep != nil {
			w.Between(state, successor, level)
			o.broken = slices.AppendSeq(o.broken, w.brokenFrom(brokenStep, w.plan.StepChecks))
			w.At(successor, level+1)
		}
		if g != nil && inBounds {
			view := w.plan.View.Value()
			o.steps[view] = append(o.steps[view], w.stepAtoms(possible, state, successor, level))
		}
	}
	return o
}

// unmatchedAtom returns an atom that tells one of some steps from others, unless each has its like among those.
func (w *worker) unmatchedAtom(steps, others [][]uint64) *eval.Formula {
	for _, step := range steps {
		if !slices.ContainsFunc(others, func(other []uint64) bool { return slices.Equal(step, other) }) {
			return differingAtom(w.plan.StepAtoms, step, others[0])
		}
	}
	return nil
}

func differingAtom(atoms []*eval.Formula, a, b []uint64) *eval.Formula {
	for i, atom := range atoms {
		if flat.Bit(a, i) != flat.Bit(b, i) {
			return atom
		}
	}
	return nil
}
