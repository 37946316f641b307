package validate_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/lockstep/lockstep/checker/record"
	"github.com/lockstep/lockstep/checker/validate"
	"github.com/lockstep/lockstep/model"
)

func ExampleLog() {
	const spec = `---- MODULE Count ----
EXTENDS Naturals
VARIABLE n
Init == n = 0
Add(k) == n' = n + k
Next == \E k \in 1..2 : Add(k)
====`
	m, err := model.Load(model.Source{
		FS:         fstest.MapFS{"Count.tla": {Data: []byte(spec)}},
		Spec:       "Count.tla",
		ConfigText: "INIT Init NEXT Next",
	})
	if err != nil {
		log.Fatal(err)
	}

	// The program's second step loses the first one's update.
	var lines bytes.Buffer
	steps := record.New(&lines)
	steps.Step("Add", record.Values{"k": 1}, record.Values{"n": 1})
	steps.Step("Add", record.Values{"k": 2}, record.Values{"n": 2})

	result, err := validate.Log(context.Background(), m, &lines, validate.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict)
	fmt.Println(result.Cause)
	// Output:
	// diverged
	// line 2: Add(2) does not lead to this state
	//   Count.tla:5:11: n' = n + k
	//   n: expected 3, observed 2
}
