package verdict

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/lists"
)

// How much of a value a table shows.
const (
	valueWidth = 100
	deltaWidth = 200
	// shortChange is the length up to which both values are easier to read than their difference.
	shortChange = 30
)

// Table shows each step, what became of it, and what it changed.
func (r *Replay) Table() string {
	if len(r.Steps) == 0 {
		return ""
	}
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	row := func(number, action string, status StepStatus, details ...string) {
		fmt.Fprintf(table, "%4s\t%s\t%s\t%s\n", number, action, status, strings.Join(details, "\n\t\t\t"))
	}
	row("step", "action", "code", "changes")
	for i, step := range r.Steps {
		row(fmt.Sprint(i), step.Action, step.Status, step.details()...)
	}
	switch {
	case r.Loop == nil:
	case *r.Loop == len(r.Steps)-1:
		row("", "(stays here for ever)", "")
	default:
		row("", fmt.Sprintf("(back at step %d)", *r.Loop), "")
	}
	if len(r.Settled) > 0 {
		row("", "(left alone)", StepPlayed, lists.Map(r.Settled, Change.String)...)
	}
	_ = table.Flush() // a builder takes everything

	var trimmed strings.Builder
	for line := range strings.Lines(aligned.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

func (s ReplayStep) details() []string {
	var lines []string
	taken := s.Status != StepSkipped && s.Status != StepDeclined
	for _, change := range s.Changes {
		mismatched := slices.ContainsFunc(s.Mismatches, func(m Mismatch) bool { return m.Path == change.Path })
		if taken && !mismatched {
			lines = append(lines, change.String())
		}
	}
	for _, m := range s.Mismatches {
		lines = append(lines, fmt.Sprintf("! %s: expected %s, observed %s", m.Path, clip.To(m.Expected, valueWidth), clip.To(m.Observed, valueWidth)))
	}
	if s.Note != "" {
		lines = append(lines, "! "+s.Note)
	}
	return lines
}

func (c Change) String() string {
	if c.Delta != "" && len(c.From)+len(c.To) > shortChange {
		return c.Path + ": " + clip.To(c.Delta, deltaWidth)
	}
	return fmt.Sprintf("%s: %s -> %s", c.Path, clip.To(c.From, valueWidth), clip.To(c.To, valueWidth))
}
