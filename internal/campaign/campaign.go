// Package campaign runs a system's workloads for a long time in this process, under
// the faults that its back end offers, and watches the process for leaks.
package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/sandbox"
	"github.com/lockstep/lockstep/internal/suite"
	"github.com/lockstep/lockstep/internal/workload"
)

// rounds is the number of parts in a campaign. The process is measured after each.
const rounds = 24

// Size sizes a campaign. Set Runs, For or both: the first limit ends it.
type Size struct {
	Runs int // of each workload, over all shards
	For  time.Duration
	// Shard is the part to make, from 1 to Shards.
	Shard, Shards int
}

// entry is one workload's part in the campaign.
type entry struct {
	runner  *workload.Runner
	tally   workload.Tally
	started int
	spent   time.Duration
}

type runner struct {
	suite   *suite.Suite
	size    Size
	start   time.Time
	entries []*entry
	checks  verdict.Checks

	mu      sync.Mutex // guards the rest, and the entries, during a round
	figures verdict.Campaign
	stopped bool
	err     error
}

// Run plays plans until a limit or the first failure, and tells progress of each sample.
// Open the suite with Stress. Run closes it, since only then can a leak be told from a
// connection in use, and nothing else should go on in the process meanwhile. The error is bad input.
func Run(ctx context.Context, s *suite.Suite, size Size, progress func(verdict.Sample)) (verdict.Campaign, verdict.Checks, error) {
	r := &runner{suite: s, size: size, figures: verdict.Campaign{System: s.System.Name, Faults: map[string]int{}, Samples: []verdict.Sample{}}}
	present := sandbox.TakeCensus()
	if err := r.prepare(ctx); err != nil {
		r.add(verdict.Check{Stage: verdict.StageHistories, Name: "start"}, err)
		return r.figures, r.checks, s.Close()
	}
	r.start = time.Now()
	for round := 1; round <= rounds && !r.stopped; round++ {
		if r.playRound(ctx, round) {
			progress(r.sample())
		}
	}
	if verdict.IsInputError(r.err) {
		return r.figures, nil, errors.Join(r.err, s.Close())
	}
	for _, e := range r.entries {
		c := verdict.Check{Stage: verdict.StageHistories, Name: e.runner.Workload.Name, Seconds: e.spent.Seconds()}
		err := r.conclude(ctx, e, &c)
		c.Summary = "runs passed: " + humanize.Comma(int64(e.tally.Passed))
		c.Count = e.tally.Passed
		r.add(c, err)
	}
	if err := s.Close(); err != nil {
		r.add(verdict.Check{Stage: verdict.StageHealth, Name: "cleanup"}, verdict.Incompletef("%w", err))
	}
	// A run that failed or was cut short may rightly have left things behind.
	if r.checks.Result() == verdict.Pass {
		r.checkHealth(present)
	}
	r.noteFaults()
	return r.figures, r.checks, nil
}

func (r *runner) prepare(ctx context.Context) error {
	for _, w := range r.suite.Workloads() {
		if w.Control {
			continue
		}
		runner, err := r.suite.Runner(ctx, w)
		if err != nil {
			return err
		}
		for fault := range runner.Faults {
			r.figures.Faults[fault] = 0 // so that one which is never injected shows
		}
		r.entries = append(r.entries, &entry{runner: runner})
	}
	if len(r.entries) == 0 {
		return verdict.Incompletef("%s has no workload on this back end", r.suite.System.Name)
	}
	return nil
}

func (r *runner) add(c verdict.Check, err error) {
	c.System = r.suite.System.Name
	r.suite.End(&c, err)
	r.checks = append(r.checks, c)
}

// playRound reports whether it made any run, and the campaign goes on.
func (r *runner) playRound(ctx context.Context, round int) bool {
	before := r.figures.Runs
	var running sync.WaitGroup
	for range r.entries[0].runner.Workers() {
		running.Go(func() {
			for {
				e, number := r.take(round)
				if e == nil {
					return
				}
				r.play(ctx, e, number)
			}
		})
	}
	running.Wait()
	return !r.stopped && r.figures.Runs > before
}

// take returns the next run, or nil if the round has had its share. However short the time, each workload runs once.
func (r *runner) take(round int) (next *entry, number int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Workloads share a number of runs equally, or else the time.
	next = slices.MinFunc(r.entries, func(a, b *entry) int {
		if r.size.Runs > 0 || min(a.started, b.started) == 0 {
			return cmp.Compare(a.started, b.started)
		}
		return cmp.Compare(a.spent, b.spent)
	})
	number = next.started*r.size.Shards + r.size.Shard - 1
	outOfRuns := r.size.Runs > 0 && float64(number) >= float64(r.size.Runs)*float64(round)/rounds
	outOfTime := r.size.For > 0 && next.started > 0 && time.Since(r.start) >= r.size.For/rounds*time.Duration(round)
	if r.stopped || outOfRuns || outOfTime {
		return nil, 0
	}
	next.started++
	return next, number
}

func (r *runner) play(ctx context.Context, e *entry, number int) {
	start := time.Now()
	trial, err := e.runner.Trial(ctx, number)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = cmp.Or(r.err, ctx.Err(), err)
	if r.err != nil {
		r.stopped = true
		return
	}
	r.figures.Runs++
	for _, fault := range trial.Injected {
		r.figures.Faults[fault]++
	}
	e.spent += time.Since(start)
	e.tally.Add(number, trial)
	if e.tally.Failed != nil {
		r.stopped = true
	}
}

// conclude returns the error of a workload's check.
func (r *runner) conclude(ctx context.Context, e *entry, c *verdict.Check) error {
	switch {
	case e.tally.Failed != nil:
		return e.runner.Explain(ctx, c, e.tally.Failed) // an interrupt only cuts the shrinking short
	case ctx.Err() != nil:
		return verdict.Incompletef("interrupted")
	case r.stopped:
		return verdict.Incompletef("cut short by the failure of another workload")
	case e.started == 0:
		return verdict.Incompletef("shard %d/%d has none of the %d runs", r.size.Shard, r.size.Shards, r.size.Runs)
	}
	return e.runner.Conclude(ctx, &e.tally, c, e.started)
}

// noteFaults says how often each fault was injected, and puts the campaign's notes under its last check.
func (r *runner) noteFaults() {
	counts := lists.Map(slices.Sorted(maps.Keys(r.figures.Faults)), func(name string) string { return fmt.Sprint(name, " ", r.figures.Faults[name]) })
	if len(counts) > 0 {
		r.figures.Notes = append(r.figures.Notes, "faults injected: "+lists.Join(counts))
	}
	last := &r.checks[len(r.checks)-1]
	last.Notes = append(last.Notes, r.figures.Notes...)
}
