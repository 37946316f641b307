package model_test

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/model"
)

const counter = `VARIABLE x
Init == x = 0
Add(n) == x + n <= 6 /\ x' = x + n
Reset == x = 6 /\ x' = 0
Never == x = 7 /\ x' = 0
Next == (\E n \in {1, 2} : Add(n)) \/ Reset \/ Never
Spec == Init /\ [][Next]_x
Fair == Spec /\ WF_x(Next)
`

const behaviour = "INIT Init NEXT Next "

// toggle is enabled only now and then, so only strong fairness makes it finish.
const toggle = `VARIABLES on, done
Flip == on' = ~on /\ UNCHANGED done
Finish == on /\ done' = TRUE /\ UNCHANGED on
Base == on = FALSE /\ done = FALSE /\ [][Flip \/ Finish]_<<on, done>> /\ WF_on(Flip)
Weak == Base /\ WF_done(Finish)
Strong == Base /\ SF_done(Finish)
Done == <>done
`

const pair = `CONSTANT Node
VARIABLE held
Init == held = {}
Next == \E n \in Node : held' = held \cup {n}
Swap == Permutations(Node)
`

const abstractLamp = `---- MODULE Lamp ----
VARIABLE lit
Light == ~lit /\ lit' = TRUE
CanChange == ENABLED (lit' \in BOOLEAN /\ lit' # lit)
Spec == lit = FALSE /\ [][Light]_lit /\ WF_lit(Light)`

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name, body, config string
		verdict            model.Verdict
		distinct           int    // compared for a pass
		trace              string // compared for a failure
	}{
		{"invariant holds", counter + "I == x <= 6", behaviour + "INVARIANT I", model.OK, 7, ""},
		{"shortest counterexample", counter + "I == x # 5", behaviour + "INVARIANT I", model.Invariant, 0, "Add(1) Add(2) Add(2)"},
		{"deadlock", counter + "N == Add(3)", "INIT Init NEXT N", model.Deadlock, 0, "Add(3) Add(3)"},
		{"deadlock unchecked", counter + "N == Add(3)", "INIT Init NEXT N CHECK_DEADLOCK FALSE", model.OK, 3, ""},
		{"action property into a seen state", counter + "P == [][x' > x]_x", "SPECIFICATION Spec PROPERTY P", model.Property, 0, "Add(2) Add(2) Add(2) Reset"},
		{"initial property", counter + "P == x = 1", "SPECIFICATION Spec PROPERTY P", model.Property, 0, ""},
		{"always", counter + "P == [](x # 2)", "SPECIFICATION Spec PROPERTY P", model.Property, 0, "Add(2)"},
		{"constraint", counter + "C == x < 3", behaviour + "CONSTRAINT C", model.OK, 3, ""},
		{"invariant just past a constraint", counter + "C == x < 3\nI == x # 4", behaviour + "CONSTRAINT C INVARIANT I", model.Invariant, 0, "Add(2) Add(2)"},
		{"action constraint", counter + "C == x' # x + 1", behaviour + "ACTION_CONSTRAINT C", model.OK, 4, ""},
		{"view", counter + "V == x % 2", behaviour + "VIEW V", model.OK, 2, ""},
		{"assumption", counter + "ASSUME 1 > 2", behaviour, model.Assumption, 0, ""},
		{"assumptions alone", "ASSUME 1 < 2", "", model.OK, 0, ""},
		{"postcondition", counter + `P == TLCGet("distinct") = 8`, behaviour + "POSTCONDITION P", model.Assumption, 0, ""},
		{"postcondition holds", counter + `P == TLCGet("distinct") = 7`, behaviour + "POSTCONDITION P", model.OK, 7, ""},
		{"assertion", counter + `N == Assert(x < 2, "big") /\ Add(1)`, "INIT Init NEXT N", model.Assertion, 0, "Add(1) Add(1)"},
		{"no initial state", counter + "None == x \\in {}", "INIT None NEXT Next", model.Error, 0, ""},
		{"no initial state in bounds", counter + "C == x > 0", behaviour + "CONSTRAINT C", model.Error, 0, ""},
		{"unassigned variable", counter + "N == x = 0", "INIT Init NEXT N", model.Error, 0, ""},
		{"infinite state", counter + "N == x' = <<Nat>>", "INIT Init NEXT N", model.Error, 0, ""},
		{"stuttering", counter + "P == <>(x = 6)", "SPECIFICATION Spec PROPERTY P", model.Property, 0, "loop:"},
		{"fairness", counter + "P == []<>(x = 6) /\\ (x = 1 ~> x = 0)", "SPECIFICATION Fair PROPERTY P", model.OK, 7, ""},
		{"fair cycle", counter + "P == <>(x % 2 = 1)", "SPECIFICATION Fair PROPERTY P", model.Property, 0, "Add(2) Add(2) Add(2) loop:Reset"},
		{"error in liveness", counter + "P == <>(<<1>>[x] = 1)", "SPECIFICATION Fair PROPERTY P", model.Error, 0, ""},
		{"temporal CASE without a value", counter + "P == ~(CASE x = 1 -> [](x < 1))", "SPECIFICATION Fair PROPERTY P", model.Error, 0, ""},
		{"temporal CASE on constants", counter + "P == CASE 1 = 2 -> <>(x = 9) [] 1 = 1 -> <>(x = 6)", "SPECIFICATION Fair PROPERTY P", model.OK, 7, ""},
		{"misfit in a temporal quantifier", counter + "P == \\A <<a, b>> \\in {<<6, 2, 3>>} : <>(x = a)", "SPECIFICATION Fair PROPERTY P", model.Error, 0, ""},
		{"misfit in an action", counter + "N == \\A <<a, b>> \\in {<<x, 2, 3>>} : x' = a", "INIT Init NEXT N", model.Error, 0, ""},
		{"fair step within one view", counter + "V == 0\nP == <>(x = 9)", "SPECIFICATION Fair PROPERTY P VIEW V", model.Property, 0, "loop:"},
		{"mapped variable drawn from a set", counter + "L == INSTANCE Lamp WITH lit <- x > 9\nI == L!CanChange", behaviour + "INVARIANT I", model.OK, 7, ""},
		{"weak fairness", toggle, "SPECIFICATION Weak PROPERTY Done", model.Property, 0, "Flip loop:Flip"},
		{"strong fairness", toggle, "SPECIFICATION Strong PROPERTY Done", model.OK, 4, ""},
		{"symmetry", pair, behaviour + "CONSTANT Node = {a, b, c} SYMMETRY Swap", model.OK, 4, ""},
		{"symmetry with a safety property", pair + "P == [][held \\subseteq held']_held", behaviour + "CONSTANT Node = {a, b, c} SYMMETRY Swap PROPERTY P", model.OK, 4, ""},
		{"symmetry ignored for liveness", pair + "P == []<>TRUE", behaviour + "CONSTANT Node = {a, b, c} SYMMETRY Swap PROPERTY P", model.OK, 8, ""},
		{"mapped fairness holds", counter + "L == INSTANCE Lamp WITH lit <- x > 0\nS == Init /\\ [][Add(3)]_x /\\ WF_x(Add(3))\nP == L!Spec",
			"SPECIFICATION S PROPERTY P CHECK_DEADLOCK FALSE", model.OK, 3, ""},
		{"mapped fairness fails", counter + "L == INSTANCE Lamp WITH lit <- x > 0\nS == Init /\\ [][Add(3)]_x\nP == L!Spec",
			"SPECIFICATION S PROPERTY P CHECK_DEADLOCK FALSE", model.Property, 0, "loop:"},
		{"composition", counter + "N == Add(1) \\cdot Add(2)", "INIT Init NEXT N CHECK_DEADLOCK FALSE", model.OK, 3, ""},
		{"recursive action", counter + "RECURSIVE Up(_)\nUp(n) == n > 0 /\\ (x' = n \\/ Up(n - 1))\nN == Up(3)", "INIT Init NEXT N", model.OK, 4, ""},
		{"assignment under forall", counter + "N == \\A n \\in 1..(x + 1) : x' \\in n..3", "INIT Init NEXT N CHECK_DEADLOCK FALSE", model.OK, 4, ""},
		{"forall over a large set", counter + "N == \\A n \\in 5..50000 : x' \\in 0..n /\\ (n = 49000 => x' # 2)", "INIT Init NEXT N", model.OK, 5, ""},
		{"forall that assigns too late", counter + "N == \\A n \\in 1..50000 : n = 50000 => x' = 1", "INIT Init NEXT N", model.Error, 0, ""},
		{"queue length", counter + `N == Add(3)
P == [](x < 9 => [](TLCGet("queue") = 1 \/ x = 9))`, "INIT Init NEXT N PROPERTY P CHECK_DEADLOCK FALSE", model.Property, 0, "Add(3) Add(3) loop:"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := load(t, c.body, c.config, abstractLamp).Check(t.Context(), model.Options{})
			if r.Verdict != c.verdict || r.Verdict == model.OK && r.Distinct != c.distinct || actionsOf(r.Trace) != c.trace {
				t.Errorf("got %s, %d states, trace %q, error %v", r.Verdict, r.Distinct, actionsOf(r.Trace), r.Err)
			}
		})
	}
}

func TestCoverageListsActionsThatNeverFired(t *testing.T) {
	r := load(t, counter, behaviour).Check(t.Context(), model.Options{})
	if want := []model.Coverage{{"Add", 11}, {"Reset", 1}, {"Never", 0}}; !slices.Equal(r.Coverage, want) {
		t.Errorf("got %v", r.Coverage)
	}
}

func TestOnlyChoosesWhatIsChecked(t *testing.T) {
	m := load(t, counter+"A == x # 1\nB == x # 4", behaviour+"INVARIANTS A B")
	if r := m.Check(t.Context(), model.Options{Only: []string{"B"}}); r.Violated != "B" {
		t.Errorf("got %s %s", r.Verdict, r.Violated)
	}
	if r := m.Check(t.Context(), model.Options{Only: []string{"C"}}); r.Verdict != model.Error {
		t.Errorf("an unknown name gave %s", r.Verdict)
	}
}

// bins is large enough for several batches, tuned code and growing tables.
const bins = `VARIABLES bin, seen
Init == bin \in [1..4 -> 0..1] /\ seen = {}
Put(b) == bin[b] < 7 /\ bin' = [bin EXCEPT ![b] = @ + 1] /\ seen' = seen \cup {[at |-> b, odd |-> bin[b] % 2]}
Drop == \E s \in seen : s.odd = 1 /\ seen' = seen \ {s} /\ UNCHANGED bin
Next == (\E b \in 1..4 : Put(b)) \/ Drop
Spec == Init /\ [][Next]_<<bin, seen>> /\ WF_bin(Next)
Late == ~(bin[2] + bin[3] = 13 /\ bin[4] = 6 /\ Cardinality(seen) = 3)
Full == <>(\A b \in 1..4 : bin[b] = 7)
Empties == <>[](\A s \in seen : s.odd = 0)
`

func TestResultsDoNotDependOnWorkers(t *testing.T) {
	for checks, verdict := range map[string]model.Verdict{"PROPERTY Full": model.OK, "INVARIANT Late": model.Invariant, "PROPERTY Empties": model.Property} {
		m := load(t, bins, "SPECIFICATION Spec CHECK_DEADLOCK FALSE "+checks)
		alone := m.Check(t.Context(), model.Options{Workers: 1})
		if alone.Verdict != verdict || alone.Distinct < 20_000 {
			t.Fatalf("%s: got %s with %d states: %v", checks, alone.Verdict, alone.Distinct, alone.Err)
		}
		if together := m.Check(t.Context(), model.Options{Workers: 5}); !reflect.DeepEqual(alone, together) {
			t.Errorf("%s: one worker gave %d states and %q, five gave %d and %q",
				checks, alone.Distinct, actionsOf(alone.Trace), together.Distinct, actionsOf(together.Trace))
		}
	}
}

func TestLimitsEndIncomplete(t *testing.T) {
	endless := load(t, "VARIABLE x\nInit == x = <<0>>\nNext == x' = <<x[1] + 1>>", behaviour)
	if r := endless.Check(t.Context(), model.Options{MaxMemory: 2 << 20}); r.Verdict != model.Incomplete || r.Distinct == 0 ||
		!strings.Contains(r.Err.Error(), "memory limit") {
		t.Errorf("memory: got %s with %d states: %v", r.Verdict, r.Distinct, r.Err)
	}
	slow := load(t, "ASSUME \\A a, b, c \\in 1..10000 : a + b + c > 0", "")
	for _, m := range []*model.Model{endless, slow} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if r := m.Check(ctx, model.Options{}); r.Verdict != model.Incomplete {
			t.Errorf("time: got %s: %v", r.Verdict, r.Err)
		}
		cancel()
	}
}

func TestSimulation(t *testing.T) {
	walk := func(checks string, workers int) model.Result {
		m := load(t, counter+"I == x # 5\nJ == x < 7\nP == <>[](x < 6)", "SPECIFICATION Fair "+checks)
		return m.Check(t.Context(), model.Options{Workers: workers, Seed: 7, Simulate: &model.Simulation{Runs: 50, Depth: 20}})
	}
	found := walk("INVARIANT I", 1)
	if found.Verdict != model.Invariant || found.Trace.Steps[len(found.Trace.Steps)-1].State["x"].Int() != 5 {
		t.Fatalf("got %s %q", found.Verdict, actionsOf(found.Trace))
	}
	if again := walk("INVARIANT I", 3); !reflect.DeepEqual(found.Trace, again.Trace) {
		t.Errorf("one seed gave %q and %q", actionsOf(found.Trace), actionsOf(again.Trace))
	}
	if r := walk("INVARIANT J", 2); r.Verdict != model.Incomplete {
		t.Errorf("finding nothing gave %s", r.Verdict)
	}
	if r := walk("PROPERTY P", 2); r.Verdict != model.Property || r.Trace.Loop == nil {
		t.Errorf("liveness gave %s", r.Verdict)
	}
}

func TestAliasAndGraph(t *testing.T) {
	var graph strings.Builder
	m := load(t, counter+`I == x # 2
A == [double |-> 2 * x]`, behaviour+"INVARIANT I ALIAS A")
	r := m.Check(t.Context(), model.Options{DOT: &graph})
	if r.Display.Steps[1].State["double"].Int() != 4 || r.Trace.Steps[1].State["x"].Int() != 2 {
		t.Errorf("got %v", r.Display)
	}
	if !strings.Contains(graph.String(), `0 -> 2 [label="Add(2)"]`) {
		t.Errorf("got %s", graph.String())
	}
}

func TestWorkersShareManyInitialStates(t *testing.T) {
	const spec = `VARIABLES a, b, c
Init == a \in 1..30 /\ b \in a..40 /\ c \in 1..40 /\ (a + c) % 3 # 0 /\ Extra
Next == UNCHANGED <<a, b, c>>
Late == a + b + c < 100
`
	for _, c := range []struct {
		extra, checks string
		verdict       model.Verdict
	}{{"TRUE", "", model.OK}, {"TRUE", "INVARIANT Late", model.Invariant}, {`(a = 29 => 1 \div (c - 5) < 9)`, "", model.Error}} {
		m := load(t, strings.Replace(spec, "Extra", c.extra, 1), behaviour+c.checks)
		alone, together := m.Check(t.Context(), model.Options{Workers: 1}), m.Check(t.Context(), model.Options{Workers: 4})
		if alone.Verdict != c.verdict || c.verdict == model.OK && alone.Distinct != 20_400 || !reflect.DeepEqual(alone, together) {
			t.Errorf("%s: one worker gave %s with %d states, four gave %s with %d", c.verdict, alone.Verdict, alone.Distinct, together.Verdict, together.Distinct)
		}
	}
}
