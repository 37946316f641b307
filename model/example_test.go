package model_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/lockstep/lockstep/model"
)

// Check finds a shortest way to break an invariant.
func Example() {
	const spec = `---- MODULE Count ----
EXTENDS Naturals
VARIABLE n
Init == n = 0
Add(k) == n' = n + k
Next == \E k \in 1..2 : Add(k)
Small == n < 4
====`
	m, err := model.Load(model.Source{
		FS:         fstest.MapFS{"Count.tla": {Data: []byte(spec)}},
		Spec:       "Count.tla",
		ConfigText: "INIT Init NEXT Next INVARIANT Small",
	})
	if err != nil {
		log.Fatal(err)
	}
	result := m.Check(context.Background(), model.Options{})
	fmt.Println(result.Verdict, result.Violated)
	for _, step := range result.Trace.Steps[1:] {
		fmt.Println(step.Action, "gives", step.State["n"])
	}
	// Output:
	// invariant Small
	// Add(2) gives 2
	// Add(2) gives 4
}
