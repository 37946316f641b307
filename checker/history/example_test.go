package history_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/model/tla"
)

// One client writes twice, and another then reads the older value.
func Example() {
	var recorder history.Recorder
	recorder.Invoke(0, "write", history.Null, tla.Int(1)).OK(history.Null)
	recorder.Invoke(0, "write", history.Null, tla.Int(2)).OK(history.Null)
	recorder.Invoke(1, "read", history.Null, history.Null).OK(tla.Int(1))

	spec, err := history.Builtin("register")
	if err != nil {
		log.Fatal(err)
	}
	result, err := spec.Check(context.Background(), recorder.History(), history.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict)
	fmt.Println(result.Explanation)
	// Output:
	// violation
	// no order of the operations explains this one:
	//   lines 5-6         process 1: read -> 1
	// an order that gets as far as any ends with:
	//   lines 1-2         process 0: write 1
	//   lines 3-4         process 0: write 2
	// the state before it is then content = 2
}
