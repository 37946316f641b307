package main

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep/model"
)

// findingSummary is one of the findings of --continue, as --json prints it.
type findingSummary struct {
	Result      model.Verdict `json:"result"`
	Violated    string        `json:"violated"`
	TraceLength int           `json:"trace_length"`
	Error       string        `json:"error,omitempty"`
}

func summarizeFindings(r model.Result) []findingSummary {
	if len(r.Further) == 0 {
		return nil
	}
	var all []findingSummary
	for _, finding := range r.Findings() {
		finding.Further = nil
		s := summarize(finding)
		all = append(all, findingSummary{s.Result, s.Violated, s.TraceLength, s.Error})
	}
	return all
}

// traceHeading tells apart the traces of one run.
func traceHeading(finding model.Result) string {
	return fmt.Sprintf("Trace for %s:", cmp.Or(finding.Violated, "the "+string(finding.Verdict)))
}
