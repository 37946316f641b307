package conform_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/conform"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/replay"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// buffer has x items waiting, and has flushed y times. Put is both a client's call and a part of the code's own.
const buffer = `Put(n) == x + n <= 4 /\ x' = x + n /\ y' = y
Flush == x >= 2 /\ y < 2 /\ x' = 0 /\ y' = y + 1
Next == (\E n \in 1..2 : Put(n)) \/ Flush
`

var flush = tla.Action{Name: "Flush"}

func put(n int) tla.Action {
	return tla.Action{Name: "Put", Args: []tla.Arg{{Name: "n", Value: tla.Int(n)}}}
}

// reporter is a point whose step says which actions it took.
type reporter struct {
	point
	took []tla.Action
}

func (r *reporter) Took() []tla.Action { return r.took }

func reporting(step func(*point, tla.Action) []tla.Action) checker.Binding {
	drive := func(*checker.Env) (checker.Driver, error) {
		r := &reporter{}
		r.step = func(p *point, action tla.Action) error {
			r.took = step(p, action)
			return nil
		}
		return r, nil
	}
	return checker.Binding{Workers: 2, Drive: drive, Internal: checker.Internal{Reported: []string{"Flush"}}}
}

// putAndFlush flushes as soon as it may, and then puts a marker of its own.
func putAndFlush(p *point, action tla.Action) []tla.Action {
	p.x += action.Arg("n").Int()
	if p.x < 2 || p.y == 2 {
		return nil
	}
	p.x = 1
	p.y++
	return []tla.Action{action, flush, {Name: "Put"}}
}

func TestOneCallTakesSeveralActions(t *testing.T) {
	m := load(t, buffer, "")
	r := expect(t, m, reporting(putAndFlush), conform.Options{}, verdict.Conforms)
	// Calls end in (0,0), (1,0), (1,1), and (1..4, 2). They have 11 steps, and pass through 4 of Flush and 2 of Put.
	if !r.Exhaustive || r.Covered != 17 || r.Transitions != 17 {
		t.Errorf("got %+v", r)
	}
	for _, o := range []conform.Options{{MaxTransitions: conform.NoTour}, {MaxTransitions: 3}} {
		if r := expect(t, m, reporting(putAndFlush), o, verdict.Conforms); r.Exhaustive {
			t.Errorf("%+v was toured", o)
		}
	}
}

func TestADriverThatLiesIsCaught(t *testing.T) {
	m := load(t, buffer, "")
	for name, c := range map[string]struct {
		lie  []tla.Action // in place of Put(2), Flush, Put(1)
		says string
	}{
		"an action left out":       {[]tla.Action{put(2), flush}, "x: the model expects 0, the code shows 1"},
		"no report":                {nil, "y: the model expects 0, the code shows 1"},
		"an action too many":       {[]tla.Action{put(2), flush, put(1), put(1)}, "the same call then took: Flush, Put(1), Put(1)"},
		"a wrong argument":         {[]tla.Action{put(2), flush, put(2)}, "x: the model expects 2, the code shows 1"},
		"one that is not enabled":  {[]tla.Action{put(2), flush, flush, put(1)}, "took Flush, which the model does not allow\nthis is false: M.tla:6:10: x >= 2"},
		"the wrong order":          {[]tla.Action{put(2), put(1), flush}, "x: the model expects 0, the code shows 1"},
		"another step than asked":  {[]tla.Action{put(1), put(1), flush, put(1)}, "first took Put(1), but it was asked for Put(2)"},
		"an unknown action":        {[]tla.Action{put(2), {Name: "Flsh"}, put(1)}, "Flsh, for which M has no action"},
		"an argument that is none": {[]tla.Action{put(2), {Name: "Flush", Args: put(1).Args}, put(1)}, "it allows Flush, but not with that n"},
	} {
		t.Run(name, func(t *testing.T) {
			liar := reporting(func(p *point, action tla.Action) []tla.Action {
				first := p.x == 0 && action.Arg("n").Int() == 2
				took := putAndFlush(p, action)
				if first {
					return c.lie
				}
				return took
			})
			for _, o := range []conform.Options{{}, {MaxTransitions: conform.NoTour}} {
				r := expect(t, m, liar, o, verdict.Diverged)
				if !strings.Contains(r.Cause, "step 1, Put(2)") || !strings.Contains(r.Cause, c.says) || len(r.Notes) > 0 {
					t.Errorf("got %s\nwith the notes %q", r.Cause, r.Notes)
				}
			}
		})
	}
}

func TestAReportedActionThatNeverHappensIsNoPass(t *testing.T) {
	lazy := reporting(func(p *point, action tla.Action) []tla.Action {
		p.x += action.Arg("n").Int()
		return nil
	})
	r := expect(t, load(t, buffer, ""), lazy, conform.Options{}, verdict.Undecided)
	if !strings.Contains(r.Cause, "the code never took Flush") {
		t.Error(r.Cause)
	}
}

func TestATourOfCallsCountsOutcomesThatTheCodeDidNotChoose(t *testing.T) {
	m := load(t, "Go == x = 0 /\\ x' \\in {1, 2} /\\ y' = y\nFlush == x > y /\\ y' = x /\\ x' = x\nNext == Go \\/ Flush", "")
	r := expect(t, m, reporting(func(p *point, action tla.Action) []tla.Action {
		p.x, p.y = 1, 1
		return []tla.Action{action, flush}
	}), conform.Options{}, verdict.Conforms)
	if r.Covered != 2 || r.Transitions != 3 || len(r.Notes) != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestATourOfCallsCountsTheUnaskedStepsThatTheCodeLeftOut(t *testing.T) {
	flushesOnce := func(p *point, action tla.Action) []tla.Action {
		if p.y == 0 {
			return putAndFlush(p, action)
		}
		p.x += action.Arg("n").Int()
		return nil
	}
	r := expect(t, load(t, buffer, ""), reporting(flushesOnce), conform.Options{}, verdict.Conforms)
	// Calls end in (2..4, 1) too, and Flush is never taken from those.
	if r.Transitions-r.Covered != 3 || len(r.Notes) != 1 || !strings.HasSuffix(r.Notes[0], "Flush") {
		t.Errorf("got %+v", r)
	}

	withTidy := reporting(putAndFlush)
	withTidy.Internal.Actions = []string{"Tidy"}
	m := load(t, "Tidy == x = 4 /\\ y = 2 /\\ x' = 0 /\\ y' = y\n"+strings.Replace(buffer, "\\/ Flush", "\\/ Flush \\/ Tidy", 1), "")
	if r := expect(t, m, withTidy, conform.Options{}, verdict.Conforms); r.Transitions-r.Covered != 1 {
		t.Errorf("with an internal action that never happens, got %+v", r)
	}
}

func TestAnActionCannotBeBothInternalAndReported(t *testing.T) {
	b := reporting(putAndFlush)
	b.Internal.Actions = []string{"M!Flush"}
	if _, err := run(t.Context(), load(t, buffer, ""), b, conform.Options{}); !verdict.IsInputError(err) {
		t.Errorf("got %v", err)
	}
}

func TestTheLimitNamesTheStepTheCountAndTheRemedy(t *testing.T) {
	if testing.Short() {
		t.Skip("fills a set of states to its limit")
	}
	m := load(t, "Go == y = 0 /\\ y' = 1 /\\ x' = x\nTick == y = 1 /\\ x' = x + 1 /\\ y' = y\nNext == Go \\/ Tick", "")
	b := bind(func(p *point, _ tla.Action) error { p.y = 1; return nil })
	b.Internal.Actions = []string{"Tick"}
	b.Workers = 1
	r := expect(t, m, b, conform.Options{MaxTransitions: conform.NoTour}, verdict.Undecided)
	for _, part := range []string{"step 1, Go", "more than 1,000,000 states", "Tick adds the most", `declare it "reported"`} {
		if !strings.Contains(r.Cause, part) {
			t.Errorf("%q lacks %q", r.Cause, part)
		}
	}
}

// traceOf derives a run from its actions.
func traceOf(t *testing.T, m *model.Model, actions ...string) *tla.Trace {
	t.Helper()
	g, err := graph.New(t.Context(), m, nil)
	if err != nil {
		t.Fatal(err)
	}
	path, err := g.Derive(t.Context(), actions, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return g.Trace(path)
}

func TestAReplayLetsOneCallTakeSeveralSteps(t *testing.T) {
	m := load(t, buffer+"Once == y < 2", "INVARIANT Once")
	for _, c := range []struct {
		actions string
		want    verdict.Outcome
		says    string
	}{
		{"Put(1) Put(1) Flush Put(1)", verdict.Conforms, "followed"},
		{"Put(2) Flush Put(1) Put(1) Flush", verdict.Reproduced, "breaks Once"}, // it ends in the middle of a call
		{"Put(2) Put(1) Flush Put(2) Flush", verdict.Diverged, "broke Once another way"},
		{"Put(2) Put(1)", verdict.Undecided, "neither followed nor contradicted"},
	} {
		r, err := play(t.Context(), m, traceOf(t, m, strings.Fields(c.actions)...), reporting(putAndFlush))
		if err != nil || r.Result != c.want || !strings.Contains(r.Cause, c.says) {
			t.Errorf("%s: got %+v, %v", c.actions, r, err)
		}
	}
}

func TestASafeguardOnAReportedAction(t *testing.T) {
	const spec = `Put(n) == x + n <= 3 /\ x' = x + n /\ y' = y
Flush == x >= Least /\ y = 0 /\ y' = x /\ x' = 0
Next == (\E n \in 1..2 : Put(n)) \/ Flush
`
	const config = "INVARIANT Safe CHECK_DEADLOCK FALSE"
	flushingFrom := func(least int) checker.Binding {
		return reporting(func(p *point, action tla.Action) []tla.Action {
			p.x += action.Arg("n").Int()
			if p.x < least || p.y > 0 {
				return nil
			}
			p.x, p.y = 0, p.x
			return []tla.Action{action, flush}
		})
	}
	for name, c := range map[string]struct {
		safe, actions string
		least         int // the code's
		want          verdict.Outcome
		says          string
	}{
		"the code has it":         {"y # 1", "Put(1) Flush", 2, verdict.Prevented, "left the trace at step 1"},
		"the code lacks it":       {"y # 1", "Put(1) Flush", 1, verdict.Reproduced, "breaks Safe"},
		"the code only runs past": {"x < 3", "Put(2) Put(1)", 2, verdict.Undecided, "put off Flush, which it takes in the same call"},
		"the code only waits":     {"y # 2", "Put(2) Flush", 3, verdict.Undecided, "a choice that the model leaves to the code"},
	} {
		t.Run(name, func(t *testing.T) {
			faulty := load(t, "Least == 1\n"+spec+"Safe == "+c.safe, config)
			guarded := load(t, "Least == 2\n"+spec+"Safe == "+c.safe, config)
			terms := replay.Terms{Origin: faulty, Reference: guarded, Guarded: guarded}
			trace := traceOf(t, faulty, strings.Fields(c.actions)...)
			r, err := replay.Play(t.Context(), binding.Binding{Binding: flushingFrom(c.least)}, trace, terms)
			if err != nil || r.Result != c.want || !strings.Contains(r.Cause, c.says) {
				t.Errorf("got %+v, %v", r, err)
			}
		})
	}
}
