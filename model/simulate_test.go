package model_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model"
)

func simulate(t *testing.T, m *model.Model, seed uint64, runs int) model.Result {
	return m.Check(t.Context(), model.Options{Seed: seed, Workers: 1, Simulate: &model.Simulation{Runs: runs, Depth: 10}})
}

func TestAWalkDrawsAnActionBeforeASuccessor(t *testing.T) {
	m := load(t, `VARIABLE x
Init == x = 0
Wide == x = 0 /\ x' \in 1..99
Narrow == x = 0 /\ x' = 100
Never == x < 0 /\ x' = 0
Stay == x' = x
AfterNarrow == x = 100 /\ x' = 101
Next == Wide \/ Never \/ Stay \/ Narrow \/ AfterNarrow`, behaviour)
	coverage := simulate(t, m, 1, 2000).Coverage
	if last := coverage[len(coverage)-1]; last.Action != "AfterNarrow" || last.Steps < 900 || last.Steps > 1100 {
		t.Errorf("half of the walks should take Narrow: %v", coverage)
	}
}

func TestAWalkFindsTheFaultOfAnyAction(t *testing.T) {
	const spec = `VARIABLE x
Init == x = 0
Up == x < 5 /\ x' = x + 1
Faulty == x = 2 /\ %s
Next == Faulty \/ Up
Low == x < 4`
	for fault, verdict := range map[string]model.Verdict{`x' = 1 \div (x - 2)`: model.Error, `Assert(FALSE, "no")`: model.Assertion, "TRUE": model.Error} {
		m := load(t, fmt.Sprintf(spec, fault), behaviour+"INVARIANT Low")
		// Some of these walks go past the fault, and break the invariant.
		for seed := range uint64(8) {
			if r := simulate(t, m, seed+1, 1); r.Verdict != verdict || actionsOf(r.Trace) != "Up Up" {
				t.Errorf("%s, seed %d: got %s after %q", fault, seed+1, r.Verdict, actionsOf(r.Trace))
			}
		}
	}
}

func TestAWalkRemembersNoStepThatReadsTheLevel(t *testing.T) {
	m := load(t, `VARIABLE x
Init == x = 0
Next == x' = IF TLCGet("level") < 7 THEN 1 - x ELSE 2
Low == x < 2`, behaviour+"INVARIANT Low")
	if r := simulate(t, m, 1, 1); r.Verdict != model.Invariant {
		t.Errorf("got %s: %v", r.Verdict, r.Err)
	}
}

func TestAWalkThatFailsPrintsOnce(t *testing.T) {
	m := load(t, "VARIABLE x\nInit == x = 0\nNext == x' = x + 1\nLow == (x = 1 => PrintT(x)) /\\ x < 3", behaviour+"INVARIANT Low")
	var printed strings.Builder
	r := m.Check(t.Context(), model.Options{Workers: 1, Output: &printed, Simulate: &model.Simulation{Runs: 1}})
	if r.Verdict != model.Invariant || printed.String() != "1\n" {
		t.Errorf("got %s, and %q", r.Verdict, &printed)
	}
}

// Unrolling the quantifier would turn Lead's step into one of Add's. The idle actions use up the allowance for unrolling.
func TestAWalkLosesNoStepBetweenTwoNames(t *testing.T) {
	spec := `VARIABLE x
Init == x = 0
Add(n) == n > 0 /\ x' = (x + n) % 5
Lead(p) == IF p = 1 THEN Add(1) ELSE x > 9 /\ x' = 0
`
	next := `Next == \E p \in 1..4 : Lead(p) \/ Add(0)`
	for i := range 16 {
		spec += fmt.Sprintf(`Idle%d(p) == \E q \in 1..250 : x = 9 + p * q /\ x' = (x + p + q * %[1]d) %% 7`+"\n", i)
		next += fmt.Sprintf(` \/ Idle%d(p)`, i)
	}
	m := load(t, spec+next, behaviour)
	for seed := range uint64(6) {
		if r := simulate(t, m, seed+1, 1); r.Verdict != model.Incomplete {
			t.Errorf("seed %d: got %s after %q", seed+1, r.Verdict, actionsOf(r.Trace))
		}
	}
}

func BenchmarkWalksAmongManyActions(b *testing.B) {
	const actions = 2000
	spec, next := "VARIABLE x\nInit == x = 0\n", "Next == FALSE"
	for i := range actions {
		spec += fmt.Sprintf(`Step%d == x = %[1]d /\ x' = %d`+"\n", i, (i+1)%actions)
		next += fmt.Sprintf(` \/ Step%d`, i)
	}
	m := load(b, spec+next, behaviour)
	for b.Loop() {
		m.Check(b.Context(), model.Options{Seed: 1, Workers: 1, Simulate: &model.Simulation{Runs: 100}})
	}
}

func TestAPostconditionCannotReadARegisterThatWasLeftBehind(t *testing.T) {
	const spec = `T == INSTANCE TLCExt
VARIABLE x
ASSUME TLCSet(1, Nat) /\ TLCSet(2, 7)
Init == x = 0
Next == x' = 1 - x
Post == %s`
	for post, verdict := range map[string]model.Verdict{
		`5 \notin T!TLCGetOrDefault(1, {})`: model.Error,
		`5 \notin TLCGet(1)`:                model.Error,
		`1 \notin DOMAIN TLCGet("all")`:     model.Error,
		"TLCGet(2) = 7":                     model.Incomplete,
	} {
		r := simulate(t, load(t, fmt.Sprintf(spec, post), behaviour+"POSTCONDITION Post"), 1, 1)
		if r.Verdict != verdict || verdict == model.Error && !strings.Contains(r.Err.Error(), "cannot be listed") {
			t.Errorf("%s: got %s: %v", post, r.Verdict, r.Err)
		}
	}
}

// The walks together make more values than fit, and the first one sets the register.
func TestRegistersOutlastAWalkersStore(t *testing.T) {
	const spec = `VARIABLE x
ASSUME TLCSet(1, {}) /\ TLCSet(2, 0)
Init == x = <<>>
Next == /\ TLCGet(2) = 0 => TLCSet(1, %s)
        /\ TLCSet(2, TLCGet(2) + 1)
        /\ x' = [i \in 1..200 |-> i + TLCGet(2)]
Kept == TLCGet(2) > 0 => 5 \in TLCGet(1)`
	for content, takesAllWalks := range map[string]bool{"{5}": true, "Nat": false} {
		m := load(t, fmt.Sprintf(spec, content), behaviour+"INVARIANT Kept")
		r := m.Check(t.Context(), model.Options{MaxMemory: 12 << 20, Simulate: &model.Simulation{Runs: 2000, Depth: 10}})
		if r.Verdict != model.Incomplete || strings.Contains(r.Err.Error(), "2000 random walks") != takesAllWalks {
			t.Errorf("%s: got %s: %v", content, r.Verdict, r.Err)
		}
	}
}

// The register has 5 in it only from the second state on.
func TestALassoSeesTheRegistersOfEachState(t *testing.T) {
	const spec = `T == INSTANCE TLCExt
VARIABLE x
ASSUME %s
Init == x = 0
Next == x' = (IF x = 1 THEN 2 ELSE 1) /\ TLCSet(1, {5})
Spec == Init /\ [][Next]_x /\ WF_x(Next)
Early == <>(x = 0 /\ 5 \in T!TLCGetOrDefault(1, {}))`
	for _, assumption := range []string{"TRUE", `TLCSet(1, Nat \ {5})`} {
		m := load(t, fmt.Sprintf(spec, assumption), "SPECIFICATION Spec PROPERTY Early")
		if r := simulate(t, m, 1, 1); r.Verdict != model.Property {
			t.Errorf("%s: got %s: %v", assumption, r.Verdict, r.Err)
		}
	}
}
