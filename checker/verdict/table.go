package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/plural"
)

// How much a table shows.
const (
	// actionColumn is the longest action that widens its column. A longer one gets a line to itself.
	actionColumn = 40
	actionWidth  = 200
	stepLines    = 12 // for a step's changes, and again for its mismatches
	// shortChange is the length up to which both values are easier to read than their difference.
	shortChange = 30
)

// row is a step of a table, or a remark between steps.
type row struct {
	number, action string
	status         StepStatus
	details        []string
}

func (r row) isWide() bool { return utf8.RuneCountInString(r.action) > actionColumn }

func (r row) height() int {
	if r.isWide() {
		return 1 + max(len(r.details), 1)
	}
	return max(len(r.details), 1)
}

// Table shows each step, what became of it, and what it changed.
func (r *Replay) Table() string { return r.tableWithin(math.MaxInt) }

// ShortTable is Table for a terminal: see [Check.ShortFailure].
func (r *Replay) ShortTable() string { return r.tableWithin(failureLines) }

func (r *Replay) tableWithin(lines int) string {
	if len(r.Steps) == 0 {
		return ""
	}
	var steps, end []row
	for i, step := range r.Steps {
		steps = append(steps, row{fmt.Sprint(i), clip.Middle(clip.Printable(step.Action), actionWidth), step.Status, step.details()})
	}
	switch {
	case r.Loop == nil:
	case *r.Loop == len(r.Steps)-1:
		end = append(end, row{action: "(stays here for ever)"})
	default:
		end = append(end, row{action: fmt.Sprintf("(back at step %d)", *r.Loop)})
	}
	if len(r.Settled) > 0 {
		end = append(end, row{"", "(left alone)", StepPlayed, firstFew(lists.Map(r.Settled, Change.String))})
	}
	heading := []row{{"step", "action", "code", []string{"changes"}}}
	return aligned(slices.Concat(heading, shortened(steps, r.KeyStep(), lines-1-height(end)), end))
}

// KeyStep is the step to look at first: where the code goes wrong or leaves the trace, or else where the property breaks.
func (r *Replay) KeyStep() int {
	switch {
	case r.Result == Diverged:
		return r.Step
	case r.Fault != nil:
		return r.Fault.Step
	case r.Why != nil:
		return r.Why.Step
	}
	return r.Step
}

func height(rows []row) (lines int) {
	for _, r := range rows {
		lines += r.height()
	}
	return lines
}

// window is a stretch of steps that closes in on the key step.
type window struct{ first, last, key int }

// narrow takes out the end that is further from the key step, and returns it.
func (w *window) narrow() int {
	if w.key-w.first >= w.last-w.key {
		w.first++
		return w.first - 1
	}
	w.last--
	return w.last + 1
}

// shortened fits steps into so many lines. Those furthest from the key step lose their changes first, and then go.
func shortened(steps []row, key, lines int) []row {
	excess := height(steps) - lines
	detailed := window{last: len(steps) - 1, key: key}
	for excess > 0 && detailed.first < detailed.last {
		step := &steps[detailed.narrow()]
		if n := len(step.details); n > 1 {
			step.details = []string{"(" + plural.Count(n, "change") + ")"}
			excess -= n - 1
		}
	}
	if excess <= 0 {
		return steps
	}
	excess += 2 // for the remarks
	shown := window{last: len(steps) - 1, key: key}
	for excess > 0 && shown.first < shown.last {
		excess -= steps[shown.narrow()].height()
	}
	leftOut := func(n int) []row {
		if n == 0 {
			return nil
		}
		return []row{{action: "(" + plural.Count(n, "step") + " not shown)"}}
	}
	return slices.Concat(leftOut(shown.first), steps[shown.first:shown.last+1], leftOut(len(steps)-1-shown.last))
}

func aligned(rows []row) string {
	actions, statuses := 0, 0
	for _, r := range rows {
		statuses = max(statuses, len(r.status))
		if !r.isWide() {
			actions = max(actions, utf8.RuneCountInString(r.action))
		}
	}
	var table strings.Builder
	line := func(r row, detail string) {
		text := fmt.Sprintf("%4s  %-*s  %-*s  %s", r.number, actions, r.action, statuses, r.status, clip.Printable(detail))
		table.WriteString(strings.TrimRight(text, " ") + "\n")
	}
	for _, r := range rows {
		if r.isWide() {
			line(row{number: r.number, action: r.action}, "")
			r.number = ""
			r.action = ""
		}
		if len(r.details) == 0 {
			line(r, "")
		}
		for _, detail := range r.details {
			line(r, detail)
			r = row{}
		}
	}
	return table.String()
}

func (s ReplayStep) details() []string {
	mismatched := map[string]bool{}
	for _, m := range s.Mismatches {
		mismatched[m.Path] = true
	}
	var changes []Change
	if s.Status != StepSkipped && s.Status != StepDeclined {
		changes = lists.Where(s.Changes, func(c Change) bool { return !mismatched[c.Path] })
	}
	lines := slices.Concat(
		firstFew(lists.Map(changes, Change.String)),
		firstFew(lists.Map(s.Mismatches, func(m Mismatch) string { return "! " + m.String() })),
	)
	if s.Note != "" {
		lines = append(lines, strings.Split("! "+s.Note, "\n")...)
	}
	return lines
}

func firstFew(lines []string) []string {
	if len(lines) <= stepLines {
		return lines
	}
	return append(lines[:stepLines-1], "and "+plural.Number(len(lines)-stepLines+1)+" more")
}

func (c Change) String() string { return difference(c.Path, diff.AsChange, c.From, c.To, c.Delta) }

func (m Mismatch) String() string {
	return difference(m.Path, diff.AsMismatch, m.Expected, m.Observed, m.Delta)
}

// difference shows two values whole, unless their delta is easier to read.
func difference(path string, wording diff.Wording, before, after, delta string) string {
	both := len(before) + len(after)
	isLong := max(len(before), len(after)) > diff.Width
	savesAFifth := both > shortChange && 5*len(delta) < 4*both
	if delta != "" && (isLong || savesAFifth) {
		return path + ": " + delta
	}
	return path + ": " + wording.Both(clip.Apart(before, after, diff.Width), clip.Apart(after, before, diff.Width))
}
