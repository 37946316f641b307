package checker_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/lockstep/lockstep/checker"
)

func TestGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gate checker.Gate[string, int]
		withdrawn, withdraw := context.WithCancel(t.Context())
		replies := make([]int, 4)
		for i, call := range []string{"get", "get", "put", "poll"} {
			ctx := t.Context()
			if call == "poll" {
				ctx = withdrawn
			}
			go func() {
				var err error
				if replies[i], err = gate.Hold(ctx, call); err != nil {
					replies[i] = -1
				}
			}()
			synctest.Wait()
		}
		withdraw()
		if err := gate.Release(checker.Is("get"), 1); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if err := gate.Release(checker.Is("poll"), 2); !errors.Is(err, checker.ErrDeclined) || !slices.Equal(gate.Held(), []string{"get", "put"}) {
			t.Errorf("%v, holding %v", err, gate.Held())
		}
		gate.Open(func(string) int { return 3 })
		synctest.Wait()
		if late, _ := gate.Hold(t.Context(), "late"); late != 3 || !slices.Equal(replies, []int{1, 3, 3, -1}) {
			t.Errorf("replies %v, then %d", replies, late)
		}
	})
}
