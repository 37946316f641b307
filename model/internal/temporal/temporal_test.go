package temporal

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model/internal/flat"
)

func state(atom int) *Formula         { return &Formula{Op: StateAtom, Atom: atom} }
func step(atom int) *Formula          { return &Formula{Op: StepAtom, Atom: atom} }
func op(o Op, f ...*Formula) *Formula { return &Formula{Op: o, Args: f} }
func not(f *Formula) *Formula         { return op(Not, f) }
func boxDiamond(f *Formula) *Formula  { return op(Always, op(Eventually, f)) }
func diamondBox(f *Formula) *Formula  { return op(Eventually, op(Always, f)) }
func weak(i int) *Formula             { return op(Or, boxDiamond(not(state(i))), boxDiamond(step(i))) }
func strong(i int) *Formula           { return op(Or, diamondBox(not(state(i))), boxDiamond(step(i))) }
func leadsTo(p, q *Formula) *Formula  { return op(Always, op(Or, not(p), op(Eventually, q))) }

func (f *Formula) String() string {
	name := [...]string{"TRUE", "FALSE", "state", "step", "~", "and", "or", "[]", "<>"}[f.Op]
	if f.Op == StateAtom || f.Op == StepAtom {
		return fmt.Sprint(name, f.Atom)
	}
	return fmt.Sprint(name, f.Args)
}

// system describes a graph by its own state numbers; build renumbers them breadth-first.
type system struct {
	initial, words int
	next           func(s int) []int
	stateAtoms     func(s int, atoms []uint64)
	stepAtoms      func(s, t int, atoms []uint64)
}

func (sys system) build() *Graph {
	b := NewBuilder(sys.words, sys.words)
	var order []int
	numbers := map[int]uint32{}
	number := func(s int) uint32 {
		if _, known := numbers[s]; !known {
			numbers[s], order = uint32(len(order)), append(order, s)
		}
		return numbers[s]
	}
	for s := range sys.initial {
		number(s)
	}
	atoms := make([]uint64, sys.words)
	for i := 0; i < len(order); i++ {
		s := order[i]
		clear(atoms)
		sys.stateAtoms(s, atoms)
		b.AddState(atoms)
		for _, t := range slices.Compact(slices.Sorted(slices.Values(append(sys.next(s), s)))) {
			clear(atoms)
			sys.stepAtoms(s, t, atoms)
			b.AddEdge(number(t), atoms)
		}
	}
	return b.Graph(sys.initial)
}

func (g *Graph) targets(s uint32) (targets []uint32) {
	for e := range g.edgesFrom(s) {
		targets = append(targets, e.to)
	}
	return targets
}

// The atoms straddle a word boundary.
var someAtoms = []int{0, 63, 64}

func drawGraph(t *rapid.T, maxStates int) *Graph {
	n := rapid.IntRange(1, maxStates).Draw(t, "states")
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	fill := func(atoms []uint64) { atoms[0], atoms[1] = random.Uint64(), random.Uint64() }
	return system{
		initial:    1 + random.IntN(min(n, 2)),
		words:      2,
		next:       func(s int) []int { return []int{(s + 1) % n, random.IntN(n)}[random.IntN(5)/4:] },
		stateAtoms: func(_ int, atoms []uint64) { fill(atoms) },
		stepAtoms:  func(_, _ int, atoms []uint64) { fill(atoms) },
	}.build()
}

func drawFormula(t *rapid.T, depth int, ops ...Op) *Formula {
	choices := ops
	if depth == 0 {
		choices = slices.DeleteFunc(slices.Clone(ops), func(o Op) bool { return o > StepAtom })
	}
	f := &Formula{Op: rapid.SampledFrom(choices).Draw(t, "op")}
	switch f.Op {
	case StateAtom, StepAtom:
		f.Atom = rapid.SampledFrom(someAtoms).Draw(t, "atom")
		if rapid.Bool().Draw(t, "negated") {
			return not(f)
		}
	case And, Or:
		for range rapid.IntRange(2, 3).Draw(t, "operands") {
			f.Args = append(f.Args, drawFormula(t, depth-1, ops...))
		}
	case Not, Always, Eventually:
		f.Args = []*Formula{drawFormula(t, depth-1, ops...)}
	default:
	}
	return f
}

// satisfies takes the first edge between two states unless the lasso says which.
func (l *Lasso) satisfies(g *Graph, f *Formula) bool {
	steps := l.Steps
	if steps == nil {
		steps = (&route{edges: g.edgesAlong(append(slices.Clip(l.States), l.States[l.Loop]))}).lasso(g).Steps
	}
	return Holds(f, len(l.States), l.Loop,
		func(atom, i int) bool { return flat.Bit(g.StateAtoms(l.States[i]), atom) },
		func(atom, i int) bool { return flat.Bit(steps[i], atom) })
}

// enumerate returns a shortest lasso of at most maxLength states that satisfies f.
func enumerate(g *Graph, f *Formula, maxLength int) *Lasso {
	var paths [][]uint32
	for s := range g.initial {
		paths = append(paths, []uint32{uint32(s)})
	}
	for ; len(paths) > 0; paths = paths[1:] {
		path := paths[0]
		last := path[len(path)-1]
		targets := g.targets(last)
		for loop, s := range path {
			if l := (&Lasso{States: path, Loop: loop}); slices.Contains(targets, s) && l.satisfies(g, f) {
				return l
			}
		}
		for _, s := range targets {
			if len(path) < maxLength {
				paths = append(paths, append(slices.Clip(path), s))
			}
		}
	}
	return nil
}

func (g *Graph) hasEdge(from, to uint32, atoms []uint64) bool {
	for e := range g.edgesFrom(from) {
		if e.to == to && slices.Equal(g.stepAtoms(e), atoms) {
			return true
		}
	}
	return false
}

// search fails the test unless what Search returns is a behaviour that satisfies f.
func search(t rapid.TB, g *Graph, f *Formula) *Lasso {
	t.Helper()
	l, err := Search(context.Background(), g, f)
	if err != nil {
		t.Fatalf("%v: %v", f, err)
	}
	if l == nil {
		return nil
	}
	for i, to := range append(slices.Clone(l.States[1:]), l.States[l.Loop]) {
		if !g.hasEdge(l.States[i], to, l.Steps[i]) {
			t.Fatalf("%v: %v takes a step that the graph lacks", f, l)
		}
	}
	if int(l.States[0]) >= g.initial || !l.satisfies(g, f) {
		t.Fatalf("%v is no behaviour that satisfies %v", l, f)
	}
	return l
}

func agreeWithEnumeration(t *rapid.T, g *Graph, f *Formula) {
	found := search(t, g, f)
	if found == nil {
		if missed := enumerate(g, f, 6); missed != nil {
			t.Fatalf("missed %v, which satisfies %v in %+v", missed, f, g)
		}
	}
	if again := search(t, g, f); !reflect.DeepEqual(found, again) {
		t.Fatalf("found %v, then %v", found, again)
	}
}

func TestAnyFormulaAgreesWithEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ops := []Op{Always, Eventually, And, Or, Always, Eventually, Not, StateAtom, StepAtom, StateAtom, StepAtom, True, False}
		agreeWithEnumeration(t, drawGraph(t, 4), op(And, drawFormula(t, 5, ops...), drawFormula(t, 3, ops...)))
	})
}

func TestFairnessAgreesWithEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		recurrence := func() *Formula {
			wrap := rapid.SampledFrom([]func(*Formula) *Formula{diamondBox, boxDiamond}).Draw(t, "recurrence")
			return wrap(drawFormula(t, 1, StateAtom, StepAtom, And, Or))
		}
		f := op(And, drawFormula(t, 3, Always, Eventually, And, Or, StateAtom, StepAtom))
		for range rapid.IntRange(1, 4).Draw(t, "conditions") {
			f.Args = append(f.Args, op(Or, recurrence(), op(And, recurrence(), recurrence())))
		}
		agreeWithEnumeration(t, drawGraph(t, 5), f)
	})
}

// doubled gives each edge of a graph a twin with the opposite atoms.
func doubled(g *Graph) *Graph {
	twice := NewBuilder(g.stateWords, g.stepWords)
	for s := range g.states {
		twice.AddState(g.StateAtoms(s))
		for e := range g.edgesFrom(s) {
			atoms := g.stepAtoms(e)
			twice.AddEdge(e.to, atoms)
			twice.AddEdge(e.to, []uint64{^atoms[0], ^atoms[1]})
		}
	}
	return twice.Graph(g.initial)
}

func TestALassoSaysWhichOfTwoEdgesItTakes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		agreeWithEnumeration(t, doubled(drawGraph(t, 2)), drawFormula(t, 4, Always, Eventually, And, Or, StateAtom, StepAtom))
	})
}

func TestFormulaOrItsNegationHoldsOfSomeBehaviour(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, f := drawGraph(t, 60), drawFormula(t, 4, Always, Eventually, And, Or, StateAtom, StepAtom)
		if search(t, g, f) == nil && search(t, g, not(f)) == nil {
			t.Fatalf("neither %v nor its negation holds", f)
		}
	})
}

func TestBrokenSafetyGetsAShortestPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGraph(t, 8)
		f := op(Eventually, op(And, drawFormula(t, 3, And, Eventually, Or, StateAtom), drawFormula(t, 3, Eventually, And, StateAtom)))
		found := search(t, g, f)
		if found == nil {
			return
		}
		if found.Loop != len(found.States)-1 {
			t.Fatalf("%v does not end by stuttering", found)
		}
		for length := 1; length < len(found.States); length++ {
			if shorter := stutteringWitness(g, f, nil, length); shorter != nil {
				t.Fatalf("found %v for %v, but %v will do", found, f, shorter)
			}
		}
	})
}

func stutteringWitness(g *Graph, f *Formula, path []uint32, length int) *Lasso {
	next := []uint32{0, uint32(g.initial - 1)}
	if len(path) == length {
		if l := (&Lasso{States: path, Loop: length - 1}); l.satisfies(g, f) {
			return l
		}
		return nil
	}
	if len(path) > 0 {
		last := path[len(path)-1]
		next = g.targets(last)
	}
	for _, s := range next {
		if l := stutteringWitness(g, f, append(slices.Clip(path), s), length); l != nil {
			return l
		}
	}
	return nil
}

// door opens and shuts; state atom 0 is "open". While open it may lock for good,
// which is step atom 0, and ends in state atom 1. Step atom 2 is a swing, enabled in state atom 2.
func door() *Graph {
	const shut, open, locked = 0, 1, 2
	return system{
		initial:    1,
		words:      1,
		next:       func(s int) []int { return [][]int{shut: {open}, open: {shut, locked}, locked: nil}[s] },
		stateAtoms: func(s int, atoms []uint64) { atoms[0] = []uint64{shut: 0b100, open: 0b101, locked: 0b010}[s] },
		stepAtoms: func(s, t int, atoms []uint64) {
			switch {
			case s == t:
			case t == locked:
				atoms[0] = 0b001
			default:
				atoms[0] = 0b100
			}
		},
	}.build()
}

func TestDoor(t *testing.T) {
	open, neverLocked := state(0), op(Always, not(state(1)))
	shut := op(And, not(open), not(state(1)))
	for name, c := range map[string]struct {
		formula *Formula
		want    *Lasso
	}{
		"stutters without fairness":     {neverLocked, &Lasso{States: []uint32{0}, Loop: 0}},
		"weak fairness lets it swing":   {op(And, weak(2), weak(0), neverLocked), &Lasso{States: []uint32{0, 1}, Loop: 0}},
		"strong fairness locks it":      {op(And, weak(2), strong(0), neverLocked), nil},
		"strong fairness alone":         {op(And, strong(0), neverLocked), &Lasso{States: []uint32{0}, Loop: 0}},
		"weak does not refine strong":   {op(And, weak(0), not(strong(0))), &Lasso{States: []uint32{0, 1}, Loop: 0}},
		"strong refines weak":           {op(And, strong(0), not(weak(0))), nil},
		"open need not lead to shut":    {op(And, weak(2), not(leadsTo(open, shut))), &Lasso{States: []uint32{0, 1, 2}, Loop: 2}},
		"shut leads to open":            {op(And, weak(2), not(leadsTo(shut, open))), nil},
		"opens twice":                   {op(Eventually, op(And, open, op(Eventually, op(And, shut, op(Eventually, open))))), &Lasso{States: []uint32{0, 1, 0, 1}, Loop: 3}},
		"the nearest of several faults": {op(Or, op(Eventually, step(0)), op(Eventually, open)), &Lasso{States: []uint32{0, 1}, Loop: 1}},
	} {
		got := search(t, door(), c.formula)
		if got != nil {
			got.Steps = nil // search has checked them
		}
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestHolds(t *testing.T) {
	// The atom holds at positions 1 and 2 of 0 1 2 3.
	atom := func(_, position int) bool { return position == 1 || position == 2 }
	for _, c := range []struct {
		formula *Formula
		loop    int
		want    bool
	}{
		{state(0), 0, false},
		{op(Eventually, step(0)), 3, true},
		{boxDiamond(state(0)), 2, true},
		{boxDiamond(state(0)), 3, false},
		{diamondBox(not(state(0))), 2, false},
		{diamondBox(not(state(0))), 3, true},
		{leadsTo(not(state(0)), state(0)), 1, true},
		{leadsTo(not(state(0)), state(0)), 3, false},
		{op(And), 0, true},
		{op(Or), 0, false},
	} {
		if got := Holds(c.formula, 4, c.loop, atom, atom); got != c.want {
			t.Errorf("%v with loop %d: got %v", c.formula, c.loop, got)
		}
	}
}

// ring passes a token round n states. Action i is enabled in state i alone.
func ring(n int) *Graph {
	return system{
		initial:    1,
		words:      n/64 + 1,
		next:       func(s int) []int { return []int{(s + 1) % n} },
		stateAtoms: func(s int, atoms []uint64) { flat.SetBit(atoms, s) },
		stepAtoms: func(s, t int, atoms []uint64) {
			if s != t {
				flat.SetBit(atoms, s)
			}
		},
	}.build()
}

func each(o Op, n int, f func(int) *Formula) *Formula {
	all := op(o)
	for i := range n {
		all.Args = append(all.Args, f(i))
	}
	return all
}

func TestHundredsOfFairnessConditions(t *testing.T) {
	const n = 200
	g := ring(n)
	returns := each(And, n, func(i int) *Formula { return leadsTo(state(i), state(0)) })
	for _, property := range []*Formula{returns, each(And, n, strong)} {
		if l := search(t, g, op(And, each(And, n, weak), not(property))); l != nil {
			t.Errorf("the token stops: %v", l)
		}
	}
	if l := search(t, g, op(And, each(And, n-1, strong), not(returns))); l == nil || len(l.States) != n || l.Loop != n-1 {
		t.Errorf("the token should stop at the unfair state, got %v", l)
	}
	if l := search(t, g, each(And, n, strong)); l == nil || len(l.States) != n || l.Loop != 0 {
		t.Errorf("the token should go round once, got %v", l)
	}
}

func TestTooLargeAFormulaIsRefused(t *testing.T) {
	doubled := state(0)
	for i := range 60 {
		doubled = op(Or, op(And, doubled, state(i)), op(And, not(doubled), not(state(i))))
	}
	for name, f := range map[string]*Formula{
		"shared subformulas": op(Always, doubled),
		"tableau": each(And, 40, func(i int) *Formula {
			return op(Or, op(Eventually, state(i+1)), op(Eventually, step(i+1)))
		}),
		"cycle": diamondBox(each(Or, 40, func(i int) *Formula { return op(And, state(i), op(Eventually, step(i))) })),
	} {
		if _, err := Search(t.Context(), ring(64), f); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// expiring is cancelled after some calls of Err.
type expiring struct {
	context.Context
	calls int
}

func (c *expiring) Err() error {
	if c.calls--; c.calls < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellingAtAnyPointIsAnError(t *testing.T) {
	g := counters(4, 6)
	f := op(And, each(And, 4, strong), op(Eventually, not(state(0))), boxDiamond(state(0)))
	want := search(t, g, f)
	for calls := 0; ; calls++ {
		got, err := Search(&expiring{t.Context(), calls}, g, f)
		if err == nil && calls > 3 && want != nil && reflect.DeepEqual(got, want) {
			return
		}
		if got != nil || !errors.Is(err, context.Canceled) {
			t.Fatalf("after %d polls: got %v, %v", calls, got, err)
		}
	}
}

// counters has n counters modulo size. Action i steps counter i, and is enabled
// unless the next counter is at its top and this one is not.
func counters(n, size int) *Graph {
	units := make([]int, n)
	for i, unit := 0, 1; i < n; i, unit = i+1, unit*size {
		units[i] = unit
	}
	digit := func(s, i int) int { return s / units[i%n] % size }
	enabled := func(s, i int) bool { return digit(s, i+1) < size-1 || digit(s, i) == size-1 }
	mask := func(holds func(i int) bool) (atoms uint64) {
		for i := range n {
			if holds(i) {
				atoms |= 1 << i
			}
		}
		return atoms
	}
	return system{
		initial: 1,
		words:   1,
		next: func(s int) (targets []int) {
			for i, unit := range units {
				if enabled(s, i) {
					targets = append(targets, s+((digit(s, i)+1)%size-digit(s, i))*unit)
				}
			}
			return targets
		},
		stateAtoms: func(s int, atoms []uint64) { atoms[0] = mask(func(i int) bool { return enabled(s, i) }) },
		stepAtoms: func(s, t int, atoms []uint64) {
			atoms[0] = mask(func(i int) bool { return digit(s, i) != digit(t, i) })
		},
	}.build()
}

func BenchmarkSearch(b *testing.B) {
	const n = 7
	g := counters(n, 8)
	for _, c := range []struct {
		name    string
		formula *Formula
	}{
		{"FairCycle", each(And, n, strong)},
		{"Refinement", op(And, each(And, n, strong), not(each(And, n, weak)))},
		{"LeadsTo", op(And, each(And, n, strong), not(leadsTo(state(0), step(0))))},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				search(b, g, c.formula)
			}
			b.ReportMetric(float64(g.states), "states")
		})
	}
}
