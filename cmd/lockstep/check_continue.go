package main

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

func summarizeFindings(findings []finding) []findingSummary {
	if len(findings) == 1 {
		return nil
	}
	var all []findingSummary
	for _, f := range findings {
		s := summarize(f)
		all = append(all, findingSummary{s.Result, s.Violated, s.TraceLength, s.Error, s.Explanation})
	}
	return all
}

// traceHeading tells apart the traces of one run.
func traceHeading(finding model.Result) string {
	return fmt.Sprintf("Trace for %s:", cmp.Or(finding.Violated, "the "+string(finding.Verdict)))
}
