package checker

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/lockstep/lockstep/checker/internal/graph"
	"github.com/lockstep/lockstep/model/tla"
)

// Describe lays out a behaviour of a model alone, for [Replay.WriteTable].
func Describe(trace *tla.Trace) *Replay {
	steps := unrolled(trace)
	r := &Replay{Behaviour: trace, Variables: trace.Variables, Step: len(steps) - 1}
	if trace.Loop != nil {
		r.Loop = &trace.Loop.To
	}
	for i, step := range steps {
		row := ReplayStep{Action: step.Action.String(), Status: StepModel, Model: texts(step.State)}
		for _, arg := range step.Action.Args {
			row.Args = append(row.Args, Argument{arg.Name, arg.Value.String()})
		}
		if i == 0 {
			row.Action = "Init"
		} else {
			row.Changes = changes(trace.Variables, steps[i-1].State, step.State)
		}
		r.Steps = append(r.Steps, row)
	}
	return r
}

// unrolled returns a trace's steps, and the one that closes its loop.
func unrolled(trace *tla.Trace) []tla.Step {
	loop := trace.Loop
	if loop == nil || loop.Action.Name == "" || loop.To < 0 || loop.To >= len(trace.Steps) {
		return trace.Steps
	}
	return append(slices.Clip(trace.Steps), tla.Step{Action: loop.Action, State: trace.Steps[loop.To].State})
}

func texts(state tla.State) map[string]string {
	written := make(map[string]string, len(state))
	for name, value := range state {
		written[name] = value.String()
	}
	return written
}

func changes(variables []string, before, after tla.State) []Change {
	var found []Change
	for _, d := range graph.Changes(variables, before, after) {
		found = append(found, Change{d.Path, d.Old.String(), d.New.String(), delta(d.Old, d.New)})
	}
	return found
}

func delta(before, after tla.Value) string {
	var gained, lost tla.Value
	switch old, now := before.Items(), after.Items(); {
	case before.Kind() == tla.KindSet && after.Kind() == tla.KindSet:
		gained = tla.Set(slices.DeleteFunc(slices.Clone(after.Members()), before.Has)...)
		lost = tla.Set(slices.DeleteFunc(slices.Clone(before.Members()), after.Has)...)
	case before.IsSeq() && after.IsSeq():
		kept := min(len(old), len(now)) // the end of the old queue that starts the new one
		for !slices.EqualFunc(old[len(old)-kept:], now[:kept], tla.Value.Equal) {
			kept--
		}
		if kept > 0 {
			gained, lost = tla.Seq(now[kept:]...), tla.Seq(old[:len(old)-kept]...)
		}
	}
	var parts []string
	if gained.Len() > 0 {
		parts = append(parts, "+ "+gained.String())
	}
	if lost.Len() > 0 {
		parts = append(parts, "- "+lost.String())
	}
	return strings.Join(parts, " ")
}

func mismatches(differences []graph.Difference) []Mismatch {
	var found []Mismatch
	for _, d := range differences {
		found = append(found, Mismatch{d.Path, d.Old.String(), d.New.String()})
	}
	return found
}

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
