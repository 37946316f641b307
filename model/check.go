package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/memory"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/search"
	"github.com/lockstep/lockstep/model/tla"
)

// Options steer Check. The zero value checks all that the configuration lists, on all cores.
type Options struct {
	Workers    int      // 0 for all cores
	Only       []string // check just these invariants and properties, and not deadlock
	NoDeadlock bool
	MaxMemory  uint64 // bytes of values and states; 0 for a share of what the machine or container has
	Seed       uint64
	Simulate   *Simulation    // take random walks instead of searching
	Progress   func(Progress) // called about once a second
	Output     io.Writer      // for Print and PrintT, from several goroutines; nil discards
	DOT        io.Writer      // for the state graph
	Profile    bool           // fill Result.Profile, even if no limit is hit
	Visitor    Visitor        // is shown the state graph, unless the verdict is Error or Incomplete
	// Continue has the search go on after a violation: see Result.Further. A simulation cannot.
	Continue bool
	// Initialized is called when the initial states are known.
	Initialized func(generated, distinct int)

	// StateDir names a folder in which to keep the states, so that the search stays within MaxMemory whatever
	// its size, and a later one can resume it. It cannot be used with Simulate, DOT, Profile, Visitor or Continue.
	StateDir string
	// CheckpointEvery is the time between checkpoints in StateDir; 0 for DefaultCheckpointEvery.
	CheckpointEvery time.Duration
	// Resumed is called with how far the search had come, if StateDir has a checkpoint.
	Resumed func(Progress)
}

// DefaultCheckpointEvery is the time between checkpoints, unless another is asked for.
const DefaultCheckpointEvery = time.Minute

// IsOutOfRoom reports whether a Result's Err is a limit on memory, values or states, which Options.StateDir lifts.
func IsOutOfRoom(err error) bool { return search.IsOutOfRoom(err) }

// Simulation sizes a run of random walks. One that finds nothing is Incomplete.
type Simulation struct {
	Runs  int // 0 to go on until the context ends
	Depth int // states in a walk; 0 for DefaultDepth
}

// DefaultDepth is the number of states in a random walk, unless another is asked for.
const DefaultDepth = 100

// Progress is how far a search has come. A simulation counts Walks, and has no Distinct or Queued.
type Progress struct{ Distinct, Generated, Queued, Depth, Walks int }

// Verdict is how a check ended.
type Verdict string

// The verdicts. Only OK is a pass.
const (
	OK         = Verdict(search.OK)
	Invariant  = Verdict(search.Invariant)
	Deadlock   = Verdict(search.Deadlock)
	Property   = Verdict(search.Property)
	Assumption = Verdict(search.Assumption) // an ASSUME or a POSTCONDITION is false
	Assertion  = Verdict(search.Assertion)
	Error      = Verdict(search.Error)      // something could not be evaluated
	Incomplete = Verdict(search.Incomplete) // a limit or an interrupt ended the search, or a pass would be empty
)

// Result is the outcome of Check.
type Result struct {
	Verdict                    Verdict
	Violated                   string
	Distinct, Generated, Depth int
	Trace                      *tla.Trace // the counterexample, or the steps that led to Err
	Display                    *tla.Trace // Trace as the configuration's ALIAS shows it
	Err                        error      // the cause of Error, Assertion, Assumption and Incomplete
	Coverage                   []Coverage
	Profile                    *Profile // if it was asked for, or a limit ended a search that had stored states
	Notes                      []string // what the verdict does not cover
	Queued                     int      // states that were found but not expanded
	Walks                      int      // that a simulation took
	Culprit                    Culprit
	// Rank is set if a stored state breaks an invariant. It counts the distinct states up to that
	// one. Distinct may be higher, as states are stored a batch at a time before they are checked.
	Rank int
	// Further has what a search with Options.Continue found after its first violation, without counts or notes: the
	// first violation of each other formula, and the first deadlock. If something cut the search short, that comes last.
	Further []Result

	actions []eval.Signature
}

// Coverage counts the steps that an action took. With none, it never fired.
type Coverage struct {
	Action string
	Steps  int
}

// Check searches the model breadth-first, so a counterexample to a safety
// property is a shortest one. The result does not depend on the number of workers.
func (m *Model) Check(ctx context.Context, o Options) Result {
	for _, name := range o.Only {
		if err := m.requireChecked(name); err != nil {
			return Result{Verdict: Error, Err: err}
		}
	}
	if o.Continue && o.Simulate != nil {
		return Result{Verdict: Error, Err: errors.New("a simulation cannot go on after a violation")}
	}
	options := m.searchOptions(o)
	run := search.BreadthFirst
	if o.Simulate != nil {
		options.Simulating = true
		options.Traces = o.Simulate.Runs
		options.Depth = cmp.Or(o.Simulate.Depth, DefaultDepth)
		run = search.Simulate
	}
	if o.StateDir != "" {
		run = search.OnDisk
	}
	return m.resultOf(run(ctx, m.analysis, options))
}

func (m *Model) resultOf(outcome search.Outcome) Result {
	result := resultOf(outcome.Finding)
	result.Notes = append(m.Notes(), outcome.Notes...)
	result.Distinct = outcome.Stats.Distinct
	result.Generated = outcome.Stats.Generated
	result.Queued = outcome.Stats.Queued
	result.Walks = outcome.Stats.Traces
	result.Depth = outcome.Stats.Diameter
	result.actions = outcome.Actions
	for _, finding := range outcome.Further {
		result.Further = append(result.Further, resultOf(finding))
	}
	result.Profile = exportProfile(outcome.Profile)
	for _, c := range outcome.Coverage {
		result.Coverage = append(result.Coverage, Coverage(c))
	}
	return result
}

// memoryLimit is the limit for a budget. It is the machine's if bytes is 0.
func memoryLimit(bytes uint64) int64 {
	if bytes == 0 {
		bytes = memory.Default()
	}
	return int64(min(bytes, math.MaxInt64))
}

func resultOf(f search.Finding) Result {
	return Result{
		Verdict: Verdict(f.Verdict), Violated: f.Violated, Err: f.Err, Trace: f.Trace, Display: f.Display, Rank: f.Rank,
		Culprit: Culprit{Name: f.Culprit.Name, Role: Role(f.Culprit.Role), Place: placeOf(f.Culprit.Span)},
	}
}

func (m *Model) requireChecked(name string) error {
	if listed := slices.Concat(m.Invariants(), m.Properties()); !slices.Contains(listed, name) {
		return fmt.Errorf("the configuration of %s lists no invariant or property %s%s", m.Name(), name, suggest.Hint(name, listed))
	}
	return nil
}

func (m *Model) searchOptions(o Options) search.Options {
	const maxWorkers = 1024
	options := search.Options{
		Settings: eval.Settings{
			Output: o.Output, Seed: o.Seed, AllowIO: m.allowIO,
			Deadlock: m.program.CheckDeadlock && !o.NoDeadlock && len(o.Only) == 0,
		},
		Workers: min(o.Workers, maxWorkers), Only: o.Only, MaxMemory: memoryLimit(o.MaxMemory), DOT: o.DOT,
		Thresholds: search.DefaultThresholds(), Profile: o.Profile,
		Visitor: search.Visitor(o.Visitor), Continue: o.Continue, Initialized: o.Initialized,
	}
	// Workers that take turns on a core would each fill caches of their own, and gain nothing.
	cores := runtime.GOMAXPROCS(0)
	takeTurns := o.Workers > cores && o.Simulate == nil
	if o.Workers <= 0 || takeTurns {
		options.Workers = cores
	}
	if o.Progress != nil {
		options.Progress = func(s eval.Stats) { o.Progress(progressOf(s)) }
	}
	options.Disk = search.Disk{Folder: o.StateDir, Every: cmp.Or(o.CheckpointEvery, DefaultCheckpointEvery), Shares: search.DefaultShares()}
	if o.Resumed != nil {
		options.Disk.Resumed = func(s eval.Stats) { o.Resumed(progressOf(s)) }
	}
	return options
}

func progressOf(s eval.Stats) Progress {
	return Progress{s.Distinct, s.Generated, s.Queued, s.Diameter, s.Traces}
}
