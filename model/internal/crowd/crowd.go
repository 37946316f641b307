// Package crowd shares numbered jobs among a few goroutines. It does the work of
// golang.org/x/sync/errgroup, which the engine may not import: users' go.mod files would have to list it.
package crowd

import (
	"errors"
	"sync"
	"sync/atomic"
)

// ErrEnough is what a job returns to have no more started, when nothing is wrong.
var ErrEnough = errors.New("no more jobs are needed")

// Each starts the jobs 0..count-1 in order, on goroutines that are numbered from 0 too. It starts no more
// once one has returned an error, and waits for those under way. It returns the first error other than ErrEnough.
func Each(count, goroutines int, job func(goroutine, i int) error) error {
	var next atomic.Int64
	var first atomic.Pointer[error]
	drain := func(goroutine int) {
		for i := int(next.Add(1) - 1); i < count; i = int(next.Add(1) - 1) {
			err := job(goroutine, i)
			if err == nil {
				continue
			}
			if !errors.Is(err, ErrEnough) {
				first.CompareAndSwap(nil, new(err))
			}
			next.Store(int64(count))
		}
	}
	var others sync.WaitGroup
	for goroutine := 1; goroutine < min(count, goroutines); goroutine++ {
		others.Go(func() { drain(goroutine) })
	}
	drain(0)
	others.Wait()
	if err := first.Load(); err != nil {
		return *err
	}
	return nil
}
