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

// Lasso is a behaviour whose last state steps to States[Loop].
// If that is the last state itself, it takes one edge for ever, as a rule by stuttering.
type Lasso struct {
	States []uint32
	Steps  [][]uint64 // the atoms of the edge that leaves each state, which tell apart two edges to one target
	Loop   int
}

// ErrTooLarge is Search's error for a formula that it cannot decide in reasonable time and space.
var ErrTooLarge = errors.New("the temporal formula is too large to check: split it into smaller properties")
