package checker_test

import (
	"testing"

	"github.com/lockstep/lockstep/checker"
)

func TestCallForgetsTheLastResult(t *testing.T) {
	var call checker.Call[int]
	replies := make(chan int)
	for want := 1; want <= 2; want++ {
		if err := call.Start(func() int { return <-replies }); err != nil || call.Result() != 0 {
			t.Fatalf("call %d: %v, and the result %d before it returned", want, err, call.Result())
		}
		replies <- want
		if got := call.Wait(); got != want {
			t.Errorf("call %d returned %d", want, got)
		}
	}
}
