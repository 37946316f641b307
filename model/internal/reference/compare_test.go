package reference

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/search"
	"github.com/lockstep/lockstep/model/tla"
)

// TestMain fixes the seed. Pass -rapid.seed=0 -rapid.checks=N for a wider search.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	debug.SetGCPercent(1000) // each of the many runs allocates its tables anew
	flag.Parse()
	if testing.Short() {
		_ = flag.Set("rapid.checks", "50") // of which rapid runs a fifth
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The engine may find a value where the reference finds none, by not evaluating what it does not need.
func TestExpressions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &generator{T: t}
		depth := func() int { return rapid.IntRange(2, 4).Draw(t, "depth") }
		definitions := fmt.Sprintf("First == %s\nSecond == %s\nOdd == %s\n",
			g.expr(pick(g, sorts), depth(), variables), g.expr(pick(g, sorts), depth(), variables), g.illTyped(depth()-1))
		t.Log("\n" + definitions)
		program := load(styles[0].files(map[string]string{"Root": definitions}), "Root", "")
		settings := slices.Concat(fixedMixes(), singles, []setting{drawMix(t)})
		for _, name := range []string{"First", "Second", "Odd"} {
			operators := make([]func(tla.State) (tla.Value, error), len(settings))
			for i, s := range settings {
				operators[i] = s.operator(program, name)
			}
			for _, state := range universe {
				var want tla.Value
				var isComparable bool
				if !defined(func() { want, isComparable = at(state, nil).tryEval(bodyOf(program, name)) }) {
					continue
				}
				for i, operator := range operators {
					if got, err := operator(state); (err == nil) != isComparable || err == nil && !got.Equal(want) {
						t.Fatalf("%s at %s, with %s: want %s (comparable: %t), got %s %v", name, key(state), settings[i].name, want, isComparable, got, err)
					}
				}
			}
		}
	})
}

// drawJudged draws a spec whose right answers the oracle can find.
func drawJudged(t *rapid.T) (s spec, o *oracle, expectations []expectation) {
	s = drawSpec(t)
	t.Logf("\nRoot:\n%s\nAbstract:\n%s", s.modules["Root"], s.modules["Abstract"])
	if !defined(func() {
		o = newOracle(s)
		expectations = o.expectations()
	}) {
		t.Skip("an expression is undefined")
	}
	return s, o, expectations
}

func (s style) config(x expectation) string {
	if s.padded {
		return "SPECIFICATION Spec INVARIANT Padding " + x.config
	}
	return "SPECIFICATION Spec " + x.config
}

// Each spec is checked in six ways, each with the defaults and with a random mix of settings.
// The other settings and the other styles are dealt out among the six, so the spec meets them all.
func TestSpecs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, o, expectations := drawJudged(t)
		mix := drawMix(t)
		others := rapid.Permutation(slices.Concat(fixedMixes()[1:], singles)).Draw(t, "settings")
		rewrites := rapid.Permutation(styles[1:]).Draw(t, "styles")
		for i, x := range rapid.Permutation(expectations).Draw(t, "checks") {
			share := others[i*len(others)/len(expectations) : (i+1)*len(others)/len(expectations)]
			outcome := o.requireRight(t, s, styles[0], x, slices.Concat([]setting{defaultSetting(), mix, diskSetting()}, share))
			if outcome.Trace != nil && outcome.Trace.Loop == nil {
				o.requireRight(t, s, styles[0], x, smallBatchSettings())
			}
			o.requireRight(t, s, rewrites[i%len(rewrites)], x, []setting{mix})
			if i == 0 {
				program := load(styles[0].files(s.modules), "Root", styles[0].config(x))
				if difference := differenceOnCluster(t.Context(), program, x.deadlock); difference != "" {
					t.Fatalf("%s: %s", x.config, difference)
				}
			}
		}
	})
}

// requireRight checks a spec with each setting, and returns the outcome of the first.
func (o *oracle) requireRight(t *rapid.T, s spec, written style, x expectation, settings []setting) search.Outcome {
	program := load(written.files(s.modules), "Root", written.config(x))
	var first search.Outcome
	for i, setting := range settings {
		got := setting.check(t.Context(), program, x.deadlock)
		if i == 0 {
			first = got
		}
		fault := o.faultOf(got, first, x)
		if fault == "" && setting.shares != nil {
			fault = differenceOnDisk(got, first)
		}
		if fault != "" {
			t.Fatalf("%s, %s, with %s: %s\ngot %+v\nwith trace %v", x.config, written.name, setting.name, fault, got, got.Trace)
		}
	}
	if !isExplained(eval.Analyse(program, eval.DefaultTuning()), first) {
		t.Fatalf("%s, %s: the violation has no explanation\nwith trace %v", x.config, written.name, first.Trace)
	}
	return first
}

// faultOf compares an outcome with the right answer, and with that of the first setting.
func (o *oracle) faultOf(got, first search.Outcome, x expectation) string {
	sameCoverage := slices.EqualFunc(got.Coverage, first.Coverage, func(a, b search.Coverage) bool {
		return a.Action == b.Action && (a.Steps == 0) == (b.Steps == 0)
	})
	switch {
	case !slices.Contains(x.verdicts, got.Verdict):
		return fmt.Sprintf("want a verdict among %v", x.verdicts)
	case got.Trace == nil && got.Stats.Distinct != len(o.states):
		return fmt.Sprint("want ", len(o.states), " states")
	case x.length > 0 && (got.Trace == nil || len(got.Trace.Steps) != x.length || got.Trace.Loop != nil):
		return fmt.Sprint("want a trace of ", x.length, " states")
	case got.Trace != nil && !o.isBehaviour(got.Trace):
		return "the trace is no behaviour of the spec"
	case got.Verdict != first.Verdict, x.length > 0 && !reflect.DeepEqual(got.Trace, first.Trace), got.Verdict == search.OK && !sameCoverage:
		return fmt.Sprintf("the defaults gave %+v with trace %v", first, first.Trace)
	}
	return ""
}
