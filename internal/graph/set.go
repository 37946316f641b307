package graph

import (
	"slices"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/track"
)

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
	found := newPaths(judge)
	g.fail(found.Start(from))
	return Set{Graph: g, judge: judge}.closed(&found, nearBeyond)
}

func newPaths(judge Judge) track.Set[*Node, *Edge] {
	return track.Set[*Node, *Edge]{Rules: track.Rules[*Node, *Edge]{Judge: judge}}
}

// Empty reports whether no state is left.
func (s Set) Empty() bool { return len(s.Paths) == 0 }

// After returns the states after a step, and any internal actions that follow it.
func (s Set) After(label string) Set {
	return s.afterAny(func(e *Edge) bool { return e.Text == label })
}

func (s Set) afterAny(taken func(*Edge) bool) Set {
	found := newPaths(s.judge)
	for _, p := range s.Paths {
		for _, e := range s.Edges(p.Node) {
			if !taken(e) {
				continue
			}
			if err := found.Follow(p, e, e.To); err != nil {
				s.fail(explainLimit(err, found.Paths))
				return s.with(found.Paths)
			}
		}
	}
	return s.with(nil).closed(&found, nearBeyond)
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
		// The code is in none of the missing states.
		fitting.Cut = ""
		fitting.cutLasts = false
	}
	return fitting
}

// Widened follows internal actions far beyond the constraints.
func (s Set) Widened() Set {
	if s.Cut == "" {
		return s
	}
	if !s.cutLasts {
		s.Cut = ""
	}
	found := newPaths(s.judge)
	found.Keep(s.Paths...)
	return s.closed(&found, farBeyond)
}

// Refusing keeps the states in which a step cannot happen.
func (s Set) Refusing(r Request) Set {
	return s.Where(func(p *Path) bool {
		return !slices.ContainsFunc(s.Edges(p.Node), func(e *Edge) bool { return s.Answers(e, r) })
	})
}

// Where keeps the paths that keep accepts.
func (s Set) Where(keep func(*Path) bool) Set {
	return s.with(lists.Where(s.Paths, keep))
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
	onward := s.Start(n, nil)
	member := func(p *Path) bool { return s.Has(p.Node) }
	return slices.ContainsFunc(onward.Paths, member) || s.Beyond() != "" && slices.ContainsFunc(onward.Widened().Paths, member)
}

// SurelyPassed reports whether the run is in a state, or has gone on from it by internal actions, whichever path it took.
func (s Set) SurelyPassed(n *Node) bool {
	onward := s.Start(n, nil)
	return !slices.ContainsFunc(s.Paths, func(p *Path) bool { return !onward.Has(p.Node) })
}

// Beyond names a constraint that the run has passed, whichever path it took, or gives "".
func (s Set) Beyond() string {
	if s.Empty() || slices.ContainsFunc(s.Paths, endsInBounds) {
		return ""
	}
	return s.Paths[0].Via.Bound
}

// Askable lists the transitions within the model's bounds that a driver could be asked to take next.
func (s Set) Askable() []*Edge {
	var edges []*Edge
	for _, p := range s.Paths {
		for _, e := range s.Edges(p.Node) {
			if e.InBounds() && e.Askable() {
				edges = append(edges, e)
			}
		}
	}
	return edges
}

// Forgone lists the reported and internal transitions within the model's bounds that the code could have gone on to, and has not.
func (s Set) Forgone() []*Edge {
	var edges []*Edge
	for _, p := range s.Paths {
		for _, e := range s.Edges(p.Node) {
			if e.InBounds() && !e.Askable() && !s.Has(e.To) {
				edges = append(edges, e)
			}
		}
	}
	return edges
}

// Steps lists the labels of the Askable transitions, each once.
func (s Set) Steps() []*Label {
	var labels []*Label
	for _, e := range s.Askable() {
		if !slices.Contains(labels, e.Label) {
			labels = append(labels, e.Label)
		}
	}
	return labels
}

// Allows reports whether Steps has a step.
func (s Set) Allows(label string) bool {
	return slices.ContainsFunc(s.Steps(), func(l *Label) bool { return l.Text == label })
}

func endsInBounds(p *Path) bool { return p.Via == nil || p.Via.InBounds() }

// closed returns the set with the paths found, and those that internal actions lead to from them.
// It goes on from only so many states beyond the constraints.
func (s Set) closed(found *track.Set[*Node, *Edge], mostBeyond int) Set {
	s.Paths = found.Paths
	if s.Empty() || s.internal == nil { // in that order, since the zero Set has no graph
		return s
	}
	beyond := 0
	expand := func(p *Path, _ int) error {
		if p.Broken == Assertion {
			return nil // the spec does not say what follows
		}
		if !endsInBounds(p) {
			beyond++
		}
		mayLeaveBounds := endsInBounds(p) || beyond <= mostBeyond
		for _, e := range s.Edges(p.Node) {
			if !e.Internal {
				continue
			}
			if e.InBounds() || mayLeaveBounds && s.evaluable(e.To) {
				if err := found.Follow(p, e, e.To); err != nil {
					return err
				}
				continue
			}
			lacks, err := found.Lacks(p, e, e.To)
			if err != nil {
				return err
			}
			if lacks {
				s.Cut = e.Bound
			}
		}
		return nil
	}
	err := found.Close(expand)
	s.fail(explainLimit(err, found.Paths))
	s.Paths = found.Paths
	return s
}

// evaluable reports whether the spec makes sense in a state. Beyond its constraints it need not.
func (g *Graph) evaluable(n *Node) bool {
	return g.FaultAfter(n) == nil
}
