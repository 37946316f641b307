package temporal

import (
	"iter"
	"math"
	"slices"

	"github.com/lockstep/lockstep/model/internal/flat"
)

const noVisit = math.MaxUint32

// A visit is a row with these columns.
const (
	visitState = iota
	visitNode
	visitParent
	visitNext // the next visit to its node
	visitColumns

	visitBytes = 4 * visitColumns
)

// product holds the reachable pairs of a state and a tableau node, nearest first. It stores no edges.
type product struct {
	*tableau
	visits *flat.Rows[uint32]
}

// explore overwrites visits.
func explore(t *tableau, visits *flat.Rows[uint32]) *product {
	visits.Reset()
	p := &product{tableau: t, visits: visits}
	for s := range t.graph.initial {
		p.reach(uint32(s), t.nodes[:1], noVisit)
	}
	for level := 0; level < visits.Len() && t.terms.err == nil; {
		// Stuttering adds nothing to a trace's length, so what it reaches joins the same level.
		for v := level; v < visits.Len() && !t.terms.exceeded(); v++ {
			p.stutter(uint32(v))
		}
		for end := visits.Len(); level < end && !t.terms.exceeded(); level++ {
			p.step(uint32(level))
		}
	}
	return p
}

func (p *product) pairAt(v uint32) (state uint32, n *node) {
	visit := p.visits.At(v)
	return visit[visitState], p.nodes[visit[visitNode]]
}

// visitsTo lists the visits to a node that come before end, with their states.
func (p *product) visitsTo(n *node, end uint32) iter.Seq2[uint32, uint32] {
	return func(yield func(state, v uint32) bool) {
		for v := n.firstVisit; v < end; {
			visit := p.visits.At(v)
			if !yield(visit[visitState], v) {
				return
			}
			v = visit[visitNext]
		}
	}
}

// edgesTo returns the edges by which a visit was reached.
func (p *product) edgesTo(v uint32) []edge {
	var path []edge
	for parent := p.visits.At(v)[visitParent]; parent != noVisit; parent = p.visits.At(v)[visitParent] {
		path = append(path, p.edgeBetween(parent, v))
		v = parent
	}
	slices.Reverse(path)
	return path
}

// edgeBetween finds again the first edge that leads from a visit's parent to both its state and its node.
func (p *product) edgeBetween(parent, v uint32) edge {
	from, before := p.pairAt(parent)
	to, after := p.pairAt(v)
	for e := range p.graph.edgesFrom(from) {
		if e.to != to {
			continue
		}
		if nodes, _ := p.successors(before, e); slices.Contains(nodes, after) {
			return e
		}
	}
	panic("temporal: no edge leads to a visit from its parent")
}

func (p *product) stutter(v uint32) {
	s, from := p.pairAt(v)
	nodes, _ := p.successors(from, p.graph.edgeBetween(s, s))
	p.reach(s, nodes, v)
}

func (p *product) step(v uint32) {
	s, from := p.pairAt(v)
	var nodes []*node
	byState := false
	for e := range p.graph.edgesFrom(s) {
		if e.to == p.graph.states {
			continue
		}
		if !byState {
			nodes, byState = p.successors(from, e)
		}
		p.reach(e.to, nodes, v)
	}
}

func (p *product) reach(s uint32, nodes []*node, parent uint32) {
	for _, n := range nodes {
		if !flat.Bit(n.seen, int(s)) {
			p.addVisit(s, n, parent)
		}
	}
}

func (p *product) addVisit(s uint32, n *node, parent uint32) {
	if p.terms.err != nil {
		return
	}
	flat.SetBit(n.seen, int(s))
	v := uint32(p.visits.Len())
	p.visits.Grow(1)
	*(*[visitColumns]uint32)(p.visits.At(v)) = [...]uint32{visitState: s, visitNode: n.id, visitParent: parent, visitNext: noVisit}
	if n.firstVisit == noVisit {
		n.firstVisit = v
	} else {
		p.visits.At(n.lastVisit)[visitNext] = v
	}
	n.lastVisit = v
	p.terms.checkRoom()
	p.terms.refuseIf(v+1 == noVisit)
}
