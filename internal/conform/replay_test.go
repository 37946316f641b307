package conform_test

import (
	"context"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/replay"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// play replays one trace, as a divergence is replayed to explain it.
func play(ctx context.Context, m *model.Model, trace *tla.Trace, b checker.Binding) (*verdict.Replay, error) {
	return replay.Play(ctx, binding.Binding{Binding: b}, trace, replay.Against(m))
}

func TestLoopIsPlayedToItsClosingStep(t *testing.T) {
	m := load(t, "Next == x' = 1 - x /\\ y' = y\nEnds == <>[](x = 0)", "PROPERTY Ends")
	state := func(x int) tla.State { return tla.State{"x": tla.Int(x), "y": tla.Int(0)} }
	next := tla.Action{Name: "Next"}
	loop := &tla.Trace{Variables: m.Variables(), Steps: []tla.Step{{State: state(0)}, {Action: next, State: state(1)}}, Loop: &tla.Loop{To: 0, Action: next}}
	for want, step := range map[verdict.Outcome]func(*point, tla.Action) error{
		verdict.Reproduced: func(p *point, _ tla.Action) error { p.x = 1 - p.x; return nil },
		verdict.Diverged:   func(p *point, _ tla.Action) error { p.x = 1; return nil },
	} {
		if r, err := play(t.Context(), m, loop, bind(step)); err != nil || r.Result != want || r.Step != 2 || r.Property != "Ends" {
			t.Errorf("got %+v, %v; want %s", r, err, want)
		}
	}
}

func TestArgumentsGoByNameNotByOrder(t *testing.T) {
	m := load(t, "Put(b, a) == x' = b /\\ y' = a\nNext == \\E a, b \\in 0..2 : Put(b, a)", "")
	put := tla.Action{Name: "Put", Args: []tla.Arg{{Name: "a", Value: tla.Int(1)}, {Name: "b", Value: tla.Int(2)}}}
	trace := &tla.Trace{Variables: m.Variables(), Steps: []tla.Step{
		{State: tla.State{"x": tla.Int(0), "y": tla.Int(0)}}, {Action: put, State: tla.State{"x": tla.Int(2), "y": tla.Int(1)}},
	}}
	r, err := play(t.Context(), m, trace, bind(func(p *point, action tla.Action) error {
		p.x, p.y = action.Arg("b").Int(), action.Arg("a").Int()
		return nil
	}))
	if err != nil || r.Result != verdict.Conforms || r.Steps[1].Action != "Put(2, 1)" {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestLeavingATraceByChancePreventsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		spec     string
		internal []string
		step     func(*point, tla.Action) error
		says     string
	}{
		"another outcome": {
			spec: "Go == x = 0 /\\ x' \\in {1, 2} /\\ y' = y\nNext == Go\nSafe == x # 2",
			step: func(p *point, _ tla.Action) error { p.x = 1; return nil },
			says: "a choice that the model leaves to the code",
		},
		"an internal step too soon": {
			spec:     "Put == x < 2 /\\ x' = x + 1 /\\ y' = y\nFlush == x > 0 /\\ x' = 0 /\\ y' = y + 1\nNext == Put \\/ Flush\nSafe == x < 2",
			internal: []string{"Flush"},
			step:     func(p *point, _ tla.Action) error { p.y++; return nil },
			says:     "put off an internal step",
		},
		"an internal step too late": {
			spec:     "Put == x < 1 /\\ x' = x + 1 /\\ y' = y\nLeak == x = 1 /\\ y' = 1 /\\ x' = x\nNext == Put \\/ Leak\nSafe == y = 0",
			internal: []string{"Leak"},
			step:     func(p *point, _ tla.Action) error { p.x++; return nil },
			says:     "the internal step Leak as step 2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, b := load(t, c.spec, "INVARIANT Safe CHECK_DEADLOCK FALSE"), bind(c.step)
			b.Internal.Actions = c.internal
			r, err := play(t.Context(), m, m.Check(t.Context(), model.Options{}).Trace, b)
			if err != nil || r.Result != verdict.Undecided || !strings.Contains(r.Cause, c.says) {
				t.Errorf("got %+v, %v", r, err)
			}
		})
	}
}
