package reference

import (
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/search"
)

// isExplained reports whether a broken formula comes down to a part that is false or true. A generated spec has no effects to stand in the way.
func isExplained(analysis *eval.Analysis, got search.Outcome) bool {
	if got.Verdict != search.Invariant && got.Verdict != search.Property {
		return true
	}
	x := must(eval.NewExplainer(analysis, flat.NewBudget(memoryLimit), got.Trace))
	explain := x.Invariant
	if got.Verdict == search.Property {
		explain = x.Property
	}
	found := explain(got.Violated)
	return found != nil && !found.Value.IsZero()
}
