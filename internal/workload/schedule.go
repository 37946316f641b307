package workload

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/textfile"
)

const (
	scheduleFormat  = "lockstep-schedule"
	scheduleVersion = 1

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
	case schedule.Version != scheduleVersion: // first, since a later version may have other fields
		return nil, verdict.InputErrorf("the schedule has version %d, and this release reads version %d", schedule.Version, scheduleVersion)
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
		trial, err := r.try(ctx, schedule)
		switch {
		case err != nil:
			return nil, err
		case trial.Result == verdict.Fail:
			replay.Result = verdict.Reproduced
			replay.Cause = fmt.Sprintf("run %d of the schedule failed: %s", try, trial.Cause)
			replay.Log = trial.log
			return replay, nil
		case trial.Result == verdict.Pass:
			passed++
		default:
			replay.Cause = trial.Cause
		}
	}
	if ctx.Err() != nil {
		replay.Cause = "interrupted"
	} else if passed*2 >= tries {
		replay.Result = verdict.Conforms
		replay.Cause = "the schedule passed " + plural.Count(passed, "time")
	}
	return replay, nil
}
