package report

import (
	"cmp"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/model"
)

// Finding is the outcome of a model's search, or one of several.
type Finding struct {
	model.Result
	Text string             // the verdict in words
	Why  *model.Explanation // may be nil
	File string             // in which the trace was saved, if it was
}

// FromSearch returns a check for each finding, with its counterexample. The first has the counts of the whole search.
func FromSearch(spec string, findings []Finding) *Report {
	r := &Report{}
	for _, f := range findings {
		check := Check{System: spec, Stage: verdict.StageModel, Name: "every property", Result: verdict.Fail, Detail: f.Text}
		switch f.Verdict {
		case model.OK:
			check.Result = verdict.Pass
		case model.Incomplete:
			check.Result = verdict.Incomplete
		default:
			check.Name = behaviour.Broken(f.Result)
		}
		why := behaviour.Why(f.Result, f.Why)
		if why != nil {
			check.Detail = lines(check.Detail, why.Text)
		}
		check.Detail = lines(check.Detail, lines(f.Notes...))
		if f.File != "" {
			check.Saved = []string{f.File}
		}
		if f.Trace != nil && len(f.Trace.Steps) > 0 {
			check.Trace = r.AddTrace(counterexample(check, f, why))
		}
		r.Checks = append(r.Checks, check)
	}
	for _, count := range findings[0].Coverage {
		r.Coverage = append(r.Coverage, Coverage{
			System: spec, Source: string(verdict.StageModel), Action: count.Action, Steps: count.Steps, Exact: findings[0].Verdict == model.OK,
		})
	}
	return r
}

func counterexample(check Check, f Finding, why *verdict.Explanation) Trace {
	key := len(f.Trace.Steps) - 1
	if why != nil {
		why.Step = min(why.Step, key) // the step that closes a loop has no row here
		key = why.Step
	}
	t := traceAround(key, cmp.Or(f.Display, f.Trace), nil)
	t.System = check.System
	t.Name = check.Name
	t.Result = string(f.Verdict)
	t.File = f.File
	t.step(key).Mark = MarkWrong
	t.step(key).Note = f.Text
	t.explain(why)
	return t
}
