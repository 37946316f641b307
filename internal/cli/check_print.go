package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// checkSummary is what --json prints.
type checkSummary struct {
	Result      model.Verdict  `json:"result"`
	Violated    string         `json:"violated"`
	Distinct    int            `json:"distinct"`
	Generated   int            `json:"generated"`
	Depth       int            `json:"depth"`
	TraceLength int            `json:"trace_length"`
	Error       string         `json:"error,omitempty"`
	Coverage    map[string]int `json:"coverage,omitempty"`
	Profile     *model.Profile `json:"profile,omitempty"`
	Notes       []string       `json:"notes,omitempty"`
	// Errors takes Error apart, if the result is an error.
	Errors      []model.Problem    `json:"errors,omitempty"`
	Explanation *model.Explanation `json:"explanation,omitempty"`
	// Findings has all that --continue found, if that is more than the fields above say.
	Findings []findingSummary `json:"findings,omitempty"`
}

// finding is a violation or an error, with its explanation if it has one.
type finding struct {
	model.Result
	why *model.Explanation
}

// explained returns what a run found, the result itself first.
func explained(ctx context.Context, m *model.Model, r model.Result) (findings []finding) {
	for _, found := range r.Findings() {
		findings = append(findings, finding{found, m.Explain(ctx, found)})
	}
	return findings
}

func (f finding) isFault() bool { return f.Verdict == model.Error || f.Verdict == model.Assertion }

// summarize gives the first finding, which is the result, with the counts of the run.
func summarize(findings []finding) checkSummary {
	r := findings[0]
	first := summarizeFinding(r)
	s := checkSummary{
		Result: first.Result, Violated: first.Violated, TraceLength: first.TraceLength, Error: first.Error, Explanation: first.Explanation,
		Distinct: r.Distinct, Generated: r.Generated, Depth: r.Depth, Coverage: map[string]int{}, Profile: r.Profile, Notes: r.Notes,
	}
	if r.Verdict == model.Error {
		s.Errors = model.Problems(r.Err)
	}
	for _, c := range r.Coverage {
		s.Coverage[c.Action] += c.Steps
	}
	if len(findings) > 1 {
		s.Findings = lists.Map(findings, summarizeFinding)
	}
	return s
}

// print ends with the verdict, so that a long trace cannot push it off the screen. Only the calls that led to an error follow it.
func (c Style) print(out io.Writer, findings []finding, elapsed time.Duration) {
	r := findings[0]
	for _, f := range findings {
		if len(findings) > 1 && f.Trace != nil {
			fmt.Fprintln(out, traceHeading(f.Result))
		}
		c.printEvidence(out, f)
	}
	printProfile(out, r.Profile, c.Profile)
	c.printCoverage(out, r.Result)
	for _, note := range r.Notes {
		fmt.Fprintln(out, "Note:", note)
	}
	fmt.Fprintf(out, "%s, in %s\n", c.size(r.Result), elapsed.Round(time.Millisecond))
	for _, f := range findings {
		fmt.Fprintf(out, "%s: %s\n", f.Verdict, clip.Printable(verdictText(f.Result)))
		if f.why != nil && f.isFault() {
			fmt.Fprint(out, clip.Printable(f.why.String()))
		}
	}
}

func (c Style) size(r model.Result) string {
	if c.Simulate {
		return plural.Number(r.Generated) + " states generated"
	}
	return fmt.Sprintf("%s distinct states, %s generated, depth %d", plural.Number(r.Distinct), plural.Number(r.Generated), r.Depth)
}

func (c Style) printEvidence(out io.Writer, f finding) {
	trace := cmp.Or(f.Display, f.Trace)
	if trace != nil {
		PrintTrace(out, trace, c.FullTrace)
	}
	if f.why != nil && !f.isFault() {
		fmt.Fprintln(out, clip.Printable(f.why.String()))
	}
}

// printCoverage names the actions that never fired, after the counts of all if those were asked for.
func (c Style) printCoverage(out io.Writer, r model.Result) {
	var idle []string
	for _, action := range r.Coverage {
		if c.Coverage {
			fmt.Fprintf(out, "%14s  %s\n", plural.Number(action.Steps), action.Action)
		}
		if action.Steps == 0 {
			idle = append(idle, action.Action)
		}
	}
	if len(idle) == 0 {
		return
	}
	names := lists.Join(idle)
	switch r.Verdict {
	case model.OK:
		fmt.Fprintln(out, "Never fired:", names)
	case model.Deadlock:
		fmt.Fprintln(out, "Never fired:", names, "(as far as the search went)")
	case model.Incomplete:
		fmt.Fprintln(out, "Not fired so far:", names)
	}
}

func verdictText(r model.Result) string {
	switch {
	case r.Verdict == model.Assumption && r.Err != nil && !strings.HasPrefix(r.Err.Error(), r.Violated+":"):
		return r.Violated + ": " + r.Err.Error()
	case r.Err != nil:
		return r.Err.Error()
	case r.Verdict == model.OK:
		return "no violation found"
	case r.Verdict == model.Deadlock:
		return "the last state has no successor (if that is intended, set CHECK_DEADLOCK FALSE)"
	case r.Verdict == model.Incomplete:
		return "no violation found so far"
	}
	return r.Violated + " is violated"
}

// PrintTrace counts steps as traces, replays and reports do: the initial state is step 0.
func PrintTrace(out io.Writer, trace *tla.Trace, full bool) {
	var before tla.State
	for i, step := range trace.Steps {
		title := step.Action.String()
		if i == 0 {
			title = "initial state"
		}
		fmt.Fprintf(out, "Step %d: %s\n", i, clip.Printable(title))
		fmt.Fprint(out, clip.Printable(StateLines(trace.Variables, before, step.State)))
		if !full {
			before = step.State
		}
	}
	switch loop := trace.Loop; {
	case loop == nil:
	case loop.Action.Name == "" && loop.To == len(trace.Steps)-1:
		fmt.Fprintf(out, "Stays at step %d for ever\n", loop.To)
	default:
		fmt.Fprintf(out, "Back to step %d: %s\n", loop.To, clip.Printable(loop.Action.String()))
	}
	fmt.Fprintln(out)
}

// StateLines shows what a step changes, or all of its state if before is nil.
func StateLines(variables []string, before, after tla.State) string {
	var lines strings.Builder
	for _, name := range variables {
		lines.WriteString(changeLines(diff.Difference{Path: name, Old: before[name], New: after[name]}))
	}
	return lines.String()
}

// changeLines narrows a change to the points of a function, or to what a value gains and loses, where that is shorter.
func changeLines(d diff.Difference) string {
	if !d.Differs() {
		return ""
	}
	var parts strings.Builder
	switch narrowed := d.Narrow(); {
	case narrowed[0].Path != d.Path:
		for _, point := range d.Points() {
			parts.WriteString(changeLines(point))
		}
	case d.New.Kind() == tla.KindSet || !d.IsShort():
		for _, e := range d.Edits() {
			parts.WriteString(editLine(e))
		}
	}
	start := fmt.Sprintf("    %s = ", d.Path)
	if parts.Len() > 0 && !diff.Fits(d.New, parts.Len()-len(start)-1) {
		return parts.String()
	}
	return start + d.New.String() + "\n"
}

func editLine(e diff.Edit) string {
	place := ""
	if e.At > 0 {
		place = fmt.Sprintf(" at %d", e.At)
	}
	before, after := e.Texts(math.MaxInt)
	switch e.Kind {
	case diff.Added:
		return fmt.Sprintf("    %s gains %s%s\n", e.Path, after, place)
	case diff.Removed:
		return fmt.Sprintf("    %s loses %s%s\n", e.Path, before, place)
	}
	return fmt.Sprintf("    %s = %s\n", e.Path, after)
}
