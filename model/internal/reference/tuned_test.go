package reference

import (
	"reflect"
	"slices"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/search"
	"github.com/lockstep/lockstep/model/tla"
)

// Generated specs are too small for a search to reach its tuned code, so these helpers start with it.

const tunedMemory = 1 << 28

func (s subject) tunedOperator(name string) func(tla.State) (tla.Value, error) {
	e := eval.NewRun(eval.Analyse(s.program), flat.NewBudget(tunedMemory), eval.Settings{}).NewEvaluator(true)
	formula := e.Operator(must(s.program.Lookup(name))).Formula
	return func(state tla.State) (result tla.Value, err error) {
		err = e.Try(func() {
			for i, variable := range s.program.Variables {
				e.Current[i] = e.Import(state[variable])
			}
			result = e.Export(formula.Value(), nil)
		})
		return result, err
	}
}

func (s subject) requireSameWhenTuned(t *rapid.T, want model.Result) {
	got := search.BreadthFirst(t.Context(), eval.Analyse(s.program), search.Options{
		Settings: eval.Settings{Deadlock: s.program.CheckDeadlock}, Workers: 2, MaxMemory: tunedMemory, NoWarmUp: true,
	})
	passed := want.Verdict == model.OK
	sameActions := slices.EqualFunc(got.Coverage, want.Coverage, func(a search.Coverage, b model.Coverage) bool {
		return a.Action == b.Action && (a.Steps == 0) == (b.Steps == 0)
	})
	if (got.Verdict == search.OK) != passed || got.Violated != want.Violated || !reflect.DeepEqual(got.Trace, want.Trace) ||
		passed && (got.Stats.Distinct != want.Distinct || !sameActions) {
		t.Fatalf("tuned code gives %+v with trace %v, but plain code %+v with trace %v", got, got.Trace, want, want.Trace)
	}
}
