package model_test

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/model"
)

func TestADefinitionUsesOnlyNamesOfTheRootModule(t *testing.T) {
	const root = `---- MODULE Root ----
EXTENDS Naturals
CONSTANTS Limit, Unused
VARIABLE x
Cap == INSTANCE Cap WITH Top <- Limit
Low(n) == n < Unused
Add(n) == x' = x + n
Step == LET Init == 1 IN Cap!Low(x) /\ Add(Init)
Init == x = 0
Next == Step
====`
	const instanced = `---- MODULE Cap ----
EXTENDS Naturals
CONSTANT Top
Low(n) == n <= Top
====`
	m := must(model.Load(model.Source{
		FS:         fstest.MapFS{"Root.tla": {Data: []byte(root)}, "Cap.tla": {Data: []byte(instanced)}},
		Spec:       "Root.tla",
		ConfigText: "INIT Init NEXT Next CONSTANTS Limit = 2 Unused = 3",
	}))
	got := must(m.Definition("Next")).Uses
	if want := []string{"Add", "Limit", "Step"}; !slices.Equal(got, want) {
		t.Errorf("Next uses %v, want %v", got, want)
	}
}
