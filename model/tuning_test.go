package model_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/model"
)

// In each relation, a constant member decides an IF, which changes the operators that the relation appears to call.
func TestTunedCodeKeepsEveryAction(t *testing.T) {
	for name, next := range map[string]string{
		"inside an action":  `Proc == \E i \in 1..2 : Choice(i)` + "\n" + `Next == Proc \/ Second(3)`,
		"directly under it": `Proc == \E i \in 1..2 : IF i = 1 THEN First(i) ELSE Second(i)` + "\n" + `Next == Proc \/ FALSE`,
		"beside the action": `Next == \E i \in 1..2 : Choice(i) \/ First(i) \/ Second(i)`,
		"in a conjunction":  `Next == \E i \in 1..3 : (IF i = 3 THEN y' = 7 /\ FALSE ELSE TRUE) /\ (First(i) \/ Second(i))`,
	} {
		t.Run(name, func(t *testing.T) {
			spec := `VARIABLES pad, y
CONSTANT Size
Init == pad \in 1..Size /\ y = 0
First(i) == y = 1 /\ y' = 2 /\ UNCHANGED pad
Second(i) == y = 0 /\ y' = 1 /\ UNCHANGED pad
Choice(i) == IF i = 1 THEN First(i) ELSE Second(i)
` + next
			check := func(size string) model.Result {
				return load(t, spec, behaviour+"CHECK_DEADLOCK FALSE CONSTANT Size = "+size).Check(t.Context(), model.Options{})
			}
			small, large := check("1"), check("8001")
			for i := range small.Coverage {
				small.Coverage[i].Steps *= 8001
			}
			if small.Distinct != 3 || large.Distinct != 3*8001 || !slices.Equal(small.Coverage, large.Coverage) {
				t.Errorf("small: %+v\nlarge: %+v", small, large)
			}
		})
	}
}
