package cli

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep/model"
)

// findingSummary is one of the findings of --continue, as --json prints it.
type findingSummary struct {
	Result      model.Verdict      `json:"result"`
	Violated    string             `json:"violated"`
	TraceLength int                `json:"trace_length"`
	Error       string             `json:"error,omitempty"`
	Explanation *model.Explanation `json:"explanation,omitempty"`
}

func summarizeFinding(f finding) findingSummary {
	s := findingSummary{Result: f.Verdict, Violated: f.Violated, Explanation: f.why}
	if f.Trace != nil {
		s.TraceLength = len(f.Trace.Steps)
	}
	if f.Err != nil {
		s.Error = f.Err.Error()
	}
	return s
}

// traceHeading tells apart the traces of one run.
func traceHeading(finding model.Result) string {
	return fmt.Sprintf("Trace for %s:", cmp.Or(finding.Violated, "the "+string(finding.Verdict)))
}
