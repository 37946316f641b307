package graph

import (
	"context"
	"slices"
)

const (
	maxWalk   = 2000 // steps; longer walks are slow to shrink and cannot be shared among cores
	maxDetour = 1024 // states searched for more work before a walk gives way to a reset
)

// Walk is a planned run.
type Walk struct {
	Init  *Node
	Edges []*Edge
}

// At returns the state after i steps.
func (w Walk) At(i int) *Node {
	if i == 0 {
		return w.Init
	}
	return w.Edges[i-1].To
}

// Tree holds shortest ways to the states within a model's bounds.
type Tree struct {
	Edges    []*Edge // every transition found, nearest first
	Complete bool
	parent   map[*Node]*Edge
}

// Explore searches breadth-first until it has more than limit transitions. It leaves out those that skip accepts.
func (g *Graph) Explore(ctx context.Context, limit int, skip func(*Edge) bool) Tree {
	t := Tree{parent: map[*Node]*Edge{}}
	queue := slices.Clone(g.Inits)
	for _, n := range queue {
		t.parent[n] = nil
	}
	for ; len(queue) > 0 && len(t.Edges) <= limit && ctx.Err() == nil; queue = queue[1:] {
		for _, e := range g.Edges(queue[0]) {
			if !e.InBounds() || skip != nil && skip(e) {
				continue
			}
			t.Edges = append(t.Edges, e)
			if _, seen := t.parent[e.To]; !seen {
				t.parent[e.To] = e
				queue = append(queue, e.To)
			}
		}
	}
	t.Complete = len(queue) == 0
	return t
}

// Through returns a shortest walk that ends with one of the tree's edges.
func (t Tree) Through(last *Edge) Walk {
	var edges []*Edge
	for e := last; e != nil; e = t.parent[e.From] {
		edges = append(edges, e)
	}
	slices.Reverse(edges)
	return Walk{edges[0].From, edges}
}

// Marks is a set of one graph's edges. The zero value is empty.
type Marks struct {
	marked []bool
	count  int
}

// Add marks an edge.
func (m *Marks) Add(e *Edge) {
	if e.id >= len(m.marked) {
		m.marked = append(m.marked, make([]bool, e.id+1-len(m.marked))...)
	}
	if !m.marked[e.id] {
		m.marked[e.id] = true
		m.count++
	}
}

// Has reports whether an edge is marked.
func (m *Marks) Has(e *Edge) bool { return e.id < len(m.marked) && m.marked[e.id] }

// Len counts the marked edges.
func (m *Marks) Len() int { return m.count }

// Plan returns few walks that, between them, take every edge of a complete tree that is not covered yet.
func (t Tree) Plan(covered *Marks) []Walk {
	p := planner{
		planned: Marks{marked: slices.Clone(covered.marked)},
		out:     map[*Node][]*Edge{},
		spent:   map[*Node]bool{},
		reached: map[*Node]*Edge{},
	}
	for _, e := range t.Edges {
		p.out[e.From] = append(p.out[e.From], e)
	}
	var walks []Walk
	for _, first := range t.Edges {
		if p.planned.Has(first) {
			continue
		}
		walks = append(walks, p.extend(t.Through(first)))
	}
	return walks
}

type planner struct {
	planned Marks
	out     map[*Node][]*Edge
	spent   map[*Node]bool  // no unplanned edge can be reached from these
	reached map[*Node]*Edge // scratch for onward
}

// extend plans a walk, and goes on from its end while unplanned edges are near.
func (p *planner) extend(walk Walk) Walk {
	more := walk.Edges
	for len(more) > 0 {
		for _, e := range more {
			p.planned.Add(e)
		}
		if len(walk.Edges) >= maxWalk {
			break
		}
		more = p.onward(walk.At(len(walk.Edges)))
		walk.Edges = append(walk.Edges, more...)
	}
	return walk
}

// fresh picks an unplanned edge from a state: if it can, one after which there is another.
func (p *planner) fresh(n *Node) *Edge {
	var best *Edge
	goesOn := false
	for _, e := range p.out[n] {
		switch {
		case p.planned.Has(e):
		case e.To == n:
			return e
		case !goesOn:
			goesOn = slices.ContainsFunc(p.out[e.To], func(next *Edge) bool { return !p.planned.Has(next) })
			if goesOn || best == nil {
				best = e
			}
		}
	}
	return best
}

// onward returns a shortest way from a state through an unplanned edge, if one is near.
func (p *planner) onward(from *Node) []*Edge {
	queue := []*Node{from}
	p.reached[from] = nil
	defer func() {
		for _, n := range queue {
			delete(p.reached, n)
		}
	}()
	for i := 0; i < len(queue); i++ {
		if e := p.fresh(queue[i]); e != nil {
			return Tree{parent: p.reached}.Through(e).Edges
		}
		if i == maxDetour {
			return nil
		}
		for _, e := range p.out[queue[i]] {
			if _, seen := p.reached[e.To]; !seen && !p.spent[e.To] {
				p.reached[e.To] = e
				queue = append(queue, e.To)
			}
		}
	}
	for _, n := range queue {
		p.spent[n] = true
	}
	return nil
}
