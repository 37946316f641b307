package interleaving_test

import (
	"testing"

	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/interleaving"
)

func TestACallIntoTheStandardLibraryTakesOneLine(t *testing.T) {
	outcome := &sched.Outcome{Events: []sched.Event{
		{Goroutine: 1, Operation: "Mutex.Lock in context", Place: "a.go:1"},
		{Goroutine: 1, Operation: "atomic.Value.Load in context", Place: "a.go:1"},
		{Goroutine: 1, Operation: "atomic.Value.Store in context", Place: "a.go:1", Kind: sched.IsPreempted},
		{Goroutine: 2, Operation: "send", Place: "a.go:2"},
		{Goroutine: 2, Operation: "send", Place: "a.go:2"},
	}}
	const want = `interleaving, with 0 preemptions:
  goroutine 1  Mutex.Lock in context                           a.go:1
> goroutine 1  preempted before atomic.Value.Store in context  a.go:1
  goroutine 2  send                                            a.go:2
  goroutine 2  send                                            a.go:2`
	if got := interleaving.Brief(outcome); got != want {
		t.Errorf("got:\n%s", got)
	}
}
