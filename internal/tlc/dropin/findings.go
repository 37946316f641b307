package dropin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model"
)

// showFindings says how the search ended, and returns the exit status for the first thing that it found.
func (r *run) showFindings(ctx context.Context, result model.Result) int {
	for _, note := range result.Notes {
		r.out.message(codeGeneral, warning, "%s", note)
	}
	status := exitSuccess
	for _, finding := range result.Findings() {
		status = cmp.Or(status, r.showFinding(ctx, result, finding))
	}
	return status
}

func (r *run) showFinding(ctx context.Context, result, f model.Result) int {
	switch {
	case f.Verdict == model.OK:
		// States are stored whole, so there are no fingerprints to collide.
		r.out.message(codeSuccess, information, "Model checking completed. No error has been found.\n"+
			"  Estimates of the probability that TLC did not check all reachable states\n"+
			"  because two distinct states had the same fingerprint:\n"+
			"  calculated (optimistic):  val = 0.0")
		return exitSuccess
	case errors.Is(f.Err, model.ErrOnlySampled):
		r.out.message(codeGeneral, warning, "%v", f.Err)
		return exitSuccess
	case f.Verdict == model.Incomplete:
		r.out.message(codeGeneral, failure, "The check is incomplete: %v", f.Err)
		return exitOther
	case f.Verdict == model.Error || f.Verdict == model.Assertion:
		return r.showError(ctx, result, f)
	}
	c := violation(f)
	r.out.message(c.code, failure, "%s", c.text)
	if c.code != codeInitialInvariant && c.code != codeInitialProperty {
		r.showTrace(result, f)
	}
	return c.status
}

// complaint is the message that opens a finding, with its exit status.
type complaint struct {
	code   code
	status int
	text   string
}

// violation goes by what a formula is checked as: to TLC, []P under PROPERTY is an invariant.
func violation(f model.Result) complaint {
	name := f.Violated
	switch role := f.Culprit.Role; {
	case f.Verdict == model.Deadlock:
		return complaint{codeDeadlock, exitDeadlock, "Deadlock reached."}
	case role == model.AsAssumption:
		return complaint{codeAssumptionFalse, exitAssumption, fmt.Sprintf("Assumption %s is false.", location(f.Culprit.Place))}
	case role == model.AsPostcondition:
		return complaint{codePostconditionFalse, exitAssumption, fmt.Sprintf("Postcondition %s at %s is false.", name, location(f.Culprit.Place))}
	case role == model.InInitialStates:
		return complaint{codeInitialProperty, exitLiveness, "Property " + name + byInitialState(f)}
	case role == model.InAllStates && len(f.Trace.Steps) == 1:
		return complaint{codeInitialInvariant, exitSafety, "Invariant " + name + byInitialState(f)}
	case role == model.InAllStates:
		return complaint{codeInvariant, exitSafety, fmt.Sprintf("Invariant %s is violated.", name)}
	case role == model.OnAllSteps:
		return complaint{codeActionProperty, exitLiveness, fmt.Sprintf("Action property %s is violated.", name)}
	}
	return complaint{codeLiveness, exitLiveness, fmt.Sprintf("Temporal property %s was violated.\n", name)}
}

func byInitialState(f model.Result) string {
	return " is violated by the initial state:\n" + stateText(f.Display.Variables, f.Display.Steps[0].State, nil)
}

// showError shows an expression that has no value, or a failed Assert.
func (r *run) showError(ctx context.Context, result, f model.Result) int {
	c := evaluationError(result, f)
	r.out.message(c.code, failure, "%s", c.text)
	r.showTrace(result, f)
	r.showErrorPlaces(ctx, f)
	return c.status
}

// showErrorPlaces lists the calls that led to an error, from the outermost, and then its own place.
func (r *run) showErrorPlaces(ctx context.Context, f model.Result) {
	places := []model.Place{model.Problems(f.Err)[0].Place}
	explanation := r.model.Explain(ctx, f)
	if explanation != nil {
		for _, call := range explanation.Calls {
			places = append(places, call.Place)
		}
	}
	places = slices.DeleteFunc(places, func(at model.Place) bool { return !isModule(at.File) })
	if len(places) == 0 {
		return
	}
	slices.Reverse(places)
	var list strings.Builder
	for i, at := range places {
		fmt.Fprintf(&list, "%d. Line %d, column %d to line %d, column %d in %s\n", i, at.Line, at.Column, at.EndLine, at.EndColumn, moduleOf(at.File))
	}
	r.out.message(codeErrorPlaces, failure,
		"The error occurred when TLC was evaluating the nested\nexpressions at the following positions:\n%s", &list)
}

func evaluationError(result, f model.Result) complaint {
	problem := model.Problems(f.Err)[0]
	cause := describe(problem)
	if f.Verdict == model.Assertion {
		cause = "The first argument of Assert evaluated to FALSE; the second argument was:\n" + problem.Subject
	}
	name := f.Culprit.Name
	switch role := f.Culprit.Role; {
	case role == model.AsAssumption:
		return complaint{codeAssumptionError, exitAssumption, fmt.Sprintf("Evaluating assumption %s failed.\n%s", location(f.Culprit.Place), cause)}
	case role == model.AsPostcondition:
		return complaint{codePostconditionError, exitAssumption, fmt.Sprintf("Evaluating postcondition %s failed.\n%s", name, cause)}
	case role == model.InAllStates:
		return complaint{codeInvariantError, exitInvariantError, fmt.Sprintf("Evaluating invariant %s failed.\n%s", name, cause)}
	case role == model.OnAllSteps:
		return complaint{codeActionError, exitLiveness, fmt.Sprintf("Evaluating action property %s failed.\n%s", name, cause)}
	case f.Verdict == model.Assertion:
		return complaint{codeAssertion, exitAssertion, cause}
	case f.Trace == nil && len(result.Coverage) == 0: // the formulas could not be taken apart into actions and checks
		return complaint{codeSpecShape, exitConfig, cause}
	}
	return complaint{codeGeneral, exitSpecError, cause}
}
