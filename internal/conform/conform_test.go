package conform_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/conform"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// load makes a model of x and y, which start as 0.
func load(t testing.TB, body, more string) *model.Model {
	t.Helper()
	text := "---- MODULE M ----\nEXTENDS Integers\nVARIABLES x, y\nInit == x = 0 /\\ y = 0\n" + body + "\n===="
	m, err := model.Load(model.Source{FS: fstest.MapFS{"M.tla": {Data: []byte(text)}}, Spec: "M.tla", ConfigText: "INIT Init NEXT Next " + more})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// point is code with two numbers.
type point struct {
	x, y int
	step func(*point, tla.Action) error
}

func (p *point) Do(action tla.Action) error { return p.step(p, action) }
func (p *point) Observe() (tla.State, error) {
	return tla.State{"x": tla.Int(p.x), "y": tla.Int(p.y)}, nil
}

func bind(step func(*point, tla.Action) error) checker.Binding {
	return checker.Binding{Workers: 2, Drive: func(*checker.Env) (checker.Driver, error) { return &point{step: step}, nil }}
}

func torus(t testing.TB, size int) *model.Model {
	return load(t, fmt.Sprintf(`Right == x' = (x + 1) %% %d /\ y' = y
Up == y' = (y + 1) %% %[1]d /\ x' = x
Next == Right \/ Up`, size), "")
}

func move(p *point, action tla.Action, size int) {
	if action.Name == "Right" {
		p.x = (p.x + 1) % size
	} else {
		p.y = (p.y + 1) % size
	}
}

func expect(t *testing.T, m *model.Model, b checker.Binding, o conform.Options, want verdict.Outcome) *verdict.Conformance {
	t.Helper()
	r, err := run(t.Context(), m, b, o)
	if err != nil {
		t.Fatal(err)
	}
	if r.Result != want {
		t.Fatalf("%s, want %s: %s", r.Result, want, r.Cause)
	}
	return r
}

func TestTourFindsAnyOneWrongTransitionByAShortestTrace(t *testing.T) {
	const size = 8
	m := torus(t, size)
	rapid.Check(t, func(rt *rapid.T) {
		x, y := rapid.IntRange(0, size-1).Draw(rt, "x"), rapid.IntRange(0, size-1).Draw(rt, "y")
		wrong := rapid.SampledFrom([]string{"Right", "Up"}).Draw(rt, "action")
		r, err := run(t.Context(), m, bind(func(p *point, action tla.Action) error {
			if p.x != x || p.y != y || action.Name != wrong {
				move(p, action, size)
			}
			return nil
		}), conform.Options{})
		if err != nil || r.Result != verdict.Diverged || r.Replay.Step != x+y+1 {
			rt.Fatalf("got %+v, %v", r, err)
		}
	})
}

func TestTourTakesEveryTransitionInFewResets(t *testing.T) {
	const size = 40
	var taken [size][size][2]atomic.Bool
	r := expect(t, torus(t, size), bind(func(p *point, action tla.Action) error {
		taken[p.x][p.y][len(action.Name)%2].Store(true)
		move(p, action, size)
		return nil
	}), conform.Options{}, verdict.Conforms)
	for i := range size * size * 2 {
		if !taken[i/2/size][i/2%size][i%2].Load() {
			t.Fatalf("transition %d was never taken", i)
		}
	}
	if r.Transitions != 3200 || r.Covered != 3200 || !r.Exhaustive || r.Walks > 5 || r.Steps > 2*r.Transitions {
		t.Errorf("got %+v", r)
	}
}

func TestWalksThroughAnEndlessModelFindAFaultThatDependsOnHistory(t *testing.T) {
	m := load(t, "Right == x' = x + 1 /\\ y' = y\nStay == UNCHANGED <<x, y>>\nNext == Right \\/ Stay", "")
	b := bind(nil)
	b.Drive = func(*checker.Env) (checker.Driver, error) {
		stays := 0
		return &point{step: func(p *point, action tla.Action) error {
			if action.Name == "Stay" {
				stays++
			} else if stays < 3 {
				p.x++
			}
			return nil
		}}, nil
	}
	r := expect(t, m, b, conform.Options{MaxTransitions: 100, Seed: 3}, verdict.Diverged)
	if r.Exhaustive || r.Replay.Step != 4 {
		t.Errorf("shrunk to %d steps:\n%s", r.Replay.Step, r.Replay.Table())
	}
}

func TestChoicesThatTheCodeNeverMakesAreNotCovered(t *testing.T) {
	m := load(t, `Next == x < 3 /\ x' = x + 1 /\ y' \in {0, 1}`, "")
	r := expect(t, m, bind(func(p *point, _ tla.Action) error { p.x, p.y = p.x+1, 1; return nil }), conform.Options{}, verdict.Conforms)
	if r.Transitions != 10 || r.Covered != 3 || len(r.Notes) != 1 {
		t.Errorf("got %+v", r)
	}
	// A fault behind the code's own choices is still reached.
	expect(t, m, bind(func(p *point, _ tla.Action) error { p.x, p.y = p.x+1, max(1, p.x); return nil }), conform.Options{}, verdict.Diverged)
}

// veiled is a point that does not show x.
type veiled struct{ point }

func (v *veiled) Observe() (tla.State, error) { return tla.State{"y": tla.Int(v.y)}, nil }

func TestRefusingOrIgnoringStepsIsNoPass(t *testing.T) {
	for name, c := range map[string]struct {
		spec, cause string
		answer      error
	}{
		"may be lost":    {`Send == y = 0 /\ y' \in {0, 1} /\ x' = x  Own == FALSE`, "Send never changed", nil},
		"may be undone":  {`Send == y = 0 /\ y' = 1 /\ x' = x  Own == y = 1 /\ y' = 0 /\ x' = x`, "Send never changed", nil},
		"may not be due": {`Send == x = 1 /\ y = 0 /\ y' = 1 /\ x' = x  Own == x' = 1 /\ y' = y`, "never took Send", checker.ErrDeclined},
	} {
		m := load(t, c.spec+"\n"+`Stop == y < 2 /\ y' = 2 /\ x' = x  Next == Send \/ Own \/ Stop`, "")
		sending := func(send func(*point) error) checker.Binding {
			step := func(p *point, action tla.Action) error {
				if action.Name == "Send" {
					return send(p)
				}
				p.y = 2
				return nil
			}
			return checker.Binding{
				Partial: true, Internal: checker.Internal{Actions: []string{"Own"}},
				Drive: func(*checker.Env) (checker.Driver, error) { return &veiled{point{step: step}}, nil },
			}
		}
		t.Run(name, func(t *testing.T) {
			for _, o := range []conform.Options{{}, {MaxTransitions: -1}} {
				expect(t, m, sending(func(p *point) error { p.y = 1; return nil }), o, verdict.Conforms)
				r := expect(t, m, sending(func(*point) error { return c.answer }), o, verdict.Undecided)
				if !strings.Contains(r.Cause, c.cause) || r.Coverage[0].Action != "Send" || r.Coverage[0].Steps != 0 {
					t.Errorf("got %+v", r)
				}
			}
		})
	}
}

func TestShowingOnlyWhatNeverChangesIsNoPass(t *testing.T) {
	expect(t, load(t, `Next == x' = 1 - x /\ y' = y`, ""), checker.Binding{Partial: true, Drive: func(*checker.Env) (checker.Driver, error) {
		return observer(func() tla.State { return tla.State{"y": tla.Int(0)} }), nil
	}}, conform.Options{}, verdict.Undecided)
}

func TestInternalActions(t *testing.T) {
	m := load(t, "Send == x < 3 /\\ x' = x + 1 /\\ y' = y\nCatchUp == y < x /\\ y' = y + 1 /\\ x' = x\nNext == Send \\/ CatchUp", "")
	for lead, want := range map[int]verdict.Outcome{0: verdict.Conforms, -1: verdict.Conforms, 1: verdict.Diverged} {
		b := bind(func(p *point, action tla.Action) error {
			if action.Name != "Send" {
				return checker.ErrUnknownAction
			}
			p.x++
			p.y = p.x + lead
			return nil
		})
		b.Internal.Actions = []string{"M!CatchUp"}
		if r := expect(t, m, b, conform.Options{}, want); want == verdict.Conforms && (r.Coverage[0].Steps < 3 || r.Covered >= r.Transitions) {
			t.Errorf("got %+v", r)
		}
	}
}

func TestTourKeepsWithinTheConstraint(t *testing.T) {
	m := load(t, "Next == x' = x + 1 /\\ y' = y\nSmall == x < 4", "CONSTRAINT Small")
	r := expect(t, m, bind(func(p *point, _ tla.Action) error { p.x++; return nil }), conform.Options{}, verdict.Conforms)
	if r.Transitions != 3 || r.Steps != 3 {
		t.Errorf("got %+v", r)
	}
}

type observer func() tla.State

func (observer) Do(tla.Action) error           { return nil }
func (o observer) Observe() (tla.State, error) { return o(), nil }

func TestNothingComparedIsNoPass(t *testing.T) {
	b := checker.Binding{Partial: true, Drive: func(*checker.Env) (checker.Driver, error) { return observer(func() tla.State { return nil }), nil }}
	expect(t, torus(t, 2), b, conform.Options{}, verdict.Undecided)
	expect(t, load(t, `Next == x > 0 /\ UNCHANGED <<x, y>>`, ""), bind(nil), conform.Options{}, verdict.Undecided)
	if _, err := run(t.Context(), load(t, `Next == x' = 1 \div x /\ y' = y`, ""), b, conform.Options{}); err == nil {
		t.Error("an evaluation error was passed over")
	}
}

type lagging struct{ x atomic.Int64 }

func (l *lagging) Do(tla.Action) error {
	time.AfterFunc(5*time.Millisecond, func() { l.x.Add(1) })
	return nil
}

func (l *lagging) Observe() (tla.State, error) {
	return tla.State{"x": tla.Int(l.x.Load()), "y": {}}, nil
}

func TestPatienceWaitsForRealTimeEffects(t *testing.T) {
	expect(t, load(t, `Next == x < 3 /\ x' = x + 1 /\ y' = y`, ""), checker.Binding{
		Drive:  func(*checker.Env) (checker.Driver, error) { return &lagging{}, nil },
		Timing: checker.Timing{RealTime: true, Patience: 20 * time.Second}, Partial: true,
	}, conform.Options{}, verdict.Conforms)
}

// BenchmarkTour measures the checker's own cost for each step, on code that does next to nothing.
func BenchmarkTour(b *testing.B) {
	const size = 200
	m, steps := torus(b, size), 0
	for b.Loop() {
		r, err := run(b.Context(), m, bind(func(p *point, a tla.Action) error { move(p, a, size); return nil }), conform.Options{})
		if err != nil || r.Covered != r.Transitions {
			b.Fatal(r, err)
		}
		steps += r.Steps
	}
	b.ReportMetric(float64(steps)/b.Elapsed().Seconds(), "steps/s")
}

func TestInterruptEndsALongEvaluation(t *testing.T) {
	m := load(t, `Next == (\A a, b, c \in 1..10000 : a + b + c > x) /\ UNCHANGED <<x, y>>`, "")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if r, err := run(ctx, m, bind(nil), conform.Options{}); !errors.Is(err, ctx.Err()) && (err != nil || r.Result != verdict.Undecided) {
		t.Errorf("got %+v, %v", r, err)
	}
}

func run(ctx context.Context, m *model.Model, b checker.Binding, o conform.Options) (*verdict.Conformance, error) {
	return conform.Run(ctx, m, binding.Binding{Binding: b}, o)
}
