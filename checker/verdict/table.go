package verdict

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// WriteTable writes each step, what became of it, and what it changed.
func (r *Replay) WriteTable(w io.Writer) error {
	if len(r.Steps) == 0 {
		return nil
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(number, action string, status StepStatus, details []string) {
		fmt.Fprintf(table, "%4s\t%s\t%s\t%s\n", number, action, status, strings.Join(details, "\n\t\t\t"))
	}
	row("step", "action", "code", []string{"changes"})
	for i, step := range r.Steps {
		row(fmt.Sprint(i), step.Action, step.Status, step.details())
	}
	if r.Loop != nil && *r.Loop == len(r.Steps)-1 {
		row("", "(stays here for ever)", "", nil)
	} else if r.Loop != nil {
		row("", fmt.Sprintf("(back at step %d)", *r.Loop), "", nil)
	}
	if len(r.Settled) > 0 {
		row("", "(left alone)", StepPlayed, ReplayStep{Changes: r.Settled}.details())
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func (s ReplayStep) details() []string {
	var lines []string
	if s.Status != StepSkipped && s.Status != StepDeclined {
		for _, c := range s.Changes {
			switch {
			case slices.ContainsFunc(s.Mismatches, func(m Mismatch) bool { return m.Path == c.Path }):
			case c.Delta != "" && len(c.From)+len(c.To) > 30:
				lines = append(lines, c.Path+": "+clipTo(c.Delta, 200))
			default:
				lines = append(lines, fmt.Sprintf("%s: %s -> %s", c.Path, clip(c.From), clip(c.To)))
			}
		}
	}
	for _, m := range s.Mismatches {
		lines = append(lines, fmt.Sprintf("! %s: expected %s, observed %s", m.Path, clip(m.Expected), clip(m.Observed)))
	}
	if s.Note != "" {
		lines = append(lines, "! "+s.Note)
	}
	return lines
}

func clip(value string) string { return clipTo(value, 100) }

func clipTo(value string, width int) string {
	if runes := []rune(value); len(runes) > width {
		return string(runes[:width-3]) + "..."
	}
	return value
}

// WriteFailure writes a check that did not pass: its trace, then the cause, the saved files and the command that repeats it.
func (c Check) WriteFailure(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s\n", strings.ToUpper(string(c.Result)), c.ID())
	if c.Replay != nil {
		_ = c.Replay.WriteTable(&text) // a builder takes everything
	}
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-8s%s\n", name, strings.ReplaceAll(value, "\n", "\n        "))
		}
	}
	field("note:", strings.Join(c.Notes, "\n"))
	field("cause:", c.Cause)
	field("saved:", strings.Join(c.Saved, "\n"))
	field("repeat:", c.Repeat)
	_, err := io.WriteString(w, text.String())
	return err
}
