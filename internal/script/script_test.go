package script_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/script"
)

var acts = script.Acts[*int]{
	"add": func(sum *int, _ script.Step) error {
		*sum++
		return nil
	},
	"fail": func(*int, script.Step) error { return errors.New("broken") },
}

func TestPlayEndsAtTheFirstBrokenPromise(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steps, sum := acts.Draw(t), 0
		err := acts.Play(&sum, steps, func() error { return script.Expect(sum < 3, "too many") })
		added := 0
		for added < min(3, len(steps)) && steps[added].Do == "add" {
			added++
		}
		if passes := added == len(steps) && added < 3; sum != added || passes != (err == nil) {
			t.Fatalf("%v added %d, and ended with %v", steps, sum, err)
		}
	})
	if err := acts.Play(new(0), []script.Step{{Do: "other"}}, func() error { return nil }); !verdict.IsInputError(err) {
		t.Errorf("an unknown step gave %v", err)
	}
}

func TestWithinKeepsToItsLimit(t *testing.T) {
	for takes, passes := range map[time.Duration]bool{0: true, time.Second: true, time.Second + time.Millisecond: false} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := script.Within(&checker.Env{}, time.Second, func() error { return script.Expect(time.Since(began) >= takes, "not yet") })
			if passes != (err == nil) {
				t.Errorf("what takes %v gave %v", takes, err)
			}
		})
	}
}

func TestGoroutinesThatPileUpAreNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		m := syncstate.New(syncstate.Config[int]{OnApply: func(syncstate.Event[int]) { <-stuck }})
		defer m.Close()
		leaks := script.WatchGoroutines(&checker.Env{}, "syncedmap")
		if err := errors.Join(m.Start(t.Context()), m.Set(t.Context(), "k", 1)); err != nil {
			t.Fatal(err)
		}
		if err := leaks(); err == nil || !strings.Contains(err.Error(), "run grew from 0 to 1") {
			t.Errorf("with a goroutine left, got %v", err)
		}
		close(stuck)
		if err := leaks(); err != nil {
			t.Error(err)
		}
	})
}
