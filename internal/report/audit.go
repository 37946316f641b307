package report

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/audit"
	"github.com/lockstep/lockstep/checker/verdict"
)

// FromTable returns the table of safeguards, with both replays of each claim.
func FromTable(table *audit.Table) *Report {
	r := &Report{}
	for _, s := range table.Safeguards {
		for i, row := range s.Claims() {
			if i > 0 {
				row.Name += "." + row.Property
			}
			r.addClaim(row)
		}
	}
	return r
}

func (r *Report) addClaim(row audit.Safeguard) {
	var without, with string
	if len(row.Replays) > 0 {
		without = r.addReplay(row.Replays[0])
		with = r.addReplay(row.Replays[1])
	}
	detail := row.Cause
	if wrong := row.Check().Replay; wrong != nil {
		detail = lines(detail, wrong.Reasons())
	}
	r.Safeguards = append(r.Safeguards, Safeguard{
		System: row.System, Name: row.Name, Origin: row.Origin, Property: row.Property, Maskers: row.Maskers,
		Without: string(row.Without), With: string(row.With), Result: row.Result, Detail: detail,
		TraceWithout: without, TraceWith: with,
	})
}

// addReplay returns the ID of a replay's trace, or "" if it has no steps.
func (r *Report) addReplay(replay *verdict.Replay) string {
	if len(replay.Steps) == 0 {
		return ""
	}
	return r.AddTrace(FromReplay(replay))
}

// FromReview returns a check for each thing that a change fixes, breaks or leaves open, and one for the whole.
func FromReview(review *verdict.Review) *Report {
	checks := slices.Concat(review.Fixes, review.Breaks, review.Open)
	for i := range review.Fixes {
		checks[i].Summary = "fixed; before the change:"
	}
	whole := verdict.Check{
		System: strings.Join(review.Systems, "+"), Stage: verdict.StageAudit, Name: "change",
		Result: review.Result, Summary: review.Summary(), Notes: review.Notes,
	}
	r := OfChecks(append(checks, whole)...)
	r.Checks[len(checks)].SumsUp = true
	r.AlsoPassed = max(0, review.Passed-len(review.Fixes))
	return r
}

// FromMeasurement returns a check for each library, which lists the planted bugs that were not caught.
func FromMeasurement(m *audit.Measurement) *Report {
	var checks verdict.Checks
	for _, s := range m.Scores {
		c := verdict.Check{System: s.System, Stage: verdict.StageMutate, Name: "planted-bugs", Result: s.Result, Summary: s.Summary(), Notes: slices.Clone(s.Notes)}
		for _, p := range m.Mutants {
			if p.System == s.System && p.Fate != audit.Caught {
				c.Notes = append(c.Notes, string(p.Fate)+": "+p.ID)
			}
		}
		checks = append(checks, c)
	}
	return OfChecks(checks...)
}
