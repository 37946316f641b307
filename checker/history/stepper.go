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
type setID uint32

const noStates setID = 0

// transitionID names an action with its arguments.
type transitionID uint32

var parameters = [...]string{"process", "key", "value", "result"}

type transition struct {
	action *model.Operator
	args   [len(parameters)]model.Ref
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

	actions       map[actionKey]*model.Operator
	transitions   []transition
	transitionIDs map[transition]transitionID
	sets          [][]model.State
	setIDs        map[string]setID
	steps         map[uint64]setID // by set and transition
}

func newStepper(ctx context.Context, s *Spec) (*stepper, error) {
	machine, err := s.model.NewMachine()
	if err != nil {
		return nil, err
	}
	x := &stepper{
		spec:          s,
		machine:       machine,
		detach:        machine.StopWith(ctx),
		actions:       map[actionKey]*model.Operator{},
		transitionIDs: map[transition]transitionID{},
		sets:          [][]model.State{noStates: nil},
		setIDs:        map[string]setID{"": noStates},
		steps:         map[uint64]setID{},
	}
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
	return x.machine.Bytes() + 64*(len(x.transitions)+len(x.sets)) + 32*len(x.steps)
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
func (x *stepper) action(f string, certain bool) (*model.Operator, error) {
	key := actionKey{f, certain}
	if action := x.actions[key]; action != nil {
		return action, nil
	}
	name := actionName(f)
	action, err := x.machine.Operator(name + "Op")
	if err != nil && name != "Next" { // Next would allow the operation to do anything
		action, err = x.machine.Operator(name)
	}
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
	x.actions[key] = action
	return action, nil
}

func (o *operation) argument(parameter string) tla.Value {
	switch parameter {
	case "process":
		return o.call.Process
	case "key":
		return o.call.Key
	case "value":
		return o.call.Value
	}
	return o.completion.Value
}

func (x *stepper) transition(o *operation) (transitionID, error) {
	action, err := x.action(o.call.F, o.certain)
	if err != nil {
		return 0, err
	}
	o.hasResult = slices.Contains(action.Params, "result")
	t := transition{action: action}
	for i, parameter := range action.Params {
		t.args[i], err = x.machine.Intern(x.spec.adapt(o.argument(parameter)))
		if err != nil {
			return 0, err
		}
	}
	id, known := x.transitionIDs[t]
	if !known {
		id = transitionID(len(x.transitions))
		x.transitions = append(x.transitions, t)
		x.transitionIDs[t] = id
	}
	return id, nil
}

// step returns the states that a transition leads to. It polls before each evaluation, which may be slow.
func (x *stepper) step(from setID, id transitionID, limits *limits) (setID, error) {
	key := uint64(from)<<32 | uint64(id)
	if to, known := x.steps[key]; known {
		return to, nil
	}
	t := &x.transitions[id]
	var states []model.State
	for _, state := range x.sets[from] {
		if err := limits.poll(); err != nil {
			return noStates, err
		}
		next, err := t.action.Next(state, t.args[:len(t.action.Params)]...)
		if err != nil {
			return noStates, err
		}
		states = append(states, next...)
	}
	to := x.intern(states)
	x.steps[key] = to
	return to, nil
}

func (x *stepper) intern(states []model.State) setID {
	slices.Sort(states)
	states = slices.Compact(states)
	key := make([]byte, 0, 32)
	for _, state := range states {
		key = binary.AppendUvarint(key, uint64(state))
	}
	id, known := x.setIDs[string(key)]
	if !known {
		id = setID(len(x.sets))
		x.sets = append(x.sets, states)
		x.setIDs[string(key)] = id
	}
	return id
}

// describe writes a set of states as TLA+.
func (x *stepper) describe(set setID, a abridger) string {
	const most = 4
	var described []string
	for _, state := range x.sets[set] {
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
