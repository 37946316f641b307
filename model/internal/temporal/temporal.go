// Package temporal finds a behaviour of a state graph that satisfies a formula
// of linear temporal logic. It knows nothing of TLA+ values: only which atoms
// hold in each state and on each edge.
//
// If any behaviour of a finite graph satisfies a formula, a lasso does, and the
// two parts of a lasso are searched apart. For the prefix, a tableau tracks what
// the formula still demands after each step. On the cycle, [] means "on every
// edge" and <> "on some edge", so those demands become a condition on the set of
// edges, which is decided by refining strongly connected components of the graph
// itself. Fairness says nothing about any prefix, so it never enters the tableau.
package temporal

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// Op is a formula's outermost operator.
type Op uint8

// The operators. Not, Always and Eventually take one argument; And and Or take any number.
const (
	True Op = iota
	False
	StateAtom
	StepAtom
	Not
	And
	Or
	Always
	Eventually
)

// Formula is a temporal formula. A step atom speaks of the step that leaves the present state.
type Formula struct {
	Op   Op
	Atom int // state atoms and step atoms are numbered separately from 0
	Args []*Formula
}

// IgnoresPrefixes reports whether f plainly says nothing of how a behaviour starts, as is true of fairness.
func (f *Formula) IgnoresPrefixes() bool {
	switch f.Op {
	case StateAtom, StepAtom:
		return false
	case Always:
		return f.Args[0].Op == Eventually
	case Eventually:
		return f.Args[0].Op == Always
	}
	return !slices.ContainsFunc(f.Args, func(arg *Formula) bool { return !arg.IgnoresPrefixes() })
}

// Graph holds the reachable states, numbered in breadth-first order.
type Graph struct {
	Initial int      // states 0..Initial-1 are initial
	First   []int    // the edges of state s are First[s]..First[s+1]
	Target  []uint32 // a state's first edge to itself is stuttering, which each has; two edges to one target may differ in their atoms

	StateWords, StepWords int      // words for each state, and for each edge
	StateBits, StepBits   []uint64 // bit i: atom i holds in that state, or on that edge
}

// Lasso is a behaviour whose last state steps to States[Loop].
// If that is the last state itself, it takes one edge for ever, as a rule by stuttering.
type Lasso struct {
	States []uint32
	Steps  [][]uint64 // the atoms of the edge that leaves each state, which tell apart two edges to one target
	Loop   int
}

// ErrTooLarge is Search's error for a formula that it cannot decide in reasonable time and space.
var ErrTooLarge = errors.New("the temporal formula is too large to check: split it into smaller properties")

// Search returns a short behaviour of g that satisfies f, or nil if there is none.
// It is deterministic and only reads g and f, so calls may run concurrently.
func Search(ctx context.Context, g *Graph, f *Formula) (*Lasso, error) {
	if err := ctx.Err(); err != nil || g.Initial == 0 {
		return nil, err
	}
	limits := &limits{ctx: ctx}
	terms := newTerms(limits)
	cases := terms.cases(terms.translate(f, false))
	cycles := newCycleFinder(g, limits)
	var best *route
	for _, formula := range cases {
		var found *route
		if formula.isLimit() {
			found = searchGraph(cycles, formula)
		} else {
			found = searchProduct(cycles, newTableau(g, terms, formula))
		}
		if limits.err != nil {
			break
		}
		if found == nil {
			continue
		}
		found.shorten(g, f)
		if best == nil || cmp.Or(found.loop-best.loop, len(found.edges)-len(best.edges)) < 0 {
			best = found
		}
	}
	if limits.err != nil || best == nil {
		return nil, limits.err
	}
	return best.lasso(g), nil
}

// searchGraph needs no product, since no prefix affects the condition.
func searchGraph(cycles *cycleFinder, condition *term) *route {
	g := cycles.graph
	states := make([]uint32, g.states())
	for s := range states {
		states[s] = uint32(s)
	}
	cycle := cycles.find(condition, states)
	if cycle == nil {
		return nil
	}
	return newRoute(g.edgesAlong(g.pathTo(cycle[0].from)), cycle)
}

func searchProduct(cycles *cycleFinder, t *tableau) *route {
	p := explore(t)
	var best []edge
	entry := uint32(len(p.visits))
	for _, n := range t.nodes {
		if n.isTransient() {
			continue
		}
		var states []uint32
		for _, v := range n.visits {
			if v < entry {
				states = append(states, p.visits[v].state)
			}
		}
		if cycle := cycles.find(t.terms.onCycle(n.demands), states); cycle != nil {
			best, entry = cycle, n.visits[slices.Index(states, cycle[0].from)]
		}
	}
	if best == nil {
		return nil
	}
	return newRoute(p.edgesTo(entry), best)
}

// limits holds the first reason to give up. Once there is one, every loop ends
// early, and what it returns means nothing.
type limits struct {
	ctx   context.Context
	err   error
	ticks uint32
}

// exceeded is cheap enough to ask for each state.
func (l *limits) exceeded() bool {
	if l.ticks++; l.ticks%1024 == 0 && l.err == nil {
		l.err = l.ctx.Err()
	}
	return l.err != nil
}

func (l *limits) refuseIf(tooLarge bool) {
	if tooLarge && l.err == nil {
		l.err = ErrTooLarge
	}
}
