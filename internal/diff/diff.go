// Package diff compares TLA+ values part by part: what changed between two states,
// and where an observation of the code differs from a state of the model.
//
// An observation may be partial. A zero Value in it, at any depth of functions, is unknown, and matches anything.
package diff

import (
	"slices"

	"github.com/lockstep/lockstep/model/tla"
)

// Covers reports whether an observation agrees with a value wherever it is known.
func Covers(observed, value tla.Value) bool {
	// Most parts of an observation are whole, and Equal is much the quicker.
	if observed.IsZero() || observed.Equal(value) {
		return true
	}
	return SameDomain(observed, value) && slices.EqualFunc(observed.Items(), value.Items(), Covers)
}

// SameDomain reports whether two values are functions on one set.
func SameDomain(a, b tla.Value) bool {
	return a.Kind() == tla.KindFunction && b.Kind() == tla.KindFunction && slices.EqualFunc(a.Members(), b.Members(), tla.Value.Equal)
}

// Known reports whether an observation says anything.
func Known(observed tla.Value) bool {
	return !observed.IsZero() && (len(observed.Items()) == 0 || slices.ContainsFunc(observed.Items(), Known))
}

// Overlay returns base, with whatever an observation knows in place of its own.
func Overlay(base, observed tla.State) tla.State {
	merged := tla.State{}
	for name, value := range base {
		merged[name] = overlay(value, observed[name])
	}
	return merged
}

func overlay(base, observed tla.Value) tla.Value {
	switch {
	case observed.IsZero():
		return base
	case observed.Kind() != tla.KindFunction:
		return observed
	}
	var pairs []tla.Pair
	for key, item := range observed.Pairs() {
		pairs = append(pairs, tla.Pair{Key: key, Value: overlay(base.At(key), item)})
	}
	return tla.Function(pairs...)
}

// Difference is a part of a state, such as flag[n1], with its two values. New may be partial.
type Difference struct {
	Path     string
	Old, New tla.Value
}

// Changes lists the smallest parts that differ between two states, of which either may be partial.
func Changes(variables []string, before, after tla.State) []Difference {
	var found []Difference
	for _, name := range variables {
		d := Difference{name, before[name], after[name]}
		if !d.Old.IsZero() && d.Differs() {
			found = append(found, d.Narrow()...)
		}
	}
	return found
}

// Differs reports whether New is known to differ from Old.
func (d Difference) Differs() bool { return !Covers(d.New, d.Old) }

// Narrow returns the smallest parts that differ, or d itself if none of its points does or it is a queue that has moved on.
func (d Difference) Narrow() []Difference {
	if d.isShift() {
		return []Difference{d}
	}
	var found []Difference
	for _, point := range d.Points() {
		if point.Differs() {
			found = append(found, point.Narrow()...)
		}
	}
	if found == nil {
		return []Difference{d}
	}
	return found
}

// Points splits a function into all its points, changed or not. It returns nil
// unless Old is a function, and New is one on the same set or is unknown.
func (d Difference) Points() []Difference {
	if !d.New.IsZero() && !SameDomain(d.Old, d.New) {
		return nil
	}
	var points []Difference
	for key, item := range d.Old.Pairs() {
		points = append(points, Difference{d.Path + key.Selector(), item, d.New.At(key)})
	}
	return points
}

// membersOnlyOf returns the members of a set, or the keys of a function, that other lacks.
func membersOnlyOf(v, other tla.Value) []tla.Value {
	return slices.DeleteFunc(slices.Clone(v.Members()), other.Has)
}

// Distance estimates how many steps lie between two whole values. It is 0 just if they are equal.
func Distance(a, b tla.Value) int {
	const farthestInteger = 100 // so that one large number does not outweigh all else
	if a.Equal(b) {
		return 0
	}
	if a.Kind() == tla.KindInt && b.Kind() == tla.KindInt {
		return min(max(a.Int()-b.Int(), b.Int()-a.Int(), 1), farthestInteger)
	}
	parts := len(membersOnlyOf(a, b)) + len(membersOnlyOf(b, a))
	for _, key := range a.Members() {
		if b.Has(key) {
			parts += Distance(a.At(key), b.At(key))
		}
	}
	return max(parts, 1)
}
