package explore

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/interleaving"
	"github.com/lockstep/lockstep/internal/parallel"
)

const (
	// One run in this many is made twice, to see that its schedule fixes it.
	recheckEvery = 100
	// Runs that reach the limit on steps may take this many times that limit in all. Until then, others may still find a fault.
	limitsAllowed = 10
	shrinkTime    = 10 * time.Second
)

// exploration is the work on one test.
type exploration struct {
	Options
	binary  *binary
	name    string
	pattern string // for -test.run
}

func (e *exploration) explore(ctx context.Context) Test {
	start := time.Now()
	test := Test{Package: e.binary.pkg, Name: e.name}
	worst := e.search(ctx, &test)
	test.Result = worst.result()
	switch test.Result {
	case verdict.Pass:
		for _, name := range worst.skipped() {
			test.Notes = append(test.Notes, "skipped "+name)
		}
	case verdict.Fail:
		e.explain(ctx, worst, &test)
	default:
		test.Cause = worst.cause()
	}
	if test.Result != verdict.Pass && test.Repeat == "" {
		test.Repeat = e.Repeat(test.Package, e.pattern, "")
	}
	test.Seconds = time.Since(start).Seconds()
	return test
}

// search returns the first run that fails, or else the first that is incomplete, or else any.
func (e *exploration) search(ctx context.Context, test *Test) *run {
	if e.First != nil && e.First.Package == test.Package && e.First.Test == e.name {
		if saved := e.once(ctx, e.request(e.First.Schedule)); saved.result() == verdict.Fail {
			test.Runs = 1
			return saved
		}
		test.Notes = append(test.Notes, "the saved schedule does not fail")
	}
	var limited *run
	stepsAtLimit := 0
	for {
		var last *run
		last, test.Runs = e.untilTrouble(ctx, test.Runs)
		if last.End != sched.Limited {
			if last.result() == verdict.Pass {
				return cmp.Or(limited, last)
			}
			return last
		}
		limited = cmp.Or(limited, last)
		stepsAtLimit += last.Steps
		if test.Runs == e.Runs || stepsAtLimit >= limitsAllowed*e.MaxSteps {
			return limited
		}
	}
}

// untilTrouble makes runs from a number on. It returns the first that does not pass, or the last, and how many that makes.
func (e *exploration) untilTrouble(ctx context.Context, from int) (last *run, made int) {
	var mu sync.Mutex
	made = e.Runs
	parallel.Each(e.Workers, e.Runs-from, func(i int) bool {
		number := from + i
		r := e.numbered(ctx, number)
		passed := r.result() == verdict.Pass
		mu.Lock()
		defer mu.Unlock()
		if (!passed || number == e.Runs-1) && number < made {
			last, made = r, number+1
		}
		return passed
	})
	return last, made
}

func (e *exploration) numbered(ctx context.Context, number int) *run {
	random := interleaving.Random(e.Seed, number)
	request := e.request(random.Schedule)
	request.Order = random.Order
	r := e.once(ctx, request)
	if number%recheckEvery != 0 || r.result() != verdict.Pass {
		return r
	}
	again := e.once(ctx, request)
	switch {
	case again.result() != verdict.Pass:
		return again
	case again.Digest != r.Digest:
		r.giveUp(e.difference(ctx, request))
	}
	return r
}

// difference looks for the place at which runs of one schedule part ways.
func (e *exploration) difference(ctx context.Context, request sched.Request) string {
	const tries = 10
	request.Trace = true
	first := e.once(ctx, request)
	for range tries {
		if second := e.once(ctx, request); second.Digest != first.Digest {
			return interleaving.Difference(&first.Outcome, &second.Outcome)
		}
	}
	return interleaving.Difference(&sched.Outcome{}, &sched.Outcome{})
}

// explain shrinks a failure, and gives the test its cause and its files.
func (e *exploration) explain(ctx context.Context, failed *run, test *Test) {
	test.Cause = failed.cause()
	if failed.Doubt != "" && failed.End != sched.Raced {
		test.Result = verdict.Incomplete
		test.Cause = fmt.Sprintf("the scheduler does not control %s, which may be why %s", interleaving.Nearby(failed.Doubt), test.Cause)
		return
	}
	if failed.End == crashed {
		return // it told no schedule, so only the seed repeats it
	}
	attempt := func(request sched.Request) (sched.Schedule, bool) {
		request.MaxSteps = e.MaxSteps
		r := e.once(ctx, request)
		return r.Schedule, r.End == failed.End
	}
	request := e.request(interleaving.Shrink(ctx, shrinkTime, failed.Schedule, attempt))
	request.Trace = true
	traced := e.once(ctx, request)
	if traced.End != failed.End {
		test.Cause += "\nThe failure does not repeat: " + e.difference(ctx, failed.request)
		if e.Workers > 1 && failed.End != sched.Raced {
			test.Result = verdict.Incomplete
			test.Cause += "\nRuns are made side by side. If they share something, such as a file with a fixed name, give --workers 1."
		}
		return
	}
	test.Cause = traced.cause() + "\n\n" + interleaving.Brief(&traced.Outcome)
	e.save(traced, test)
}
