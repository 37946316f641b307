package model_test

import (
	"testing"

	"github.com/lockstep/lockstep/model"
)

const abstractDial = `---- MODULE Dial ---- EXTENDS Integers, FiniteSets
VARIABLE v
RECURSIVE Same(_, _), Reading(_)
Same(a, n) == IF n = 0 THEN a ELSE Same(a, n - 1)
Reading(n) == IF n = 0 THEN v ELSE Reading(n - 1)
ByArgument == WF_v(v' \in 0..2 /\ (Same(v, 1) > 1)')
ByName == WF_v(v' \in 0..2 /\ (Reading(1) > 1)')
Set == WF_v(v' = 1)
Idle == WF_v(v' = v)
Spec == v = 0 /\ [][v' = (v + 1) % 3]_v`

const abstractPair = `---- MODULE Pair ----
VARIABLES a, x
Apart == WF_<<a, x>>(a' = 1 /\ x' = 2)`

// Most of these hold only if a prime or an ENABLED is lost on its way through recursion or an instance.
func TestPrimesReachThroughRecursionAndInstances(t *testing.T) {
	const (
		stuck   = "VARIABLE x\nSpec == x = 0 /\\ [][x' = x]_x\nOther == x\n"
		turning = "VARIABLE x\nSpec == x = 0 /\\ [][x' = (x + 1) % 3]_x\n"
		two     = "VARIABLES x, y\nP == TRUE\n"
	)
	for _, c := range []struct {
		name, body string
		verdict    model.Verdict
	}{
		{"mapped argument of a recursion", stuck + "D == INSTANCE Dial WITH v <- x + 0\nP == D!ByArgument", model.Property},
		{"mapped variable in a recursion", stuck + "D == INSTANCE Dial WITH v <- x + 0\nP == D!ByName", model.Property},
		{"mapped to a constant", stuck + "D == INSTANCE Dial WITH v <- 0\nP == D!Set", model.Property},
		{"mapped to a constant, in a recursion", stuck + "D == INSTANCE Dial WITH v <- 0\nP == D!ByName", model.Property},
		{"mapped to a constant, and disabled", stuck + "D == INSTANCE Dial WITH v <- 1\nP == D!Set", model.OK},
		{"mapped to a parameter", stuck + "D(k) == INSTANCE Dial WITH v <- k\nP == \\A k \\in 0..1 : D(k)!Set", model.Property},
		{"mapped to another name", stuck + "D == INSTANCE Dial WITH v <- Other\nP == D!Idle", model.OK},
		{"assigned under another name", "VARIABLE x\nOther == x\nD == INSTANCE Dial WITH v <- Other\nSpec == D!Spec\nP == [](x < 2)", model.Property},
		{"two names for one variable", stuck + "D == INSTANCE Pair WITH a <- Other\nP == D!Apart", model.Property},
		{"one variable passed twice", stuck + "D(k) == INSTANCE Pair WITH a <- k\nP == D(x)!Apart", model.Property},
		{"the level as an argument", turning + `After(k) == k'
P == [][After(TLCGet("level")) = TLCGet("level")]_x`, model.Property},
		{"a state predicate among fairness", `VARIABLE x
Spec == [][x' = 1]_x /\ \A i \in 1..2, j \in {0} : IF i = 1 THEN WF_x(x' = 1) ELSE x = j
P == x = 0 /\ <>(x = 1)`, model.OK},
		{"ENABLED of a recursion's parameter", turning + `RECURSIVE Can(_, _)
Can(A, n) == IF n = 0 THEN ENABLED A ELSE Can(A, n - 1)
P == [][~Can(x' = 7, 1)]_x`, model.Property},
		{"a prime in an operator around a recursion", turning + `Via(F(_)) ==
  LET RECURSIVE R(_, _)
      R(a, n) == IF n = 0 THEN F(a) ELSE R(a, n - 1)
  IN R(x, 1)
P == [][Via(LAMBDA a : a' = a)]_x`, model.Property},
		{"a change that is assigned later", two + `Spec == x = 0 /\ y = 0 /\ [][<<x' = x>>_<<x, y>> /\ y' = y]_x`, model.Error},
		{"a change that is already made", two + `Spec == x = 0 /\ y = 0 /\ [][<<x' = 1 - x>>_<<y, x>> /\ y' = y]_x`, model.OK},
		{"ENABLED before Init has assigned", two + `Spec == x = 0 /\ ~ENABLED (y \in DOMAIN <<x>> /\ x' = 1) /\ y = 1 /\ [][UNCHANGED <<x, y>>]_x`, model.Error},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := load(t, c.body, "SPECIFICATION Spec PROPERTY P", abstractDial, abstractPair).Check(t.Context(), model.Options{})
			if r.Verdict != c.verdict {
				t.Errorf("got %s, error %v", r.Verdict, r.Err)
			}
		})
	}
}
