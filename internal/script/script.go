// Package script is for workloads that take one random step at a time. After each step they
// compare the library with what its manual promises, so they can be exact where a history cannot.
package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/sandbox"
)

// realPatience is how long anything may take on real time, on a busy machine.
const realPatience = 30 * time.Second

// A Step names an act. Its numbers choose among that act's arguments, through [Pick].
type Step struct {
	Do string `json:"do"`
	A  uint   `json:"a,omitempty"`
	B  uint   `json:"b,omitempty"`
	C  uint   `json:"c,omitempty"`
}

// Acts are what the steps can do to a run of type R, by name. An error is a broken promise.
// An act that is listed under a second name is drawn twice as often.
type Acts[R any] map[string]func(R, Step) error

// Draw generates steps.
func (acts Acts[R]) Draw(t *rapid.T) []Step {
	names := slices.Sorted(maps.Keys(acts))
	step := rapid.Custom(func(t *rapid.T) Step {
		return Step{Do: Pick(names, Even(t, "do")), A: Even(t, "a"), B: Even(t, "b"), C: Even(t, "c")}
	})
	// rapid favours short lists, so the steps are a list of lists.
	return slices.Concat(rapid.SliceOfN(rapid.SliceOfN(step, 1, 6), 1, 6).Draw(t, "steps")...)
}

// Even draws a number below 1,024 for [Pick], all about equally likely. Rapid's own numbers favour the ends of their range.
func Even(t *rapid.T, label string) uint {
	const bits = 10
	var number uint
	for _, set := range rapid.SliceOfN(rapid.Bool(), bits, bits).Draw(t, label) {
		number *= 2
		if set {
			number++
		}
	}
	return number
}

// Choose draws one of the choices, all about equally likely. It shrinks to the first.
func Choose[T any](t *rapid.T, label string, choices ...T) T { return Pick(choices, Even(t, label)) }

// Pick returns the choice that a step's number stands for.
func Pick[T any](choices []T, number uint) T { return choices[number%uint(len(choices))] }

// Play takes the steps, and calls check before the first and after each.
func (acts Acts[R]) Play(run R, steps []Step, check func() error) error {
	if err := check(); err != nil {
		return fmt.Errorf("before the first step: %w", err)
	}
	for i, step := range steps {
		act, known := acts[step.Do]
		if !known {
			return verdict.InputErrorf("the plan has the unknown step %q", step.Do)
		}
		err := act(run, step)
		if err == nil {
			err = check()
		}
		if err != nil {
			return fmt.Errorf("step %d, %s: %w", i+1, step.Do, err)
		}
	}
	return nil
}

// SimOnly is a number of real runs that leaves a workload out on the real back end.
const SimOnly = -1

// Workload makes a workload of a function that judges a plan as it plays it.
func Workload[Plan any](name string, runs, realRuns int, draw func(*rapid.T, checker.Scope) Plan, play func(*checker.Env, Plan) error) checker.History {
	return checker.Workload[Plan, struct{}]{
		Name: name, Runs: runs, RealRuns: realRuns, Draw: draw,
		Run:   func(env *checker.Env, plan Plan) (struct{}, error) { return struct{}{}, play(env, plan) },
		Judge: func(*checker.Env, struct{}) error { return nil },
	}
}

// Expect returns an error unless a promise holds.
func Expect(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Within waits for check to pass. The limit counts on fake time only, where load cannot break it.
func Within(env *checker.Env, limit time.Duration, check func() error) error {
	if env.Server != nil {
		return checker.Persist(env.Context, realPatience, check)
	}
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; ; pause *= 2 {
		Rest()
		err := check()
		if err == nil {
			return nil
		}
		if limit == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %v, %w", limit, err)
		}
		time.Sleep(min(pause, time.Until(deadline)))
	}
}

// Rest returns, on fake time, once all other goroutines are blocked. Its length is no round number, so that no timer is due at its end.
func Rest() { time.Sleep(9973 * time.Nanosecond) }

// WatchGoroutines counts the goroutines of a library at rest. The function that it returns fails if, at rest
// again, there are more of some kind. So it finds those that pile up while the library runs, and end
// when it is closed. It does nothing on real time, where runs cannot be told apart.
func WatchGoroutines(env *checker.Env, library string) (check func() error) {
	if env.Server != nil {
		return func() error { return nil }
	}
	path := "impl/" + library
	Rest()
	before := sandbox.Goroutines(path)
	return func() error {
		Rest()
		after := sandbox.Goroutines(path)
		var leaks []error
		for _, function := range slices.Sorted(maps.Keys(after)) {
			if after[function] > before[function] {
				leaks = append(leaks, fmt.Errorf("the goroutines in %s grew from %d to %d while the library ran", function, before[function], after[function]))
			}
		}
		return errors.Join(leaks...)
	}
}
