package workload

import (
	"context"
	"errors"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/interleaving"
	"github.com/lockstep/lockstep/internal/sandbox"
)

const interleavingShrinkTime = 5 * time.Second

// try runs a plan and judges it. Under the scheduler, the plan's seed and the number of the attempt fix the run.
// The error is bad input.
func (r *Runner) try(ctx context.Context, schedule Schedule, attempt int) (*Trial, error) {
	if !r.Explore {
		return r.tryOnce(ctx, schedule, nil)
	}
	request := interleaving.Random(uint64(schedule.Seed), attempt)
	trial, err := r.tryOnce(ctx, schedule, &request)
	if err != nil || !errors.Is(trial.err, sandbox.ErrUncontrolled) {
		return trial, err
	}
	// Exploring must not turn into incomplete what fails without it, such as an endless loop.
	plain, err := r.tryOnce(ctx, schedule, nil)
	if err != nil || plain.Result == verdict.Fail {
		return plain, err
	}
	return trial, nil
}

// shrinkInterleaving returns a trial of the same plan that fails alike with few preemptions, and has its steps.
// If the failure does not repeat, it returns nil.
func (r *Runner) shrinkInterleaving(ctx context.Context, failed *Trial) *Trial {
	again := func(request sched.Request) *Trial {
		trial, err := r.tryOnce(ctx, failed.Schedule, &request)
		if err != nil || trial.outcome == nil || !trial.failsLike(failed) {
			return nil
		}
		return trial
	}
	schedule := failed.outcome.Schedule
	if r.Shrink {
		schedule = interleaving.Shrink(ctx, interleavingShrinkTime, schedule, func(request sched.Request) (sched.Schedule, bool) {
			if trial := again(request); trial != nil {
				return trial.outcome.Schedule, true
			}
			return sched.Schedule{}, false
		})
	}
	return again(sched.Request{Schedule: schedule, Trace: true})
}

// briefInterleaving has a traced trial's last steps only if the run stopped at its fault.
func (t *Trial) briefInterleaving() string {
	if errors.Is(t.err, sandbox.ErrPanic) || errors.Is(t.err, sandbox.ErrHang) {
		return interleaving.Brief(t.outcome)
	}
	return interleaving.Preemptions(t.outcome)
}

func (t *Trial) failsLike(failed *Trial) bool {
	return t.Result == verdict.Fail && (t.rejected == nil) == (failed.rejected == nil) && binding.SameKind(t.err, failed.err)
}

// unfixed says why a schedule does not fix a trial's run, or returns "" if it seems to.
func (r *Runner) unfixed(ctx context.Context, trial *Trial) string {
	again := func(trace bool) *sched.Outcome {
		repeated, err := r.tryOnce(ctx, trial.Schedule, &sched.Request{Schedule: trial.outcome.Schedule, Trace: trace})
		if err != nil || repeated.outcome == nil {
			return &sched.Outcome{}
		}
		return repeated.outcome
	}
	if again(false).Digest == trial.outcome.Digest {
		return ""
	}
	return interleaving.Difference(again(true), again(true))
}
