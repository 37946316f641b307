package checker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/suggest"
)

// VerifyOptions says which checks [Verify] runs, and who hears of them.
type VerifyOptions struct {
	// Only selects checks by STAGE or STAGE/NAME, either of which may follow SYSTEM/. Empty selects all.
	Only []string
	// Changed is called from any goroutine as a check starts, with no result yet, and as it ends.
	Changed func(Check)
	// Finished is called with each result, one at a time and in the report's order.
	Finished func(Check)
}

// job is a check that runs at most once, however many others depend on it.
type job struct {
	Check
	suite *Suite
	run   func(context.Context, *Check) ([]evidence, error)
	once  sync.Once
	err   error // an InputError
}

// Verify runs the four stages on each suite, which runs each check once and remembers it. The error is an [InputError]; if
// checks ran, the report comes with it, and has those that it spoilt as failures.
func Verify(ctx context.Context, suites []*Suite, o VerifyOptions) (*Report, error) {
	jobs, err := selectJobs(suites, o.Only)
	if err != nil {
		return nil, err
	}
	// Checks overlap to fill the cores, except where runs keep real time or poll stacks.
	workers := runtime.GOMAXPROCS(0)
	if slices.ContainsFunc(suites, func(s *Suite) bool { return s.Options.Real || s.Options.Deep || s.System.Timing != Timing{} }) {
		workers = 1
	}
	var backends []string
	for _, s := range suites {
		backends = append(backends, s.Options.BackendName())
	}
	report := &Report{Result: Pass, Seed: suites[0].Options.Seed, Backend: strings.Join(distinct(backends), "+")}
	changed := o.Changed
	if changed == nil {
		changed = func(Check) {}
	}
	var mu sync.Mutex
	finished := make([]bool, len(jobs))
	inParallel(workers, len(jobs), func(i int) bool {
		changed(jobs[i].name())
		changed(jobs[i].result(ctx))
		mu.Lock()
		defer mu.Unlock()
		for finished[i] = true; len(report.Checks) < len(jobs) && finished[len(report.Checks)]; {
			next := jobs[len(report.Checks)]
			report.Checks, report.Result, err = append(report.Checks, next.Check), report.Result.And(next.Result), cmp.Or(err, next.err)
			if o.Finished != nil {
				o.Finished(next.Check)
			}
		}
		return true
	})
	return report, err
}

// Checks lists the suite's checks, with no results.
func (s *Suite) Checks() []Check {
	var checks []Check
	for _, j := range s.jobs() {
		checks = append(checks, j.name())
	}
	return checks
}

func (j *job) name() Check { return Check{System: j.System, Stage: j.Stage, Name: j.Name} }

func selectJobs(suites []*Suite, only []string) ([]*job, error) {
	var jobs []*job
	var selectors []string
	for _, s := range suites {
		for _, j := range s.jobs() {
			own := []string{string(j.Stage), string(j.Stage) + "/" + j.Name, j.System + "/" + string(j.Stage), j.name().ID()}
			selectors = append(selectors, own...)
			if len(only) == 0 || slices.ContainsFunc(only, func(selector string) bool { return slices.Contains(own, selector) }) {
				jobs = append(jobs, j)
			}
		}
	}
	for _, selector := range only {
		if !slices.Contains(selectors, selector) {
			return nil, &InputError{Err: fmt.Errorf("there is no check %s%s", selector, suggest.Hint(selector, selectors))}
		}
	}
	if len(jobs) == 0 {
		return nil, &InputError{Err: errors.New("there is nothing to verify")}
	}
	return jobs, nil
}

func (s *Suite) job(stage Stage, name string, run func(context.Context, *Check) ([]evidence, error)) *job {
	return &job{Check: Check{System: s.System.Name, Stage: stage, Name: name}, suite: s, run: run}
}

// result runs the check if no one has yet. A check passes if run returns no error.
func (j *job) result(ctx context.Context) Check {
	j.once.Do(func() {
		start := time.Now()
		var files []evidence
		err := ctx.Err()
		if err == nil {
			files, err = j.run(ctx, &j.Check)
		}
		j.Seconds = time.Since(start).Seconds()
		j.suite.conclude(ctx, &j.Check, files, err)
		if isInputError(err) && ctx.Err() == nil {
			j.err = err
		}
	})
	return j.Check
}

func (s *Suite) conclude(ctx context.Context, c *Check, files []evidence, err error) {
	switch {
	case err == nil:
		c.Result = Pass
	case ctx.Err() != nil:
		c.Result, c.Cause, c.Replay = Incomplete, "interrupted", nil
	case errors.Is(err, ErrIncomplete):
		c.Result, c.Cause = Incomplete, strings.TrimPrefix(err.Error(), ErrIncomplete.Error()+": ")
	default:
		c.Result, c.Cause = Fail, err.Error()
	}
	s.save(c, files)
}

// errorOf is a check's error for an outcome that does not pass it.
func errorOf(outcome Outcome, cause string) error {
	if outcome == Undecided {
		return fmt.Errorf("%w: %s", ErrIncomplete, strings.TrimPrefix(cause, ErrIncomplete.Error()+": "))
	}
	return errors.New(cause)
}
