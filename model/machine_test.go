package model_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

func counterMachine(t *testing.T) (*model.Machine, func(int) model.State) {
	t.Helper()
	x := must(load(t, counter+`Small == x < 5
Grows == [][x' > x]_x
Odd == <>(x % 2 = 1)
Slow == \A a, b, c \in 1..10000 : a + b + c > x
C == x < 4`, "SPECIFICATION Fair INVARIANT Small PROPERTIES Grows Odd CONSTRAINT C").NewMachine())
	return x, func(n int) model.State { return must(x.StateOf(tla.State{"x": tla.Int(n)})) }
}

func add(n int) tla.Action {
	return tla.Action{Name: "Add", Args: []tla.Arg{{Name: "n", Value: tla.Int(n)}}}
}

func TestMachineSteps(t *testing.T) {
	x, at := counterMachine(t)
	if initial := must(x.Init()); !slices.Equal(initial, []model.State{at(0)}) {
		t.Errorf("initial states: %v", initial)
	}
	steps := must(x.Next(at(3)))
	if len(steps) != 2 || x.Action(steps[1].Label).String() != "Add(2)" || steps[1].To != at(5) {
		t.Fatalf("steps: %v", steps)
	}
	if only := must(x.NextBy(at(3), add(2))); !slices.Equal(only, steps[1:]) {
		t.Errorf("Add(2): %v", only)
	}
	if outside := must(x.NextBy(at(3), add(3))); len(outside) > 0 {
		t.Errorf("Next never calls Add(3), but got %v", outside)
	}
	if must(x.InBounds(at(3), at(4))) || !must(x.InBounds(at(2), at(3))) {
		t.Error("the constraint is misjudged")
	}
	if to := must(must(x.Operator("Add")).Next(at(3), must(x.Intern(tla.Int(3))))); !slices.Equal(to, []model.State{at(6)}) {
		t.Errorf("Add(3) called directly: %v", to)
	}
}

func TestMachineAppliesConstraintsBeforeActionConstraints(t *testing.T) {
	m := load(t, counter+`Low == x < 2
Odd == 2 \div (2 - x') = 2`, behaviour+"CONSTRAINT Low ACTION_CONSTRAINT Odd")
	x := must(m.NewMachine())
	start := must(x.Init())[0]
	steps := must(x.Next(start))
	for i, want := range []string{"", "Low"} {
		if got, err := x.BoundPassed(start, steps[i].To); got != want || err != nil {
			t.Errorf("%s: got %q: %v", x.Action(steps[i].Label), got, err)
		}
	}
	if got := must(x.BoundPassed(steps[0].To, start)); got != "Odd" {
		t.Errorf("the step back: got %q", got)
	}
}

func TestMachineJudgesBehaviours(t *testing.T) {
	x, at := counterMachine(t)
	watch := must(x.Watch())
	for want, step := range map[string][2]int{"Small": {4, 5}, "": {3, 4}, "Grows": {4, 0}} {
		if _, broken, err := watch.Step(0, at(step[0]), at(step[1])); broken != want || err != nil {
			t.Errorf("the step %v breaks %q, %v", step, broken, err)
		}
	}
	even := []model.State{at(0), at(2), at(4), at(6)}
	for _, c := range []struct {
		name   string
		states []model.State
		loop   int
		want   bool
	}{
		{"Odd", even, 0, true}, {"Odd", even, -1, false}, {"Odd", even, 3, false}, // stuttering there is unfair
		{"Grows", even, 0, true}, {"Grows", even, -1, false}, {"Small", even, -1, true}, {"Small", even[:3], -1, false},
	} {
		if got := must(x.Breaks(c.name, c.states, c.loop)); got != c.want {
			t.Errorf("%s on %d states looping to %d: got %t", c.name, len(c.states), c.loop, got)
		}
	}
}

func TestWhyNamesTheConjunct(t *testing.T) {
	x, at := counterMachine(t)
	if got := must(x.Why(at(5), add(2), nil)); got != (model.Failure{Position: "M.tla:4:11", Text: "x + n <= 6"}) {
		t.Errorf("guard: %v", got)
	}
	if got := must(x.Why(at(1), add(2), tla.State{"x": tla.Int(9)})); got.Text != "x' = x + n" {
		t.Errorf("update: %v", got)
	}
}

func TestCompactKeepsOnlyWhatIsAsked(t *testing.T) {
	x, at := counterMachine(t)
	for n := range 20_000 {
		at(n)
	}
	before := x.Bytes()
	kept := must(x.Compact([]model.State{at(4)}))
	if x.Bytes() > before/4 || x.Values(kept[0])["x"].Int() != 4 || len(must(x.Next(kept[0]))) != 2 {
		t.Errorf("%d bytes became %d, and the state is %v", before, x.Bytes(), x.Values(kept[0]))
	}
}

func TestMachineStopsWithItsContext(t *testing.T) {
	x, at := counterMachine(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer x.StopWith(ctx)()
	slow, start := must(x.Operator("Slow")), at(0)
	cancel()
	if _, err := slow.Eval(start); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
