package sandbox

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
)

func TestEachWayToEndIsToldApart(t *testing.T) {
	own := errors.New("the run's own error")
	stuck := make(chan struct{})
	defer close(stuck)
	for name, c := range map[string]struct {
		realTime bool
		body     func(*Run) error
		want     error
		says     string
	}{
		"a pass":                {body: func(*Run) error { time.Sleep(time.Hour); return nil }},
		"an error":              {body: func(*Run) error { return own }, want: own},
		"a panic":               {body: func(*Run) error { panic("boom") }, want: ErrPanic, says: "boom\n\ngithub.com/lockstep/lockstep/internal/sandbox.TestEach"},
		"a leak":                {body: func(*Run) error { go func() { select {} }(); return nil }, want: ErrLeak, says: "sandbox_test.go"},
		"an error, then a leak": {body: func(*Run) error { go func() { select {} }(); return own }, want: own},
		"a deadlock":            {body: func(*Run) error { select {} }, want: ErrHang, says: "blocked for good"},
		"a hang in real time":   {realTime: true, body: func(*Run) error { <-stuck; return nil }, want: ErrHang, says: "no progress"},
	} {
		t.Run(name, func(t *testing.T) {
			options := Options{Timeout: time.Minute}
			if c.realTime {
				options = Options{RealTime: true, Timeout: 20 * time.Millisecond}
			}
			err := Do(t.Context(), options, c.body)
			if !errors.Is(err, c.want) || !strings.Contains(fmt.Sprint(err), c.says) {
				t.Errorf("got %v, want %v with %q", err, c.want, c.says)
			}
		})
	}
}

func TestWaitSeesPastAMutex(t *testing.T) {
	err := Do(t.Context(), Options{Mutexes: true, Timeout: time.Minute}, func(run *Run) error {
		var mu sync.Mutex
		var steps atomic.Int64
		mu.Lock()
		go func() {
			for range 1000 {
				steps.Add(1)
				runtime.Gosched()
			}
			mu.Lock()
			defer mu.Unlock()
			steps.Add(1)
		}()
		run.Wait()
		blockedAt := steps.Load()
		mu.Unlock()
		run.Wait()
		if blockedAt != 1000 || steps.Load() != 1001 {
			return fmt.Errorf("it returned after %d steps, and then after %d", blockedAt, steps.Load())
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestAGoReleaseWithOtherDumpsIsRefused(t *testing.T) {
	if err := checkRelease(); err != nil {
		t.Fatal(err)
	}
	for name, misread := range map[string]func(state, bubble string) (string, string){
		"no bubbles":      func(state, _ string) (string, string) { return state, "" },
		"renamed states":  func(state, bubble string) (string, string) { return "waiting for " + state, bubble },
		"all are blocked": func(_, bubble string) (string, string) { return "select", bubble },
	} {
		err := probeRelease(func(stack string) (string, string) { return misread(header(stack)) })
		if !errors.Is(err, verdict.ErrIncomplete) || !strings.Contains(err.Error(), runtime.Version()) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
