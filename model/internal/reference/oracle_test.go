package reference

import (
	"context"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/search"
	"github.com/lockstep/lockstep/model/internal/temporal"
	"github.com/lockstep/lockstep/model/tla"
)

// oracle works out by brute force what checking a generated spec must give. It never evaluates an
// instance: it loads the abstract module by itself, and reads its formulas on the mapped states.
type oracle struct {
	root, checked *ir.Program

	states     []tla.State // reachable, in breadth-first order
	mapped     []tla.State // each as the checked module sees it
	initial    int
	distance   []int // the states in a shortest trace
	successors [][]int
}

func key(state tla.State) string { return fmt.Sprint(state["n"], state["s"], state["f"]) }

func newOracle(s spec) *oracle {
	files := styles[0].files(s.modules)
	o := &oracle{root: load(files, "Root", "")}
	o.explore()
	o.checked, o.mapped = o.root, o.states
	if s.refines {
		o.checked, o.mapped = load(files, "Abstract", ""), nil
		for _, state := range o.states {
			image := func(name string) tla.Value { return at(state, nil).eval(bodyOf(o.root, name)) }
			o.mapped = append(o.mapped, tla.State{"n": image("MapN"), "s": image("MapS"), "f": image("MapF")})
		}
	}
	return o
}

func (o *oracle) explore() {
	numbers := map[string]int{}
	reach := func(states []tla.State, distance int) (reached []int) {
		for _, state := range states {
			if _, known := numbers[key(state)]; !known {
				numbers[key(state)] = len(o.states)
				o.states = append(o.states, state)
				o.distance = append(o.distance, distance)
			}
			reached = append(reached, numbers[key(state)])
		}
		return reached
	}
	o.initial = len(reach(keep(universe, func(state tla.State) bool { return at(state, nil).holds(bodyOf(o.root, "Init")) }), 1))
	for i := 0; i < len(o.states); i++ {
		o.successors = append(o.successors, reach(at(o.states[i], nil).successors(bodyOf(o.root, "Next")), o.distance[i]+1))
	}
}

// expectation is a configuration with its right answer.
type expectation struct {
	config   string
	deadlock bool
	// verdicts has more than one where the order within a depth decides.
	verdicts []search.Verdict
	length   int // of a counterexample to safety
}

func (o *oracle) expectations() []expectation {
	safe := func(i int) bool { return at(o.mapped[i], nil).holds(bodyOf(o.checked, "Safe")) }
	steady := func(i int) bool {
		step := bodyOf(o.checked, "Steady").Args[0]
		return len(keep(o.successors[i], func(j int) bool { return !at(o.mapped[i], o.mapped[j]).holds(step) })) == 0
	}
	deadlock := o.first("", failsUnless(search.Deadlock, func(i int) bool { return len(o.successors[i]) > 0 }))
	deadlock.deadlock = true
	broken := o.first("PROPERTY CheckSteady", failsUnless(search.Property, steady))
	if broken.length > 0 {
		broken.length++
	}
	return []expectation{
		deadlock,
		o.first("INVARIANT TypeOK CheckSafe", failsUnless(search.Invariant, safe)),
		o.first("PROPERTY CheckAlways", failsUnless(search.Property, safe)),
		broken,
		o.first("INVARIANT Odd", o.odd),
		{config: "PROPERTY CheckLive", verdicts: []search.Verdict{o.liveness()}},
	}
}

func failsUnless(verdict search.Verdict, holds func(state int) bool) func(int) search.Verdict {
	return func(state int) search.Verdict {
		if holds(state) {
			return search.OK
		}
		return verdict
	}
}

func (o *oracle) odd(state int) search.Verdict {
	switch result, isComparable := at(o.states[state], nil).tryEval(bodyOf(o.root, "Odd")); {
	case !isComparable:
		return search.Error
	case !result.Bool():
		return search.Invariant
	}
	return search.OK
}

// first finds the verdicts of the nearest states that have one.
func (o *oracle) first(config string, judge func(state int) search.Verdict) expectation {
	x := expectation{config: config}
	for i := range o.states {
		if verdict := judge(i); verdict != search.OK && (x.length == 0 || x.length == o.distance[i]) {
			x.verdicts = append(x.verdicts, verdict)
			x.length = o.distance[i]
		}
	}
	if x.length == 0 {
		x.verdicts = []search.Verdict{search.OK}
	}
	return x
}

// liveness leaves the search for cycles to package temporal, which has a brute-force twin in its own tests.
func (o *oracle) liveness() search.Verdict {
	own, mapped := &translation{states: o.states}, &translation{states: o.mapped}
	fairness := own.formula(evaluator{}, bodyOf(o.root, "Fairness"))
	mapped.atoms = own.atoms
	property := mapped.formula(evaluator{}, bodyOf(o.checked, "Live"))
	builder := temporal.NewBuilder(0, 1)
	for from, successors := range o.successors {
		builder.AddState(nil)
		for _, to := range append([]int{from}, successors...) {
			var bits uint64
			for i, holds := range mapped.atoms {
				if holds(from, to) {
					bits |= 1 << i
				}
			}
			builder.AddEdge(uint32(to), []uint64{bits})
		}
	}
	graph := builder.Graph(o.initial)
	switch {
	case must(temporal.Search(context.Background(), graph, join(temporal.And, fairness, join(temporal.Not, property)))) != nil:
		return search.Property
	case must(temporal.Search(context.Background(), graph, fairness)) == nil:
		return search.Incomplete
	}
	return search.OK
}

// isBehaviour reports whether a trace starts in an initial state and takes only steps of the spec.
func (o *oracle) isBehaviour(trace *tla.Trace) bool {
	previous := -1
	for _, step := range trace.Steps {
		number := slices.IndexFunc(o.states, func(state tla.State) bool { return key(state) == key(step.State) })
		isInitial := previous < 0 && 0 <= number && number < o.initial
		if !isInitial && (previous < 0 || number != previous && !slices.Contains(o.successors[previous], number)) {
			return false
		}
		previous = number
	}
	return true
}
