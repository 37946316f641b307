// Package workload runs a system's workloads: it draws a plan from a seed, plays it
// in a sandbox, has the record judged, and shrinks a plan that fails.
package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/sandbox"
)

// TimeoutFactor is how many steps' time one run may take.
const TimeoutFactor = 4

// Encoded is a workload of any type.
type Encoded = checker.Workload[json.RawMessage, checker.Recording]

// Runner runs one workload on one back end.
type Runner struct {
	System   string
	Workload Encoded
	Binding  binding.Binding
	Seed     uint64
	// Real and Deep shape the plans, as in [checker.Scope]. Faults are those that a run may inject.
	Real, Deep bool
	Faults     map[string]checker.Fault
	// Explore runs the plans under the scheduler. If that was asked for and cannot be done, Unexplored says why.
	Explore    bool
	Unexplored string
	// Shrink must be set only in a child process of ours, since it sets rapid's global flags.
	Shrink bool
	// Ahead, if not nil, is given each schedule before its run.
	Ahead func(Schedule)
}

// Trial is one run of a workload.
type Trial struct {
	Schedule Schedule
	Result   verdict.Result
	Cause    string   // why it did not pass
	Injected []string // the faults that it injected into the server

	err      error
	rejected *checker.Recording // if it was the judge that failed it, and not an error in the run
	log      string
	outcome  *sched.Outcome // if it ran under the scheduler
}

// Workers returns how many trials may go on at once. A fault would hit them all.
func (r *Runner) Workers() int {
	if len(r.Faults) > 0 {
		return 1
	}
	return r.Binding.Workers
}

// Trial draws and runs the plan that has a number under the runner's seed. The error is bad input.
func (r *Runner) Trial(ctx context.Context, number int) (*Trial, error) {
	schedule := Schedule{
		Format:   scheduleFormat,
		Version:  scheduleVersion,
		System:   r.System,
		Workload: r.Workload.Name,
		Seed:     1 + int(rand.NewPCG(r.Seed, uint64(number)).Uint64()>>34), // rapid takes 0 for no seed
		Scope:    checker.Scope{Real: r.Real, Deep: r.Deep, Faults: slices.Sorted(maps.Keys(r.Faults))},
	}
	err := sandbox.Protect(func() error {
		schedule.Plan = r.plans(schedule.Scope).Example(schedule.Seed)
		return nil
	})
	if err != nil {
		return nil, verdict.InputErrorf("drawing a plan for %s: %w", r.Workload.Name, err)
	}
	return r.try(ctx, schedule, 0)
}

func (r *Runner) plans(scope checker.Scope) *rapid.Generator[json.RawMessage] {
	return rapid.Custom(func(t *rapid.T) json.RawMessage { return r.Workload.Draw(t, scope) })
}

// tryOnce runs a plan, under the scheduler if there is a request for it, and judges it. The error is bad input.
func (r *Runner) tryOnce(ctx context.Context, schedule Schedule, request *sched.Request) (*Trial, error) {
	if r.Ahead != nil {
		r.Ahead(schedule)
	}
	log := &clip.Tail{Size: clip.LogSize}
	faults := &injector{offered: r.Faults}
	t := &Trial{Schedule: schedule}
	var scheduled *sandbox.Scheduled
	var outcome atomic.Pointer[sched.Outcome] // a run that was left behind may yet end
	if request != nil {
		scheduled = &sandbox.Scheduled{Request: *request, Ended: outcome.Store}
	}
	recording, runErr := r.run(ctx, schedule.Plan, scheduled, log, faults)
	t.outcome = outcome.Load()
	injected, healErr := faults.healAll()
	t.Injected = injected
	t.err = cmp.Or(runErr, healErr)
	if t.err == nil {
		t.err = sandbox.Protect(func() error { return r.Workload.Judge(r.Binding.Env(ctx, log), recording) })
		if t.err != nil && !errors.Is(t.err, sandbox.ErrPanic) {
			t.rejected = &recording
		}
	}
	if verdict.IsInputError(t.err) {
		return nil, t.err
	}
	t.log = log.String()
	t.Result, t.Cause = verdict.Of(t.err)
	if binding.ProvesNothing(ctx, t.err) {
		t.Result = verdict.Incomplete
	}
	return t, nil
}

func (r *Runner) run(ctx context.Context, plan json.RawMessage, scheduled *sandbox.Scheduled, log io.Writer, faults *injector) (checker.Recording, error) {
	options := sandbox.Options{RealTime: true, Scheduled: scheduled, Timeout: TimeoutFactor * r.Binding.StepTimeout()}
	if !r.Real {
		options.RealTime = r.Binding.Timing.RealTime
		options.Mutexes = r.Binding.Timing.Mutexes
	}
	var recording checker.Recording
	err := sandbox.Do(ctx, options, func(run *sandbox.Run) (err error) {
		env := r.Binding.Env(run.Context, log)
		env.Wait = run.Wait
		env.Inject = faults.inject
		recording, err = r.Workload.Run(env, plan)
		return err
	})
	if err != nil {
		return checker.Recording{}, err // a run that was left behind may yet write its own
	}
	return recording, nil
}
