package search

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/temporal"
	"github.com/lockstep/lockstep/model/internal/value"
)

// graph is the part of the state graph that has been expanded, with the truth of each temporal atom.
type graph struct {
	temporal.Graph
	nextCheck int // states at which to look for a cycle before the search is over

	stateAtoms, plainSteps []int
	fairSteps              []fairStep
}

// fairStep is the pair of atoms for an action under fairness.
type fairStep struct{ enabled, taken int }

func wordsFor(atoms []*eval.Formula) int { return (len(atoms) + 63) / 64 }

func newGraph(plan *eval.Plan, thresholds Thresholds) *graph {
	g := &graph{nextCheck: thresholds.FirstCycleCheck}
	g.First, g.StateWords, g.StepWords = []int{0}, wordsFor(plan.StateAtoms), wordsFor(plan.StepAtoms)
	for i := range plan.StateAtoms {
		g.stateAtoms = append(g.stateAtoms, i)
	}
	for i := range plan.StepAtoms {
		if enabled, isFair := plan.Enabling[i]; isFair && thresholds.SkipDisabled {
			g.fairSteps = append(g.fairSteps, fairStep{enabled, i})
		} else {
			g.plainSteps = append(g.plainSteps, i)
		}
	}
	return g
}

// chunkEdges holds a chunk's atoms. Each state has its stuttering step first, then one for each candidate.
type chunkEdges struct {
	firstCandidate      []int
	stateBits, stepBits []uint64
}

func (c *chunkEdges) reset() {
	c.firstCandidate, c.stateBits, c.stepBits = c.firstCandidate[:0], c.stateBits[:0], c.stepBits[:0]
}

// candidatesOf returns the range of the candidates that the chunk's i-th state led to.
func (c *chunk) candidatesOf(i int) (from, to int) {
	if first := c.edges.firstCandidate; i+1 < len(first) {
		return first[i], first[i+1]
	}
	return c.edges.firstCandidate[i], len(c.candidates)
}

// evaluateAtoms runs once a chunk's successors are stored, which is when TLC
// does it too: a property that reads TLCGet("queue") depends on that.
func (w *worker) evaluateAtoms(c *chunk) {
	s, g, edges := w.searcher, w.searcher.graph, &c.edges
	var possible []int
	level, width := s.run.Stats.Diameter, s.layout.width()
	w.guard(c, func(place *failure) *eval.Formula {
		for number := c.from; number < c.to; number++ {
			state := s.layout.state(s.states.At(uint32(number)))
			place.last, place.beyond = value.ID(number), nil
			w.At(state, level)
			clear(w.Next)
			start := len(edges.stateBits)
			edges.stateBits = appendBits(edges.stateBits, w.plan.StateAtoms, g.stateAtoms)
			copy(w.Next, state)
			edges.stepBits = appendBits(edges.stepBits, w.plan.StepAtoms, g.plainSteps)
			possible = g.appendPossible(possible[:0], edges.stateBits[start:])
			for i, end := c.candidatesOf(number - c.from); i < end; i++ {
				place.beyond = s.layout.state(c.rows[i*width:])
				copy(w.Next, place.beyond)
				edges.stepBits = appendBits(edges.stepBits, w.plan.StepAtoms, possible)
			}
		}
		return nil
	})
}

// stateAtoms returns the bits of the atoms of one state.
func (w *worker) stateAtoms(g *graph, state []value.ID, level int) []uint64 {
	w.At(state, level)
	clear(w.Next)
	return appendBits(nil, w.plan.StateAtoms, g.stateAtoms)
}

// stepAtoms returns the bits of the atoms of one step. Those that are not chosen are known to be false.
func (w *worker) stepAtoms(chosen []int, from, to []value.ID, level int) []uint64 {
	w.Between(from, to, level)
	return appendBits(nil, w.plan.StepAtoms, chosen)
}

// appendPossible appends the step atoms that can hold on a step from a state with these atoms.
func (g *graph) appendPossible(atoms []int, stateBits []uint64) []int {
	for _, fair := range g.fairSteps {
		if bit(stateBits, fair.enabled) {
			atoms = append(atoms, fair.taken)
		}
	}
	return append(atoms, g.plainSteps...)
}

// appendBits appends a bit for each atom. Those that are not chosen are known to be false.
func appendBits(words []uint64, atoms []*eval.Formula, chosen []int) []uint64 {
	start := len(words)
	words = append(words, make([]uint64, wordsFor(atoms))...)
	for _, i := range chosen {
		if atoms[i].Holds() {
			words[start+i/64] |= 1 << (i % 64)
		}
	}
	return words
}

func (g *graph) stateBits(state int) []uint64 {
	return g.StateBits[state*g.StateWords:][:g.StateWords]
}

func (g *graph) stutterBits(state int) []uint64 {
	return g.StepBits[g.First[state]*g.StepWords:][:g.StepWords]
}

func (g *graph) bytes() int {
	return 8*(cap(g.First)+cap(g.StateBits)+cap(g.StepBits)) + 4*cap(g.Target)
}

func (g *graph) add(chunks []*chunk, seen *seenSet, budget *flat.Budget) {
	before := g.bytes()
	for _, c := range chunks {
		g.StateBits = append(g.StateBits, c.edges.stateBits...)
		bits := c.edges.stepBits
		for i := range c.edges.firstCandidate {
			first, end := c.candidatesOf(i)
			bits = g.addEdge(uint32(c.from+i), bits)
			for _, candidate := range c.candidates[first:end] {
				bits = g.addEdge(seen.number(candidate), bits)
			}
			g.First = append(g.First, len(g.Target))
		}
	}
	budget.Charge(g.bytes() - before)
}

// addEdge adds an edge with the first of bits to the state being added, unless
// it repeats a recent one, and returns the other bits. Under a view, two steps
// to one state may differ in their atoms, and then both are kept.
func (g *graph) addEdge(target uint32, bits []uint64) []uint64 {
	const recent = 64
	own, rest := bits[:g.StepWords], bits[g.StepWords:]
	for edge := max(g.First[len(g.First)-1], len(g.Target)-recent); edge < len(g.Target); edge++ {
		if g.Target[edge] == target && slices.Equal(g.StepBits[edge*g.StepWords:][:g.StepWords], own) {
			return rest
		}
	}
	g.Target, g.StepBits = append(g.Target, target), append(g.StepBits, own...)
	return rest
}

// among returns the graph of the first so many states, which must be expanded and include the initial ones.
func (g *graph) among(states int) *temporal.Graph {
	part := g.Graph
	part.First, part.Target, part.StepBits = []int{0}, nil, nil
	for state := range states {
		for edge := g.First[state]; edge < g.First[state+1]; edge++ {
			if int(g.Target[edge]) < states {
				part.Target = append(part.Target, g.Target[edge])
				part.StepBits = append(part.StepBits, g.StepBits[edge*g.StepWords:][:g.StepWords]...)
			}
		}
		part.First = append(part.First, len(part.Target))
	}
	return &part
}

// violation is what a behaviour satisfies if it is fair and breaks the property.
func violation(plan *eval.Plan, property eval.Liveness) *temporal.Formula {
	negation := &temporal.Formula{Op: temporal.Not, Args: []*temporal.Formula{property.Formula}}
	return &temporal.Formula{Op: temporal.And, Args: append(slices.Clone(plan.Fairness), negation)}
}

// findLasso returns a fair behaviour of g that breaks the property, or why it cannot tell, or nil.
func findLasso(ctx context.Context, g *temporal.Graph, plan *eval.Plan, property eval.Liveness) *failure {
	switch lasso, err := temporal.Search(ctx, g, violation(plan, property)); {
	case ctx.Err() != nil:
		return failed(&eval.HaltError{Cause: context.Cause(ctx)})
	case err != nil:
		return failed(&eval.HaltError{Cause: err})
	case lasso != nil:
		return &failure{verdict: Property, violated: property.Name, lasso: lasso}
	}
	return nil
}

const cycleCheckGrowth = 8 // of the graph, from one look for a cycle to the next

func isCycleCheckDue(expanded, distinct, nextCheck int) bool {
	return expanded == distinct || expanded >= nextCheck
}

// checkLiveness looks for a fair cycle that breaks a property: at the end, and
// now and then before it, so that a model too large to finish still shows its faults.
func (s *searcher) checkLiveness(ctx context.Context, expanded int) *failure {
	g := s.graph
	if g == nil || s.doubt != nil || !isCycleCheckDue(expanded, s.run.Stats.Distinct, g.nextCheck) {
		return nil
	}
	whole := &g.Graph
	if expanded < s.run.Stats.Distinct {
		whole, g.nextCheck = g.among(expanded), cycleCheckGrowth*expanded
	}
	failures := make([]*failure, len(s.plan.Liveness))
	s.parallel(len(failures), func(_ *worker, i int) {
		property := s.plan.Liveness[i]
		if s.hasFound(&failure{verdict: Property, violated: property.Name}) {
			return
		}
		failures[i] = findLasso(ctx, whole, s.plan, property)
	})
	for _, f := range failures {
		if f != nil && f.verdict == Property && s.options.Continue {
			s.keep(f)
		} else if f != nil {
			return f
		}
	}
	if expanded < s.run.Stats.Distinct {
		return nil
	}
	switch fair, err := g.hasBehaviour(ctx, &temporal.Formula{Op: temporal.And, Args: s.plan.Fairness}); {
	case ctx.Err() != nil:
		return failed(&eval.HaltError{Cause: context.Cause(ctx)})
	case err != nil:
		s.doubt = errors.New("the spec's fairness is too large to tell whether any behaviour satisfies it")
	case !fair:
		s.doubt = noFairBehaviour(s.plan)
	}
	return nil
}

func noFairBehaviour(plan *eval.Plan) error {
	where := ""
	if len(plan.Constraints)+len(plan.ActionConstraints) > 0 {
		where = " within the constraints"
	}
	return fmt.Errorf("no behaviour%s satisfies the spec's fairness, so liveness was not tested: any property would hold", where)
}

// hasBehaviour reports whether any behaviour of the finished graph satisfies f. It seldom has to look far:
// a system that ends may rest in its last state, and one that does not has a fair cycle near its start.
func (g *graph) hasBehaviour(ctx context.Context, f *temporal.Formula) (bool, error) {
	states := len(g.First) - 1
	stateBits, stutterBits := g.stateBits(states-1), g.stutterBits(states-1)
	if f.IgnoresPrefixes() && temporal.Holds(f, 1, 0, func(atom, _ int) bool { return bit(stateBits, atom) }, func(atom, _ int) bool { return bit(stutterBits, atom) }) {
		return true, nil
	}
	const fewest, growth = 256, 4
	for size := max(g.Initial, fewest); size*growth <= states; size *= growth {
		if lasso, err := temporal.Search(ctx, g.among(size), f); lasso != nil || err != nil {
			return lasso != nil, err
		}
	}
	lasso, err := temporal.Search(ctx, &g.Graph, f)
	return lasso != nil, err
}

func bit(words []uint64, i int) bool { return words[i/64]>>(i%64)&1 == 1 }

// BreaksLiveness reports whether a lasso is fair and breaks the property. Call it inside e.Try.
func BreaksLiveness(e *eval.Evaluator, plan *eval.Plan, property eval.Liveness, states [][]value.ID, loop int) bool {
	return e.HoldsOnLasso(violation(plan, property), plan, states, loop)
}
