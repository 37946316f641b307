// Package sandbox runs code under test, on fake or real time, and turns its
// panics, hangs and leaked goroutines into errors.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// The ways in which a run can end badly.
var (
	ErrPanic = errors.New("panic")
	ErrHang  = errors.New("hang")
	ErrLeak  = errors.New("leak")
	ErrRace  = errors.New("the race detector reported a data race during the run")
)

// grace is how long an interrupted run has to clean up.
const grace = 5 * time.Second

// Options says how to run.
type Options struct {
	RealTime  bool
	Mutexes   bool          // wait by polling stacks
	Timeout   time.Duration // real time allowed between two calls of Beat
	Scheduled *Scheduled    // nil for a bubble
}

// Run is the running code's view of its sandbox.
type Run struct {
	// Context ends when the body returns. On real time, an interrupt ends it too.
	Context context.Context

	options   Options
	alive     atomic.Bool // Beat has been called since the watchdog last looked
	abandoned atomic.Bool
	bubble    atomic.Pointer[string]
	failure   atomic.Pointer[error]
}

// Do runs body and returns its error. A body that hangs is left behind.
func Do(ctx context.Context, options Options, body func(*Run) error) error {
	if !options.RealTime {
		if err := checkRelease(); err != nil {
			return err
		}
	}
	return watch(ctx, options, body)
}

func watch(ctx context.Context, options Options, body func(*Run) error) error {
	r := &Run{options: options}
	interrupted := ctx.Done() // a context makes this channel on first use, which must not be in a bubble
	done := make(chan error, 1)
	go func() {
		err := ErrRace // synctest.Test ends this goroutine if there was one
		defer func() { done <- err }()
		switch {
		case options.RealTime:
			err = r.call(ctx, body)
		case options.Scheduled != nil:
			err = r.callScheduled(body)
		default:
			err = r.callInBubble(body)
		}
	}()

	// Counting ticks, rather than reading the clock, keeps a stall of the whole machine from looking like a hang.
	const ticksToHang = 4
	watchdog := time.NewTicker(options.Timeout / ticksToHang)
	defer watchdog.Stop()
	for silentTicks := 0; silentTicks < ticksToHang; {
		select {
		case err := <-done:
			return err
		case <-interrupted:
			select {
			case <-done:
			case <-time.After(grace):
				r.abandoned.Store(true)
			}
			return ctx.Err()
		case <-watchdog.C:
			silentTicks++
			if r.alive.Swap(false) {
				silentTicks = 0
			}
		}
	}
	r.abandoned.Store(true)
	return r.blame(ErrHang, fmt.Sprintf("no progress for %v", options.Timeout))
}

// Beat tells the watchdog that the run is alive. It does not return to a run that was left behind.
func (r *Run) Beat() {
	r.alive.Store(true)
	if r.abandoned.Load() {
		panic(ErrHang)
	}
}

// Fail records the run's error now, so that trouble in its cleanup cannot hide it.
func (r *Run) Fail(err error) {
	if err != nil {
		r.failure.CompareAndSwap(nil, &err)
	}
}

// Wait returns when the run's other goroutines are all blocked.
func (r *Run) Wait() {
	switch {
	case r.options.Mutexes && r.options.Scheduled == nil:
		for !quiet() && !r.abandoned.Load() {
			runtime.Gosched()
		}
	case !r.options.RealTime:
		synctest.Wait()
	}
}

func (r *Run) call(ctx context.Context, body func(*Run) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r.Context = ctx
	r.Fail(Protect(func() error { return body(r) }))
	return r.failed()
}

func (r *Run) callInBubble(body func(*Run) error) (err error) {
	var returned atomic.Bool
	defer func() {
		// synctest panics when all of a bubble's goroutines are blocked for good.
		switch {
		case recover() == nil:
		case returned.Load():
			err = r.blame(ErrLeak, "goroutines outlived the run")
		default:
			err = r.blame(ErrHang, "every goroutine is blocked for good")
		}
	}()
	// synctest wants a T only to report through, and nothing here reports through it.
	synctest.Test(new(testing.T), func(*testing.T) {
		r.bubble.Store(new(currentBubble()))
		err = r.call(context.Background(), body)
		returned.Store(true)
	})
	return err
}

func (r *Run) failed() error {
	if err := r.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// blame describes stuck goroutines, unless the run had failed before they stuck.
func (r *Run) blame(kind error, what string) error {
	if err := r.failed(); err != nil {
		return err
	}
	var bubble string
	if name := r.bubble.Load(); name != nil {
		bubble = *name
	}
	stacks := stacksOf(bubble)
	if bubble != "" && !r.options.Mutexes && strings.Contains(stacks, "Mutex.Lock") {
		what += "; if the code holds a sync.Mutex at a gate, set Timing.Mutexes"
	}
	return fmt.Errorf("%w: %s\n\n%s", kind, what, stacks)
}

// Protect calls f, and returns its panic as an error with the stack.
func Protect(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			_, stack, _ := strings.Cut(string(debug.Stack()), "\npanic(")
			lines := strings.SplitN(stack, "\n", 3) // the first two are the panic's own frame
			err = fmt.Errorf("%w: %v\n\n%s", ErrPanic, value, trim(lines[len(lines)-1]))
		}
	}()
	return f()
}
