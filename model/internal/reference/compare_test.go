package reference

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/resolve"
	"github.com/lockstep/lockstep/model/tla"
)

// TestMain fixes the seed. Pass -rapid.seed=0 -rapid.checks=N for a wider search.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// subject is one spec, loaded for the engine and for the reference evaluator.
type subject struct {
	evaluator
	program *ir.Program
	model   *model.Model
}

func load(t *rapid.T, definitions, cfg string) subject {
	t.Log("\n" + definitions + "\n" + cfg)
	files := fstest.MapFS{
		"Generated.tla": {Data: []byte(prelude + definitions + "\n====")},
		"Generated.cfg": {Data: []byte("CONSTANTS m1 = m1 m2 = m2 INIT Init NEXT Next " + cfg)},
	}
	isStandard := func(name string) bool { return !strings.HasPrefix(name, "Generated!") }
	s := subject{program: must(resolve.Load(resolve.Input{FS: files, Spec: "Generated.tla", IsNative: isStandard}))}
	s.variables = s.program.Variables
	bits := tla.Set(tla.Int(0), tla.Int(1))
	for _, values := range product([]tla.Value{
		arithmetic("Naturals!..", 0, 2), strict(&ir.Expr{Op: ir.Powerset}, []tla.Value{bits}), strict(&ir.Expr{Op: ir.Product}, []tla.Value{bits, bits}),
	}) {
		s.universe = append(s.universe, tla.State{"n": values[0], "s": values[1], "f": values[2]})
	}
	s.model = must(model.Load(model.Source{FS: files, Spec: "Generated.tla"}))
	return s
}

func (s subject) body(name string) *ir.Expr { return must(s.program.Lookup(name)).Body }

func (s subject) at(now, next tla.State) evaluator {
	s.now, s.next = now, next
	return s.evaluator
}

func key(state tla.State) string { return fmt.Sprint(state["n"], state["s"], state["f"]) }

func keys(states []tla.State) (list []string) {
	for _, state := range states {
		list = append(list, key(state))
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// The engine may find a value where the reference finds none, by not evaluating what it does not need.
func TestExpressions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, definitions := &generator{T: t}, "Init == TypeOK\nNext == UNCHANGED <<n, s, f>>"
		count := rapid.IntRange(1, 8).Draw(t, "count")
		for i := range count {
			definitions += fmt.Sprintf("\nE%d == %s", i, g.expr(pick(g, sorts), rapid.IntRange(2, 4).Draw(t, "depth"), variables))
		}
		s := load(t, definitions, "")
		machine := must(s.model.NewMachine())
		for i := range count {
			name := fmt.Sprint("E", i)
			operator, tuned := must(machine.Operator(name)), s.tunedOperator(name)
			for _, state := range s.universe {
				var want tla.Value
				if !defined(func() { want = s.at(state, nil).eval(s.body(name)) }) {
					continue
				}
				got, err := operator.Eval(must(machine.StateOf(state)))
				if err != nil {
					t.Fatalf("%s at %s: want %s, got %v", name, key(state), want, err)
				}
				if !machine.Value(got).Equal(want) || got != must(machine.Intern(want)) {
					t.Fatalf("%s at %s: want %s, got %s (equal values must have one handle)", name, key(state), want, machine.Value(got))
				}
				if got, err := tuned(state); err != nil || !got.Equal(want) {
					t.Fatalf("%s at %s, in tuned code: want %s, got %s %v", name, key(state), want, got, err)
				}
			}
		}
	})
}

// graph is a spec's reachable states, in breadth-first order.
type graph struct {
	states     []tla.State
	distance   map[string]int // the states in a shortest trace
	successors map[string][]tla.State
}

func (s subject) explore() graph {
	g := graph{distance: map[string]int{}, successors: map[string][]tla.State{}}
	reach := func(states []tla.State, distance int) {
		for _, state := range states {
			if g.distance[key(state)] == 0 {
				g.states, g.distance[key(state)] = append(g.states, state), distance
			}
		}
	}
	reach(keep(s.universe, func(state tla.State) bool { return s.at(state, nil).holds(s.body("Init")) }), 1)
	for i := 0; i < len(g.states); i++ {
		from := key(g.states[i])
		g.successors[from] = s.at(g.states[i], nil).successors(s.body("Next"))
		reach(g.successors[from], g.distance[from]+1)
	}
	return g
}

// shortestViolations returns the length of a shortest counterexample of each kind, or 0.
func (s subject) shortestViolations(g graph) map[model.Verdict]int {
	lengths := map[model.Verdict]int{}
	note := func(verdict model.Verdict, violated bool, length int) {
		if violated && lengths[verdict] == 0 {
			lengths[verdict] = length
		}
	}
	for _, state := range g.states {
		length, successors := g.distance[key(state)], g.successors[key(state)]
		note(model.Deadlock, len(successors) == 0, length)
		note(model.Invariant, !s.at(state, nil).holds(s.body("Safe")), length)
		for _, next := range successors {
			note(model.Property, !s.at(state, next).holds(s.body("Steady").Args[0]), length+1)
		}
	}
	return lengths
}

func drawSpec(t *rapid.T) string {
	g := &generator{T: t}
	action := func(scope ...named) string {
		return g.action(rapid.Permutation([]string{"n", "s", "f"}).Draw(t, "order"), 2, slices.Concat(variables, scope))
	}
	return strings.Join([]string{
		"Init == " + pick(g, []string{`n = 0 /\ s = {} /\ f = <<0, 0>>`, `TypeOK /\ n = f[1] /\ s = {n}`, `s = {0} /\ (n = 0 \/ n = 2) /\ f = [k \in 1..2 |-> 1]`}),
		"A == " + action(),
		"B(p) == " + action(named{"p", "I"}),
		"C == " + pick(g, []string{`\E p \in 0..2 : IF p = 1 THEN A ELSE B(p)`, `\E p, q \in 0..1 : p # q /\ B(p + q)`, `\A p \in 0..1 : A \/ B(p)`}),
		"Next == " + pick(g, []string{`A \/ \E p \in 0..2 : B(p)`, `C \/ FALSE`, `A \/ \E p \in s : B(p)`, `<<A>>_n \/ B(n + 1)`, `C`}),
		"Safe == " + g.fill(pick(g, []string{`n < 2 \/ $B`, `s = {0, 1} => $B`, `$B /\ $B`, `ENABLED <<A>>_s \/ n = 0`}), "", 2, variables),
		"Steady == [][" + g.expr("B", 2, append([]named{{"n'", "I"}, {"s'", "SI"}}, variables...)) + "]_<<n, f>>",
	}, "\n")
}

func TestSpecs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := drawSpec(t)
		s := load(t, spec, "")
		var g graph
		var lengths map[model.Verdict]int
		if !defined(func() { g = s.explore(); lengths = s.shortestViolations(g) }) {
			t.Skip("an expression is undefined")
		}
		machine := must(s.model.NewMachine())
		for _, state := range g.states {
			var got []tla.State
			for _, step := range must(machine.Next(must(machine.StateOf(state)))) {
				got = append(got, machine.Values(step.To))
			}
			if want := g.successors[key(state)]; !slices.Equal(keys(got), keys(want)) {
				t.Fatalf("after %s: want %q, got %q", key(state), keys(want), keys(got))
			}
		}
		for _, check := range []struct {
			verdict model.Verdict
			cfg     string
		}{
			{model.OK, "CHECK_DEADLOCK FALSE INVARIANT TypeOK"},
			{model.Deadlock, ""},
			{model.Invariant, "CHECK_DEADLOCK FALSE INVARIANT Safe"},
			{model.Property, "CHECK_DEADLOCK FALSE PROPERTY Steady"},
		} {
			configured := load(t, spec, check.cfg)
			result := configured.model.Check(t.Context(), model.Options{Workers: rapid.IntRange(1, 2).Draw(t, "workers")})
			configured.requireSameWhenTuned(t, result)
			switch length := lengths[check.verdict]; {
			case length == 0 && (result.Verdict != model.OK || result.Distinct != len(g.states)):
				t.Fatalf("want ok with %d states, got %+v", len(g.states), result)
			case length > 0 && (result.Verdict != check.verdict || len(result.Trace.Steps) != length):
				t.Fatalf("want %s in %d states, got %+v with trace %v", check.verdict, length, result, result.Trace)
			case length > 0:
				g.requireBehaviour(t, result.Trace)
			}
		}
	})
}

func (g graph) requireBehaviour(t *rapid.T, trace *tla.Trace) {
	allowed := keep(g.states, func(state tla.State) bool { return g.distance[key(state)] == 1 })
	for i, step := range trace.Steps {
		if !slices.Contains(keys(allowed), key(step.State)) {
			t.Fatalf("state %d of the trace is no step of the spec: %v", i+1, trace)
		}
		allowed = g.successors[key(step.State)]
	}
}
