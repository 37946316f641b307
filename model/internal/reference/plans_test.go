package reference

import (
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/resolve"
	"github.com/lockstep/lockstep/model/internal/search"
)

// A tuned worker builds more terms than the first, as it unrolls the quantifiers in Procs. So
// for some limits only one of the two inlines Id, and takes Id(Started, i) for the atom Started.
const specWithTwoPlans = `---- MODULE M ----
EXTENDS Integers
VARIABLE x
Procs == {i \in 1..1 : \A j \in 1..3, k \in 1..3 : i + j + k > 0}
Id(p, i) == p
Next == x < 3 /\ x' = x + 1
Spec == x = 0 /\ [][Next]_x /\ WF_x(Next)
Started == x >= 0
Prop == \A i \in Procs : []<>Started /\ []<>Id(Started, i) /\ <>(x = -1)
====`

func TestWorkersThatStopInliningApartGiveOneAnswer(t *testing.T) {
	files := fstest.MapFS{"M.tla": {Data: []byte(specWithTwoPlans)}}
	program := must(resolve.Load(resolve.Input{FS: files, Spec: "M.tla", ConfigText: "SPECIFICATION Spec PROPERTY Prop", IsNative: eval.IsNative}))
	for limit := range 100 {
		s := tunedSetting()
		s.tuning.InlinedTerms = limit
		if got := s.check(t.Context(), program, false); got.Verdict != search.Property {
			t.Errorf("with %d terms inlined, got %s: %v", limit, got.Verdict, got.Err)
		}
	}
}
