// Package parallel spreads numbered tasks over a few goroutines.
package parallel

import (
	"sync"
	"sync/atomic"
)

// Each calls do for 0 to n-1, starting them in order, until a call returns false.
func Each(workers, n int, do func(i int) (goOn bool)) {
	var next atomic.Int64
	var running sync.WaitGroup
	for range min(max(workers, 1), n) {
		running.Go(func() {
			for {
				i := int(next.Add(1)) - 1
				if i >= n {
					return
				}
				if !do(i) {
					next.Store(int64(n))
				}
			}
		})
	}
	running.Wait()
}

// InOrder is Each for tasks with results. It hands them to deliver one at a time, in the order of their numbers.
func InOrder[T any](workers, n int, do func(i int) T, deliver func(T)) {
	results := make([]chan T, n)
	for i := range results {
		results[i] = make(chan T, 1)
	}
	go Each(workers, n, func(i int) bool {
		results[i] <- do(i)
		return true
	})
	for _, result := range results {
		deliver(<-result)
	}
}
