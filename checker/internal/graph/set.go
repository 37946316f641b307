package graph

import (
	"slices"

	"github.com/lockstep/lockstep/model/tla"
)

// maxMembers bounds the states that may fit one run's observations.
const maxMembers = 200_000

// Path is a way from an initial state to Node.
type Path struct {
	Node   *Node
	Via    *Edge  // nil at the start
	Prev   *Path  // nil at the start
	Broken string // the first property that the Judge found broken on the way
}

// A Judge names a property that a path's last step breaks, or returns "".
type Judge func(*Path) string

// Extend returns the path with one more step. judge may be nil.
func (p *Path) Extend(e *Edge, judge Judge) *Path {
	return (&Path{Node: e.To, Via: e, Prev: p, Broken: p.Broken}).judged(judge)
}

func (p *Path) judged(judge Judge) *Path {
	if p.Broken == "" && judge != nil {
		p.Broken = judge(p)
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

// JudgeOne judges by one property. A liveness property is never broken by a path.
func (g *Graph) JudgeOne(property string) Judge {
	ofState := property == Deadlock || slices.Contains(g.Model.Invariants(), property)
	return func(p *Path) string {
		if ofState && g.Breaks(property, []*Node{p.Node}, -1) || !ofState && g.Breaks(property, p.Nodes(), -1) {
			return property
		}
		return ""
	}
}

// JudgeAll judges by every invariant and action property.
func (g *Graph) JudgeAll(p *Path) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	broken, err := g.machine.BrokenInvariant(p.Node.id)
	if broken == "" && err == nil && p.Prev != nil {
		broken, err = g.machine.BrokenByStep(p.Prev.Node.id, p.Node.id)
	}
	g.fail(err)
	return broken
}

// Set is the model states that a run may be in, each with one way to it. It is immutable.
type Set struct {
	*Graph
	Paths []*Path
	judge Judge
}

// Start returns the states that internal actions reach from one. judge may be nil.
func (g *Graph) Start(from *Node, judge Judge) Set {
	b := builder{Set: Set{Graph: g, judge: judge}}
	b.add((&Path{Node: from}).judged(judge))
	return b.closed()
}

// Empty reports whether no state is left.
func (s Set) Empty() bool { return len(s.Paths) == 0 }

// After returns the states after a step, and any internal actions that follow it.
func (s Set) After(label string) Set {
	b := builder{Set: Set{Graph: s.Graph, judge: s.judge}}
	for _, p := range s.Paths {
		for _, e := range s.Edges(p.Node) {
			if e.Text == label {
				b.add(p.Extend(e, s.judge))
			}
		}
	}
	return b.closed()
}

// Fitting keeps the states that agree with an observation.
func (s Set) Fitting(o Observation) Set {
	return s.Where(func(p *Path) bool { return s.fits(p.Node, o) })
}

// Refusing keeps the states in which a step cannot happen.
func (s Set) Refusing(label string) Set {
	return s.Where(func(p *Path) bool {
		return !slices.ContainsFunc(s.Edges(p.Node), func(e *Edge) bool { return e.Text == label })
	})
}

// Where keeps the paths that keep accepts.
func (s Set) Where(keep func(*Path) bool) Set {
	var kept []*Path
	for _, p := range s.Paths {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	s.Paths = kept
	return s
}

// Has reports whether a state is in the set.
func (s Set) Has(n *Node) bool {
	return slices.ContainsFunc(s.Paths, func(p *Path) bool { return p.Node == n })
}

// Passed reports whether the run may be in a state, or have gone on from it by internal actions.
func (s Set) Passed(n *Node) bool {
	return s.Has(n) || slices.ContainsFunc(s.Start(n, nil).Paths, func(p *Path) bool { return s.Has(p.Node) })
}

// Steps lists the steps within the model's bounds that a driver could be asked to take next.
func (s Set) Steps() []*Label {
	var labels []*Label
	for _, p := range s.Paths {
		for _, e := range s.Edges(p.Node) {
			if e.InBounds && !e.Internal && !slices.Contains(labels, e.Label) {
				labels = append(labels, e.Label)
			}
		}
	}
	return labels
}

// Allows reports whether Steps has a step.
func (s Set) Allows(label string) bool {
	return slices.ContainsFunc(s.Steps(), func(l *Label) bool { return l.Text == label })
}

// builder collects distinct paths. Most sets have one, so it makes its index late.
type builder struct {
	Set
	index map[pathKey]bool
}

type pathKey struct {
	node   *Node
	broken bool
}

func (p *Path) key() pathKey { return pathKey{p.Node, p.Broken != ""} }

func (b *builder) add(p *Path) {
	if len(b.Paths) > 0 {
		if b.index == nil {
			b.index = map[pathKey]bool{b.Paths[0].key(): true}
		}
		if b.index[p.key()] {
			return
		}
		b.index[p.key()] = true
	}
	b.Paths = append(b.Paths, p)
}

func (b *builder) closed() Set {
	for i := 0; i < len(b.Paths) && b.internal != nil; i++ {
		if i > maxMembers {
			b.giveUp()
			break
		}
		p := b.Paths[i]
		if p.Via != nil && p.Via.Internal && !p.Via.InBounds {
			continue
		}
		for _, e := range b.Edges(p.Node) {
			if e.Internal {
				b.add(p.Extend(e, b.judge))
			}
		}
	}
	return b.Set
}
