package model_test

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/model"
)

// These are the cases that the quick ways of evaluating and searching have to hand on to
// the general ones. The generated specs are too small or too regular to have them.

func TestAQuickTestOfUnlikeValuesIsAnError(t *testing.T) {
	const spec = "VARIABLE x\nInit == x = %s\nNext == UNCHANGED x\nInv == %s"
	for _, c := range []struct{ value, invariant string }{
		{"1", "x # {}"},
		{"<<1>>", "x # {}"},
		{"{1}", "x # <<>>"},
		{`"a"`, `x \notin {1, 2}`},
		{"{1}", `x \notin {"a", "b"}`},
	} {
		m := load(t, fmt.Sprintf(spec, c.value, c.invariant), behaviour+"INVARIANT Inv")
		if r := m.Check(t.Context(), model.Options{}); r.Verdict != model.Error {
			t.Errorf("%s, for %s: got %s", c.invariant, c.value, r.Verdict)
		}
	}
}

func TestASecondAssignmentIsACondition(t *testing.T) {
	m := load(t, "VARIABLE x\nInit == x = 0\nNext == x' = 1 - x /\\ x' = 1", behaviour)
	if r := m.Check(t.Context(), model.Options{}); r.Verdict != model.Deadlock || r.Distinct != 2 {
		t.Errorf("got %s with %d states", r.Verdict, r.Distinct)
	}
}

// The sum is cached on f[k], and f[1] alone would not tell its cases apart.
func TestACacheFollowsAKeyThatChanges(t *testing.T) {
	m := load(t, `VARIABLES f, k, n
Init == f = <<10, 20, 30>> /\ k = 1 /\ n = 0
Next == n' = (n + 1) % 6000 /\ k' \in 1..3 /\ UNCHANGED f
Inv == Cardinality({i \in 1..100 : i <= f[k]}) + n = 10 * k + n`, behaviour+"INVARIANT Inv")
	if r := m.Check(t.Context(), model.Options{}); r.Verdict != model.OK {
		t.Errorf("got %s: %v", r.Verdict, r.Err)
	}
}

// With so many states some hashes share their upper half, a batch has many chunks, and the
// tables grow during a look-up. On disk the runs get filters, and steps lead back to their states.
func TestALargeSearchKeepsEachStateOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	const side = 70
	m := load(t, fmt.Sprintf(`VARIABLES x, y, z
Init == x = 0 /\ y = 0 /\ z = 0
Up(a, b, c) == a' = (a + 1) %% %[1]d /\ UNCHANGED <<b, c>>
Next == Up(x, y, z) \/ Up(y, z, x) \/ Up(z, x, y)
Ends == TLCGet("level") <= 3 * %[1]d`, side), behaviour+"INVARIANT Ends")
	for _, folder := range []string{"", t.TempDir()} {
		r := m.Check(t.Context(), model.Options{Workers: 2, StateDir: folder})
		if r.Verdict != model.OK || r.Distinct != side*side*side {
			t.Errorf("in %q: got %s with %d states: %v", folder, r.Verdict, r.Distinct, r.Err)
		}
	}
}
