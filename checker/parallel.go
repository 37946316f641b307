package checker

import (
	"sync"
	"sync/atomic"
)

// inParallel calls do for 0 to n-1, starting them in order, until one returns false.
func inParallel(workers, n int, do func(i int) bool) {
	var next atomic.Int64
	var running sync.WaitGroup
	for range min(max(workers, 1), n) {
		running.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if !do(i) {
					next.Store(int64(n))
				}
			}
		})
	}
	running.Wait()
}
