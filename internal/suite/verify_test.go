package suite_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/suite"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/counter"
	"github.com/lockstep/lockstep/internal/toy/toytest"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

const (
	spec         = toytest.Spec
	config       = toytest.Config
	manifestFile = toytest.Manifest
	tour         = "conformance/Counter"
)

func TestEveryStageIsListedInOrderAndPasses(t *testing.T) {
	s := open(t, toy.System())
	var names []string
	for _, c := range s.Checks() {
		names = append(names, strings.TrimPrefix(c.ID(), "toy/"))
		check(t, s, names[len(names)-1], verdict.Pass)
	}
	want := "model/Counter model/every-action counterexamples/Locking counterexamples/CompareAndSet counterexamples/UnlockOnError " +
		"counterexamples/scenarios/one-by-one conformance/Counter conformance/every-action histories/sum"
	if got := strings.Join(names, " "); got != want {
		t.Error(got)
	}
}

func TestDeepModelIsTouredOnlyInADeepCheck(t *testing.T) {
	deep := edit{manifestFile, `"check"`, `"deep"`}
	check(t, open(t, toy.System(), deep), "conformance/every-action", verdict.Incomplete, "no model")
	s := open(t, toy.System(), deep)
	s.Options.Deep = true
	toytest.Contains(t, check(t, s, tour, verdict.Pass).Summary, "all ")
}

func TestWrongSpecFailsWithItsCounterexample(t *testing.T) {
	s := open(t, toy.System(), edit{spec, "seen[w] + 1", "seen[w] + 2"})
	c := check(t, s, "model/Counter", verdict.Fail, "breaks NoLostUpdate")
	toytest.Contains(t, c.Failure(), "Write(a)", "value: 0 -> 2", "why:    after step 3, ", "where value = 2", "repeat: again toy/model/Counter")
	toytest.Contains(t, string(saved(t, c, "failure.txt")), "seed 1")
	if file, err := itf.Read(saved(t, c, "trace.itf.json")); err != nil || file.Property != "NoLostUpdate" || len(file.Trace.Steps) != 4 {
		t.Errorf("saved %+v, %v", file, err)
	}
}

func TestFaultsInSpecsAndManifests(t *testing.T) {
	unreachable := edit{spec, `Next == \E w \in Workers :`, "Reset == value > 9 /\\ UNCHANGED vars\nNext == Reset \\/ \\E w \\in Workers :"}
	for name, c := range map[string]struct {
		edit        edit
		check, says string
		want        verdict.Result
	}{
		"an action that never fires":     {unreachable, "model/every-action", "no model ever takes Reset", verdict.Fail},
		"an action that no walk takes":   {unreachable, "conformance/every-action", "no walk made the code take Reset", verdict.Fail},
		"a deadlock":                     {edit{config, "CHECK_DEADLOCK FALSE", ""}, "model/Counter", "nothing can happen (if that is intended, set CHECK_DEADLOCK FALSE)", verdict.Fail},
		"unfair to writes":               {edit{spec, ` /\ WF_vars(Write(w))`, ""}, "model/Counter", "breaks Finishes", verdict.Fail},
		"a safeguard quietly off":        {edit{config, "Locking = TRUE", "Locking = FALSE"}, "model/Counter", "[Locking] off", verdict.Fail},
		"no property":                    {edit{config, "INVARIANT NoLostUpdate\nPROPERTY Finishes", ""}, "model/Counter", "no invariant", verdict.Incomplete},
		"no model to check":              {edit{manifestFile, `"check", `, ""}, "model/every-action", "no model", verdict.Incomplete},
		"no model to conform to":         {edit{manifestFile, `, "tour"`, ""}, "conformance/every-action", "no model", verdict.Incomplete},
		"a stale state":                  {edit{spec, "seen[w] + 1", "seen[w] + 2"}, "counterexamples/Locking", "value is 2 in the spec and 1 in the trace", verdict.Fail},
		"a stale action":                 {edit{spec, `Read(w) == /\`, `Read(w) == /\ In({"idle"}) # {} /\`}, "counterexamples/Locking", "cannot happen", verdict.Fail},
		"a trace that breaks nothing":    {edit{spec, "value = Card", "value <= Card"}, "counterexamples/Locking", "does not break NoLostUpdate", verdict.Fail},
		"a trace of other safeguards":    {edit{manifestFile, `, "maskers": ["CompareAndSet"]`, ""}, "counterexamples/Locking", "not those in the manifest", verdict.Fail},
		"a scenario of other actions":    {edit{manifestFile, `"Start(a)"`, `"Start(b)"`}, "counterexamples/scenarios/one-by-one", "actions are not", verdict.Fail},
		"a missing trace":                {edit{manifestFile, `"one-by-one"`, `"other"`}, "counterexamples/scenarios/other", "does not exist yet; `lockstep traces` writes it", verdict.Fail},
		"a truncated trace":              {edit{toy.Dir + "/traces/Locking.itf.json", "\n  ]\n}", ""}, "counterexamples/Locking", "Locking.itf.json", verdict.Fail},
		"a liveness property, no goal":   {edit{manifestFile, `"Finishes": "Quiet"`, ""}, "counterexamples/UnlockOnError", "goal", verdict.Incomplete},
		"a variable that is not covered": {edit{manifestFile, `"seen", `, ""}, tour, "does not observe the variable seen", verdict.Fail},
	} {
		t.Run(name, func(t *testing.T) { check(t, open(t, toy.System(), c.edit), c.check, c.want, c.says) })
	}
}

func TestBadInputIsNotAVerdict(t *testing.T) {
	for says, e := range map[string]edit{
		"Counter.tla:":              {spec, "Init ==", "Init == ="},
		"did you mean locked":       {manifestFile, `"locked"`, `"lockd"`},
		"did you mean NoLostUpdate": {config, "NoLostUpdate", "NoLostUpdat"},
		"zero":                      {spec, "seen[w] + 1", `seen[w] \div 0`},
	} {
		id := "toy/model/Counter"
		if e[0] == manifestFile {
			id = "toy/model/every-action"
		}
		c, err := open(t, toy.System(), e).Run(t.Context(), id)
		if !verdict.IsInputError(err) || c.Result != verdict.Fail {
			t.Errorf("%v gave %s and %v", e, c.Result, err)
		} else if says != "zero" {
			toytest.Contains(t, err.Error(), says)
		}
	}
	_, err := suite.Select(open(t, toy.System()).Checks(), []string{"model", "conformence"})
	toytest.Contains(t, err.Error(), "did you mean conformance")
}

func TestFaultsInDriversAndCode(t *testing.T) {
	driver := func(hooks tampered) checker.System { return tamper(toy.System(), hooks) }
	for name, c := range map[string]struct {
		system checker.System
		step   int
		says   []string
	}{
		"adds two": {withLocked(true, func(ctx context.Context, s counter.Store) error { return add(ctx, s, 2) }), 3,
			[]string{"Write(a)", "value: the model expects 1, the code shows 2", "steps that were possible: "}},
		"takes no lock":  {withCode(plain), 2, []string{`]: the model expects "waiting", the code shows "reading"`}},
		"keeps the lock": {withLocked(false, plain), 3, []string{`the code shows "waiting"`}},
		"lacks an action": {driver(tampered{do: at("Fail", func() error { return checker.ErrUnknownAction })}), 2,
			[]string{"handle Fail in the driver, or declare it internal"}},
		"declines": {driver(tampered{do: at("Write", func() error { return checker.ErrDeclined })}), 3, []string{"the model allows Write(a)"}},
		"panics":   {driver(tampered{do: at("Write", func() error { panic("boom") })}), 3, []string{"panic: boom", "verify_test.go"}},
		"blocks":   {driver(tampered{do: at("Start", func() error { select {} })}), 1, []string{"blocked for good", "verify_test.go"}},
		"leaks": {driver(tampered{do: at("Read", func() error { go func() { select {} }(); return nil })}), 2,
			[]string{"goroutines outlived the run", "verify_test.go"}},
		"misspells a variable": {driver(tampered{observe: func(s tla.State) { s["sean"] = tla.Int(0) }}), 0, []string{"did you mean seen"}},
		"makes a stray call": {driver(tampered{held: func(held []tla.Action) []tla.Action { return append(held, tla.Action{Name: "Write"}) }}), 0,
			[]string{"makes a call for Write"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, c.system)
			failed := check(t, s, tour, verdict.Fail, c.says...)
			if failed.Replay.Step != c.step {
				t.Errorf("it was shrunk to step %d, want %d", failed.Replay.Step, c.step)
			}
			file, err := itf.Read(saved(t, failed, "trace.itf.json"))
			must(t, err)
			replayIs(t, s, file, verdict.Diverged, c.step)
			replayIs(t, open(t, toy.System()), file, verdict.Conforms, len(file.Trace.Steps)-1)
		})
	}
}

func TestVariableThatIsNeverKnownFails(t *testing.T) {
	s := open(t, tamper(toy.System(), tampered{observe: func(s tla.State) { s["value"] = tla.Value{} }}))
	check(t, s, tour, verdict.Fail, "never gave a value for value")
}

func TestHangIsAFailure(t *testing.T) {
	var mu sync.Mutex
	mu.Lock()
	defer mu.Unlock()
	s := open(t, tamper(toy.System(), tampered{do: at("Start", func() error {
		mu.Lock()
		defer mu.Unlock()
		return nil
	})}))
	s.Options.Timeout = 500 * time.Millisecond
	check(t, s, tour, verdict.Fail, "no progress for 500ms")
}

func TestCodeThatHoldsAMutexAtAGate(t *testing.T) {
	system := toy.With(func() toy.Increment {
		var mu sync.Mutex
		return func(ctx context.Context, store counter.Store) error {
			mu.Lock()
			defer mu.Unlock()
			return plain(ctx, store)
		}
	})
	system.Timing.Mutexes = true
	check(t, open(t, system), tour, verdict.Pass)
}

type fakeServer struct {
	closed, hurt, healed int
}

func (s *fakeServer) Close() error { s.closed++; return nil }

func (s *fakeServer) Faults() map[string]checker.Fault {
	return map[string]checker.Fault{"pause": func() (func() error, error) {
		s.hurt++
		return func() error { s.healed++; return nil }, nil
	}}
}

func TestRealBackEndStartsOnceAndIsStopped(t *testing.T) {
	var dirs []string
	server, system := &fakeServer{}, toy.System()
	system.Real = &checker.Backend{Start: func(_ context.Context, o checker.ServerOptions) (checker.Server, error) {
		dirs = append(dirs, o.Dir)
		return server, os.WriteFile(filepath.Join(o.Dir, "data"), nil, 0o600)
	}}
	s := open(t, system)
	s.Options.Real = true
	toytest.Contains(t, check(t, s, tour, verdict.Pass).Summary, "at random")
	check(t, s, "conformance/every-action", verdict.Pass)
	check(t, s, "histories/sum", verdict.Pass)
	must(t, s.Close())
	if _, err := os.Stat(dirs[0]); len(dirs) != 1 || server.closed != 1 || err == nil {
		t.Errorf("started %d times, closed %d times, and its folder: %v", len(dirs), server.closed, err)
	}
}

func TestMissingServerIsIncomplete(t *testing.T) {
	system := toy.System()
	system.Real = &checker.Backend{Start: func(context.Context, checker.ServerOptions) (checker.Server, error) {
		return nil, errors.New("no such program")
	}}
	s := open(t, system)
	s.Options.Real = true
	for _, name := range []string{"counterexamples/Locking", tour, "histories/sum"} {
		check(t, s, name, verdict.Incomplete, "no such program")
	}
}

func TestInterruptIsIncomplete(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := open(t, tamper(toy.System(), tampered{do: at("Write", func() error { cancel(); return nil })}))
	c, err := s.Run(ctx, "toy/"+tour)
	if err != nil || c.Result != verdict.Incomplete || c.Files != nil {
		t.Errorf("got %+v, %v", c, err)
	}
}
