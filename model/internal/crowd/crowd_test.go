package crowd

import (
	"errors"
	"testing"
)

func TestEveryJobBeforeAStopIsDoneOnce(t *testing.T) {
	const count, last = 1000, 500
	fault := errors.New("fault")
	for _, c := range []struct{ returned, want error }{{nil, nil}, {ErrEnough, nil}, {fault, fault}} {
		for _, goroutines := range []int{1, 4} {
			done := make([]int, count)
			err := Each(count, goroutines, func(_, i int) error {
				done[i]++
				if i == last {
					return c.returned
				}
				return nil
			})
			if !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			for i, times := range done {
				isDue := i <= last || c.returned == nil
				if times > 1 || isDue && times == 0 || !isDue && goroutines == 1 && times > 0 {
					t.Fatalf("with %d goroutines and %v, job %d ran %d times", goroutines, c.returned, i, times)
				}
			}
		}
	}
}
