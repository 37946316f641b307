package verdict

import (
	"cmp"
	"fmt"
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

// String gives the shortest finding of each kind with its trace, and then a line for each and the verdict.
func (r *Review) String() string {
	var text strings.Builder
	open := r.Open
	if len(r.Breaks) > 0 {
		open = open.With(Fail) // what the change breaks is the usual reason why others are incomplete
	}
	listed := r.lists()
	shown := slices.Concat(shortest(r.Fixes, "fixes"), shortest(open, ""), shortest(r.Breaks, "breaks"))
	// A list that is longer than usual takes its lines from the traces.
	room := failureLines - max(0, lineCount(listed)-listedChecks)
	for _, c := range shown {
		text.WriteString("\n" + c.FailureWithin(room/len(shown)))
	}
	text.WriteString("\n" + listed)
	for _, note := range r.Notes {
		fmt.Fprintln(&text, "note:", note)
	}
	fmt.Fprintf(&text, "%s: %s\n", r.Result, r.Summary())
	return text.String()
}

// lists gives the first findings of each kind a line each. Every weakening gets one, since no other finding hints at it.
func (r *Review) lists() string {
	isWeakening := func(c Check) bool { return c.Stage == StageJudge }
	weakenings := Checks(lists.Where(r.Breaks, isWeakening))
	broken := slices.DeleteFunc(slices.Clone(r.Breaks), isWeakening)
	failing := r.Open.With(Fail)
	undecided := r.Open.With(Incomplete)
	kinds := lists.Where([]Checks{r.Fixes, broken, failing, undecided}, func(kind Checks) bool { return len(kind) > 0 })
	most := 2 * listedChecks / max(len(kinds), 2)
	return r.Fixes.list("fixes", most) +
		broken.list("breaks", most) +
		weakenings.list("breaks", len(weakenings)) +
		failing.list("still fails", most) +
		undecided.list("incomplete", most)
}

// shortest returns the check that is quickest to read, if there is any. A heading takes the place of its result.
func shortest(checks Checks, heading Result) Checks {
	if len(checks) == 0 {
		return nil
	}
	first := checks.ShortestFirst()[0]
	first.Result = cmp.Or(heading, first.Result)
	return Checks{first}
}
