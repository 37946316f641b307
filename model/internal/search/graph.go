package search

import (
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/temporal"
	"github.com/lockstep/lockstep/model/internal/value"
)

// graph is the part of the state graph that has been expanded, with the truth of each temporal atom.
type graph struct {
	*temporal.Builder
	checked   *temporal.Graph // at the last look for a cycle
	nextCheck int             // states at which to look for a cycle before the search is over

	stateWords, stepWords  int
	stateAtoms, plainSteps []int
	fairSteps              []fairStep
}

// fairStep is the pair of atoms for an action under fairness.
type fairStep struct{ enabled, taken int }

func wordsFor(atoms []*eval.Formula) int { return (len(atoms) + 63) / 64 }

func newGraph(plan *eval.Plan, thresholds Thresholds) *graph {
	g := &graph{nextCheck: thresholds.FirstCycleCheck, stateWords: wordsFor(plan.StateAtoms), stepWords: wordsFor(plan.StepAtoms)}
	g.Builder = temporal.NewBuilder(g.stateWords, g.stepWords)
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
	linked              temporal.Block // the same with the edges' targets, in memory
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
		if flat.Bit(stateBits, fair.enabled) {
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
			flat.SetBit(words[start:], i)
		}
	}
	return words
}

// extendGraph adds the states that some chunks have expanded.
func (s *searcher) extendGraph(chunks []*chunk) *failure {
	_, f := s.untilFailure(chunks, func(w *worker, c *chunk) {
		w.evaluateAtoms(c)
		if c.failure == nil {
			s.link(c)
		}
	})
	if f != nil {
		return f
	}
	g := s.graph
	before := g.Bytes()
	for _, c := range chunks {
		g.AddBlock(&c.edges.linked)
	}
	g.Pack(func(count int, task func(i int)) {
		s.parallel(count, func(_ *worker, i int) { task(i) })
	})
	s.run.Budget.Charge(g.Bytes() - before)
	return nil
}

// link joins a chunk's atoms to the states that its candidates turned out to be.
func (s *searcher) link(c *chunk) {
	g, block, stepBits := s.graph, &c.edges.linked, c.edges.stepBits
	addEdge := func(target uint32) {
		block.AddEdge(target, stepBits[:g.stepWords])
		stepBits = stepBits[g.stepWords:]
	}
	block.Reset()
	for i := range c.edges.firstCandidate {
		block.AddState(c.edges.stateBits[i*g.stateWords:][:g.stateWords])
		addEdge(uint32(c.from + i))
		first, end := c.candidatesOf(i)
		for _, candidate := range c.candidates[first:end] {
			addEdge(s.seen.number(candidate))
		}
	}
}
