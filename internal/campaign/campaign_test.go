package campaign_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/campaign"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/suite"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/workload"
)

// server offers one fault, and ends its own goroutines when it is closed.
type server struct{ closed chan struct{} }

func (s server) Close() error { close(s.closed); return nil }

func (server) Faults() map[string]checker.Fault {
	return map[string]checker.Fault{"kill": func() (func() error, error) { return func() error { return nil }, nil }}
}

// outcome is what a campaign returned.
type outcome struct {
	verdict.Campaign
	Checks verdict.Checks
}

func play(ctx context.Context, t *testing.T, size campaign.Size, run func(*checker.Env, int) error) (outcome, string) {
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
	s, err := suite.Open(system, suite.Options{Tree: module.At("../.."), Real: true, Stress: true, Seed: 7, InChild: true})
	if err != nil {
		t.Fatal(err)
	}
	size.Shard = cmp.Or(size.Shard, 1)
	size.Shards = cmp.Or(size.Shards, 1)
	figures, checks, err := campaign.Run(ctx, s, size, func(verdict.Sample) {})
	c := outcome{figures, checks}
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
		if _, got := play(t.Context(), t, campaign.Size{Runs: 24}, c.run); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestAFailureIsShrunk(t *testing.T) {
	c, verdicts := play(t.Context(), t, campaign.Size{For: time.Hour}, func(_ *checker.Env, n int) error {
		if n >= 1000 {
			return errors.New("too large")
		}
		return nil
	})
	if verdicts != "w fail" {
		t.Fatal(verdicts)
	}
	data := c.Checks[0].Files[save.Schedule]
	if schedule, err := workload.ReadSchedule(data); err != nil || schedule == nil || string(schedule.Plan) != "1000" {
		t.Errorf("%v: %s", err, data)
	}
}

func TestShardsMakeTheWhole(t *testing.T) {
	plans := func(shards int) (all []int) {
		for shard := range shards {
			play(t.Context(), t, campaign.Size{Runs: 7, Shard: shard + 1, Shards: shards}, func(_ *checker.Env, n int) error {
				all = append(all, n)
				return nil
			})
		}
		return slices.Sorted(slices.Values(all))
	}
	whole, parts := plans(1), plans(3)
	if len(whole) != 7 || !slices.Equal(whole, parts) {
		t.Error(whole, parts)
	}
	if _, verdicts := play(t.Context(), t, campaign.Size{Runs: 1, Shard: 2, Shards: 2}, nil); verdicts != "w incomplete" {
		t.Error("an empty shard:", verdicts)
	}
}

func TestFaultsAreCounted(t *testing.T) {
	c, _ := play(t.Context(), t, campaign.Size{Runs: 3}, func(env *checker.Env, _ int) error {
		_, err := env.Inject("kill")
		return err
	})
	if !slices.Contains(c.Notes, "faults injected: kill 3") || len(c.Checks) != 2 || !strings.Contains(c.Notes[0], "too short") {
		t.Errorf("%+v", c)
	}
}

func TestAnInterruptIsNoPass(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	_, verdicts := play(ctx, t, campaign.Size{Runs: 100}, func(*checker.Env, int) error {
		interrupt()
		return nil
	})
	if verdicts != "w incomplete" {
		t.Error(verdicts)
	}
}
