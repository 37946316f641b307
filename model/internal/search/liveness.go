package search

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/temporal"
	"github.com/lockstep/lockstep/model/internal/value"
)

// violation is what a behaviour satisfies if it is fair and breaks the property.
func violation(plan *eval.Plan, property eval.Liveness) *temporal.Formula {
	negation := &temporal.Formula{Op: temporal.Not, Args: []*temporal.Formula{property.Formula}}
	return &temporal.Formula{Op: temporal.And, Args: append(slices.Clone(plan.Fairness), negation)}
}

// findLassos returns, for each property, a fair behaviour of g that breaks it, or why it cannot tell, or nil.
func findLassos(ctx context.Context, g *temporal.Graph, plan *eval.Plan, properties []eval.Liveness, means temporal.Means) []*failure {
	violations := make([]*temporal.Formula, len(properties))
	for i, property := range properties {
		violations[i] = violation(plan, property)
	}
	failures := make([]*failure, len(properties))
	for i, answer := range temporal.SearchEach(ctx, g, violations, means) {
		switch {
		case ctx.Err() != nil:
			failures[i] = halted(context.Cause(ctx))
		case answer.Err != nil:
			failures[i] = halted(answer.Err)
		case answer.Lasso != nil:
			failures[i] = &failure{verdict: Property, violated: properties[i].Name, lasso: answer.Lasso}
		}
	}
	return failures
}

const cycleCheckGrowth = 8 // of the graph, from one look for a cycle to the next

func isCycleCheckDue(expanded, distinct, nextCheck int) bool {
	return expanded == distinct || expanded >= nextCheck
}

// checkLiveness looks for a fair cycle that breaks a property: at the end, and
// now and then before it, so that a model too large to finish still shows its faults.
func (s *searcher) checkLiveness(ctx context.Context, expanded int) *failure {
	if s.graph == nil || s.doubt != nil || !isCycleCheckDue(expanded, s.run.Stats.Distinct, s.graph.nextCheck) {
		return nil
	}
	s.graph.nextCheck = cycleCheckGrowth * expanded
	s.makeRoom(expanded)
	return s.findCycles(ctx, s.room(0))
}

// makeRoom frees the caches, which soon grow again, and what a search that has reached every state no longer needs.
func (s *searcher) makeRoom(expanded int) {
	for _, w := range s.workers {
		w.ShrinkCaches()
	}
	if expanded == s.run.Stats.Distinct && s.options.DOT == nil && s.options.Visitor.Step == nil {
		s.seen.free()
	}
}

// room returns the memory that is left, if so many bytes are in use that the budget does not know of.
func (s *searcher) room(uncharged int) int64 {
	return max(s.options.MaxMemory-int64(s.run.Budget.Used()+uncharged), 1)
}

// findCycles checks the graph so far, within so many more bytes.
// If they are too few and there is more to explore, it leaves that to a later look.
func (s *searcher) findCycles(ctx context.Context, room int64) *failure {
	const largeGraph = 1 << 17
	g := s.graph.Graph(s.run.Stats.Initial)
	s.graph.checked = g
	isFinished := g.States() == s.run.Stats.Distinct
	if g.States() >= largeGraph {
		runtime.GC() // the search can then reuse the tables that were outgrown or freed
	}
	means := temporal.Means{Goroutines: len(s.workers), Bytes: room}
	open := slices.DeleteFunc(slices.Clone(s.plan.Liveness), func(property eval.Liveness) bool {
		return s.hasFound(&failure{verdict: Property, violated: property.Name})
	})
	lackedRoom := false
	for _, f := range findLassos(ctx, g, s.plan, open, means) {
		switch {
		case f == nil:
		case errors.Is(f.err, temporal.ErrNoRoom):
			lackedRoom = true // another property may still be broken
		case f.verdict == Property && s.options.Continue:
			s.keep(f)
		default:
			return f
		}
	}
	switch {
	case !isFinished:
		return nil
	case lackedRoom:
		return s.outOfRoom()
	}
	return s.checkFairness(ctx, g, means)
}

// checkFairness doubts a finished graph that has no fair behaviour, as any property holds of it.
func (s *searcher) checkFairness(ctx context.Context, g *temporal.Graph, means temporal.Means) *failure {
	fairness := &temporal.Formula{Op: temporal.And, Args: s.plan.Fairness}
	fair, err := hasBehaviour(ctx, g, s.run.Stats.Initial, fairness, means)
	switch {
	case ctx.Err() != nil:
		return halted(context.Cause(ctx))
	case errors.Is(err, temporal.ErrNoRoom):
		return s.outOfRoom()
	case err != nil:
		s.doubt = errors.New("the spec's fairness is too large to tell whether any behaviour satisfies it")
	case !fair:
		s.doubt = noFairBehaviour(s.plan)
	}
	return nil
}

func (s *searcher) outOfRoom() *failure {
	if s.archive == nil {
		return notChecked(flat.LimitError(s.options.MaxMemory))
	}
	return notChecked(fmt.Errorf("its graph needs a --max-memory above %d MiB", s.options.MaxMemory>>20))
}

// notChecked ends a search that has reached every state.
func notChecked(cause error) *failure {
	return halted(fmt.Errorf("safety holds, but liveness was not checked: %w", cause))
}

func noFairBehaviour(plan *eval.Plan) error {
	where := ""
	if len(plan.Constraints)+len(plan.ActionConstraints) > 0 {
		where = " within the constraints"
	}
	return fmt.Errorf("no behaviour%s satisfies the spec's fairness, so liveness was not tested: any property would hold", where)
}

// hasBehaviour reports whether any behaviour of the finished graph satisfies f. It seldom has to look far:
// a system that ends may rest at its end, and one that does not has a fair cycle near its start.
func hasBehaviour(ctx context.Context, g *temporal.Graph, initial int, f *temporal.Formula, means temporal.Means) (bool, error) {
	if f.IgnoresPrefixes() && mayRest(g, f) {
		return true, nil
	}
	const fewest, growth = 256, 4
	for size := max(initial, fewest); ; size *= growth {
		if size*growth > g.States() {
			size = g.States()
		}
		answer := temporal.SearchEach(ctx, g.Among(size), []*temporal.Formula{f}, means)[0]
		if answer.Lasso != nil || answer.Err != nil || size == g.States() {
			return answer.Lasso != nil, answer.Err
		}
	}
}

// mayRest reports whether stuttering for ever satisfies f in one of the last states that can do nothing else, or in the very last.
func mayRest(g *temporal.Graph, f *temporal.Formula) bool {
	const mostTries = 64
	last := g.States() - 1
	for s, tries := last, 0; s >= 0 && tries < mostTries; s-- {
		if s < last && !g.IsDeadEnd(uint32(s)) {
			continue
		}
		stateBits, stutterBits := g.StateAtoms(uint32(s)), g.StutterAtoms(uint32(s))
		inState := func(atom, _ int) bool { return flat.Bit(stateBits, atom) }
		onStep := func(atom, _ int) bool { return flat.Bit(stutterBits, atom) }
		if temporal.Holds(f, 1, 0, inState, onStep) {
			return true
		}
		tries++
	}
	return false
}

// BreaksLiveness reports whether a lasso is fair and breaks the property. Call it inside e.Try.
func BreaksLiveness(e *eval.Evaluator, plan *eval.Plan, property eval.Liveness, states [][]value.ID, loop int) bool {
	return e.HoldsOnLasso(violation(plan, property), plan, states, loop)
}
