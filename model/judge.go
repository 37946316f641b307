package model

import (
	"errors"
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/search"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// InBounds reports whether a step meets the action constraints, and its target
// the constraints. For an initial state, pass it as both.
func (x *Machine) InBounds(from, to State) (bool, error) {
	bound, err := x.BoundPassed(from, to)
	return bound == "" && err == nil, err
}

// BoundPassed names the first constraint, or else action constraint, that a step does not meet, or gives "".
func (x *Machine) BoundPassed(from, to State) (name string, err error) {
	err = x.eval.Try(func() {
		var passed *eval.Formula
		x.at(to)
		if from == to {
			passed = search.FirstBroken(x.plan.Constraints)
		} else {
			passed = search.BoundPassed(x.eval, x.plan, x.ids(from), x.ids(to), x.eval.Level)
		}
		if passed != nil {
			name = passed.Name
		}
	})
	return name, err
}

// checkAssumptions fails if an ASSUME is false, since the spec then vouches for nothing.
func (x *Machine) checkAssumptions() error {
	if x.model.assumed.Load() {
		return nil
	}
	var failed *eval.Formula
	if err := x.eval.Try(func() { failed = search.FirstBroken(x.plan.Assumptions) }); err != nil {
		return err
	}
	if failed != nil {
		return source.Errorf(failed.Span, "this assumption is false, so the spec does not hold for these constants")
	}
	x.model.assumed.Store(true)
	return nil
}

// IsAssertion reports whether an evaluation's error is a failed Assert.
func IsAssertion(err error) bool {
	_, failed := errors.AsType[*eval.AssertionError](err)
	return failed
}

// Breaks reports whether a behaviour breaks a named invariant or property.
// With loop below 0 it is a finite prefix, which can only break safety. Otherwise
// its last state steps back to states[loop], and to break liveness it must be fair.
func (x *Machine) Breaks(name string, states []State, loop int) (breaks bool, err error) {
	watch, err := x.Watch(name)
	if err != nil {
		return false, err
	}
	if loop < 0 {
		return watch.Breaks(states)
	}
	breaks, err = watch.Breaks(append(slices.Clone(states), states[loop]))
	if breaks || err != nil {
		return breaks, err
	}
	err = x.eval.Try(func() { breaks = x.breaksLiveness(name, states, loop) })
	return breaks, err
}

func (x *Machine) breaksLiveness(name string, states []State, loop int) bool {
	lasso := make([][]value.ID, len(states))
	for i, s := range states {
		lasso[i] = x.ids(s)
	}
	return slices.ContainsFunc(x.plan.Liveness, func(property eval.Liveness) bool {
		return property.Name == name && search.BreaksLiveness(x.eval, x.plan, property, lasso, loop)
	})
}

// Failure is a conjunct that does not hold.
type Failure struct {
	Position string // file:line:column
	Text     string
}

// Why explains why no step of partial leads from s to a state that agrees with
// want, which may leave variables out. It gives the conjunct that failed furthest in.
func (x *Machine) Why(s State, partial tla.Action, want tla.State) (failure Failure, err error) {
	ids, err := x.importState(want)
	if err != nil {
		return failure, err
	}
	err = x.try(func() {
		relation, _ := x.relationFor(partial)
		x.at(s)
		copy(x.eval.Next, ids)
		at := relation.Explain()
		failure = Failure{at.String(), at.Text()}
	})
	return failure, err
}
