package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/plural"
)

// One bug fails many checks. Together they take at most 100 lines of a terminal.
const (
	failureLines = 70 // for the one that is shown in full
	listedChecks = 16
	leastRoom    = 12 // for a failure's trace and cause, however many files it lists
	briefWidth   = 300
	lineWidth    = 400
)

// Failure describes a check that did not pass: its trace, then the cause, the saved files and the command that repeats it.
func (c Check) Failure() string { return c.FailureWithin(math.MaxInt) }

// ShortFailure is Failure for a terminal. If that is too long, the steps furthest from the fault are cut short or left out.
func (c Check) ShortFailure() string { return c.FailureWithin(failureLines) }

// FailureWithin is ShortFailure in about so many lines.
func (c Check) FailureWithin(lines int) string {
	files := field("saved:", strings.Join(c.Saved, "\n")) + field("repeat:", c.Repeat)
	room := max(lines-1-lineCount(files), leastRoom)
	words := field("note:", strings.Join(c.Notes, "\n")) + field("cause:", c.Cause)
	table := ""
	if c.Replay != nil {
		words += c.Replay.Reasons()
		table = c.Replay.tableWithin(max(room-lineCount(words), room/3))
	}
	if lines < math.MaxInt && words != "" {
		words = fieldsWithin(words, room-lineCount(table))
	}
	return clip.Printable(strings.ToUpper(string(c.Result))+" "+c.ID()) + "\n" + table + words + files
}

// fieldsWithin cuts a failure's fields to so many lines, and each line to lineWidth.
func fieldsWithin(fields string, lines int) string {
	kept := clip.LinesWith(strings.TrimSuffix(fields, "\n"), lines, isKeyLine)
	var text strings.Builder
	for line := range strings.SplitSeq(kept, "\n") {
		text.WriteString(clip.Middle(line, lineWidth) + "\n")
	}
	return text.String()
}

// isKeyLine reports whether a line starts a field of a failure, or is marked, as a preemption in an interleaving is.
func isKeyLine(line string) bool {
	return !strings.HasPrefix(line, " ") || strings.HasPrefix(strings.TrimSpace(line), "> ")
}

// Reasons says where the code first went wrong and why the property is false, as far as those are known.
func (r *Replay) Reasons() string {
	var text string
	if f := r.Fault; f != nil {
		text = field("fault:", fmt.Sprintf("at step %d, %s, the code does what the safeguard forbids:\n%s", f.Step, r.Steps[f.Step].Action, f.Text))
	}
	if r.Why != nil {
		text += field("why:", fmt.Sprintf("after step %d, %s", r.Why.Step, r.Why.Text))
	}
	return text
}

func field(name, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf("%-8s%s\n", name, strings.ReplaceAll(clip.Printable(value), "\n", "\n        "))
}

func lineCount(text string) int { return strings.Count(text, "\n") }

// BriefCause says in one line why a check did not pass.
func (c Check) BriefCause() string {
	if r := c.Replay; r != nil && r.Result == Reproduced && r.Property != "" && len(r.Steps) > 0 {
		return r.Property + ", in " + plural.Count(r.Step, "step")
	}
	line, rest, _ := strings.Cut(c.Cause, "\n")
	if strings.HasSuffix(line, ":") { // it only announces the next
		next, _, _ := strings.Cut(rest, "\n")
		line += " " + strings.Join(strings.Fields(next), " ")
	}
	return clip.Middle(clip.Printable(line), briefWidth)
}

// ShortestFirst returns the checks in the order in which to read them: failures first, and of those the shortest traces.
func (checks Checks) ShortestFirst() Checks {
	length := func(c Check) int {
		switch {
		case c.Result == Incomplete:
			return math.MaxInt
		case c.Replay == nil || len(c.Replay.Steps) == 0:
			return math.MaxInt - 1
		}
		return c.Replay.Step
	}
	return slices.SortedStableFunc(slices.Values(checks), func(a, b Check) int { return cmp.Compare(length(a), length(b)) })
}

// Failures gives a system's failures a line each, and then describes the shortest: one bug, or one missing server, spoils many checks.
func (checks Checks) Failures() string {
	var text strings.Builder
	for _, system := range lists.Distinct(lists.Map(checks, func(c Check) string { return c.System })) {
		own := Checks(lists.Where(checks, func(c Check) bool { return c.System == system })).ShortestFirst()
		if rest := own[1:]; len(rest) > 0 {
			fmt.Fprintf(&text, "\nThe shortest failure comes last, in full. To see another in full, run it alone:\n%s", rest.list("", listedChecks))
		}
		text.WriteString("\n" + own[0].ShortFailure())
	}
	return text.String()
}

// list gives the first checks a line each, which starts with a verb or else with the result.
func (checks Checks) list(verb string, most int) string {
	var text strings.Builder
	for _, c := range checks[:min(len(checks), most)] {
		fmt.Fprintf(&text, "%-11s %s: %s\n", cmp.Or(verb, string(c.Result)), clip.Printable(c.ID()), c.BriefCause())
	}
	if len(checks) > most {
		fmt.Fprintf(&text, "%-11s and %d more\n", verb, len(checks)-most)
	}
	return text.String()
}
