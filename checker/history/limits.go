package history

import (
	"context"
	"fmt"
	"math"
	"runtime"

	"github.com/lockstep/lockstep/internal/memory"
)

// limitError ends a check as Incomplete.
type limitError struct{ reason string }

func (e *limitError) Error() string { return e.reason }

// limits watches the time and the process's heap. Each goroutine needs its own copy.
type limits struct {
	ctx       context.Context
	maxMemory uint64
	reserved  uint64 // bytes that are about to be allocated at once
	polls     int
}

func unlimited() *limits { return &limits{ctx: context.Background(), maxMemory: math.MaxUint64} }

// stopped returns the limit that ctx stands for, once it has ended.
func stopped(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return &limitError{"stopped early: " + context.Cause(ctx).Error()}
}

// poll returns a *limitError once a limit is reached. Reading the heap's size is slow, so it does that only now and then.
func (l *limits) poll() error {
	if err := stopped(l.ctx); err != nil {
		return err
	}
	l.polls++
	if l.polls%256 != 0 || memory.Heap()+l.reserved < l.maxMemory {
		return nil
	}
	// Some of that is garbage. Without room to spare, though, collecting would become the only work.
	runtime.GC()
	if memory.Heap()+l.reserved < l.maxMemory/4*3 {
		return nil
	}
	return &limitError{fmt.Sprintf("stopped early: the memory limit of %s was reached", memory.Size(l.maxMemory))}
}
