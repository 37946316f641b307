package temporal

import "slices"

// cycleFrom builds a short cycle through the best component: it walks to the
// nearest edge that the condition lacks until it lacks none, then walks back.
func (c *cycleFinder) cycleFrom(entry uint32, condition *term) []uint32 {
	c.enter(c.best)
	var path []edge
	walked := newEdgeSet(c.graph, func(yield func(edge) bool) { slices.Values(path)(yield) })
	at := entry
	for c.err == nil {
		var goal func(edge) bool
		switch wanted := lacking(nil, condition, walked, c.edges); {
		case wanted != nil:
			goal = newMatcher(c.graph, wanted).matches
		case at != entry || path == nil:
			goal = func(e edge) bool { return c.graph.Target[e.index] == entry }
		default:
			cycle := make([]uint32, len(path))
			for i, e := range path {
				cycle[i] = e.from
			}
			return cycle
		}
		for _, e := range c.walk(at, goal) {
			path, at = append(path, e), c.graph.Target[e.index]
			walked.add(e)
		}
		clear(walked.scanned)
	}
	return nil
}

// walk returns a shortest path within the current component that ends with a goal edge.
func (c *cycleFinder) walk(start uint32, goal func(edge) bool) []edge {
	g := c.graph
	usable := func(e edge) bool {
		mark := c.mark[g.Target[e.index]]
		return (mark == inside || mark == queued) && !c.current.banned.matchesStep(e)
	}
	t := trail{{state: start, parent: noParent}}
	via := []edge{{}} // for each visit: two states may have several edges between them
	endingWith := func(last edge, at uint32) []edge {
		path := []edge{last}
		for ; at != 0; at = t[at].parent {
			path = append(path, via[at])
		}
		slices.Reverse(path)
		return path
	}
	c.mark[start] = queued
	defer func() {
		for _, v := range t {
			c.mark[v.state] = inside
		}
	}()
	for head := uint32(0); !c.exceeded(); head++ {
		s := t[head].state
		// Stuttering is tried first, since shorten can drop it.
		if e := g.edgeBetween(s, s); usable(e) && goal(e) {
			return endingWith(e, head)
		}
		for i := g.First[s]; i < g.First[s+1]; i++ {
			switch e, target := (edge{s, i}), g.Target[i]; {
			case !usable(e):
			case goal(e):
				return endingWith(e, head)
			case c.mark[target] == inside:
				c.mark[target] = queued
				t, via = append(t, visit{state: target, parent: head}), append(via, e)
			}
		}
	}
	return nil
}

func (g *Graph) edgesAlong(states []uint32) []edge {
	edges := make([]edge, len(states)-1)
	for i := range edges {
		edges[i] = g.edgeBetween(states[i], states[i+1])
	}
	return edges
}

// newLasso joins a prefix to a cycle that starts with the prefix's last state.
func newLasso(prefix, cycle []uint32) *Lasso {
	return &Lasso{States: append(prefix, cycle[1:]...), Loop: len(prefix) - 1}
}

func (l *Lasso) satisfies(g *Graph, f *Formula) bool {
	steps := g.edgesAlong(append(slices.Clip(l.States), l.States[l.Loop]))
	return Holds(f, len(l.States), l.Loop,
		func(atom, i int) bool { return bit(g.stateAtoms(l.States[i]), atom) },
		func(atom, i int) bool { return bit(g.stepAtoms(steps[i].index), atom) })
}

// shorten removes what the lasso does not need in order to satisfy f.
// Stuttering steps stay only if f, unlike any TLA+ formula, can tell.
func (l *Lasso) shorten(g *Graph, f *Formula) {
	prefix, cycle := slices.Compact(slices.Clone(l.States[:l.Loop+1])), slices.Compact(slices.Clone(l.States[l.Loop:]))
	if last := len(cycle) - 1; last > 0 && cycle[last] == cycle[0] {
		cycle = cycle[:last]
	}
	if brisk := newLasso(prefix, cycle); len(brisk.States) < len(l.States) && brisk.satisfies(g, f) {
		*l = *brisk
	}
	// A prefix that ends as the cycle does has entered it already.
	for l.Loop > 0 && l.States[l.Loop-1] == l.States[len(l.States)-1] {
		l.States, l.Loop = l.States[:len(l.States)-1], l.Loop-1
	}
}
