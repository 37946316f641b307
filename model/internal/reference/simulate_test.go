package reference

import (
	"context"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/search"
)

func (s setting) simulate(ctx context.Context, program *ir.Program, deadlock bool) search.Outcome {
	return search.Simulate(ctx, eval.Analyse(program, s.tuning), search.Options{
		Settings:   eval.Settings{Deadlock: deadlock, Simulating: true, Seed: 1, Traces: 12, Depth: 8},
		Thresholds: s.thresholds, Workers: s.workers, MaxMemory: memoryLimit,
	})
}

// The plainest walker generates all steps of each state, and remembers none.
func TestWalksAreThoseOfThePlainestWalker(t *testing.T) {
	plainest, forgetful, remembering := defaultSetting(), defaultSetting(), defaultSetting()
	plainest.thresholds.DrawnActionsOnly = false
	forgetful.thresholds.RememberedWords = 0
	remembering.thresholds.RememberedWords = 1 << 10
	rapid.Check(t, func(t *rapid.T) {
		s, o, expectations := drawJudged(t)
		x := rapid.SampledFrom(expectations).Draw(t, "check")
		program := load(styles[0].files(s.modules), "Root", styles[0].config(x))
		want := plainest.simulate(t.Context(), program, x.deadlock)
		if want.Trace != nil && (slices.Contains(x.verdicts, search.OK) || !o.isBehaviour(want.Trace)) {
			t.Fatalf("%s: got %s, with a false trace: %v", x.config, want.Verdict, want.Trace)
		}
		forgotten := forgetful.simulate(t.Context(), program, x.deadlock)
		for _, setting := range []setting{forgetful, remembering, drawMix(t)} {
			got := setting.simulate(t.Context(), program, x.deadlock)
			if got.Verdict != want.Verdict || !reflect.DeepEqual(got.Trace, want.Trace) {
				t.Fatalf("%s, with %s: got %s with %v, want %s with %v", x.config, setting.name, got.Verdict, got.Trace, want.Verdict, want.Trace)
			}
			sameWork := setting.thresholds.DrawnActionsOnly && got.Trace == nil
			if sameWork && !reflect.DeepEqual(got.Coverage, forgotten.Coverage) {
				t.Fatalf("%s, with %s: got the steps %v, want %v", x.config, setting.name, got.Coverage, forgotten.Coverage)
			}
		}
	})
}
