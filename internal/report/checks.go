package report

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/save"
)

// OfChecks returns the report of some checks.
func OfChecks(checks ...verdict.Check) *Report {
	return FromChecks(&verdict.Report{Result: verdict.Checks(checks).Result(), Checks: checks})
}

// FromChecks returns the report of a verification or a stress campaign, with its coverage and traces.
func FromChecks(outcome *verdict.Report) *Report {
	r := &Report{}
	for _, c := range outcome.Checks {
		check := Check{
			System:   c.System,
			Stage:    c.Stage,
			Name:     c.Name,
			Result:   c.Result,
			Detail:   lines(outcomeOf(c), lines(c.Notes...)),
			Repeat:   c.Repeat,
			Saved:    c.Saved,
			Duration: time.Duration(c.Seconds * float64(time.Second)),
		}
		if c.Replay != nil && len(c.Replay.Steps) > 0 {
			check.Detail = lines(check.Detail, c.Replay.Reasons())
			check.Trace = r.AddTrace(traceOf(c))
		}
		r.Checks = append(r.Checks, check)
		r.Coverage = append(r.Coverage, coverageOf(c)...)
	}
	// A run that ended early may hold only checks that passed.
	if outcome.Result != verdict.Pass && r.Result() == verdict.Pass {
		r.Checks = append(r.Checks, Check{System: "lockstep", Stage: verdict.StageRun, Name: "as a whole", Result: outcome.Result})
	}
	return r
}

// outcomeOf starts with the cause of a failure, since lists show only the first line.
func outcomeOf(c verdict.Check) string {
	switch {
	case c.Result == verdict.Pass || c.Summary == "" || c.Cause == "":
		return lines(c.Summary, c.Cause)
	case c.Replay != nil:
		return c.Cause // the summary only names the replay's outcome
	}
	return c.Summary + ": " + c.Cause
}

func traceOf(c verdict.Check) Trace {
	t := FromReplay(c.Replay)
	t.System = c.System
	t.Name = strings.TrimSuffix(c.Name, ".itf.json") + builtHow(c.Replay)
	if c.Stage == verdict.StageModel || c.Stage == verdict.StageConformance {
		t.Name = string(c.Stage) + "/" + t.Name // one model may fail in both
	}
	t.Repeat = c.Repeat
	if saved, found := lists.Find(c.Saved, func(path string) bool { return filepath.Base(path) == save.Trace }); found {
		t.File = saved
	}
	return t
}

// lines puts each text that is not empty on a line of its own.
func lines(texts ...string) (joined string) {
	for _, text := range texts {
		joined = strings.TrimSpace(joined + "\n" + text)
	}
	return joined
}
