package temporal

import (
	"iter"
	"math"
	"slices"
	"unsafe"

	"github.com/lockstep/lockstep/model/internal/flat"
)

// maxBranches bounds the case splits within one component. Only a disjunction of
// several <>[] needs any; a conjunction of many such is NP-hard.
const maxBranches = 1 << 16

// A state's mark is one of these, or its low link while Tarjan's algorithm has it on the stack.
const (
	unseen  = 0
	queued  = math.MaxUint32 - 2 // inside, and reached by the present breadth-first search
	inside  = math.MaxUint32 - 1 // in the component under study
	settled = math.MaxUint32
)

const unranked = math.MaxUint32

// component is a strongly connected set of states, without its banned edges.
type component struct {
	states []uint32
	banned *matcher
}

// cycleFinder finds cycles that meet a condition, by Emerson and Lei's method:
// where a component fails, drop the edges that no good cycle can use, split
// what is left into components, and try those.
type cycleFinder struct {
	*limits
	graph *Graph
	mark  []uint32
	rank  []uint32 // a state's place among the entries

	current  component
	edges    *edgeSet // of current
	branches int

	best     component
	bestRank uint32

	frames               []frame
	stack, roots, states []uint32
	visits               *flat.Rows[uint32] // for the product
}

// finderBytesPerState counts mark, rank, best, stack, roots, states and frames.
const finderBytesPerState = 6*4 + int(unsafe.Sizeof(frame{}))

// newCycleFinder makes each list as long as it can get. Growing them would
// leave more garbage than that, and what is never written takes no memory.
func newCycleFinder(g *Graph, l *limits) *cycleFinder {
	c := &cycleFinder{limits: l, graph: g}
	l.budget.Charge(finderBytesPerState * g.States())
	l.checkRoom()
	if l.err != nil {
		return c
	}
	c.mark = make([]uint32, g.states+1)
	flat.Touch(c.mark)
	c.mark[g.states] = settled // for the edges that leave the graph
	c.rank = slices.Repeat([]uint32{unranked}, g.States())
	c.frames = make([]frame, 0, g.states)
	for _, list := range []*[]uint32{&c.stack, &c.roots, &c.states} {
		*list = make([]uint32, 0, g.states)
	}
	c.visits = flat.NewRows[uint32](l.budget, visitColumns)
	c.edges = newEdgeSet(g, c.eachEdge)
	return c
}

// find takes states with their ranks, which must rise. It returns a cycle that meets the condition and
// starts at the first of those states that lies on such a cycle, with that state's rank. Or it returns nil.
func (c *cycleFinder) find(condition *term, entries iter.Seq2[uint32, uint32]) (cycle []edge, rank uint32) {
	c.roots = c.roots[:0]
	for s, rank := range entries {
		c.rank[s] = rank
		c.roots = append(c.roots, s)
	}
	c.bestRank = unranked
	banned := newMatcher(c.graph, alwaysBanned(condition))
	states := c.split(c.roots, banned, c.states)
	conditions := []*term{condition}
	for part := range components(states) {
		c.branches = 0
		c.refine(component{part, banned}, conditions)
		if c.err != nil {
			return nil, 0
		}
	}
	if c.bestRank != unranked && c.err == nil {
		entry := slices.IndexFunc(c.best.states, func(s uint32) bool { return c.rank[s] == c.bestRank })
		cycle = c.cycleFrom(c.best.states[entry], condition)
	}
	for _, s := range states {
		c.mark[s], c.rank[s] = unseen, unranked
	}
	return cycle, c.bestRank
}

// startsComponent marks the first state of each component in a list. States have 31 bits.
const startsComponent = 1 << 31

// components takes apart what split returns, and clears its marks. It goes backwards,
// so that the components nearest to the initial states come first, and rule the others out.
func components(states []uint32) iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		end := len(states)
		for i := end - 1; i >= 0; i-- {
			if states[i]&startsComponent == 0 {
				continue
			}
			states[i] &^= startsComponent
			if !yield(states[i:end]) {
				return
			}
			end = i
		}
	}
}

// refine looks in part for a better cycle that meets all the conditions. It may reorder part's states.
func (c *cycleFinder) refine(part component, conditions []*term) {
	if c.exceeded() {
		return
	}
	rank := uint32(unranked)
	for _, s := range part.states {
		rank = min(rank, c.rank[s])
	}
	if rank >= c.bestRank {
		return
	}
	c.enter(part)
	r, possible := c.judge(conditions)
	c.setMarks(part.states, settled)
	switch {
	case !possible:
	case r.bans != nil:
		banned := newMatcher(c.graph, slices.Concat(part.banned.terms, r.bans))
		c.setMarks(part.states, unseen)
		c.roots = append(c.roots[:0], part.states...)
		for smaller := range components(c.split(c.roots, banned, part.states[:0])) {
			c.refine(component{smaller, banned}, conditions)
		}
	case r.options != nil:
		c.branches++
		c.refuseIf(c.branches > maxBranches)
		for _, option := range r.options {
			c.refine(part, append(slices.Clip(conditions), option))
		}
	default:
		c.best = component{append(c.best.states[:0], part.states...), part.banned}
		c.bestRank = rank
	}
}

// judge returns the zero remedy if the current component meets the conditions as it is.
// The last condition's options prevail, so that no disjunction is split twice.
func (c *cycleFinder) judge(conditions []*term) (r remedy, possible bool) {
	if c.edges.size == 0 {
		return r, false
	}
	for _, condition := range conditions {
		if !c.edges.meets(condition, c.edges.size > 1) {
			return r, false
		}
	}
	for _, condition := range conditions {
		r.add(c.edges, condition)
	}
	return r, true
}

func (c *cycleFinder) enter(part component) {
	c.current = part
	slices.Sort(part.states) // reading the edges in order more than repays this
	c.setMarks(part.states, inside)
	c.edges.reset()
	c.eachEdge(func(e edge) bool {
		c.edges.add(e)
		return true
	})
}

func (c *cycleFinder) setMarks(states []uint32, mark uint32) {
	for _, s := range states {
		c.mark[s] = mark
	}
}

func (c *cycleFinder) eachEdge(yield func(edge) bool) {
	g, banned := c.graph, c.current.banned
	for _, s := range c.current.states {
		if c.exceeded() || banned.matchesState(s) {
			return // such a state is alone in its component
		}
		for e := range g.edgesFrom(s) {
			if c.mark[e.to] == inside && !banned.matchesStep(e) && !yield(e) {
				return
			}
		}
	}
}

type frame struct {
	state, number uint32
	remaining     uint32 // edges not yet followed
}

// split is Tarjan's algorithm over the unseen states that roots reach. It appends
// them to states, one component after the other.
func (c *cycleFinder) split(roots []uint32, banned *matcher, states []uint32) []uint32 {
	g, mark := c.graph, c.mark
	var number uint32
	open := func(s uint32) {
		number++
		mark[s] = number
		f := frame{state: s, number: number}
		if !banned.matchesState(s) {
			_, first, end := g.edgesOf(s)
			f.remaining = end - first
		}
		c.frames = append(c.frames, f)
		c.stack = append(c.stack, s)
	}
	for _, root := range roots {
		if mark[root] == unseen {
			open(root)
		}
		for len(c.frames) > 0 {
			if c.exceeded() {
				return nil
			}
			f := &c.frames[len(c.frames)-1]
			if next, found := c.advance(f, banned); found {
				open(next)
				continue
			}
			c.frames = c.frames[:len(c.frames)-1]
			if mark[f.state] == f.number {
				states = c.popComponent(f.state, states)
			}
		}
	}
	return states
}

// advance follows f's edges up to an unseen state. That edge stays, to pass on the state's low link later.
func (c *cycleFinder) advance(f *frame, banned *matcher) (next uint32, found bool) {
	g, mark := c.graph, c.mark
	p, _, end := g.edgesOf(f.state)
	low := mark[f.state]
	i := end - f.remaining
	for ; i < end; i++ {
		e := g.edgeAt(f.state, p, i)
		next = e.to
		if m := mark[next]; m < low && !banned.matchesStep(e) {
			found = m == unseen
			if found {
				break
			}
			low = m
		}
	}
	f.remaining = end - i
	mark[f.state] = low
	return next, found
}

func (c *cycleFinder) popComponent(root uint32, states []uint32) []uint32 {
	start := len(c.stack) - 1
	for c.stack[start] != root {
		start--
	}
	members := c.stack[start:]
	c.stack = c.stack[:start]
	c.setMarks(members, settled)
	members[0] |= startsComponent
	return append(states, members...)
}
