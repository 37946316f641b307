package history

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// setID names a set of the spec's states: all that the operations so far may have led to.
// Nearly all sets have one state, and then their ID is one more than its number.
type setID uint32

const (
	noStates      setID = 0
	severalStates setID = 1 << 31 // and an index of stepper.sets
)

// transitionID names an action with its arguments, or with the first of them.
type transitionID uint32

var parameters = [...]string{"process", "key", "value", "result"}

type transition struct {
	action uint32 // an index of stepper.actions
	args   [len(parameters)]model.Ref
}

// action is the operator for the operations of one name.
type action struct {
	*model.Operator
	actionKey
	bare      transitionID // without any arguments
	hasResult bool
}

type actionKey struct {
	f       string
	certain bool
}

// stepper runs the spec, and remembers each step. One goroutine may use it at a time.
type stepper struct {
	spec    *Spec
	machine *model.Machine
	initial setID
	detach  func() bool // frees the machine from its context; false if that has stopped it for good

	actions       []*action
	transitions   []transition
	transitionIDs pairMap // by the transition without its last argument, and that argument
	sets          [][]model.State
	setIDs        map[string]setID
	steps         pairMap // by set and transition
}

func newStepper(ctx context.Context, s *Spec) (*stepper, error) {
	machine, err := s.model.NewMachine()
	if err != nil {
		return nil, err
	}
	x := &stepper{spec: s, machine: machine, detach: machine.StopWith(ctx), setIDs: map[string]setID{}}
	states, err := machine.Init()
	x.initial = x.intern(states)
	if err == nil && x.initial == noStates {
		err = fmt.Errorf("%s has no initial state", s.model.Name())
	}
	if err != nil {
		x.detach()
		return nil, err
	}
	return x, nil
}

// bytes estimates the memory that the stepper holds.
func (x *stepper) bytes() int {
	const entryBytes, stepBytes = 64, 32
	return x.machine.Bytes() + entryBytes*(len(x.transitions)+len(x.sets)) + stepBytes*x.steps.count
}

func (x *stepper) isPerKey() (bool, error) {
	operator, err := x.machine.Operator("PerKey")
	if err != nil {
		return false, nil // undefined: checking the whole history is always right
	}
	ref, err := operator.Eval(model.NoState)
	if err != nil {
		return false, err
	}
	return x.machine.Value(ref).Bool(), nil
}

// findActions reports the first operation that the spec has no action for, which a search might never reach.
func (x *stepper) findActions(operations []operation) error {
	for i := range operations {
		if op := &operations[i]; !op.failed {
			if _, err := x.action(op.call.F, op.certain); err != nil {
				return lineError(op.firstLine(), err)
			}
		}
	}
	return nil
}

// action returns the operator for an operation's name.
func (x *stepper) action(f string, certain bool) (*action, error) {
	key := actionKey{f, certain}
	for _, known := range x.actions { // a spec has few
		if known.actionKey == key {
			return known, nil
		}
	}
	operator, err := x.operator(f, certain)
	if err != nil {
		return nil, err
	}
	added := &action{Operator: operator, actionKey: key, hasResult: slices.Contains(operator.Params, "result")}
	added.bare = x.addTransition(transition{action: uint32(len(x.actions))})
	x.actions = append(x.actions, added)
	return added, nil
}

func (x *stepper) operator(f string, certain bool) (*model.Operator, error) {
	name := actionName(f)
	chosen := name
	// Next would allow the operation to do anything.
	if name == "Next" || slices.Contains(x.spec.model.Definitions(), name+"Op") {
		chosen = name + "Op"
	}
	action, err := x.machine.Operator(chosen)
	if err != nil {
		return nil, fmt.Errorf("%s has no action for the operation %q: %w", x.spec.model.Name(), brief(f), err)
	}
	allowed := parameters[:]
	if !certain && slices.Contains(action.Params, "result") {
		action, err = x.machine.Operator(name + "Unknown")
		if err != nil {
			return nil, fmt.Errorf("the result of this %s is unknown, so %s needs an action %sUnknown without that parameter", f, x.spec.model.Name(), name)
		}
		allowed = allowed[:len(allowed)-1]
	}
	for _, parameter := range action.Params {
		if !slices.Contains(allowed, parameter) {
			return nil, fmt.Errorf("%s is no action for the operation %q: its parameter %s is not one of %s", action.Name, brief(f), parameter, strings.Join(allowed, ", "))
		}
	}
	return action, nil
}

func (o *operation) argument(parameter string) *tla.Value {
	switch parameter {
	case "process":
		return &o.call.Process
	case "key":
		return &o.call.Key
	case "value":
		return &o.call.Value
	}
	return &o.completion.Value
}

func (x *stepper) transition(o *operation) (transitionID, error) {
	action, err := x.action(o.call.F, o.certain)
	if err != nil {
		return 0, err
	}
	o.hasResult = action.hasResult
	id := action.bare
	for i, parameter := range action.Params {
		arg, err := x.machine.Intern(x.spec.adapt(*o.argument(parameter)))
		if err != nil {
			return 0, err
		}
		longer, known := x.transitionIDs.get(uint32(id), uint32(arg))
		if !known {
			t := x.transitions[id]
			t.args[i] = arg
			longer = uint32(x.addTransition(t))
			x.transitionIDs.add(uint32(id), uint32(arg), longer)
		}
		id = transitionID(longer)
	}
	return id, nil
}

func (x *stepper) addTransition(t transition) transitionID {
	x.transitions = append(x.transitions, t)
	return transitionID(len(x.transitions) - 1)
}

// step returns the states that a transition leads to. It polls before each evaluation, which may be slow.
func (x *stepper) step(from setID, id transitionID, limits *limits) (setID, error) {
	if to, known := x.steps.get(uint32(from), uint32(id)); known {
		return setID(to), nil
	}
	t := &x.transitions[id]
	action := x.actions[t.action]
	states := make([]model.State, 0, 4)
	for _, state := range x.statesOf(from) {
		if err := limits.poll(); err != nil {
			return noStates, err
		}
		next, err := action.Next(state, t.args[:len(action.Params)]...)
		if err != nil {
			return noStates, err
		}
		states = append(states, next...)
	}
	to := x.intern(states)
	x.steps.add(uint32(from), uint32(id), uint32(to))
	return to, nil
}

// statesOf is for any set but noStates.
func (x *stepper) statesOf(set setID) []model.State {
	if set >= severalStates {
		return x.sets[set-severalStates]
	}
	return []model.State{model.State(set - 1)}
}

func (x *stepper) intern(states []model.State) setID {
	slices.Sort(states)
	states = slices.Compact(states)
	switch len(states) {
	case 0:
		return noStates
	case 1:
		return setID(states[0] + 1)
	}
	key := make([]byte, 0, 32)
	for _, state := range states {
		key = binary.AppendUvarint(key, uint64(state))
	}
	id, known := x.setIDs[string(key)]
	if !known {
		id = severalStates + setID(len(x.sets))
		x.sets = append(x.sets, slices.Clone(states))
		x.setIDs[string(key)] = id
	}
	return id
}

// describe writes a set of states as TLA+.
func (x *stepper) describe(set setID, a abridger) string {
	const most = 4
	var described []string
	for _, state := range x.statesOf(set) {
		values := x.machine.Values(state)
		var conjuncts []string
		for _, variable := range x.spec.model.Variables() {
			conjuncts = append(conjuncts, variable+" = "+a.write(values[variable]))
		}
		described = append(described, strings.Join(conjuncts, ` /\ `))
	}
	slices.Sort(described)
	if len(described) > most {
		described = append(described[:most], fmt.Sprintf("%d more", len(described)-most))
	}
	return strings.Join(described, ", or ")
}
