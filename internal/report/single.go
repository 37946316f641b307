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
			if action.Steps == 0 && !action.Partial {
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
	r := &Report{}
	if v.Trace != nil {
		t := traceOfLog(v)
		t.System = spec
		t.Name = log
		check.Trace = r.AddTrace(t)
	}
	r.Checks = []Check{check}
	for _, action := range slices.Sorted(maps.Keys(v.Coverage)) {
		exact := v.Verdict == validate.Conforms && v.Ambiguous == 0 && !slices.Contains(v.Unlogged, action)
		r.Coverage = append(r.Coverage, Coverage{System: spec, Source: "log", Action: action, Steps: v.Coverage[action], Exact: exact})
	}
	return r
}

// traceOfLog names steps by their lines, since a long log's last steps do not know their numbers.
func traceOfLog(v *validate.Result) Trace {
	t := NewTrace(v.Trace, v.Observed)
	t.Result = string(v.Verdict)
	t.Property = v.Violated
	t.Midway = v.Lines[0] > 0 || v.Trace.Steps[0].Action.Name != ""
	for i := range t.Steps {
		step := &t.Steps[i]
		switch {
		case v.Lines[i] > 0:
			step.Label = fmt.Sprint("line ", v.Lines[i])
			step.Action = v.Trace.Steps[i].Action.String()
		case v.Trace.Steps[i].Action.Name != "":
			step.Label = "no line"
			step.Note = "The log does not show this step. It is one way to fit the lines around it."
			step.Skipped = true
		default:
			step.Label = "start"
		}
	}
	last := &t.Steps[len(t.Steps)-1]
	last.Mismatches = last.differingRows()
	last.Mark = MarkWrong
	last.Note = v.Cause
	if v.Why != nil {
		last.Note, _, _ = strings.Cut(v.Cause, "\n") // the rest is the state and the explanation
	}
	if v.Verdict == validate.Incomplete {
		last.Mark = MarkNotable
	}
	t.explain(v.Why)
	return t
}
