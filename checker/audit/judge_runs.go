package audit

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
)

// compareWorkloads names those that ask less, on either back end. It goes by what they
// plan, since the runs that pass also depend on the code, and on which back end is in use.
func (h *hearing) compareWorkloads() {
	for _, was := range h.Workloads {
		name := string(verdict.StageHistories) + "/" + was.Name
		i := slices.IndexFunc(h.workloadsAfter, func(now checker.WorkloadSize) bool { return now.Name == was.Name })
		if i < 0 {
			h.objectToRemoval(name)
			continue
		}
		switch now := h.workloadsAfter[i]; {
		case now.Control && !was.Control:
			h.object(verdict.Fail, name, "%s is now a control, which passes by failing", name)
		case now.Runs < was.Runs:
			h.object(verdict.Fail, name, "%s makes %d runs, where it made %d", name, now.Runs, was.Runs)
		case now.RealRuns < was.RealRuns && h.HasReal:
			h.object(verdict.Fail, name, "%s makes %d runs on the real back end, where it made %d", name, now.RealRuns, was.RealRuns)
		}
	}
}

// compareRuns names the checks that are gone, or that see less than they did.
func (h *hearing) compareRuns(before, after, judged results) {
	sameBehaviour := !slices.ContainsFunc(judged, func(c verdict.Check) bool { return c.Stage != verdict.StageModel && c.Result != verdict.Pass })
	for _, was := range before {
		now, kept := after.find(was.ID())
		name := string(was.Stage) + "/" + was.Name
		switch {
		case !kept:
			h.objectToRemoval(name)
		case was.Result != verdict.Pass || now.Result != verdict.Pass:
		case now.Count >= was.Count:
			if second, _ := judged.find(was.ID()); second.Result == verdict.Pass {
				h.compareObservations(second.Replay, now.Replay)
			}
		case was.Stage != verdict.StageHistories && h.changesModel():
			shrunk := fmt.Sprintf("%s shrinks from %q to %q", name, was.Summary, now.Summary)
			if sameBehaviour {
				h.object(verdict.Incomplete, name, "%s, although the code still follows the larger model", shrunk)
			} else {
				h.narrowings = append(h.narrowings, narrowing{name, shrunk})
			}
		}
	}
}

// compareObservations sets two drivers side by side, on the same code and the same trace.
func (h *hearing) compareObservations(base, changed *verdict.Replay) {
	if base == nil || changed == nil {
		return
	}
	for i := range min(len(base.Steps), len(changed.Steps)) {
		was, now := base.Steps[i], changed.Steps[i]
		if was.Action != now.Action || was.Status != now.Status {
			return
		}
		for variable, value := range was.Code {
			const unknown = "?"
			if value != unknown && strings.Count(cmp.Or(now.Code[variable], unknown), unknown) > strings.Count(value, unknown) {
				h.object(verdict.Fail, variable, "the driver no longer observes all of the variable %s: where it saw %s, it sees %s", variable, value, cmp.Or(now.Code[variable], "nothing"))
			}
		}
		if len(was.Held) > 0 && len(now.Held) == 0 {
			h.object(verdict.Fail, "held-calls", "the driver no longer reports the held call %s", was.Held[0])
		}
	}
}

func (h *hearing) objectToRemoval(check string) {
	h.object(verdict.Fail, check, "the check %s is removed", check)
}

// noteUnread names the changed files that may hold a workload's judge, whose meaning no audit can compare.
func (h *hearing) noteUnread() {
	unread := slices.DeleteFunc(slices.Clone(h.changed), func(name string) bool {
		return h.isCode(name) || h.isEvidence(name) || path.Ext(name) != ".go" && !h.isModel(name)
	})
	if len(unread) > 0 && len(h.Workloads) > 0 {
		h.Notes = append(h.Notes, fmt.Sprintf("%s: read %s for a weaker workload, which would miss the bugs of later changes", h.Name, abridged(unread)))
	}
}
