package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
)

// This package is the only one that leans on what Go does not promise: that synctest accepts
// a testing.T made outside go test, and how a goroutine dump is laid out (stacks.go).

// checkRelease tries those assumptions once, before the first run on fake time. If one is false,
// a run could take a step while the code is still busy, so no result could be trusted.
var checkRelease = sync.OnceValue(func() error { return probeRelease(header) })

func probeRelease(readHeader func(stack string) (state, bubble string)) error {
	err := watch(context.Background(), Options{Timeout: time.Minute}, func(*Run) error { return probe(readHeader) })
	if err == nil || errors.Is(err, ErrRace) { // a race is one in some other goroutine
		return nil
	}
	return verdict.Incompletef("Lockstep cannot run code on fake time under %s, so use a newer Lockstep or an older Go: %v", runtime.Version(), err)
}

// probe runs in a bubble.
func probe(readHeader func(stack string) (state, bubble string)) error {
	release := make(chan struct{})
	defer close(release)
	go func() { <-release }()
	go func() {
		select {
		case <-release:
		case <-time.After(2 * time.Hour):
		}
	}()
	start := time.Now()
	time.Sleep(time.Hour)
	synctest.Wait()
	if time.Since(start) != time.Hour {
		return errors.New("the clock is not fake")
	}

	stacks := allStacks()
	state, ours := readHeader(stacks[0])
	if ours == "" || isBlocked(state) {
		return errors.New("a goroutine dump does not show the running goroutine in its bubble")
	}
	waiting := 0
	for _, stack := range stacks[1:] {
		state, bubble := readHeader(stack)
		if bubble == ours && !isBlocked(state) {
			return fmt.Errorf("a goroutine dump calls a blocked goroutine %q", state)
		}
		if bubble == ours && !isHarness(stack) {
			waiting++
		}
	}
	if waiting < 2 {
		return errors.New("a goroutine dump does not show the blocked goroutines of a bubble")
	}
	return nil
}
