package model

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/temporal"
)

// Watch follows finite behaviours of a Machine, and finds where they break a formula:
// an invariant, or the safety part of a property of any form. It outlives Compact.
type Watch struct {
	machine   *Machine
	plan      func() (*eval.Plan, error) // the machine's own, which Compact replaces
	watches   func(name string) bool
	monitor   *temporal.Monitor
	monitored []string // the names of the monitor's formulas
	remembers bool
}

// Pending is what a Watch's formulas still demand of a behaviour, given its past.
// Behaviours that end in one state with one Pending have the same futures.
type Pending uint32

// Watch watches the named invariants and properties, or with no names all that the configuration lists.
func (x *Machine) Watch(only ...string) (*Watch, error) {
	for _, name := range only {
		if err := x.model.requireChecked(name); err != nil {
			return nil, err
		}
	}
	return x.newWatch(func() (*eval.Plan, error) { return x.plan, nil }, only)
}

// WatchSpec watches what the spec demands beside its initial predicate and [][Next]_v, such as
// a conjunct []P. A behaviour that breaks one is none of the spec's. Each is named by its place.
func (x *Machine) WatchSpec() (*Watch, error) {
	return x.newWatch(func() (plan *eval.Plan, err error) {
		if x.restrictions == nil {
			plan, err = x.eval.Restrictions()
			if err != nil {
				return nil, err
			}
			x.restrictions = plan
		}
		return x.restrictions, nil
	}, nil)
}

func (x *Machine) newWatch(planOf func() (*eval.Plan, error), only []string) (*Watch, error) {
	plan, err := planOf()
	if err != nil {
		return nil, err
	}
	w := &Watch{machine: x, plan: planOf}
	w.watches = func(name string) bool { return len(only) == 0 || slices.Contains(only, name) }
	var formulas []*temporal.Formula
	for _, property := range plan.Liveness {
		if w.watches(property.Name) {
			formulas = append(formulas, property.Formula)
			w.monitored = append(w.monitored, property.Name)
		}
	}
	if w.monitor, err = temporal.NewMonitor(formulas); err != nil {
		return nil, err
	}
	w.remembers = !w.monitor.Idle()
	return w, nil
}

// Unchecked names the formulas with a part that only an infinite behaviour can break.
func (w *Watch) Unchecked() []string {
	var names []string
	for i, name := range w.monitored {
		if w.monitor.Partial(i) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Remembers reports whether a step may be judged by more of the past than the state that it leaves.
func (w *Watch) Remembers() bool { return w.remembers }

// Start begins a behaviour. It names the first formula that the state breaks, or gives "".
func (w *Watch) Start(s State) (_ Pending, broken string, err error) {
	plan, err := w.plan()
	if err != nil {
		return 0, "", err
	}
	broken, err = w.firstBroken(plan.InitChecks, s, s)
	if broken != "" || err != nil {
		return 0, broken, err
	}
	broken, err = w.firstBroken(plan.StateChecks, s, s)
	if broken != "" || err != nil {
		return 0, broken, err
	}
	return w.advance(plan, 0, s, s)
}

// Step extends a behaviour that has broken nothing. It names the first formula that the step breaks, or gives "".
func (w *Watch) Step(before Pending, from, to State) (_ Pending, broken string, err error) {
	if from == to {
		return before, "", nil // no formula of TLA+ can tell stuttering
	}
	plan, err := w.plan()
	if err != nil {
		return 0, "", err
	}
	broken, err = w.firstBroken(plan.StateChecks, to, to)
	if broken != "" || err != nil {
		return 0, broken, err
	}
	broken, err = w.firstBroken(plan.StepChecks, from, to)
	if broken != "" || err != nil {
		return 0, broken, err
	}
	after, broken, err := w.advance(plan, before, from, to)
	if broken != "" || err != nil {
		return 0, broken, err
	}
	// The monitor reads a state on the step that leaves it. Stuttering shows it the new one at once.
	return w.advance(plan, after, to, to)
}

func (w *Watch) firstBroken(checks []*eval.Formula, from, to State) (name string, err error) {
	if len(checks) == 0 {
		return "", nil
	}
	w.machine.between(from, to)
	err = w.machine.eval.Try(func() {
		for _, check := range checks {
			if w.watches(check.Name) && !check.Holds() {
				name = check.Name
				return
			}
		}
	})
	return name, err
}

func (w *Watch) advance(plan *eval.Plan, before Pending, from, to State) (Pending, string, error) {
	if !w.remembers {
		return before, "", nil
	}
	atoms := temporal.Atoms{
		State: func(atom int) bool { return plan.StateAtoms[atom].Holds() },
		Step:  func(atom int) bool { return plan.StepAtoms[atom].Holds() },
	}
	var after temporal.Demands
	var broken int
	var tooLarge error
	w.machine.between(from, to)
	err := w.machine.eval.Try(func() { after, broken, tooLarge = w.monitor.Step(temporal.Demands(before), atoms) })
	switch {
	case err != nil:
		return 0, "", err
	case broken >= 0:
		return 0, w.monitored[broken], nil
	}
	return Pending(after), "", tooLarge
}

// Breaks reports whether a finite behaviour breaks any of the formulas.
func (w *Watch) Breaks(states []State) (bool, error) {
	if len(states) == 0 {
		return false, nil
	}
	pending, broken, err := w.Start(states[0])
	for i := 1; i < len(states) && broken == "" && err == nil; i++ {
		pending, broken, err = w.Step(pending, states[i-1], states[i])
	}
	return broken != "", err
}
