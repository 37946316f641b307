package behaviour

import (
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Why returns the engine's explanation of a result as plain data, or nil if there is none.
func Why(result model.Result, e *model.Explanation) *verdict.Explanation {
	if e == nil {
		return nil
	}
	why := &verdict.Explanation{Text: strings.TrimSpace(e.String()), Reads: e.Reads}
	switch {
	case e.Missed != nil: // the goal may well hold at the loop's end
		why.Step = e.Missed.Step
		why.Reads = e.Missed.Reads
	case result.Trace != nil:
		why.Step = len(Unrolled(result.Trace)) - 1
	}
	return why
}

// Violation returns the result of a search that finds a property broken at the end of a trace.
func Violation(m *model.Model, property string, trace *tla.Trace) model.Result {
	result := model.Result{Verdict: model.Property, Violated: property, Trace: trace}
	if slices.Contains(m.Invariants(), property) {
		result.Verdict = model.Invariant
	}
	return result
}

// Explain says why a trace, whose states are nodes, breaks a property. It returns nil if it cannot tell.
func Explain(ctx context.Context, g *graph.Graph, trace *tla.Trace, nodes []*graph.Node, property string) *verdict.Explanation {
	result := Violation(g.Model, property, trace)
	switch property {
	case graph.Deadlock:
		return nil
	case graph.Assertion:
		result.Verdict = model.Assertion
		result.Err = g.FaultAfter(nodes[len(nodes)-1])
	default:
		// The engine looks at a trace's end, and a run may have gone on after it broke the property.
		first := sort.Search(len(nodes), func(i int) bool { return g.Breaks(property, nodes[:i+1], -1) })
		if first < len(nodes) {
			result.Trace = &tla.Trace{Variables: trace.Variables, Steps: Unrolled(trace)[:first+1]}
		}
	}
	return Why(result, g.Model.Explain(ctx, result))
}
