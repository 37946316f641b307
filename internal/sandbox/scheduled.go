package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/interleaving"
)

// ErrUncontrolled marks a run that the scheduler had to give up. It comes with [verdict.ErrIncomplete].
var ErrUncontrolled = errors.New("the scheduler gave up")

// Scheduled asks for a run under the scheduler, in place of a bubble. It needs an instrumented build.
type Scheduled struct {
	Request sched.Request
	// Ended, if not nil, is told what happened, before Do returns.
	Ended func(*sched.Outcome)
}

// maxSteps is far above what a workload needs.
const maxSteps = 20 * sched.DefaultMaxSteps

func (r *Run) callScheduled(body func(*Run) error) error {
	request := r.options.Scheduled.Request
	request.MaxSteps = maxSteps
	outcome := sched.Run(request, func() { _ = r.call(context.Background(), body) }) // r keeps the error
	if ended := r.options.Scheduled.Ended; ended != nil {
		ended(outcome)
	}
	if err := r.failed(); err != nil || outcome.End == sched.Finished {
		return err
	}
	cause := interleaving.Cause(outcome)
	switch outcome.End {
	case sched.Leaked:
		return fmt.Errorf("%w: %s", ErrLeak, cause)
	case sched.Deadlocked, sched.Starved:
		return fmt.Errorf("%w: %s", ErrHang, cause)
	case sched.Limited, sched.Uncontrolled:
		return verdict.Incompletef("%w: %s", ErrUncontrolled, cause)
	}
	return fmt.Errorf("%w: %s", ErrPanic, strings.TrimPrefix(cause, "panic: "))
}

// ReleaseSeams lets the goroutines that a driver holds at automatic seams run on.
func (r *Run) ReleaseSeams() {
	if r.options.Scheduled != nil {
		sched.ResumeAll()
	}
}
