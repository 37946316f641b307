package graph

import (
	"slices"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// maxMembers bounds the states that may fit one run's observations.
const maxMembers = 200_000

// A constraint bounds a search, but not the code, whose internal actions may run past it. They
// may have no end there, so a set follows them a short way, and further once nothing else fits.
const (
	nearBeyond = 32 // states
	farBeyond  = 20_000
)

// Path is a way from an initial state to Node.
type Path struct {
	Node   *Node
	Via    *Edge  // nil at the start
	Prev   *Path  // nil at the start
	Broken string // the first property that the Judge found broken on the way

	pending model.Pending
}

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

// Set is the model states that a run may be in, each with one way to it. It is immutable.
type Set struct {
	*Graph
	Paths []*Path
	// Cut names a constraint beyond which internal actions lead to states that the set lacks.
	// That no state of such a set fits the code is no proof of a divergence.
	Cut   string
	lost  bool // some of those no longer follow from the set's own states
	judge Judge
}

// Start returns the states that internal actions reach from one. judge may be nil.
func (g *Graph) Start(from *Node, judge Judge) Set {
	b := builder{Set: Set{Graph: g, judge: judge}}
	b.add((&Path{Node: from}).judged(judge))
	return b.closed(nearBeyond)
}

// Empty reports whether no state is left.
func (s Set) Empty() bool { return len(s.Paths) == 0 }

// After returns the states after a step, and any internal actions that follow it.
func (s Set) After(label string) Set {
	b := builder{Set: Set{Graph: s.Graph, Cut: s.Cut, lost: s.Cut != "", judge: s.judge}}
	for _, p := range s.Paths {
		for _, e := range s.Edges(p.Node) {
			if e.Text == label {
				b.add(p.Extend(e, s.judge))
			}
		}
	}
	return b.closed(nearBeyond)
}

// Fitting keeps the states that agree with an observation.
func (s Set) Fitting(o Observation) Set {
	fits := func(p *Path) bool { return s.fits(p.Node, o) }
	fitting := s.Where(fits)
	if s.Cut == "" {
		return fitting
	}
	if fitting.Empty() {
		fitting = s.Widened().Where(fits)
	}
	if !fitting.Empty() && o.isWhole(s.Variables) {
		fitting.Cut, fitting.lost = "", false // the code is in none of the missing states
	}
	return fitting
}

// Widened follows internal actions far beyond the constraints.
func (s Set) Widened() Set {
	if s.Cut == "" {
		return s
	}
	b := builder{Set: s}
	b.Paths = nil
	if !s.lost {
		b.Cut = ""
	}
	for _, p := range s.Paths {
		b.add(p)
	}
	return b.closed(farBeyond)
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
	s.Paths, s.lost = kept, s.Cut != ""
	return s
}

// Has reports whether a state is in the set.
func (s Set) Has(n *Node) bool {
	return slices.ContainsFunc(s.Paths, func(p *Path) bool { return p.Node == n })
}

// Passed reports whether the run may be in a state, or have gone on from it by internal actions.
func (s Set) Passed(n *Node) bool {
	if s.Has(n) {
		return true
	}
	onward, member := s.Start(n, nil), func(p *Path) bool { return s.Has(p.Node) }
	return slices.ContainsFunc(onward.Paths, member) || s.Beyond() != "" && slices.ContainsFunc(onward.Widened().Paths, member)
}

// SurelyPassed reports whether the run is in a state, or has gone on from it by internal actions, whichever path it took.
func (s Set) SurelyPassed(n *Node) bool {
	onward := s.Start(n, nil)
	return !slices.ContainsFunc(s.Paths, func(p *Path) bool { return !onward.Has(p.Node) })
}

// Beyond names a constraint that the run has passed, whichever path it took, or gives "".
func (s Set) Beyond() string {
	if s.Empty() || slices.ContainsFunc(s.Paths, func(p *Path) bool { return p.Via == nil || p.Via.InBounds }) {
		return ""
	}
	return s.Paths[0].Via.Bound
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
	node    *Node
	broken  bool
	pending model.Pending
}

func (p *Path) key() pathKey { return pathKey{p.Node, p.Broken != "", p.pending} }

func (b *builder) has(p *Path) bool {
	if b.index == nil {
		return len(b.Paths) == 1 && b.Paths[0].key() == p.key()
	}
	return b.index[p.key()]
}

func (b *builder) add(p *Path) {
	if b.has(p) {
		return
	}
	if len(b.Paths) == 1 {
		b.index = map[pathKey]bool{b.Paths[0].key(): true}
	}
	if b.index != nil {
		b.index[p.key()] = true
	}
	b.Paths = append(b.Paths, p)
}

// closed adds the states that internal actions lead to, going on from only so many beyond the constraints.
func (b *builder) closed(mostBeyond int) Set {
	beyond := 0
	for i := 0; i < len(b.Paths) && b.internal != nil; i++ {
		if i > maxMembers {
			b.giveUp()
			break
		}
		p := b.Paths[i]
		if p.Broken == Assertion {
			continue // the spec does not say what follows
		}
		within := p.Via == nil || p.Via.InBounds
		if !within {
			beyond++
		}
		for _, e := range b.Edges(p.Node) {
			switch {
			case !e.Internal:
			case e.InBounds || (within || beyond <= mostBeyond) && b.evaluable(e.To):
				b.add(p.Extend(e, b.judge))
			case !b.has(p.Extend(e, nil)):
				b.Cut = e.Bound
			}
		}
	}
	return b.Set
}

// evaluable reports whether the spec makes sense in a state. Beyond its constraints it need not.
func (g *Graph) evaluable(n *Node) bool {
	_, err := g.tryEdges(n)
	return err == nil
}
