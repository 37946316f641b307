package persist

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStepIsRepeatedUntilItSucceedsOrPatienceRunsOut(t *testing.T) {
	notYet := errors.New("not yet")
	for needs, want := range map[time.Duration]error{0: nil, 59 * time.Second: nil, 61 * time.Second: notYet} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := For(t.Context(), time.Minute, func() error {
				if time.Since(start) < needs {
					return notYet
				}
				return nil
			})
			if !errors.Is(err, want) {
				t.Errorf("a step that needs %v gave %v, want %v", needs, err, want)
			}
		})
	}
}
