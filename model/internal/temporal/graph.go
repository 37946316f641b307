package temporal

import (
	"encoding/binary"
	"iter"
	"slices"
)

const pageStates = 256

// Graph holds the reachable states, numbered in breadth-first order. A [Builder] makes it, and it never changes.
type Graph struct {
	initial               int // states 0..initial-1 are initial
	states                uint32
	stateWords, stepWords int
	pages                 []page
}

// page holds pageStates states. The edges are most of a graph, and few differ in
// their atoms, so an edge is just its target and a label, in as few bytes as they need.
type page struct {
	first     []uint32 // the edges of the page's i-th state are first[i]..first[i+1]
	edges     []byte
	stateBits []uint64
	palette   []uint64 // the atoms for each label

	width, shift          uint8 // an edge's bytes, and the bit where its label starts
	targetMask, labelMask uint32
}

// edge leads to the number after the last state if its target is not in the graph.
type edge struct{ from, to, label uint32 }

// States returns the number of states.
func (g *Graph) States() int { return int(g.states) }

// Among returns the graph of the first so many states, which must include the initial ones.
func (g *Graph) Among(states int) *Graph {
	part := *g
	part.states = uint32(states)
	return &part
}

// StateAtoms returns a bit for each state atom.
func (g *Graph) StateAtoms(s uint32) []uint64 {
	return g.pages[s/pageStates].stateBits[int(s%pageStates)*g.stateWords:][:g.stateWords]
}

// StutterAtoms returns a bit for each step atom, on the state's stuttering step.
func (g *Graph) StutterAtoms(s uint32) []uint64 { return g.stepAtoms(g.edgeBetween(s, s)) }

// IsDeadEnd reports whether a state can only stutter.
func (g *Graph) IsDeadEnd(s uint32) bool {
	_, first, end := g.edgesOf(s)
	return end-first == 1
}

func (g *Graph) stepAtoms(e edge) []uint64 {
	return g.pages[e.from/pageStates].palette[int(e.label)*g.stepWords:][:g.stepWords]
}

// edgesOf returns where the edges of a state are.
func (g *Graph) edgesOf(s uint32) (p *page, first, end uint32) {
	p = &g.pages[s/pageStates]
	return p, p.first[s%pageStates], p.first[s%pageStates+1]
}

// edgeAt returns one of the edges that edgesOf gave for a state.
func (g *Graph) edgeAt(from uint32, p *page, i uint32) edge {
	word := binary.LittleEndian.Uint64(p.edges[int(i)*int(p.width):][:8])
	return edge{from: from, to: min(uint32(word)&p.targetMask, g.states), label: uint32(word>>(p.shift%64)) & p.labelMask}
}

// edgesFrom lists the edges of a state.
func (g *Graph) edgesFrom(s uint32) iter.Seq[edge] {
	return func(yield func(edge) bool) {
		p, first, end := g.edgesOf(s)
		for i := first; i < end; i++ {
			if !yield(g.edgeAt(s, p, i)) {
				return
			}
		}
	}
}

// edgeBetween returns the first edge between two states.
func (g *Graph) edgeBetween(from, to uint32) edge {
	for e := range g.edgesFrom(from) {
		if e.to == to {
			return e
		}
	}
	panic("temporal: two states have no edge between them")
}

// pathTo returns a shortest path from an initial state. The breadth-first numbering makes
// each state's lowest predecessor its parent. It overwrites parent, which has room for each state.
func (g *Graph) pathTo(goal uint32, parent []uint32) []uint32 {
	for s := goal; s > 0; s-- {
		for e := range g.edgesFrom(s - 1) {
			if e.to <= goal {
				parent[e.to] = e.from
			}
		}
	}
	path := []uint32{goal}
	for s := goal; int(s) >= g.initial; s = parent[s] {
		path = append(path, parent[s])
	}
	slices.Reverse(path)
	return path
}
