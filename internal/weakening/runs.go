package weakening

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/program"
)

// Workloads objects to those that ask less, on either back end. It goes by what they
// plan, since the runs that pass also depend on the code, and on which back end is in use.
func (c *Comparison) Workloads(base, changed program.System) {
	if base.Explore && (!changed.Explore || changed.RealTime && !base.RealTime) {
		c.object("explore", "the workloads' goroutine schedules are no longer explored")
	}
	for _, was := range base.Workloads {
		name := string(verdict.StageHistories) + "/" + was.Name
		now, kept := lists.Find(changed.Workloads, func(now program.WorkloadSize) bool { return now.Name == was.Name })
		switch {
		case !kept:
			c.object(name, "the check %s is removed", name)
		case now.Control && !was.Control:
			c.object(name, "%s is now a control, which passes by failing", name)
		case now.Runs < was.Runs:
			c.object(name, "%s makes %d runs, where it made %d", name, now.Runs, was.Runs)
		case now.RealRuns < was.RealRuns && base.HasReal:
			c.object(name, "%s makes %d runs on the real back end, where it made %d", name, now.RealRuns, was.RealRuns)
		}
	}
}

// Runs are the three verifications of a change.
type Runs struct {
	Before verdict.Checks // the base
	After  verdict.Checks // the change
	Judged verdict.Checks // the changed code, with the base's driver, specs, traces and tests
}

// Results objects to the checks that are gone, or that see less than they did.
func (c *Comparison) Results(runs Runs, modelChanged bool) {
	followsOldModel := !slices.ContainsFunc(runs.Judged, func(judged verdict.Check) bool {
		return judged.Stage != verdict.StageModel && judged.Stage != verdict.StageTests && judged.Result != verdict.Pass
	})
	for _, was := range runs.Before {
		name := string(was.Stage) + "/" + was.Name
		now, kept := runs.After.Find(was.ID())
		judged, _ := runs.Judged.Find(was.ID())
		shrunk := fmt.Sprintf("%s shrinks from %q to %q", name, was.Summary, now.Summary)
		switch {
		case !kept:
			c.object(name, "the check %s is removed", name)
		case was.Result != verdict.Pass || now.Result != verdict.Pass:
		case was.Stage == verdict.StageTests:
			// A test may be deleted, or the changed code may make it skip itself.
			if passed := min(now.Count, judged.Count); passed < was.Count && judged.Result != verdict.Fail {
				c.doubt(name, "%s passes only %d of the %d tests that it did", name, passed, was.Count)
			}
		case now.Count >= was.Count:
			if judged.Result == verdict.Pass && judged.Replay != nil && now.Replay != nil {
				c.compareObservations(judged.Replay, now.Replay)
			}
		case !modelChanged || was.Stage == verdict.StageHistories:
			// Its count says nothing of the model's size.
		case followsOldModel:
			c.doubt(name, "%s, although the code still follows the larger model", shrunk)
		default:
			c.narrow(name, shrunk)
		}
	}
}

// compareObservations sets two drivers side by side, on the same code and the same trace.
func (c *Comparison) compareObservations(base, changed *verdict.Replay) {
	const unknown = "?" // how a value is written that the driver cannot tell
	for i := range min(len(base.Steps), len(changed.Steps)) {
		was, now := base.Steps[i], changed.Steps[i]
		if was.Action != now.Action || was.Status != now.Status {
			return
		}
		for variable, saw := range was.Code {
			sees := now.Code[variable]
			if saw != unknown && strings.Count(cmp.Or(sees, unknown), unknown) > strings.Count(saw, unknown) {
				c.object(variable, "the driver no longer observes all of the variable %s: where it saw %s, it sees %s", variable, saw, cmp.Or(sees, "nothing"))
			}
		}
		if len(was.Held) > 0 && len(now.Held) == 0 {
			c.object("held-calls", "the driver no longer reports the held call %s", was.Held[0])
		}
	}
}
