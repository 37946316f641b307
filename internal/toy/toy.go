// Package toy is a small system, with a spec, safeguards and a workload, on which the checker's own tests run.
package toy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/toy/counter"
	"github.com/lockstep/lockstep/model/tla"
)

// Dir holds the spec, the manifest, the traces and the patches.
const Dir = "internal/toy/testdata"

// Increment is the code under test.
type Increment func(context.Context, counter.Store) error

// System returns the toy system on its own library.
func System() checker.System { return With(func() Increment { return counter.New().Increment }) }

// With returns the toy system on other code.
func With(code func() Increment) checker.System {
	return checker.System{
		Name:      "toy",
		Manifest:  Dir + "/manifest.json",
		Drive:     func(env *checker.Env) (checker.Driver, error) { return newDriver(env, code()), nil },
		Histories: []checker.History{Sum(code)},
	}
}

// Driver holds each worker's calls to the store.
type Driver struct {
	env       *checker.Env
	increment Increment
	gate      checker.Gate[call, error]

	mu    sync.Mutex
	value int
	pc    map[string]string
}

type call struct{ action, worker string }

func newDriver(env *checker.Env, increment Increment) *Driver {
	return &Driver{env: env, increment: increment, pc: map[string]string{}}
}

// Do implements checker.Driver.
func (d *Driver) Do(action tla.Action) error {
	worker := action.Arg("w").Text()
	switch action.Name {
	case "Start":
		d.set(worker, "waiting")
		go func() {
			if d.increment(d.env.Context, gatedStore{d, worker}) == nil {
				d.set(worker, "done")
			} else {
				d.set(worker, "failed")
			}
		}()
		return nil
	case "Read", "Write":
		return d.gate.Release(checker.Is(call{action.Name, worker}), nil)
	case "Fail":
		return d.gate.Release(checker.Is(call{"Read", worker}), errors.New("the store is down"))
	}
	return checker.ErrUnknownAction
}

// Observe implements checker.Driver.
func (d *Driver) Observe() (tla.State, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var pc []tla.Pair
	for _, worker := range d.env.Constants["Workers"].Members() {
		pc = append(pc, tla.Pair{Key: worker, Value: tla.String(cmp.Or(d.pc[worker.Text()], "idle"))})
	}
	return tla.State{"value": tla.Int(d.value), "pc": tla.Function(pc...)}, nil
}

// Held implements checker.Holder.
func (d *Driver) Held() []tla.Action {
	var held []tla.Action
	for _, c := range d.gate.Held() {
		held = append(held, tla.Action{Name: c.action, Args: []tla.Arg{{Name: "w", Value: tla.ModelValue(c.worker)}}})
	}
	return held
}

// Settle implements checker.Settler.
func (d *Driver) Settle() error {
	d.gate.Open(nil)
	return nil
}

func (d *Driver) set(worker, pc string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pc[worker] = pc
	d.env.Log.Debug("moved", "worker", worker, "pc", pc)
}

type gatedStore struct {
	*Driver
	worker string
}

func (s gatedStore) Read(ctx context.Context) (int, error) {
	s.set(s.worker, "reading")
	fault, err := s.gate.Hold(ctx, call{"Read", s.worker})
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.value, cmp.Or(err, fault)
}

func (s gatedStore) Write(ctx context.Context, value int, accept func(int) bool) bool {
	s.set(s.worker, "writing")
	_, _ = s.gate.Hold(ctx, call{"Write", s.worker}) // once the run has ended, the write does no harm
	s.mu.Lock()
	defer s.mu.Unlock()
	if !accept(s.value) {
		return false
	}
	s.value = value
	return true
}

// Tally is what a run of Sum leaves.
type Tally struct{ Increments, Value int }

// Sum is a workload whose plan gives each concurrent increment its store's delay, in milliseconds.
func Sum(code func() Increment) checker.Workload[[]int, Tally] {
	return checker.Workload[[]int, Tally]{
		Name: "sum",
		Runs: 20,
		Draw: func(t *rapid.T, _ checker.Scope) []int {
			return rapid.SliceOfN(rapid.IntRange(1, 9), 1, 8).Draw(t, "delays")
		},
		Run: func(env *checker.Env, delays []int) (Tally, error) {
			var clients sync.WaitGroup
			increment, number := code(), &number{}
			for _, delay := range delays {
				clients.Go(func() { _ = increment(env.Context, slowStore{number, time.Duration(delay) * time.Millisecond}) })
			}
			clients.Wait()
			return Tally{len(delays), number.value}, nil
		},
		Judge: func(_ *checker.Env, tally Tally) error {
			if tally.Value != tally.Increments {
				return fmt.Errorf("%d increments left %d", tally.Increments, tally.Value)
			}
			return nil
		},
	}
}

type number struct {
	sync.Mutex
	value int
}

type slowStore struct {
	*number
	delay time.Duration
}

func (s slowStore) Read(context.Context) (int, error) {
	defer time.Sleep(s.delay)
	s.Lock()
	defer s.Unlock()
	return s.value, nil
}

func (s slowStore) Write(_ context.Context, value int, accept func(int) bool) bool {
	s.Lock()
	defer s.Unlock()
	if !accept(s.value) {
		return false
	}
	s.value = value
	return true
}
