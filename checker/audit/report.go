package audit

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/report"
)

// Report returns the table with both replays of each claim.
func (t *Table) Report() *report.Report {
	r := &report.Report{}
	for _, s := range t.Safeguards {
		for i, row := range s.Claims() {
			if i > 0 {
				row.Name += "." + row.Property
			}
			r.Safeguards = append(r.Safeguards, report.Safeguard{
				System: row.System, Name: row.Name, Origin: row.Origin, Property: row.Property, Maskers: row.Maskers,
				Without: string(row.Without), With: string(row.With), Result: report.Result(row.Result), Detail: row.Cause,
			})
			for _, replay := range row.Replays {
				if len(replay.Steps) > 0 {
					r.Traces = append(r.Traces, report.FromReplay(replay))
				}
			}
		}
	}
	return r
}

// Report returns a check for each property.
func (f *Findings) Report() *report.Report {
	outcome := &verdict.Report{Result: f.Result}
	for _, finding := range f.Properties {
		outcome.Checks = append(outcome.Checks, verdict.Check{
			System: finding.System, Stage: "design", Name: finding.Property, Result: finding.Result, Summary: finding.summary(), Replay: finding.Replay,
		})
	}
	return report.FromChecks(outcome)
}

// Report returns the verdict, and a check for each thing that the change fixes, breaks or leaves open.
func (v *Verdict) Report() *report.Report {
	checks := slices.Concat(v.Fixes, v.Breaks, v.Open)
	for i := range v.Fixes {
		checks[i].Summary = "fixed; before the change:"
	}
	whole := verdict.Check{System: strings.Join(v.Checked, "+"), Stage: "audit", Name: "change", Result: v.Result, Summary: v.summary(), Notes: v.Notes}
	return report.FromChecks(&verdict.Report{Result: v.Result, Checks: append(checks, whole)})
}

// Report returns a check for each library, which lists the bugs that were not caught.
func (m *Measurement) Report() *report.Report {
	outcome := &verdict.Report{Result: m.Result}
	for _, s := range m.Scores {
		c := verdict.Check{System: s.System, Stage: "mutate", Name: "planted-bugs", Result: s.Result, Summary: s.summary(), Notes: slices.Clone(s.Notes)}
		for _, p := range m.Mutants {
			if p.System == s.System && p.Fate != Caught {
				c.Notes = append(c.Notes, string(p.Fate)+": "+p.ID)
			}
		}
		outcome.Checks = append(outcome.Checks, c)
	}
	return report.FromChecks(outcome)
}
