// Package track keeps the states of a model that fit what has been seen of a run.
//
// A driver, a log and another tool's trace each show only a part of a run, so several states may fit.
// A [Set] holds one [Path] to each. For every step that is seen, its user starts a new set, lets the old
// paths [Set.Follow] the transitions that match, and adds with [Set.Close] the steps that leave no sign.
//
// N is how the user knows a state, and E what it keeps of a transition.
package track

import (
	"slices"

	"github.com/lockstep/lockstep/model"
)

// Path is a behaviour that ends in Node. Paths share their common start.
type Path[N comparable, E any] struct {
	Node   N
	Via    E           // zero at the start
	Prev   *Path[N, E] // nil at the start
	Broken string      // the first property that was found broken on the way

	byProperties, bySpec model.Pending // what they still demand, given the way here
}

// Future is all that decides how a path can go on, and what that breaks. Of paths with one future, one is enough.
type Future[N comparable] struct {
	node                 N
	broken               bool
	byProperties, bySpec model.Pending
}

// Future returns the path's future.
func (p *Path[N, E]) Future() Future[N] {
	return Future[N]{p.Node, p.Broken != "", p.byProperties, p.bySpec}
}

// Then returns the path with one more step, which nothing has judged yet.
func (p *Path[N, E]) Then(via E, to N) *Path[N, E] {
	return &Path[N, E]{Node: to, Via: via, Prev: p, Broken: p.Broken}
}

// Last returns the path as it was after each of its last n steps, first to last. The start counts as a step.
func (p *Path[N, E]) Last(n int) []*Path[N, E] {
	var paths []*Path[N, E]
	for ; p != nil && len(paths) < n; p = p.Prev {
		paths = append(paths, p)
	}
	slices.Reverse(paths)
	return paths
}

// Nodes lists the path's states, first to last.
func (p *Path[N, E]) Nodes() []N {
	var nodes []N
	for ; p != nil; p = p.Prev {
		nodes = append(nodes, p.Node)
	}
	slices.Reverse(nodes)
	return nodes
}

// Edges lists the path's transitions, first to last.
func (p *Path[N, E]) Edges() []E {
	var edges []E
	for ; p.Prev != nil; p = p.Prev {
		edges = append(edges, p.Via)
	}
	slices.Reverse(edges)
	return edges
}

// WatchProperties shows the last step to a watch of properties, and notes in Broken what it breaks.
// id gives a state's number in the watch's machine.
func (p *Path[N, E]) WatchProperties(w *model.Watch, id func(N) model.State) (err error) {
	if p.Prev == nil {
		p.byProperties, p.Broken, err = w.Start(id(p.Node))
	} else {
		p.byProperties, p.Broken, err = w.Step(p.Prev.byProperties, id(p.Prev.Node), id(p.Node))
	}
	return err
}

// WatchSpec shows the last step to a watch of the spec's own conjuncts, and names one that forbids it, or gives "".
func (p *Path[N, E]) WatchSpec(w *model.Watch, id func(N) model.State) (forbiddenBy string, err error) {
	if p.Prev == nil {
		p.bySpec, forbiddenBy, err = w.Start(id(p.Node))
	} else {
		p.bySpec, forbiddenBy, err = w.Step(p.Prev.bySpec, id(p.Prev.Node), id(p.Node))
	}
	return forbiddenBy, err
}
