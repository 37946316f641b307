// Package explore runs ordinary Go tests under many controlled goroutine schedules.
//
// Each run is a process of its own. So a test finds its package's variables as it would
// under go test, and a run depends on nothing but its schedule.
package explore

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/plural"
)

// Options says what to explore, and how far.
type Options struct {
	Packages []string // as for go test
	Tags     string
	Race     bool
	// Run and Skip select tests, as go test's flags do.
	Run, Skip string

	Runs     int // of each test
	Workers  int // runs that are made at once
	Seed     uint64
	Stalls   bool
	MaxSteps int
	Timeout  time.Duration // of one run, in real time
	// First, if not nil, is tried before any random schedule.
	First *Saved

	// Out is the folder for failures.
	Out string
	// Repeat returns a command that explores one test again, starting with the schedule in a file if that is not "".
	Repeat func(pkg, test, scheduleFile string) string
	// Finished is told of each test.
	Finished func(Test)
}

// Report is the outcome of an exploration. Its cause and command are those of the first test that failed, or else was incomplete.
type Report struct {
	Result verdict.Result `json:"result"`
	Runs   int            `json:"runs"` // up to the first failure
	Cause  string         `json:"cause,omitempty"`
	Repeat string         `json:"repeat,omitempty"`
	Seed   uint64         `json:"seed"`
	Tests  []Test         `json:"tests"`
}

// Test is the outcome for one top-level test.
type Test struct {
	Package string         `json:"package"`
	Name    string         `json:"name"`
	Result  verdict.Result `json:"result"`
	Runs    int            `json:"runs"`
	Seconds float64        `json:"seconds"`
	Notes   []string       `json:"notes,omitempty"`
	Cause   string         `json:"cause,omitempty"`
	Repeat  string         `json:"repeat,omitempty"`
	Saved   []string       `json:"saved,omitempty"`
}

// Check returns the outcome in the form in which other commands print and save theirs.
func (t Test) Check() verdict.Check {
	return verdict.Check{
		System: t.Package, Stage: "explore", Name: t.Name, Result: t.Result, Summary: plural.Count(t.Runs, "run"),
		Seconds: t.Seconds, Notes: t.Notes, Cause: t.Cause, Repeat: t.Repeat, Saved: t.Saved,
	}
}

// Explore builds the packages' tests and explores each. Its error is bad input, or an interrupt.
func Explore(ctx context.Context, options Options) (*Report, error) {
	selection, err := newSelection(options.Run, options.Skip)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "lockstep-explore")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	report := &Report{Result: verdict.Pass, Seed: options.Seed, Tests: []Test{}}
	binaries, err := build(ctx, options, selection, scratch)
	if verdict.IsInputError(err) || ctx.Err() != nil {
		return nil, err
	}
	if err != nil {
		return report.gaveUp(err), nil
	}
	if first := options.First; first != nil && !slices.ContainsFunc(binaries, first.isIn) {
		return nil, verdict.InputErrorf("the schedule is for %s %s, which is not among the selected tests", first.Package, first.Test)
	}
	for _, binary := range binaries {
		for _, name := range binary.tests {
			e := &exploration{Options: options, binary: binary, name: name, pattern: selection.run.Within(name)}
			test := e.explore(ctx)
			if ctx.Err() != nil {
				return report.gaveUp(verdict.Incompletef("interrupted")), nil
			}
			options.Finished(test)
			report.add(test)
		}
	}
	if len(report.Tests) == 0 {
		return nil, verdict.InputErrorf("there is no test to explore: none is in those packages, or none matches")
	}
	return report, nil
}

func (r *Report) add(test Test) {
	r.Tests = append(r.Tests, test)
	if r.Result != verdict.Fail {
		r.Runs += test.Runs
	}
	if r.worsen(test.Result) {
		r.Cause = test.Name + ": " + test.Cause
		r.Repeat = test.Repeat
	}
}

func (r *Report) gaveUp(err error) *Report {
	if r.worsen(verdict.Incomplete) {
		_, r.Cause = verdict.Of(err)
	}
	return r
}

// worsen takes in a result, and reports whether that changed the report's.
func (r *Report) worsen(result verdict.Result) bool {
	was := r.Result
	r.Result = was.And(result)
	return r.Result != was
}

func (o Options) request(schedule sched.Schedule) sched.Request {
	return sched.Request{Schedule: schedule, Stalls: o.Stalls, MaxSteps: o.MaxSteps}
}
