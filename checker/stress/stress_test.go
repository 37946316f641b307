package stress_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/stress"
	"github.com/lockstep/lockstep/internal/toy"
)

// server offers one fault, and ends its own goroutines when it is closed.
type server struct{ closed chan struct{} }

func (s server) Close() error { close(s.closed); return nil }

func (server) Faults() map[string]checker.Fault {
	return map[string]checker.Fault{"kill": func() (func() error, error) { return func() error { return nil }, nil }}
}

func campaign(ctx context.Context, t *testing.T, o stress.Options, run func(*checker.Env, int) error) (*stress.Campaign, string) {
	t.Helper()
	system := toy.System()
	system.Real = &checker.Backend{Start: func(context.Context, checker.ServerOptions) (checker.Server, error) {
		return server{make(chan struct{})}, nil
	}}
	system.Histories = []checker.History{checker.Workload[int, int]{
		Name:  "w",
		Draw:  func(t *rapid.T, _ checker.Scope) int { return rapid.IntRange(0, 1e6).Draw(t, "n") },
		Run:   func(env *checker.Env, n int) (int, error) { return n, run(env, n) },
		Judge: func(*checker.Env, int) error { return nil },
	}}
	s, err := checker.Open(system, checker.Options{Tree: checker.TreeAt("../.."), Real: true, Stress: true, Seed: 7, Out: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	c, err := stress.Run(ctx, s, o)
	if err != nil {
		t.Fatal(err)
	}
	var verdicts []string
	for _, check := range c.Checks {
		verdicts = append(verdicts, check.Name+" "+string(check.Result))
	}
	return c, strings.Join(verdicts, ", ")
}

func TestVerdicts(t *testing.T) {
	var kept [][]byte
	var once sync.Once
	for name, c := range map[string]struct {
		run  func(*checker.Env, int) error
		want string
	}{
		"sound": {func(*checker.Env, int) error { return nil }, "w pass, goroutines pass, heap pass"},
		"a heap that grows": {func(*checker.Env, int) error {
			kept = append(kept, make([]byte, 1<<20))
			return nil
		}, "w pass, goroutines pass, heap fail"},
		"one goroutine left": {func(*checker.Env, int) error {
			once.Do(func() { go func() { <-t.Context().Done() }() })
			return nil
		}, "w pass, goroutines fail, heap pass"},
		"goroutines that pile up until the server closes": {func(env *checker.Env, _ int) error {
			go func() { <-env.Server.(server).closed }()
			return nil
		}, "w pass, goroutines fail, heap pass"},
		"nothing happened": {func(*checker.Env, int) error { return checker.ErrVacuous }, "w incomplete"},
		"nothing judged":   {func(*checker.Env, int) error { return checker.ErrIncomplete }, "w incomplete"},
	} {
		if _, got := campaign(t.Context(), t, stress.Options{Runs: 24}, c.run); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestAFailureIsShrunkAndSaved(t *testing.T) {
	c, verdicts := campaign(t.Context(), t, stress.Options{For: time.Hour}, func(_ *checker.Env, n int) error {
		if n >= 1000 {
			return errors.New("too large")
		}
		return nil
	})
	if verdicts != "w fail" {
		t.Fatal(verdicts)
	}
	data, _ := os.ReadFile(c.Checks[0].Saved[0])
	if schedule, err := checker.ReadSchedule(data); err != nil || schedule == nil || string(schedule.Plan) != "1000" {
		t.Errorf("%v: %s", err, data)
	}
}

func TestShardsMakeTheWhole(t *testing.T) {
	plans := func(shards ...stress.Shard) (all []int) {
		for _, shard := range shards {
			campaign(t.Context(), t, stress.Options{Runs: 7, Shard: shard}, func(_ *checker.Env, n int) error {
				all = append(all, n)
				return nil
			})
		}
		return slices.Sorted(slices.Values(all))
	}
	whole, parts := plans(stress.Shard{}), plans(stress.Shard{Index: 1, Count: 3}, stress.Shard{Index: 2, Count: 3}, stress.Shard{Index: 3, Count: 3})
	if len(whole) != 7 || !slices.Equal(whole, parts) {
		t.Error(whole, parts)
	}
	if _, verdicts := campaign(t.Context(), t, stress.Options{Runs: 1, Shard: stress.Shard{Index: 2, Count: 2}}, nil); verdicts != "w incomplete" {
		t.Error("an empty shard:", verdicts)
	}
	for _, text := range []string{"", "2", "0/2", "3/2", "1/0", "-1/2", "1/2/3", "1/99999999999999999999"} {
		if new(stress.Shard).Set(text) == nil {
			t.Errorf("the shard %q was accepted", text)
		}
	}
}

func TestFaultsAreCounted(t *testing.T) {
	c, _ := campaign(t.Context(), t, stress.Options{Runs: 3}, func(env *checker.Env, _ int) error {
		_, err := env.Inject("kill")
		return err
	})
	if c.FaultSummary() != "kill 3" || len(c.Checks) != 2 || !strings.Contains(c.Notes[0], "too short") {
		t.Errorf("%+v", c)
	}
}

func TestAnInterruptIsNoPass(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	_, verdicts := campaign(ctx, t, stress.Options{Runs: 100, Progress: func(stress.Sample) { interrupt() }}, func(*checker.Env, int) error { return nil })
	if verdicts != "w incomplete" {
		t.Error(verdicts)
	}
}
