package search

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/source"
)

// Role is what a formula is checked as.
type Role string

// The roles.
const (
	AsAssumption    Role = "assumption"
	AsPostcondition Role = "postcondition"
	InInitialStates Role = "initial"
	InAllStates     Role = "state"
	OnAllSteps      Role = "step"
)

// Culprit is the formula that was false, or had no value.
type Culprit struct {
	Name string
	Role Role
	Span source.Span
}

// firstBroken is FirstBroken, but leaves word of the check that it was at if an error ends it.
func (w *worker) firstBroken(checks []*eval.Formula) *eval.Formula {
	for _, check := range checks {
		w.checking = check
		holds := check.Holds()
		w.checking = nil
		if !holds {
			return check
		}
	}
	return nil
}

func (w *worker) culprit(check *eval.Formula) Culprit {
	c := Culprit{Name: check.Name, Span: check.Span}
	switch {
	case slices.Contains(w.plan.StateChecks, check):
		c.Role = InAllStates
	case slices.Contains(w.plan.StepChecks, check):
		c.Role = OnAllSteps
	case slices.Contains(w.plan.InitChecks, check):
		c.Role = InInitialStates
	case slices.Contains(w.plan.Assumptions, check):
		c.Role = AsAssumption
	default:
		c.Role = AsPostcondition
	}
	return c
}

// broken is the failure of a check that does not hold.
func (w *worker) broken(check *eval.Formula) *failure {
	f := &failure{verdict: Invariant, violated: check.Name, culprit: w.culprit(check)}
	if check.Property {
		f.verdict = Property
	}
	return f
}

// failed is the failure for an error of this worker's, with the check that raised it, if one did.
func (w *worker) failed(err error) *failure {
	f := failed(err)
	if w.checking != nil && f.verdict != Incomplete {
		f.culprit = w.culprit(w.checking)
	}
	w.checking = nil
	return f
}
