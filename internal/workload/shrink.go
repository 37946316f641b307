package workload

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/interleaving"
	"github.com/lockstep/lockstep/internal/sandbox"
	"github.com/lockstep/lockstep/internal/save"
)

const (
	shrinkTime     = 10 * time.Second
	realShrinkTime = time.Minute
	// A plan does not fix the order of goroutines, so a fault may need several runs to show.
	shrinkTries = 3
	// A fault that needs one order of goroutines needs more.
	exploringShrinkTries = 8

	shownPlan = 30 // lines
)

// Explain shrinks a failed trial, and gives a check its files. It returns the check's error.
func (r *Runner) Explain(ctx context.Context, c *verdict.Check, failed *Trial) error {
	// Only the scheduler can tell a hang without waiting for it.
	if r.Shrink && (failed.outcome != nil || !errors.Is(failed.err, sandbox.ErrHang)) {
		failed = r.shrink(ctx, failed)
	}
	var brief, whole string
	if failed.outcome != nil {
		if traced := r.shrinkInterleaving(ctx, failed); traced != nil {
			failed = traced
			failed.Schedule.SetGoroutines(failed.outcome.Schedule)
			brief = "\n" + failed.briefInterleaving()
			whole = interleaving.Whole(failed.outcome) + "\n"
		} else if why := r.unfixed(ctx, failed); why != "" {
			c.Notes = append(c.Notes, why)
		}
	}
	var record bytes.Buffer
	if failed.rejected != nil {
		if err := sandbox.Protect(func() error { return failed.rejected.WriteJSON(&record) }); err != nil {
			c.Notes = append(c.Notes, "the record could not be saved: "+err.Error())
		}
	}
	c.Files = map[string][]byte{
		save.Schedule:     failed.Schedule.Marshal(),
		save.History:      record.Bytes(),
		save.Log:          []byte(failed.log),
		save.Interleaving: []byte(whole),
	}
	plan := clip.Lines(r.Workload.Describe(failed.Schedule.Plan), shownPlan)
	return fmt.Errorf("%s\nplan: %s%s", failed.Cause, strings.ReplaceAll(plan, "\n", "\n      "), brief)
}

// shrink has rapid draw a failed plan again from its seed, and make it smaller.
func (r *Runner) shrink(ctx context.Context, failed *Trial) *Trial {
	limit := shrinkTime
	if r.Real {
		limit = realShrinkTime
	}
	smallest := failed
	// rapid needs a plan to fail every time, so each is judged once. One that passed is nil.
	tried := map[string]*Trial{string(failed.Schedule.Plan): failed}
	plans := r.plans(failed.Schedule.Scope)
	checkWithRapid(failed.Schedule.Seed, limit, func(t *rapid.T) {
		plan := plans.Draw(t, "plan")
		trial, known := tried[string(plan)]
		if !known {
			trial = r.failAlike(ctx, plan, failed)
			tried[string(plan)] = trial
		}
		if trial != nil {
			smallest = trial // rapid ends with its smallest
			t.Fatal("the plan fails")
		}
	})
	return smallest
}

// failAlike returns a run of a plan that fails as another did, or nil.
func (r *Runner) failAlike(ctx context.Context, plan json.RawMessage, failed *Trial) *Trial {
	tries := shrinkTries
	switch {
	case r.Real:
		tries = 1
	case r.Explore:
		tries = exploringShrinkTries
	}
	schedule := failed.Schedule
	schedule.Plan = plan
	for attempt := 0; attempt < tries && ctx.Err() == nil; attempt++ {
		trial, err := r.try(ctx, schedule, attempt)
		if err == nil && trial.failsLike(failed) {
			return trial
		}
	}
	return nil
}

// rapidFlags guards rapid's settings, which are global flags. In a user's own
// process they would race with that user's tests, hence [Runner.Shrink].
var rapidFlags sync.Mutex

func checkWithRapid(seed int, limit time.Duration, property func(*rapid.T)) {
	rapidFlags.Lock()
	defer rapidFlags.Unlock()
	testing.Init()                       // rapid reads -test.short
	_ = flag.CommandLine.Parse([]string{ // all are well formed
		"-rapid.seed=" + strconv.Itoa(seed),
		"-rapid.shrinktime=" + limit.String(),
		"-rapid.checks=5",
		"-rapid.nofailfile",
	})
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
