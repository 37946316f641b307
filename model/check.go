package model

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"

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
}

// Simulation sizes a run of random walks. One that finds nothing is Incomplete.
type Simulation struct {
	Runs  int // 0 to go on until the context ends
	Depth int // states in a walk; 0 for 100
}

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
	options, run := m.searchOptions(o), search.BreadthFirst
	if o.Simulate != nil {
		const defaultDepth = 100
		options.Simulating, options.Traces, options.Depth = true, o.Simulate.Runs, cmp.Or(o.Simulate.Depth, defaultDepth)
		run = search.Simulate
	}
	outcome := run(ctx, m.analysis, options)
	result := Result{
		Verdict: Verdict(outcome.Verdict), Violated: outcome.Violated, Err: outcome.Err, Notes: append(m.Notes(), outcome.Notes...),
		Distinct: outcome.Stats.Distinct, Generated: outcome.Stats.Generated, Depth: outcome.Stats.Diameter,
		Trace: outcome.Trace, Display: outcome.Display,
	}
	result.Profile = exportProfile(outcome.Profile)
	for _, c := range outcome.Coverage {
		result.Coverage = append(result.Coverage, Coverage(c))
	}
	return result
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
		Workers: min(o.Workers, maxWorkers), Only: o.Only, MaxMemory: int64(min(o.MaxMemory, math.MaxInt64)), DOT: o.DOT,
		Thresholds: search.DefaultThresholds(), Profile: o.Profile,
	}
	if o.Workers <= 0 {
		options.Workers = runtime.GOMAXPROCS(0)
	}
	if o.MaxMemory == 0 {
		options.MaxMemory = int64(min(memory.Default(), math.MaxInt64))
	}
	if o.Progress != nil {
		options.Progress = func(s eval.Stats) { o.Progress(Progress{s.Distinct, s.Generated, s.Queued, s.Diameter, s.Traces}) }
	}
	return options
}
