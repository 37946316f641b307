package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/plural"
)

// Review is the audit of a change. It passes only if Breaks and Open are empty.
type Review struct {
	Result  Result   `json:"result"`
	Systems []string `json:"systems"` // those that were checked
	Passed  int      `json:"checks"`  // how many checks pass after the change
	// Fixes failed before and pass after, by the base's driver and specs too. Each shows how it failed.
	Fixes Checks `json:"fixes"`
	// Breaks fail after and did not before. Those of [StageJudge] are ways in which the change asks less of the code.
	Breaks Checks `json:"breaks"`
	// Open has what fails both before and after, and what could not be decided.
	Open  Checks   `json:"open"`
	Notes []string `json:"notes,omitempty"`
}

// Summary says in a line what the change does.
func (r *Review) Summary() string {
	some := func(checks Checks) string {
		if len(checks) == 0 {
			return "nothing"
		}
		return plural.Count(len(checks), "check")
	}
	summary := fmt.Sprintf("the change fixes %s and breaks %s", some(r.Fixes), some(r.Breaks))
	if len(r.Open) > 0 {
		summary += fmt.Sprintf(", and leaves %s open", some(r.Open))
	}
	return fmt.Sprintf("%s; %d pass in %s", summary, r.Passed, lists.Join(r.Systems))
}

// String gives each finding with its trace, and then a line for each and the verdict.
func (r *Review) String() string {
	var text strings.Builder
	text.WriteString(shortestFirst(r.Fixes, "fixes").Failures())
	text.WriteString(shortestFirst(r.Open, "").Failures())
	text.WriteString(shortestFirst(r.Breaks, "breaks").Failures())
	text.WriteString("\n")
	list := func(verb string, checks Checks) {
		for _, c := range checks {
			fmt.Fprintf(&text, "%-11s %s: %s\n", verb, c.ID(), c.briefCause())
		}
	}
	list("fixes", r.Fixes)
	list("breaks", r.Breaks)
	list("still fails", r.Open.With(Fail))
	list("incomplete", r.Open.With(Incomplete))
	for _, note := range r.Notes {
		fmt.Fprintln(&text, "note:", note)
	}
	fmt.Fprintf(&text, "%s: %s\n", r.Result, r.Summary())
	return text.String()
}

func (c Check) briefCause() string {
	if r := c.Replay; r != nil && r.Result == Reproduced && r.Property != "" && len(r.Steps) > 0 {
		return r.Property + ", in " + plural.Count(r.Step, "step")
	}
	firstLine, _, _ := strings.Cut(c.Cause, "\n")
	return firstLine
}

// shortestFirst orders checks by the length of their traces. A heading takes the place of their results.
func shortestFirst(checks Checks, heading Result) Checks {
	length := func(c Check) int {
		if c.Replay == nil || len(c.Replay.Steps) == 0 {
			return math.MaxInt
		}
		return c.Replay.Step
	}
	sorted := slices.SortedStableFunc(slices.Values(checks), func(a, b Check) int { return cmp.Compare(length(a), length(b)) })
	for i := range sorted {
		sorted[i].Result = cmp.Or(heading, sorted[i].Result)
	}
	return sorted
}
