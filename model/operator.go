package model

import (
	"fmt"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Operator is an operator of the root module, to be called with any arguments.
type Operator struct {
	Signature
	machine  *Machine
	operator *eval.Operator
}

// Operator finds an operator by name.
func (x *Machine) Operator(name string) (*Operator, error) {
	def, err := x.model.program.Lookup(name)
	if err != nil {
		return nil, err
	}
	o := &Operator{machine: x}
	if err := x.eval.Try(func() { o.operator = x.eval.Operator(def) }); err != nil {
		return nil, err
	}
	o.Signature = Signature{o.operator.Name, o.operator.Params}
	return o, nil
}

func (o *Operator) prepare(s State, args []Ref) error {
	switch {
	case len(args) != len(o.Params):
		return fmt.Errorf("%s takes %d arguments, not %d", o.Name, len(o.Params), len(args))
	case s != NoState:
		o.machine.at(s)
	case o.operator.ReadsState:
		return fmt.Errorf("%s is not a constant operator", o.Name)
	}
	o.operator.Bind(func(i int) value.ID { return value.ID(args[i]) })
	clear(o.machine.eval.Next)
	return nil
}

// Eval evaluates the operator in a state, or with NoState as a constant.
func (o *Operator) Eval(s State, args ...Ref) (result Ref, err error) {
	if err = o.prepare(s, args); err == nil {
		err = o.machine.eval.Try(func() { result = Ref(o.operator.Formula.Value()) })
	}
	return result, err
}

// Next takes the operator as an action, and returns the states that it leads to.
func (o *Operator) Next(s State, args ...Ref) (states []State, err error) {
	if err = o.prepare(s, args); err == nil {
		err = o.machine.eval.Try(func() { states = o.machine.statesOf(o.operator.Relation) })
	}
	return states, err
}
