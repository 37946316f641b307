package temporal

import (
	"math"
	"slices"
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

	frames       []frame
	stack, roots []uint32
}

func newCycleFinder(g *Graph, l *limits) *cycleFinder {
	c := &cycleFinder{limits: l, graph: g, mark: make([]uint32, g.states()), rank: slices.Repeat([]uint32{unranked}, g.states())}
	c.frames, c.stack = make([]frame, 0, g.states()), make([]uint32, 0, g.states())
	c.edges = newEdgeSet(g, c.eachEdge)
	return c
}

// find returns a cycle that meets the condition and starts at the earliest of
// entries that lies on such a cycle, or nil.
func (c *cycleFinder) find(condition *term, entries []uint32) []edge {
	for i, s := range entries {
		c.rank[s] = uint32(i)
	}
	c.bestRank = unranked
	banned := newMatcher(c.graph, alwaysBanned(condition))
	states, ends := c.split(entries, banned, make([]uint32, 0, len(entries)))
	conditions := []*term{condition}
	// Backwards, the components nearest to the initial states come first, and rule the others out.
	for i := len(ends) - 1; i > 0 && !c.exceeded(); i-- {
		c.branches = 0
		c.refine(component{states[ends[i-1]:ends[i]], banned}, conditions)
	}
	var cycle []edge
	if c.bestRank != unranked && c.err == nil {
		cycle = c.cycleFrom(entries[c.bestRank], condition)
	}
	for _, s := range states {
		c.mark[s], c.rank[s] = unseen, unranked
	}
	return cycle
}

// refine looks in part for a better cycle that meets all the conditions. It may reorder part's states.
func (c *cycleFinder) refine(part component, conditions []*term) {
	rank := uint32(unranked)
	for _, s := range part.states {
		rank = min(rank, c.rank[s])
	}
	if rank >= c.bestRank || c.exceeded() {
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
		states, ends := c.split(c.roots, banned, part.states[:0])
		for i := len(ends) - 1; i > 0; i-- {
			c.refine(component{states[ends[i-1]:ends[i]], banned}, conditions)
		}
	case r.options != nil:
		c.branches++
		c.refuseIf(c.branches > maxBranches)
		for _, option := range r.options {
			c.refine(part, append(slices.Clip(conditions), option))
		}
	default:
		c.best, c.bestRank = component{append(c.best.states[:0], part.states...), part.banned}, rank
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
		for i := g.First[s]; i < g.First[s+1]; i++ {
			if e := (edge{s, i}); c.mark[g.Target[i]] == inside && !banned.matchesStep(e) && !yield(e) {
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
// them to states; component i is states[ends[i-1]:ends[i]], counting from 1.
func (c *cycleFinder) split(roots []uint32, banned *matcher, states []uint32) (_, ends []uint32) {
	g, mark := c.graph, c.mark
	ends = []uint32{0}
	var number uint32
	open := func(s uint32) {
		number++
		mark[s] = number
		f := frame{state: s, number: number}
		if !banned.matchesState(s) {
			f.remaining = uint32(g.First[s+1] - g.First[s])
		}
		c.frames, c.stack = append(c.frames, f), append(c.stack, s)
	}
	for _, root := range roots {
		if mark[root] == unseen {
			open(root)
		}
		for len(c.frames) > 0 {
			if c.exceeded() {
				return nil, nil
			}
			f := &c.frames[len(c.frames)-1]
			if next, found := c.advance(f, banned); found {
				open(next)
				continue
			}
			c.frames = c.frames[:len(c.frames)-1]
			if mark[f.state] == f.number {
				states = c.popComponent(f.state, states)
				ends = append(ends, uint32(len(states)))
			}
		}
	}
	return states, ends
}

// advance follows f's edges up to an unseen state. That edge stays, to pass on the state's low link later.
func (c *cycleFinder) advance(f *frame, banned *matcher) (next uint32, found bool) {
	g, mark := c.graph, c.mark
	end, low := g.First[f.state+1], mark[f.state]
	i := end - int(f.remaining)
	for ; i < end; i++ {
		next = g.Target[i]
		if m := mark[next]; m < low && !banned.matchesStep(edge{f.state, i}) {
			if found = m == unseen; found {
				break
			}
			low = m
		}
	}
	f.remaining, mark[f.state] = uint32(end-i), low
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
	return append(states, members...)
}
