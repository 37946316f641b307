package suite_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/suite"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/counter"
	"github.com/lockstep/lockstep/internal/toy/toytest"
	"github.com/lockstep/lockstep/internal/workload"
	"github.com/lockstep/lockstep/model/tla"
)

const sum = "histories/sum"

func withHistory(h checker.History) checker.System {
	system := toy.System()
	system.Histories = []checker.History{h}
	return system
}

func TestFailingPlanIsShrunkSavedAndReplayed(t *testing.T) {
	s := open(t, withCode(plain))
	c := check(t, s, sum, verdict.Fail, "2 increments left 1", "plan: [1,1]")
	toytest.Contains(t, string(saved(t, c, "history.jsonl")), `"Increments":2`)
	data := saved(t, c, "schedule.json")
	schedule, err := workload.ReadSchedule([]byte("\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n")))
	must(t, err)
	for code, want := range map[*suite.Suite]verdict.Outcome{s: verdict.Reproduced, open(t, toy.System()): verdict.Conforms} {
		if r, err := code.ReplaySchedule(t.Context(), *schedule); err != nil || r.Result != want {
			t.Errorf("got %+v, %v; want %s", r, err, want)
		}
	}
	schedule.Plan = json.RawMessage(`{"delays":1}`)
	if _, err := s.ReplaySchedule(t.Context(), *schedule); err == nil {
		t.Error("a plan of another shape was run")
	}
	if _, err := workload.ReadSchedule([]byte(strings.Replace(string(data), `"version": 1`, `"version": 3`, 1))); err == nil {
		t.Error("a later version was read")
	}
}

// A register whose reads come from a cache that lags by one write.
func TestHistoryThatIsNotLinearizable(t *testing.T) {
	register, err := history.Builtin("register")
	must(t, err)
	stale := checker.Workload[[]bool, history.History]{
		Name: "stale",
		Draw: func(t *rapid.T, _ checker.Scope) []bool { return rapid.SliceOfN(rapid.Bool(), 1, 20).Draw(t, "writes") },
		Run: func(_ *checker.Env, writes []bool) (history.History, error) {
			var r history.Recorder
			cached, value := history.Null, history.Null
			for i, write := range writes {
				if write {
					cached, value = value, tla.Int(i)
					r.Invoke(0, "write", history.Null, value).OK(value)
				} else {
					r.Invoke(1, "read", history.Null, history.Null).OK(cached)
				}
			}
			return r.History(), nil
		},
		Judge: func(env *checker.Env, h history.History) error { return checker.Linearizable(env, register, h) },
	}
	if err := stale.Judge(&checker.Env{Context: t.Context()}, nil); !errors.Is(err, checker.ErrVacuous) {
		t.Errorf("an empty history gave %v", err)
	}
	c := check(t, open(t, withHistory(stale)), "histories/stale", verdict.Fail, "not linearizable", "read", "plan: [true,false]")
	toytest.Contains(t, string(saved(t, c, "history.jsonl")), `"invoke"`)
}

func TestWorkloadVerdicts(t *testing.T) {
	type sumWorkload = checker.Workload[[]int, toy.Tally]
	right, wrong := func() toy.Increment { return counter.New().Increment }, func() toy.Increment { return plain }
	failing := func(*checker.Env, []int) (toy.Tally, error) { return toy.Tally{}, errors.New("no route") }
	unjudged := func(runs int32, why error) func(*sumWorkload) {
		var calls atomic.Int32
		return func(w *sumWorkload) {
			w.Judge = func(*checker.Env, toy.Tally) error {
				if calls.Add(1) > runs {
					return nil
				}
				return why
			}
		}
	}
	for name, c := range map[string]struct {
		code   func() toy.Increment
		change func(*sumWorkload)
		want   verdict.Result
		says   string
	}{
		"a control that is rejected":     {wrong, func(w *sumWorkload) { w.Control = true }, verdict.Pass, ""},
		"a control that is not":          {right, func(w *sumWorkload) { w.Control = true }, verdict.Fail, "none of 20 control runs"},
		"a control that cannot even run": {wrong, func(w *sumWorkload) { w.Control, w.Run = true, failing }, verdict.Fail, "no route"},
		"a judge that gives up once":     {right, unjudged(1, checker.ErrIncomplete), verdict.Incomplete, "only 19 of 20"},
		"a few empty runs":               {right, unjudged(9, checker.ErrVacuous), verdict.Pass, ""},
		"many empty runs":                {right, unjudged(10, checker.ErrVacuous), verdict.Incomplete, "nothing to judge"},
		"a judge that panics": {wrong, func(w *sumWorkload) {
			w.Control, w.Judge = true, func(*checker.Env, toy.Tally) error { panic("boom") }
		}, verdict.Fail, "panic: boom"},
		"a leak": {right, func(w *sumWorkload) {
			w.Run = func(*checker.Env, []int) (toy.Tally, error) { go time.Sleep(time.Hour); return toy.Tally{}, nil }
		}, verdict.Fail, "outlived"},
	} {
		t.Run(name, func(t *testing.T) {
			w := toy.Sum(c.code)
			c.change(&w)
			check(t, open(t, withHistory(w)), sum, c.want, c.says)
		})
	}
}

func TestPlansFollowTheSeed(t *testing.T) {
	plans := func(seed uint64) (all string) {
		s := open(t, toy.System())
		s.Options.Seed = seed
		for i := range 5 {
			all += string(trialOf(t, s, i).Schedule.Plan)
		}
		return all
	}
	if first, again, other := plans(1), plans(1), plans(2); first != again || first == other {
		t.Errorf("seed 1: %s, again: %s, seed 2: %s", first, again, other)
	}
}

func TestFaultsAreOfferedOnlyUnderStressAndAlwaysHealed(t *testing.T) {
	server := &fakeServer{}
	w := toy.Sum(nil)
	w.Run = func(env *checker.Env, _ []int) (toy.Tally, error) {
		_, err := env.Inject("pause")
		return toy.Tally{}, err
	}
	system := withHistory(w)
	system.Real = &checker.Backend{Start: func(context.Context, checker.ServerOptions) (checker.Server, error) { return server, nil }}
	s := open(t, system)
	s.Options.Real = true
	check(t, s, sum, verdict.Incomplete, "does not offer")
	s.Options.Stress = true
	trial := trialOf(t, s, 0)
	if trial.Result != verdict.Pass || !slices.Equal(trial.Schedule.Scope.Faults, trial.Injected) || server.hurt != 1 || server.healed != 1 {
		t.Errorf("%+v on %+v", trial, server)
	}
}

func trialOf(t *testing.T, s *suite.Suite, number int) *workload.Trial {
	t.Helper()
	runner, err := s.Runner(t.Context(), s.Workloads()[0])
	must(t, err)
	trial, err := runner.Trial(t.Context(), number)
	must(t, err)
	return trial
}

func TestRapidsFlagsAreLeftAloneOutsideAChild(t *testing.T) {
	s := open(t, withCode(plain))
	s.Options.InChild = false
	must(t, flag.Set("rapid.seed", "0"))
	check(t, s, sum, verdict.Fail, "increments left")
	if seed := flag.Lookup("rapid.seed").Value.String(); seed != "0" {
		t.Errorf("-rapid.seed is now %s", seed)
	}
}
