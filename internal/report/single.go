package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/lockstep/lockstep/checker/validate"
	"github.com/lockstep/lockstep/checker/verdict"
)

// FromConformance returns a report with one check: that of a driver against a spec.
func FromConformance(spec string, c *verdict.Conformance) *Report {
	check := verdict.Check{
		System: spec, Stage: verdict.StageConformance, Name: "every transition", Result: c.Result.Result(),
		Cause: c.Cause, Notes: slices.Clone(c.Notes), Coverage: c.Coverage, Replay: c.Replay,
	}
	covered := fmt.Sprintf("%d of %d transitions, in %d steps and %d resets", c.Covered, c.Transitions, c.Steps, c.Walks)
	if !c.Exhaustive {
		check.Name = "random walks"
		covered = fmt.Sprintf("%d random walks of %d steps in all, through %d transitions; that is not the whole model", c.Walks, c.Steps, c.Covered)
	}
	if check.Result == verdict.Pass {
		check.Summary = covered
		var missed []string
		for _, action := range c.Coverage {
			if action.Steps == 0 {
				missed = append(missed, action.Action)
			}
		}
		if len(missed) > 0 {
			check.Notes = append(check.Notes, "Never taken: "+strings.Join(missed, ", ")+".")
		}
	}
	return OfChecks(check)
}

// FromValidation returns a report with one check: that of a log against a spec.
func FromValidation(spec, log string, v *validate.Result) *Report {
	check := Check{System: spec, Stage: verdict.StageValidate, Name: log, Result: v.Verdict.Result()}
	passed := fmt.Sprintf("a behaviour of %s, in %s", spec, english.Plural(v.Steps, "step", ""))
	check.Detail = lines(cmp.Or(v.Cause, passed), lines(v.Notes...))
	r := &Report{Checks: []Check{check}}
	for _, action := range slices.Sorted(maps.Keys(v.Coverage)) {
		r.Coverage = append(r.Coverage, Coverage{System: spec, Source: "log", Action: action, Steps: v.Coverage[action]})
	}
	if v.Trace == nil {
		return r
	}
	t := NewTrace(v.Trace, v.Observed)
	t.System = spec
	t.Name = log
	t.Result = string(v.Verdict)
	t.Property = v.Violated
	for i := range t.Steps {
		if v.Lines[i] > 0 {
			t.Steps[i].Action = strings.TrimSpace(fmt.Sprintf("line %d: %s", v.Lines[i], v.Trace.Steps[i].Action))
		} else if v.Trace.Steps[i].Action.Name != "" {
			t.Steps[i].Action = "unlogged: " + t.Steps[i].Action
			t.Steps[i].Skipped = true
		}
	}
	t.Note(len(t.Steps)-1, v.Cause)
	r.Traces = []Trace{t}
	return r
}
