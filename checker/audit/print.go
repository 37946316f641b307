package audit

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/lockstep/lockstep/checker/verdict"
)

// RowWriter returns a function that writes the audit table a row at a time, with a heading for each system.
func RowWriter(w io.Writer) func(Safeguard) {
	const format = "%-10s %-22s %-8s %-17s %5v  %-10s  %-10s  %s"
	line := func(cells ...any) { fmt.Fprintln(w, strings.TrimRight(fmt.Sprintf(format, cells...), " ")) }
	system := ""
	return func(s Safeguard) {
		if s.System != system {
			if system != "" {
				fmt.Fprintln(w)
			}
			system = s.System
			line(system, "safeguard", "origin", "property", "steps", "without", "with", "out in both")
		}
		for _, row := range s.Claims() {
			line(row.Result, row.Name, row.Origin, row.Property, row.Steps, row.Without, row.With, strings.Join(row.Maskers, ", "))
		}
	}
}

// Check returns one claim's row as a check, with the replay that went wrong.
func (s Safeguard) Check() verdict.Check {
	c := verdict.Check{
		System: s.System, Stage: "audit", Name: s.Name + "." + s.Property, Result: s.Result, Cause: s.Cause,
		Summary: fmt.Sprintf("%s without it, %s with it", s.Without, s.With),
	}
	if len(s.Replays) > 0 && s.Without != verdict.Reproduced {
		c.Replay = s.Replays[0]
	} else if len(s.Replays) > 0 && s.With != verdict.Prevented {
		c.Replay = s.Replays[1]
	}
	return c
}

// WriteSummary writes the totals, and then why any row did not pass.
func (t *Table) WriteSummary(w io.Writer, elapsed time.Duration) {
	totals := map[verdict.Result]int{}
	var flagged []verdict.Check
	for _, s := range t.Safeguards {
		totals[s.Result]++
		for _, row := range s.Claims() {
			if row.Cause != "" {
				flagged = append(flagged, row.Check())
			}
		}
	}
	fmt.Fprintf(w, "\n%s: %d passed, %d failed, %d incomplete, in %.1fs\n", t.Result, totals[verdict.Pass], totals[verdict.Fail], totals[verdict.Incomplete], elapsed.Seconds())
	writeChecks(w, "", flagged)
}

// DropPassingReplays leaves only the replays that explain a row which did not pass.
func (t *Table) DropPassingReplays() {
	for i := range t.Safeguards {
		if s := &t.Safeguards[i]; s.Result == verdict.Pass {
			s.Replays = nil
			for k := range s.Also {
				s.Also[k].Replays = nil
			}
		}
	}
}

// writeChecks writes each check in full, the shortest traces first, unless one before it had the same cause.
func writeChecks(w io.Writer, heading verdict.Result, checks []verdict.Check) {
	length := func(c verdict.Check) int {
		if c.Replay == nil || len(c.Replay.Steps) == 0 {
			return math.MaxInt
		}
		return c.Replay.Step
	}
	shown := map[string]bool{}
	for _, c := range slices.SortedStableFunc(slices.Values(checks), func(a, b verdict.Check) int { return cmp.Compare(length(a), length(b)) }) {
		if !shown[c.Cause] {
			shown[c.Cause], c.Result = true, cmp.Or(heading, c.Result)
			fmt.Fprintln(w)
			_ = c.WriteFailure(w) // like the lines around it
		}
	}
}

// Write writes each finding with its trace, and then a line for each and the verdict.
func (v *Verdict) Write(w io.Writer) {
	writeChecks(w, "fixes", v.Fixes)
	writeChecks(w, "", v.Open)
	writeChecks(w, "breaks", v.Breaks)
	fmt.Fprintln(w)
	list := func(verb string, checks []verdict.Check) {
		for _, c := range checks {
			what, _, _ := strings.Cut(c.Cause, "\n")
			if c.Replay != nil && c.Replay.Result == verdict.Reproduced && c.Replay.Property != "" && len(c.Replay.Steps) > 0 {
				what = fmt.Sprintf("%s, in %s", c.Replay.Property, english.Plural(c.Replay.Step, "step", ""))
			}
			fmt.Fprintf(w, "%-11s %s: %s\n", cmp.Or(verb, map[verdict.Result]string{verdict.Fail: "still fails"}[c.Result], "incomplete"), c.ID(), what)
		}
	}
	list("fixes", v.Fixes)
	list("breaks", v.Breaks)
	list("", v.Open)
	for _, note := range v.Notes {
		fmt.Fprintln(w, "note:", note)
	}
	fmt.Fprintf(w, "%s: %s\n", v.Result, v.summary())
}

func (v *Verdict) summary() string {
	some := func(n int) string {
		if n == 0 {
			return "nothing"
		}
		return english.Plural(n, "check", "")
	}
	summary := fmt.Sprintf("the change fixes %s and breaks %s", some(len(v.Fixes)), some(len(v.Breaks)))
	if len(v.Open) > 0 {
		summary += fmt.Sprintf(", and leaves %s open", some(len(v.Open)))
	}
	return fmt.Sprintf("%s; %d pass in %s", summary, v.Checks, strings.Join(v.Checked, ", "))
}

func (f Finding) summary() string {
	if f.BrokenIn != "" {
		return fmt.Sprintf("in %s, in %s: %s on the code", f.BrokenIn, english.Plural(f.Steps, "step", ""), f.Replay.Result)
	}
	if f.Unmodelled != "" {
		return f.Unmodelled + " does not describe this design: one of its assumptions is false"
	}
	holds := "in " + strings.Join(f.HoldsIn, ", ")
	if len(f.Unfinished) == 0 {
		return holds
	}
	return strings.TrimSuffix(fmt.Sprintf("searched in part: %s; holds %s", strings.Join(f.Unfinished, ", "), holds), "; holds in ")
}

// Write writes a line for each property. repeat returns a command that plays a finding's trace.
func (f *Findings) Write(w io.Writer, repeat func(Finding) string) {
	words := map[verdict.Result]string{verdict.Pass: "holds", verdict.Fail: "broken", verdict.Incomplete: "incomplete"}
	totals, system := map[verdict.Result]int{}, ""
	for _, finding := range f.Properties {
		totals[finding.Result]++
		if finding.System != system {
			system = finding.System
			fmt.Fprintf(w, "%s\n  has:   %s\n  lacks: %s\n", system, cmp.Or(strings.Join(finding.Has, ", "), "nothing"), cmp.Or(strings.Join(finding.Lacks, ", "), "nothing"))
		}
		if finding.Result == verdict.Incomplete && finding.Unmodelled != "" {
			f.writeUnmodelled(w, finding)
			continue
		}
		fmt.Fprintf(w, "%-10s %-17s %s\n", words[finding.Result], finding.Property, finding.summary())
		if finding.Replay != nil && finding.Replay.Result != verdict.Reproduced {
			fmt.Fprintf(w, "%-28s %s\n", "", strings.ReplaceAll(finding.Replay.Cause, "\n", "; "))
		}
		if command := repeat(finding); command != "" {
			fmt.Fprintf(w, "%-28s %s\n", "", command)
		}
	}
	fmt.Fprintf(w, "\n%s: %d hold, %d broken, %d incomplete\n", f.Result, totals[verdict.Pass], totals[verdict.Fail], totals[verdict.Incomplete])
}

// writeUnmodelled names all the properties of a spec that rules the design out, when it comes to the first.
func (f *Findings) writeUnmodelled(w io.Writer, finding Finding) {
	var unjudged []string
	for _, other := range f.Properties {
		if other.System == finding.System && other.Unmodelled == finding.Unmodelled && other.Result == verdict.Incomplete {
			unjudged = append(unjudged, other.Property)
		}
	}
	if unjudged[0] == finding.Property {
		fmt.Fprintf(w, "%-10s %s\n%-10s not judged: %s\n", "incomplete", finding.summary(), "", strings.Join(unjudged, ", "))
	}
}

// Write writes the bug's row of the table.
func (p Planted) Write(w io.Writer) {
	fmt.Fprintf(w, "%-10s %-42s %s (line %d)\n", p.Fate, p.Check, p.ID, p.Line)
	if p.Fate != Caught && p.Fate != Raced && p.Cause != "" {
		fmt.Fprintf(w, "%-10s   %s\n", "", p.Cause)
	}
}

func (s Score) summary() string {
	harmful := s.Planted - s.Equivalent
	summary := fmt.Sprintf("caught %d of %d that change behaviour (%d%%)", s.Caught, harmful, s.Caught*100/max(harmful, 1))
	if s.Raced > 0 {
		summary += fmt.Sprintf(", %d of them only under the race detector", s.Raced)
	}
	return fmt.Sprintf("%s; planted %d of %d possible", summary, s.Planted, s.Possible)
}

// WriteSummary writes each library's score, and the verdict.
func (m *Measurement) WriteSummary(w io.Writer, elapsed time.Duration) {
	fmt.Fprintln(w)
	for _, s := range m.Scores {
		fmt.Fprintf(w, "%-10s %-12s %s\n", s.Result, s.System, s.summary())
		for _, note := range s.Notes {
			fmt.Fprintf(w, "%-10s   %s\n", "", note)
		}
	}
	fmt.Fprintf(w, "\n%s: each library needs %d%%, in %.0fs (seed %d)\n", m.Result, RequiredPercent, elapsed.Seconds(), m.Seed)
}
