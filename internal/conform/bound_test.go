package conform_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/conform"
	"github.com/lockstep/lockstep/model/tla"
)

// guardedAdd has a guard beside the call of Add, so its steps are named Grow, and have no parameters.
const guardedAdd = `Add(n) == x' = x + n /\ y' = y
Grow == \E m \in 1..3 : x + m <= 5 /\ Add(m)
Next == Grow`

// adding is code that adds what amount makes of the bound variable.
func adding(amount func(m int) int) checker.Binding {
	return bind(func(p *point, action tla.Action) error {
		var args struct{ M int }
		err := action.Unmarshal(&args)
		p.x += amount(args.M)
		return err
	})
}

func TestBoundVariablesAreArguments(t *testing.T) {
	m := load(t, guardedAdd, "")
	byArg := bind(func(p *point, action tla.Action) error {
		p.x += action.Arg("m").Int()
		return nil
	})
	for _, b := range []checker.Binding{byArg, adding(func(m int) int { return m })} {
		if r := expect(t, m, b, conform.Options{}, verdict.Conforms); r.Covered != 12 || r.Transitions != 12 {
			t.Errorf("the tour: %+v", r)
		}
		if r := expect(t, m, b, conform.Options{MaxTransitions: conform.NoTour, Walks: 200}, verdict.Conforms); r.Covered != 12 {
			t.Errorf("the walks: %+v", r)
		}
	}
}

func TestEveryFormOfBoundVariableReachesTheDriver(t *testing.T) {
	for name, spec := range map[string]string{
		"two names":          `Next == x = 0 /\ \E a, b \in 1..2 : x' = a /\ y' = b`,
		"a tuple":            `Next == \E <<a, b>> \in (1..2) \X (1..2) : x = 0 /\ x' = a /\ y' = b`,
		"one after another":  `Next == x = 0 /\ (\E a \in 1..2 : x' = a) /\ (\E b \in 1..2 : y' = b)`,
		"beside a parameter": `Set(a) == IF x = 0 THEN \E b \in 1..2 : x' = a /\ y' = b ELSE FALSE` + "\n" + `Next == \E b \in 1..2 : Set(b)`,
		"hidden in a helper": `Y(v) == \E a \in {v} : y' = a` + "\n" + `Set == \E a, b \in 1..2 : x = 0 /\ x' = a /\ Y(b)` + "\nNext == Set",
	} {
		t.Run(name, func(t *testing.T) {
			r := expect(t, load(t, spec, ""), bind(func(p *point, action tla.Action) error {
				var args struct{ A, B int }
				err := action.Unmarshal(&args)
				p.x, p.y = args.A, args.B
				return err
			}), conform.Options{}, verdict.Conforms)
			if r.Covered != 4 {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestTheCodeIsHeldToABoundVariableThatItsDriverUnmarshals(t *testing.T) {
	twoForThree := adding(func(m int) int { return min(m, 2) })
	for _, o := range []conform.Options{{}, {MaxTransitions: conform.NoTour}} {
		r := expect(t, load(t, guardedAdd, ""), twoForThree, o, verdict.Diverged)
		if !strings.Contains(r.Cause, "step 1, Grow: x: the model expects 3, the code shows 2") || len(r.Notes) > 0 {
			t.Errorf("got %s\nwith the notes %q", r.Cause, r.Notes)
		}
	}
}

// Such a driver follows the docs of the first release, in which these steps had no arguments.
func TestADriverMayLeaveABoundVariableToTheCode(t *testing.T) {
	b := bind(func(p *point, action tla.Action) error {
		if action.String() != "Grow" || len(action.Args) > 0 {
			return checker.ErrUnknownAction
		}
		_ = action.Arg("m") // as one that reads it for every action does
		p.x++
		return nil
	})
	if r := expect(t, load(t, guardedAdd, ""), b, conform.Options{}, verdict.Conforms); r.Covered != 5 {
		t.Errorf("got %+v", r)
	}
}

func TestAReplayFindsBoundVariablesFromTheStates(t *testing.T) {
	m := load(t, guardedAdd, "")
	trace := &tla.Trace{Variables: m.Variables()}
	for _, x := range []int{0, 3, 5} {
		trace.Steps = append(trace.Steps, tla.Step{Action: tla.Action{Name: "Grow"}, State: tla.State{"x": tla.Int(x), "y": tla.Int(0)}})
	}
	trace.Steps[0].Action = tla.Action{}
	r, err := play(t.Context(), m, trace, adding(func(m int) int { return m }))
	if err != nil || r.Result != verdict.Conforms || r.Steps[2].Note != "with m = 2" {
		t.Errorf("got %+v, %v", r, err)
	}
}
