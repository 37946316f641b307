package graph

import (
	"slices"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Path is a way from an initial state to Node.
type Path struct {
	Node   *Node
	Via    *Edge  // nil at the start
	Prev   *Path  // nil at the start
	Broken string // the first property that the Judge found broken on the way

	pending model.Pending
}

// pathKey is all that decides how a path can go on, and what that breaks.
type pathKey struct {
	node    *Node
	broken  bool
	pending model.Pending
}

func (p *Path) key() pathKey { return pathKey{p.Node, p.Broken != "", p.pending} }

// A Judge looks at a path's last step, and notes in the path what that breaks.
type Judge func(*Path)

// Extend returns the path with one more step. judge may be nil.
func (p *Path) Extend(e *Edge, judge Judge) *Path {
	return (&Path{Node: e.To, Via: e, Prev: p, Broken: p.Broken}).judged(judge)
}

func (p *Path) judged(judge Judge) *Path {
	if p.Broken == "" && judge != nil {
		judge(p)
	}
	return p
}

// Nodes lists the path's states, first to last.
func (p *Path) Nodes() []*Node {
	var nodes []*Node
	for ; p != nil; p = p.Prev {
		nodes = append(nodes, p.Node)
	}
	slices.Reverse(nodes)
	return nodes
}

// Edges lists the path's steps, first to last.
func (p *Path) Edges() []*Edge {
	var edges []*Edge
	for ; p.Prev != nil; p = p.Prev {
		edges = append(edges, p.Via)
	}
	slices.Reverse(edges)
	return edges
}

// Trace writes a path out.
func (g *Graph) Trace(p *Path) *tla.Trace {
	t := &tla.Trace{Variables: g.Variables, Steps: []tla.Step{{State: g.State(p.Nodes()[0])}}}
	for _, e := range p.Edges() {
		t.Steps = append(t.Steps, tla.Step{Action: e.Action, State: g.State(e.To)})
	}
	return t
}

// JudgeOne judges by one property. What it says of infinite behaviours is never broken by a path.
func (g *Graph) JudgeOne(property string) Judge {
	if property != Deadlock && property != Assertion {
		return g.judgeBy(property)
	}
	return func(p *Path) {
		if g.isStuck(property, p.Node) {
			p.Broken = property
		}
	}
}

// JudgeAll judges by every invariant and safety property.
func (g *Graph) JudgeAll() Judge { return g.judgeBy() }

func (g *Graph) judgeBy(properties ...string) Judge {
	g.mu.Lock()
	defer g.mu.Unlock()
	watch, err := g.machine.Watch(properties...)
	if err != nil {
		g.fail(err)
		return nil
	}
	return func(p *Path) {
		g.mu.Lock()
		defer g.mu.Unlock()
		var err error
		if p.Prev == nil {
			p.pending, p.Broken, err = watch.Start(p.Node.id)
		} else {
			p.pending, p.Broken, err = watch.Step(p.Prev.pending, p.Prev.Node.id, p.Node.id)
		}
		g.fail(err)
	}
}
