package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/memory"
	"github.com/lockstep/lockstep/internal/plural"
)

// Verdict is the outcome of a check.
type Verdict string

// The verdicts. Incomplete is no pass: a limit was reached, or there was nothing to judge.
const (
	Linearizable Verdict = "linearizable"
	Violation    Verdict = "violation"
	Incomplete   Verdict = "incomplete"
)

// Result says whether the verdict is a pass.
func (v Verdict) Result() verdict.Result {
	switch v {
	case Linearizable:
		return verdict.Pass
	case Violation:
		return verdict.Fail
	}
	return verdict.Incomplete
}

// Options limits a check. The time limit is the context's.
type Options struct {
	// MaxMemory bounds the whole process's heap, in bytes. If 0, it follows the machine or container.
	MaxMemory uint64
	// Independent says that each value is [key value], as jepsen.independent writes it.
	// Each key is then checked on its own, whatever the spec says.
	Independent bool
}

// Result is a verdict with its reason.
type Result struct {
	Verdict Verdict
	// Explanation is text for people. For a violation, it names the operations involved.
	Explanation string
	// Empty says that the verdict is Incomplete only because no operation completed.
	Empty bool
	// Line is where a violation's unexplained operation completes. An event that
	// was not read from a file has the line that WriteJSON gives it.
	Line int

	failed *search
}

func (o Options) limits(ctx context.Context) limits {
	if o.MaxMemory == 0 {
		o.MaxMemory = memory.Default()
	}
	return limits{ctx: ctx, maxMemory: o.MaxMemory}
}

// CheckFile is ReadFile and Check, with the limits applied to both. It also refuses,
// or finds Incomplete, a history whose values are not where the spec looks for them.
func (s *Spec) CheckFile(ctx context.Context, path string, o Options) (Result, error) {
	h, err := readFile(path, new(o.limits(ctx)))
	if err != nil {
		return resultOf(ctx, err)
	}
	oneLine := len(h) > 1 && h[0].Line == h[len(h)-1].Line
	if oneLine {
		h.numberEntries()
	}
	const counted = "the file has one line, so the numbers count its clients' entries"
	result, err := s.checkSaved(ctx, h, o)
	switch {
	case err != nil && oneLine:
		return result, fmt.Errorf("%s: %w (%s)", path, err, counted)
	case err != nil:
		return result, fmt.Errorf("%s: %w", path, err)
	case oneLine && result.Verdict == Violation:
		result.Explanation += "\n" + counted
	}
	return result, nil
}

// numberEntries gives each event its place in the history as its line.
func (h History) numberEntries() {
	for i := range h {
		h[i].Line = i + 1
	}
}

// Check decides whether h is linearizable. An error means that h is malformed
// or does not fit the spec. Unless a limit is reached, the result is the same each time.
func (s *Spec) Check(ctx context.Context, h History, o Options) (Result, error) {
	operations, err := o.operations(h)
	if err != nil {
		return Result{}, err
	}
	return s.check(ctx, operations, o)
}

func (o Options) operations(h History) ([]operation, error) {
	if o.Independent {
		h = slices.Clone(h)
		if err := h.splitKeys(); err != nil {
			return nil, err
		}
	}
	return h.operations()
}

func (s *Spec) check(ctx context.Context, operations []operation, o Options) (Result, error) {
	searches, certain := partition(operations, s.perKey || o.Independent)
	if certain == 0 {
		return Result{Verdict: Incomplete, Empty: true, Explanation: "no operation completed, so there is nothing to check"}, nil
	}

	// A worker costs a machine, which small histories do not repay.
	workers := make([]worker, min(runtime.GOMAXPROCS(0), len(searches), 1+certain/1000))
	var failed *search
	defer func() {
		for _, w := range workers {
			switch {
			case w.stepper == nil:
			case failed != nil && failed.stepper == w.stepper: // a violation keeps its stepper, for WriteHTML
				w.stepper.detach()
			default:
				s.release(w.stepper)
			}
		}
	}()
	for i := range workers {
		stepper, err := s.acquire(ctx)
		if err != nil {
			return resultOf(ctx, err)
		}
		workers[i] = worker{stepper: stepper, limits: o.limits(ctx)}
	}
	if err := workers[0].stepper.findActions(operations); err != nil {
		return resultOf(ctx, err)
	}
	failed = runInTurns(workers, searches)
	switch {
	case failed == nil:
		return Result{Verdict: Linearizable, Explanation: plural.Count(certain, "completed operation") + " on " + plural.Count(len(searches), "object")}, nil
	case failed.err != nil:
		result, err := resultOf(ctx, failed.err)
		if err == nil && failed.isStuck() {
			stuck := failed.blamed()
			result.Explanation += fmt.Sprintf("\nno order had been found that gets past line %d, %s", stuck.lastLine(), stuck)
		}
		return result, err
	}
	return Result{Verdict: Violation, Explanation: failed.explain(), Line: failed.blamed().lastLine(), failed: failed}, nil
}

// resultOf turns a limit into a verdict. Once ctx has ended, any error may be its doing.
func resultOf(ctx context.Context, err error) (Result, error) {
	err = cmp.Or(stopped(ctx), err)
	if limit, reached := errors.AsType[*limitError](err); reached {
		return Result{Verdict: Incomplete, Explanation: limit.reason}, nil
	}
	return Result{}, err
}

// partition drops the operations that failed, and groups the rest by key if that is allowed.
func partition(operations []operation, perKey bool) (searches []*search, certain int) {
	var byKey valueMap[*search]
	for i := range operations {
		op := &operations[i]
		if op.failed {
			continue
		}
		if op.certain {
			certain++
		}
		key := &Null
		if perKey {
			key = &op.call.Key
		}
		part := byKey.at(key)
		if *part == nil {
			*part = &search{key: orNull(*key)}
			searches = append(searches, *part)
		}
		(*part).operations = append((*part).operations, op)
	}
	return searches, certain
}
