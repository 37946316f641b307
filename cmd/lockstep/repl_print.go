package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/repl"
	"github.com/lockstep/lockstep/model/tla"
)

func printReply(to io.Writer, variables []string, reply repl.Reply) {
	out := bufio.NewWriter(to)
	defer out.Flush()
	if !reply.Value.IsZero() {
		fmt.Fprintln(out, reply.Value)
	}
	if reply.Trace != nil {
		cli.PrintTrace(out, reply.Trace, false)
	}
	for _, choice := range reply.Choices {
		fmt.Fprintf(out, "%d. %s\n%s", choice.Number, stepTitle(choice.Step), stepLines(variables, choice.Before, choice.State))
	}
	if p := reply.Position; p != nil {
		fmt.Fprintf(out, "Step %d: %s\n%s", p.Number, stepTitle(p.Step), stepLines(variables, p.Before, p.State))
		for _, note := range p.Notes {
			fmt.Fprintln(out, "Note:", note)
		}
		for _, violation := range p.Violations {
			fmt.Fprintf(out, "%s: %s\n", violation.Verdict, violation.Text)
			if violation.Why != nil {
				fmt.Fprint(out, violation.Why)
			}
		}
	}
	if reply.Message != "" {
		fmt.Fprintln(out, reply.Message)
	}
}

func stepTitle(step tla.Step) string { return cmp.Or(step.Action.String(), "initial state") }

func stepLines(variables []string, before, after tla.State) string {
	return cmp.Or(cli.StateLines(variables, before, after), "    (no change)\n")
}

// replySummary is what --json prints, at the start and for each line.
type replySummary struct {
	valueSummary
	Step     *stepSummary  `json:"step,omitempty"`
	Violated []string      `json:"violated,omitempty"`
	Notes    []string      `json:"notes,omitempty"`
	Choices  []stepSummary `json:"choices,omitzero"` // an empty list is an answer
	Trace    []stepSummary `json:"trace,omitempty"`
	Message  string        `json:"message,omitempty"`
}

type stepSummary struct {
	Number int               `json:"number"`
	Action string            `json:"action"`
	State  map[string]string `json:"state"`
}

func summarizeStep(number int, step tla.Step) stepSummary {
	s := stepSummary{Number: number, Action: step.Action.String(), State: map[string]string{}}
	for name, value := range step.State {
		s.State[name] = value.String()
	}
	return s
}

func summarizeReply(reply repl.Reply, err error) replySummary {
	s := replySummary{valueSummary: summarizeValue(reply.Value, err), Message: reply.Message}
	if p := reply.Position; p != nil {
		s.Step = new(summarizeStep(p.Number, p.Step))
		s.Notes = p.Notes
		for _, violation := range p.Violations {
			s.Violated = append(s.Violated, violation.Name)
		}
	}
	if reply.Choices != nil {
		s.Choices = []stepSummary{}
	}
	for _, choice := range reply.Choices {
		s.Choices = append(s.Choices, summarizeStep(choice.Number, choice.Step))
	}
	if reply.Trace != nil {
		for i, step := range reply.Trace.Steps {
			s.Trace = append(s.Trace, summarizeStep(i, step))
		}
	}
	return s
}
