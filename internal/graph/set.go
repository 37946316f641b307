package graph

import "slices"

// maxMembers bounds the states that may fit one run's observations.
const maxMembers = 200_000

// A constraint bounds a search, but not the code, whose internal actions may run past it. They
// may have no end there, so a set follows them a short way, and further once nothing else fits.
const (
	nearBeyond = 32 // states
	farBeyond  = 20_000
)

// Set is the model states that a run may be in, each with one way to it. It is immutable.
//
// A set that stopped following internal actions beyond a constraint is cut: it lacks states. Widened can
// find them while the set still has the states that they follow from. Once it has taken a step or dropped
// states, the cut is lasting, and only an observation of the whole state ends it.
type Set struct {
	*Graph
	Paths []*Path
	// Cut names the constraint at which the set is cut, if it is.
	// That no state of such a set fits the code is no proof of a divergence.
	Cut      string
	cutLasts bool
	judge    Judge
}

// with returns the set with other paths in place of its own.
func (s Set) with(paths []*Path) Set {
	s.Paths = paths
	s.cutLasts = s.Cut != ""
	return s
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
	b := builder{Set: s.with(nil)}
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
		fitting.Cut, fitting.cutLasts = "", false // the code is in none of the missing states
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
	if !s.cutLasts {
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
	return s.with(kept)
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
	if s.Empty() || slices.ContainsFunc(s.Paths, func(p *Path) bool { return p.Via == nil || p.Via.InBounds() }) {
		return ""
	}
	return s.Paths[0].Via.Bound
}

// Steps lists the steps within the model's bounds that a driver could be asked to take next.
func (s Set) Steps() []*Label {
	var labels []*Label
	for _, p := range s.Paths {
		for _, e := range s.Edges(p.Node) {
			if e.InBounds() && !e.Internal && !slices.Contains(labels, e.Label) {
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
	index map[*Node][]*Path
}

// pathsTo returns the paths that end in a state. They differ in what the judge found on the way.
func (b *builder) pathsTo(n *Node) []*Path {
	if len(b.Paths) == 1 && b.Paths[0].Node == n {
		return b.Paths
	}
	return b.index[n]
}

func (b *builder) has(p *Path) bool {
	return slices.ContainsFunc(b.pathsTo(p.Node), func(other *Path) bool { return other.key() == p.key() })
}

// hasStep reports whether a step from p leads to nothing new. It judges no
// state that the set lacks, since the properties may make no sense there.
func (b *builder) hasStep(p *Path, e *Edge) bool {
	return len(b.pathsTo(e.To)) > 0 && b.has(p.Extend(e, b.judge))
}

func (b *builder) add(p *Path) {
	if b.has(p) {
		return
	}
	if len(b.Paths) == 1 {
		first := b.Paths[0]
		b.index = map[*Node][]*Path{first.Node: {first}}
	}
	if b.index != nil {
		b.index[p.Node] = append(b.index[p.Node], p)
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
		within := p.Via == nil || p.Via.InBounds()
		if !within {
			beyond++
		}
		for _, e := range b.Edges(p.Node) {
			switch {
			case !e.Internal:
			case e.InBounds() || (within || beyond <= mostBeyond) && b.evaluable(e.To):
				b.add(p.Extend(e, b.judge))
			case !b.hasStep(p, e):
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
