package temporal

import (
	"testing"

	"pgregory.net/rapid"
)

// A formula is safety if each [] stands under an even number of negations, and each <> under an odd one.
func drawSafety(t *rapid.T, depth int, negated bool) *Formula {
	ops := []Op{StateAtom, Not, And, Or, Always}
	switch o := rapid.SampledFrom(ops[:1+4*min(depth, 1)]).Draw(t, "op"); {
	case o == StateAtom:
		return state(rapid.IntRange(0, 2).Draw(t, "atom"))
	case o == Not:
		return not(drawSafety(t, depth-1, !negated))
	case o == Always && negated:
		return op(Eventually, drawSafety(t, depth-1, negated))
	case o == Always:
		return op(Always, drawSafety(t, depth-1, negated))
	default:
		return op(o, drawSafety(t, depth-1, negated), drawSafety(t, depth-1, negated))
	}
}

// brokenAt returns how many states the monitor takes to refute f, or 0. A state is a bit for each atom.
func brokenAt(t *rapid.T, f *Formula, states []int) int {
	m, err := NewMonitor([]*Formula{f})
	if err != nil {
		t.Fatal(err)
	}
	var demands Demands
	for i, bits := range states {
		holds := func(atom int) bool { return bits>>atom&1 == 1 }
		var broken int
		if demands, broken, err = m.Step(demands, Atoms{holds, holds}); err != nil {
			t.Fatal(err)
		} else if broken >= 0 {
			return i + 1
		}
	}
	return 0
}

func holdsOnLasso(f *Formula, states []int, loop int) bool {
	holds := func(atom, position int) bool { return states[position]>>atom&1 == 1 }
	return Holds(f, len(states), loop, holds, holds)
}

// A finite behaviour keeps a safety property just if it does so when it stutters for ever.
func TestMonitorRefutesSafetyAtTheFirstBadState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, states := drawSafety(t, 5, false), rapid.SliceOfN(rapid.IntRange(0, 7), 1, 8).Draw(t, "states")
		want := 0
		for n := len(states); n > 0; n-- {
			if !holdsOnLasso(f, states[:n], n-1) {
				want = n
			}
		}
		if got := brokenAt(t, f, states); got != want {
			t.Fatalf("%s is broken after %d states, want %d", f, got, want)
		}
	})
}

func TestMonitorRefutesNothingThatCanStillHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFormula(t, 4, StateAtom, StepAtom, Not, And, Or, Always, Eventually)
		states := rapid.SliceOfN(rapid.IntRange(0, 7), 1, 8).Draw(t, "states")
		loop := rapid.IntRange(0, len(states)-1).Draw(t, "loop")
		if brokenAt(t, f, states) > 0 && holdsOnLasso(f, states, loop) {
			t.Fatalf("%s holds, but was refuted", f)
		}
	})
}
