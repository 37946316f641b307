package temporal

import "slices"

// cycleFrom builds a short cycle through the best component: it walks to the
// nearest edge that the condition lacks until it lacks none, then walks back.
func (c *cycleFinder) cycleFrom(entry uint32, condition *term) []edge {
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
			return path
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

// route is a lasso as the edges that it takes. The last leads back to where edges[loop] starts.
type route struct {
	edges []edge
	loop  int
}

func newRoute(prefix, cycle []edge) *route {
	return &route{edges: slices.Concat(prefix, cycle), loop: len(prefix)}
}

func (r *route) lasso(g *Graph) *Lasso {
	l := &Lasso{Loop: r.loop}
	for _, e := range r.edges {
		l.States = append(l.States, e.from)
		l.Steps = append(l.Steps, g.stepAtoms(e.index))
	}
	return l
}

func (r *route) satisfies(g *Graph, f *Formula) bool {
	return Holds(f, len(r.edges), r.loop,
		func(atom, i int) bool { return bit(g.stateAtoms(r.edges[i].from), atom) },
		func(atom, i int) bool { return bit(g.stepAtoms(r.edges[i].index), atom) })
}

// shorten removes what the route does not need in order to satisfy f.
// Stuttering steps stay only if f, unlike any TLA+ formula, can tell.
func (r *route) shorten(g *Graph, f *Formula) {
	stutters := func(e edge) bool { return e == g.edgeBetween(e.from, e.from) }
	prefix := slices.DeleteFunc(slices.Clone(r.edges[:r.loop]), stutters)
	cycle := slices.DeleteFunc(slices.Clone(r.edges[r.loop:]), stutters)
	if len(cycle) == 0 {
		cycle = r.edges[r.loop:][:1]
	}
	if brisk := newRoute(prefix, cycle); len(brisk.edges) < len(r.edges) && brisk.satisfies(g, f) {
		*r = *brisk
	}
	// A prefix that ends as the cycle does has entered it already.
	for r.loop > 0 && r.edges[r.loop-1] == r.edges[len(r.edges)-1] {
		r.edges = r.edges[:len(r.edges)-1]
		r.loop--
	}
}
