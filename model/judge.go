package model

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/search"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// InBounds reports whether a step meets the action constraints, and its target
// the constraints. For an initial state, pass it as both.
func (x *Machine) InBounds(from, to State) (inBounds bool, err error) {
	err = x.eval.Try(func() {
		if x.between(from, to); from == to || search.FirstBroken(x.plan.ActionConstraints) == nil {
			x.at(to)
			inBounds = search.FirstBroken(x.plan.Constraints) == nil
		}
	})
	return inBounds, err
}

// BrokenInvariant names the first invariant, or property of the form []P, that a state breaks, or gives "".
func (x *Machine) BrokenInvariant(s State) (string, error) {
	x.at(s)
	return x.firstBroken(x.plan.StateChecks)
}

// BrokenByStep names the first property of the form [][A]_v that a step breaks, or gives "".
func (x *Machine) BrokenByStep(from, to State) (string, error) {
	x.between(from, to)
	return x.firstBroken(x.plan.StepChecks)
}

func (x *Machine) firstBroken(checks []*eval.Formula) (name string, err error) {
	err = x.eval.Try(func() {
		if check := search.FirstBroken(checks); check != nil {
			name = check.Name
		}
	})
	return name, err
}

// Breaks reports whether a behaviour breaks a named invariant or property.
// With loop below 0 it is a finite prefix, which can only break safety. Otherwise
// its last state steps back to states[loop], and to break liveness it must be fair.
func (x *Machine) Breaks(name string, states []State, loop int) (breaks bool, err error) {
	if err := x.model.requireChecked(name); err != nil {
		return false, err
	}
	err = x.eval.Try(func() {
		breaks = x.breaksSafety(name, states, loop) || loop >= 0 && x.breaksLiveness(name, states, loop)
	})
	return breaks, err
}

func (x *Machine) breaksSafety(name string, states []State, loop int) bool {
	broken := func(checks []*eval.Formula) bool {
		return slices.ContainsFunc(checks, func(check *eval.Formula) bool { return check.Name == name && !check.Holds() })
	}
	for i, s := range states {
		following := s
		if i+1 < len(states) {
			following = states[i+1]
		} else if loop >= 0 {
			following = states[loop]
		}
		if x.between(s, following); i == 0 && broken(x.plan.InitChecks) || broken(x.plan.StateChecks) || broken(x.plan.StepChecks) {
			return true
		}
	}
	return false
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
