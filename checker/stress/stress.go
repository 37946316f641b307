// Package stress runs a system's workloads for a long time, under the faults that
// its back end offers, and watches the process for leaks.
package stress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/goleak"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
)

// StageHealth holds the checks of the process itself: "goroutines" and "heap".
const StageHealth verdict.Stage = "health"

// rounds is the number of parts in a campaign. The process is measured after each.
const rounds = 24

// Options sizes a campaign. Set Runs, For or both: the first limit ends it.
type Options struct {
	Runs  int // of each workload, over all shards
	For   time.Duration
	Shard Shard
	// Progress, if not nil, hears each sample.
	Progress func(Sample)
}

// Campaign is the outcome of [Run].
type Campaign struct {
	System  string          `json:"system"`
	Runs    int             `json:"runs"`
	Faults  map[string]int  `json:"faults,omitempty"` // how often each was injected into the server
	Samples []Sample        `json:"samples"`
	Notes   []string        `json:"notes,omitempty"`
	Checks  []verdict.Check `json:"-"`
}

// Result is the worst of the checks.
func (c *Campaign) Result() verdict.Result {
	result := verdict.Pass
	for _, check := range c.Checks {
		result = result.And(check.Result)
	}
	return result
}

// tally is what has become of one workload's runs.
type tally struct {
	name      string
	started   int
	passed    int
	vacuous   int // runs in which nothing happened
	undecided *checker.Trial
	failed    *checker.Trial
	spent     time.Duration
}

type runner struct {
	*Campaign
	Options
	suite *checker.Suite
	start time.Time

	mu      sync.Mutex
	tallies []*tally
	stopped bool
	err     error
}

// Run plays plans until a limit or the first failure, which it shrinks and saves.
// Open the suite with [checker.Options.Stress]. Run closes it, since only then can
// a leak be told from a connection in use, and nothing else should go on in the
// process meanwhile. The error is bad input.
func Run(ctx context.Context, s *checker.Suite, o Options) (*Campaign, error) {
	if o.Runs < 0 || o.For < 0 || o.Runs == 0 && o.For == 0 {
		return nil, errors.New("a campaign needs a number of runs or a duration above zero")
	}
	r := &runner{Campaign: &Campaign{System: s.System.Name, Faults: map[string]int{}, Samples: []Sample{}}, Options: o, suite: s}
	for _, name := range s.Workloads() {
		r.tallies = append(r.tallies, &tally{name: name})
	}
	present := goleak.IgnoreCurrent()
	workers, err := s.Parallel(ctx)
	if err == nil && len(r.tallies) == 0 {
		err = fmt.Errorf("%s has no workload on this back end", s.System.Name)
	}
	if err != nil {
		r.add(verdict.Check{Stage: verdict.StageHistories, Name: "start", Result: verdict.Incomplete, Cause: strings.TrimPrefix(err.Error(), "incomplete: ")})
		return r.Campaign, s.Close()
	}
	r.start = time.Now()
	for round := 1; round <= rounds && !r.stopped; round++ {
		r.round(ctx, round, workers)
	}
	if _, bad := errors.AsType[*verdict.InputError](r.err); bad {
		return nil, errors.Join(r.err, s.Close())
	}
	for _, t := range r.tallies {
		r.add(r.conclude(ctx, t))
	}
	if err := s.Close(); err != nil {
		r.add(verdict.Check{Stage: StageHealth, Name: "cleanup", Result: verdict.Incomplete, Cause: err.Error()})
	}
	// A run that failed or was cut short may rightly have left things behind.
	if r.Result() == verdict.Pass {
		r.judgeHealth(present)
	}
	return r.Campaign, nil
}

func (r *runner) add(c verdict.Check) {
	if c.System = r.System; c.Result != verdict.Pass && c.Repeat == "" && r.suite.Options.Repeat != nil {
		c.Repeat = r.suite.Options.Repeat(c)
	}
	r.Checks = append(r.Checks, c)
}

func (r *runner) round(ctx context.Context, round, workers int) {
	before := r.Campaign.Runs
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for t, index := r.take(round); t != nil; t, index = r.take(round) {
				start := time.Now()
				trial, err := r.suite.Trial(ctx, t.name, index)
				r.count(t, trial, cmp.Or(ctx.Err(), err), time.Since(start))
			}
		})
	}
	if running.Wait(); r.stopped || r.Campaign.Runs == before {
		return
	}
	sample := measure()
	sample.Seconds, sample.Runs = time.Since(r.start).Seconds(), r.Campaign.Runs
	for _, n := range r.Faults {
		sample.Faults += n
	}
	if r.Samples = append(r.Samples, sample); r.Progress != nil {
		r.Progress(sample)
	}
}

// take returns the next run, or nil if the round has had its share. However short the time, each workload runs once.
func (r *runner) take(round int) (*tally, int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Workloads share a number of runs equally, or else the time.
	t := slices.MinFunc(r.tallies, func(a, b *tally) int {
		if r.Options.Runs > 0 || min(a.started, b.started) == 0 {
			return cmp.Compare(a.started, b.started)
		}
		return cmp.Compare(a.spent, b.spent)
	})
	index := r.Shard.index(t.started)
	outOfRuns := r.Options.Runs > 0 && float64(index) >= float64(r.Options.Runs)*float64(round)/rounds
	outOfTime := r.For > 0 && t.started > 0 && time.Since(r.start) >= r.For/rounds*time.Duration(round)
	if r.stopped || outOfRuns || outOfTime {
		return nil, 0
	}
	t.started++
	return t, index
}

func (r *runner) count(t *tally, trial *checker.Trial, err error, spent time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.stopped, r.err = true, cmp.Or(r.err, err)
		return
	}
	r.Campaign.Runs++
	t.spent += spent
	for _, fault := range trial.Injected {
		r.Faults[fault]++
	}
	for _, fault := range trial.Schedule.Scope.Faults {
		r.Faults[fault] += 0 // so that one which is never injected shows
	}
	switch {
	case trial.Result == verdict.Pass:
		t.passed++
	case trial.Result == verdict.Fail:
		r.stopped, t.failed = true, cmp.Or(t.failed, trial)
	case trial.Vacuous():
		t.vacuous++
	default:
		t.undecided = trial
	}
}

func (r *runner) conclude(ctx context.Context, t *tally) verdict.Check {
	c := verdict.Check{Stage: verdict.StageHistories, Name: t.name, Result: verdict.Incomplete}
	switch {
	case t.failed != nil:
		c = r.suite.Failure(ctx, t.failed)
	case ctx.Err() != nil:
		c.Cause = "interrupted"
	case r.stopped:
		c.Cause = cmp.Or(r.err, errors.New("cut short by the failure of another workload")).Error()
	case t.undecided != nil:
		c.Cause = "a run could not be judged: " + t.undecided.Cause
	case t.passed+t.vacuous == 0:
		c.Cause = fmt.Sprintf("shard %s has none of the %d runs", &r.Shard, r.Options.Runs)
	case t.passed <= t.vacuous:
		c.Cause = fmt.Sprintf("in %d runs nothing happened that could be judged", t.vacuous)
	default:
		if c.Result = verdict.Pass; t.vacuous > 0 {
			c.Notes = []string{fmt.Sprintf("%d more left out, since nothing happened in them", t.vacuous)}
		}
	}
	c.Count, c.Seconds, c.Summary = t.passed, t.spent.Seconds(), "runs passed: "+humanize.Comma(int64(t.passed))
	return c
}

// FaultSummary says how often each fault was injected, or is empty if the back end offers none.
func (c *Campaign) FaultSummary() string {
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(c.Faults)) {
		counts = append(counts, fmt.Sprint(name, " ", c.Faults[name]))
	}
	return strings.Join(counts, ", ")
}
