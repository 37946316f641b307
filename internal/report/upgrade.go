package report

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
)

// upgrade works out the marks and links of a report from the first release, whose traces have no IDs.
func (r *Report) upgrade() {
	if len(r.Commands) == 1 {
		r.repeatBy(r.Commands[0])
	}
	if !slices.ContainsFunc(r.Traces, func(t Trace) bool { return t.ID == "" }) {
		return
	}
	for i := range r.Traces {
		r.Traces[i].upgrade()
	}
	// A link is only made where there is no doubt.
	only := func(system string, fits func(Trace) bool) string {
		found := lists.Where(r.Traces, func(t Trace) bool { return t.System == system && fits(t) })
		if len(found) != 1 {
			return ""
		}
		return found[0].ID
	}
	for i, c := range r.Checks {
		isPassWithNoTrace := c.Result == verdict.Pass && (c.Stage == verdict.StageModel || c.Stage == verdict.StageConformance)
		if !isPassWithNoTrace {
			r.Checks[i].Trace = only(c.System, func(t Trace) bool { return t.Name == c.Name })
		}
	}
	for i, s := range r.Safeguards {
		replay := func(result string) string {
			return only(s.System, func(t Trace) bool {
				return t.Result == result && (t.Name == s.Name || strings.HasPrefix(t.Name, s.Name+" without "))
			})
		}
		r.Safeguards[i].TraceWithout = replay(s.Without)
		r.Safeguards[i].TraceWith = replay(s.With)
	}
}

func (t *Trace) upgrade() {
	hasLeft := false
	for i := range t.Steps {
		step := &t.Steps[i]
		leaves := strings.HasPrefix(step.Note, statusNotes[verdict.StepLeft]) || strings.HasPrefix(step.Note, statusNotes[verdict.StepDeclined])
		step.OffTrace = hasLeft && slices.ContainsFunc(step.Rows, func(row Row) bool { return row.Code != "" })
		if !hasLeft && !step.Skipped {
			step.Mismatches = step.differingRows()
		}
		if leaves {
			step.Mark = markOfLeaving(verdict.Outcome(t.Result))
		} else if step.Note != "" {
			step.Mark = MarkWrong
		}
		hasLeft = hasLeft || leaves
	}
	t.Midway = len(t.Steps) > 0 && t.Steps[0].Action != "Init"
	t.ID = t.digest()
}
