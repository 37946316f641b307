package temporal

import (
	"math"
	"slices"
)

const noParent = math.MaxUint32

type visit struct {
	state, node, parent uint32
}

// trail is the queue of a breadth-first search, kept so that paths can be read from it.
type trail []visit

// product holds the reachable pairs of a state and a tableau node, nearest first. It stores no edges.
type product struct {
	*tableau
	visits trail
}

func explore(t *tableau) *product {
	p := &product{tableau: t, visits: make(trail, 0, t.graph.states())}
	for s := range t.graph.Initial {
		p.reach(uint32(s), t.nodes[:1], noParent)
	}
	for level := 0; level < len(p.visits) && t.terms.err == nil; {
		// Stuttering adds nothing to a trace's length, so what it reaches joins the same level.
		for v := level; v < len(p.visits) && !t.terms.exceeded(); v++ {
			p.stutter(uint32(v))
		}
		for end := len(p.visits); level < end && !t.terms.exceeded(); level++ {
			p.step(uint32(level))
		}
	}
	return p
}

// edgesTo returns the edges by which a visit was reached.
func (p *product) edgesTo(last uint32) []edge {
	var path []edge
	for v := p.visits[last]; v.parent != noParent; v = p.visits[v.parent] {
		path = append(path, p.edgeTo(v))
	}
	slices.Reverse(path)
	return path
}

// edgeTo finds again the first edge that leads from a visit's parent to both its state and its node.
func (p *product) edgeTo(v visit) edge {
	parent := p.visits[v.parent]
	for e := p.graph.edgeBetween(parent.state, v.state); e.index < p.graph.First[parent.state+1]; e.index++ {
		if p.graph.Target[e.index] != v.state {
			continue
		}
		if nodes, _ := p.successors(p.nodes[parent.node], e); slices.Contains(nodes, p.nodes[v.node]) {
			return e
		}
	}
	panic("temporal: no edge leads to a visit from its parent")
}

func (p *product) stutter(v uint32) {
	s := p.visits[v].state
	nodes, _ := p.successors(p.nodes[p.visits[v].node], p.graph.edgeBetween(s, s))
	p.reach(s, nodes, v)
}

func (p *product) step(v uint32) {
	g, s, from := p.graph, p.visits[v].state, p.nodes[p.visits[v].node]
	var nodes []*node
	byState := false
	for i := g.First[s]; i < g.First[s+1]; i++ {
		if !byState {
			nodes, byState = p.successors(from, edge{s, i})
		}
		p.reach(g.Target[i], nodes, v)
	}
}

func (p *product) reach(s uint32, nodes []*node, parent uint32) {
	for _, n := range nodes {
		if !bit(n.seen, int(s)) {
			setBit(n.seen, int(s))
			n.visits = append(n.visits, uint32(len(p.visits)))
			p.visits = append(p.visits, visit{s, n.id, parent})
			p.terms.refuseIf(len(p.visits) == noParent)
		}
	}
}
