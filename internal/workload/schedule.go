package workload

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/textfile"
)

const (
	scheduleFormat  = "lockstep-schedule"
	scheduleVersion = 1
	// exploredVersion adds the order of goroutines. A schedule without one is still written as version 1.
	exploredVersion = 2

	// A plan does not fix the order of goroutines, so a fault may need many runs to show.
	replayTries         = 200
	realTimeReplayTries = 5
)

// Schedule is a workload's plan, as it is saved.
type Schedule struct {
	Format   string          `json:"format"`
	Version  int             `json:"version"`
	System   string          `json:"system"`
	Workload string          `json:"workload"`
	Seed     int             `json:"seed"` // from which the plan was drawn, before it was shrunk
	Scope    checker.Scope   `json:"scope"`
	Plan     json.RawMessage `json:"plan"`
	// Goroutines is their order, if the plan failed under the scheduler.
	Goroutines *sched.Schedule `json:"goroutines,omitempty"`
}

// SetGoroutines records the order of goroutines.
func (s *Schedule) SetGoroutines(order sched.Schedule) {
	s.Version = exploredVersion
	s.Goroutines = &order
}

// Marshal returns the schedule's file.
func (s Schedule) Marshal() []byte {
	text, _ := json.MarshalIndent(s, "", "  ") // it holds nothing but JSON
	return append(text, '\n')
}

// ReadSchedule reads a saved schedule. It returns nil and no error if data is something else.
func ReadSchedule(data []byte) (*Schedule, error) {
	var head struct{ Format string }
	text, err := textfile.Decode(data)
	if err != nil || json.Unmarshal(text, &head) != nil || head.Format != scheduleFormat {
		return nil, nil
	}
	schedule := &Schedule{}
	err = textfile.DecodeJSON(data, schedule)
	switch {
	case schedule.Version != scheduleVersion && schedule.Version != exploredVersion: // first, since a later version may have other fields
		return nil, verdict.InputErrorf("the schedule has version %d, and this release reads versions %d and %d", schedule.Version, scheduleVersion, exploredVersion)
	case err != nil:
		return nil, &verdict.InputError{Err: err}
	case schedule.Plan == nil:
		return nil, verdict.InputErrorf("the schedule has no plan")
	}
	return schedule, nil
}

// Replay runs a saved plan until it fails, which is Reproduced, or has passed many times, which is Conforms.
func (r *Runner) Replay(ctx context.Context, schedule Schedule) (*verdict.Replay, error) {
	tries := replayTries
	if r.Real || r.Binding.Timing.RealTime {
		tries = realTimeReplayTries
	}
	replay := &verdict.Replay{Result: verdict.Undecided, Property: r.Workload.Name}
	passed := 0
	for try := 1; try <= tries && ctx.Err() == nil; try++ {
		trial, err := r.replayOnce(ctx, schedule, try)
		switch {
		case err != nil:
			return nil, err
		case trial.Result == verdict.Fail:
			replay.Result = verdict.Reproduced
			replay.Cause = fmt.Sprintf("run %d of the schedule failed: %s", try, trial.Cause)
			replay.Log = trial.log
			if trial.outcome != nil && trial.outcome.Events != nil {
				replay.Cause += "\n" + trial.briefInterleaving()
			}
			return replay, nil
		case trial.Result == verdict.Pass:
			passed++
		default:
			replay.Cause = trial.Cause
		}
	}
	switch {
	case ctx.Err() != nil:
		replay.Cause = "interrupted"
	case schedule.Goroutines != nil && !r.Explore:
		replay.Cause = "the plan did not fail, but its order of goroutines could not be followed: " + r.Unexplored
	case passed*2 >= tries:
		replay.Result = verdict.Conforms
		replay.Cause = "the schedule passed " + plural.Count(passed, "time")
	}
	return replay, nil
}

// replayOnce first follows the saved order of goroutines, and then tries others, since a change to the code shifts its steps.
func (r *Runner) replayOnce(ctx context.Context, schedule Schedule, try int) (*Trial, error) {
	if try == 1 && r.Explore && schedule.Goroutines != nil {
		return r.tryOnce(ctx, schedule, &sched.Request{Schedule: *schedule.Goroutines, Trace: true})
	}
	return r.try(ctx, schedule, try)
}
