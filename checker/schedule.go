package checker

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/sandbox"
	"github.com/lockstep/lockstep/internal/textfile"
)

const (
	scheduleFormat  = "lockstep-schedule"
	scheduleVersion = 1

	// A plan does not fix the order of goroutines, so a fault may need several runs to show.
	replayTries, realReplayTries = 200, 5
	shrinkTries                  = 3
	realShrinkTime               = time.Minute
)

// Schedule is a workload's plan, as it is saved.
type Schedule struct {
	Format   string          `json:"format"`
	Version  int             `json:"version"`
	System   string          `json:"system"`
	Workload string          `json:"workload"`
	Seed     int             `json:"seed"` // from which the plan was drawn, before it was shrunk
	Scope    Scope           `json:"scope"`
	Plan     json.RawMessage `json:"plan"`
}

// ReadSchedule reads a saved schedule. It returns nil and no error if data is something else.
func ReadSchedule(data []byte) (*Schedule, error) {
	var head struct{ Format string }
	if text, err := textfile.Decode(data); err != nil || json.Unmarshal(text, &head) != nil || head.Format != scheduleFormat {
		return nil, nil
	}
	schedule := &Schedule{}
	switch err := decodeStrictly(data, schedule); {
	case schedule.Version != scheduleVersion:
		return nil, &InputError{Err: fmt.Errorf("the schedule has version %d, and this release reads version %d", schedule.Version, scheduleVersion)}
	case err != nil:
		return nil, &InputError{Err: err}
	case schedule.Plan == nil:
		return nil, &InputError{Err: errors.New("the schedule has no plan")}
	}
	return schedule, nil
}

// ReplaySchedule runs a saved plan until it fails, which is Reproduced, or has
// passed many times, which is Conforms. The suite needs Options.Stress if the plan has faults.
func (s *Suite) ReplaySchedule(ctx context.Context, schedule *Schedule) (*Replay, error) {
	w, err := s.workload(schedule.Workload)
	if err != nil {
		return nil, err
	}
	r := &Replay{Result: Undecided, System: s.System.Name, Property: w.name, Without: s.lacks}
	b, err := s.Binding(ctx)
	if err != nil {
		r.Cause = err.Error()
		return r, nil
	}
	tries := replayTries
	if s.Options.Real || b.Timing.RealTime {
		tries = realReplayTries
	}
	passed := 0
	for try := 1; try <= tries && ctx.Err() == nil; try++ {
		switch t := s.try(ctx, b, w, *schedule); {
		case isInputError(t.err):
			return nil, t.err
		case t.Result == Fail:
			r.Result, r.Cause, r.Log = Reproduced, fmt.Sprintf("run %d of the schedule failed: %s", try, t.Cause), t.log
			return r, nil
		case t.Result == Pass:
			passed++
		default:
			r.Cause = t.Cause
		}
	}
	if ctx.Err() != nil {
		r.Cause = "interrupted"
	} else if passed*2 >= tries {
		r.Result, r.Cause = Conforms, "the schedule passed "+plural.Count(passed, "time")
	}
	return r, nil
}

// shrinkTrial has rapid draw a failed plan again and shrink it.
func (s *Suite) shrinkTrial(ctx context.Context, w workload, failed *Trial) *Trial {
	b, err := s.Binding(ctx)
	if err != nil || s.Options.NoShrink || errors.Is(failed.err, sandbox.ErrHang) {
		return failed
	}
	limit, tries := shrinkTime, shrinkTries
	if s.Options.Real {
		limit, tries = realShrinkTime, 1
	}
	smallest := failed
	// rapid needs a plan to fail every time, so each is judged once.
	tried := map[string]*Trial{string(failed.Schedule.Plan): failed}
	plans := w.plans(failed.Schedule.Scope)
	withRapid(failed.Schedule.Seed, limit, func(t *rapid.T) {
		schedule := failed.Schedule
		schedule.Plan = plans.Draw(t, "plan")
		found, known := tried[string(schedule.Plan)]
		for try := 0; try < tries && !known && found == nil && ctx.Err() == nil; try++ {
			if trial := s.try(ctx, b, w, schedule); trial.Result == Fail && trial.rejected == failed.rejected && sameKind(trial.err, failed.err) {
				found = trial
			}
		}
		if tried[string(schedule.Plan)] = found; found != nil {
			smallest = found // rapid ends with its smallest
			t.Fatal("the plan fails")
		}
	})
	return smallest
}

// rapidFlags guards rapid's settings, which are global flags.
var rapidFlags sync.Mutex

func withRapid(seed int, limit time.Duration, property func(*rapid.T)) {
	rapidFlags.Lock()
	defer rapidFlags.Unlock()
	if testing.Init(); !flag.Parsed() {
		_ = flag.CommandLine.Parse(nil) // nothing to get wrong
	}
	for name, value := range map[string]string{
		"rapid.seed": strconv.Itoa(seed), "rapid.shrinktime": limit.String(),
		"rapid.checks": "5", "rapid.nofailfile": "true", "rapid.failfile": "",
	} {
		setting := flag.Lookup(name).Value
		defer func(old string) { _ = setting.Set(old) }(setting.String())
		_ = setting.Set(value) // all are well formed
	}
	rapid.Check(silent{}, property)
}

// silent is a test that rapid can report to, and that keeps nothing.
type silent struct{ rapid.TB }

func (silent) Helper()               {}
func (silent) Name() string          { return "lockstep" }
func (silent) Log(...any)            {}
func (silent) Logf(string, ...any)   {}
func (silent) Errorf(string, ...any) {}
func (silent) Failed() bool          { return false }
