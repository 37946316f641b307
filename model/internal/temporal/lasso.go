package temporal

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/model/internal/flat"
)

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
			goal = func(e edge) bool { return e.to == entry }
		default:
			return path
		}
		for _, e := range c.walk(at, goal) {
			path, at = append(path, e), e.to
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
		mark := c.mark[e.to]
		return (mark == inside || mark == queued) && !c.current.banned.matchesStep(e)
	}
	// Tarjan's lists are idle now.
	queue, parent := append(c.stack, start), c.roots[:g.states]
	endingWith := func(last edge) []edge {
		path := []edge{last}
		for at := last.from; at != start; at = parent[at] {
			for e := range g.edgesFrom(parent[at]) {
				if e.to == at && usable(e) { // two states may have several edges between them
					path = append(path, e)
					break
				}
			}
		}
		slices.Reverse(path)
		return path
	}
	c.mark[start] = queued
	defer func() { c.setMarks(queue, inside) }()
	for head := 0; !c.exceeded(); head++ {
		s := queue[head]
		// Stuttering is tried first, since shorten can drop it.
		if e := g.edgeBetween(s, s); usable(e) && goal(e) {
			return endingWith(e)
		}
		for e := range g.edgesFrom(s) {
			switch {
			case !usable(e):
			case goal(e):
				return endingWith(e)
			case c.mark[e.to] == inside:
				c.mark[e.to] = queued
				parent[e.to] = s
				queue = append(queue, e.to)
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

func (r *route) isShorterThan(other *route) bool {
	return cmp.Or(r.loop-other.loop, len(r.edges)-len(other.edges)) < 0
}

func (r *route) lasso(g *Graph) *Lasso {
	l := &Lasso{Loop: r.loop}
	for _, e := range r.edges {
		l.States = append(l.States, e.from)
		l.Steps = append(l.Steps, g.stepAtoms(e))
	}
	return l
}

func (r *route) satisfies(g *Graph, f *Formula) bool {
	return Holds(f, len(r.edges), r.loop,
		func(atom, i int) bool { return flat.Bit(g.StateAtoms(r.edges[i].from), atom) },
		func(atom, i int) bool { return flat.Bit(g.stepAtoms(r.edges[i]), atom) })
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
