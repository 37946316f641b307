package model_test

import (
	"context"
	"errors"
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

func TestALimitThatComesBeforeTheStartIsIncomplete(t *testing.T) {
	m := load(t, counter, "SPECIFICATION Spec")
	ended, end := context.WithCancel(t.Context())
	end()
	for _, simulation := range []*model.Simulation{nil, {}} {
		if r := m.Check(ended, model.Options{Simulate: simulation}); r.Verdict != model.Incomplete {
			t.Errorf("time: got %s: %v", r.Verdict, r.Err)
		}
		if r := m.Check(t.Context(), model.Options{Simulate: simulation, MaxMemory: 1, Workers: 1}); r.Verdict != model.Incomplete {
			t.Errorf("memory: got %s: %v", r.Verdict, r.Err)
		}
	}
	if err := m.Prepare(ended); err == nil {
		t.Error("Prepare went on after its context had ended")
	}
}

// interrupter ends a context when the spec prints.
type interrupter context.CancelFunc

func (interrupt interrupter) Write(text []byte) (int, error) {
	interrupt()
	return len(text), nil
}

func TestAnInterruptedSimulationChecksItsPostcondition(t *testing.T) {
	m := load(t, "VARIABLE x\nInit == x = 0\nNext == x' = 1 - x /\\ PrintT(x)\nNone == TLCGet(\"stats\").traces < 0", behaviour+"POSTCONDITION None")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r := m.Check(ctx, model.Options{Simulate: &model.Simulation{}, Workers: 1, Output: interrupter(interrupt)})
	if r.Verdict != model.Assumption || r.Violated != "None" {
		t.Errorf("got %s: %v", r.Verdict, r.Err)
	}
}

func TestAnEndedContextTakesTheBlameOnlyForAnIncompleteResult(t *testing.T) {
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	late, cancel := context.WithTimeoutCause(t.Context(), 0, errors.New("too late"))
	defer cancel()
	for _, c := range []struct {
		ctx     context.Context
		verdict model.Verdict
		want    string
	}{
		{interrupted, model.Incomplete, "interrupted"},
		{late, model.Incomplete, "too late"},
		{t.Context(), model.Incomplete, "its own"},
		{interrupted, model.Error, "its own"},
	} {
		r := model.Result{Verdict: model.Invariant, Further: []model.Result{{Verdict: c.verdict, Err: errors.New("its own")}}}
		r.BlameContext(c.ctx)
		if got := r.Last().Err.Error(); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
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

func TestSimulationAppliesConstraintsAsASearchDoes(t *testing.T) {
	const spec = `VARIABLE x
Init == x = 0
Next == x' \in {x, (x + 1) % 3}
Low == x < 2
StaysLow == x' < 2
BecomesTwo == x' = 2
Stays == x' = x
Asserts == Assert(x < 2, "two")
StepDivides == 2 \div (2 - x') > 0
Moves == [][Assert(x' # x, "self-loop")]_x`
	for checks, verdict := range map[string]model.Verdict{
		"CONSTRAINT Low _POSSIBLE BecomesTwo":           model.Assumption,
		"CONSTRAINT Asserts ACTION_CONSTRAINT StaysLow": model.Assertion,
		"CONSTRAINT Low ACTION_CONSTRAINT StepDivides":  model.Incomplete,
		"_POSSIBLE Stays": model.Incomplete,
		"PROPERTY Moves":  model.Assertion,
	} {
		options := model.Options{Seed: 1, Simulate: &model.Simulation{Runs: 20, Depth: 10}}
		if r := load(t, spec, behaviour+checks).Check(t.Context(), options); r.Verdict != verdict {
			t.Errorf("%s: got %s: %v", checks, r.Verdict, r.Err)
		}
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
