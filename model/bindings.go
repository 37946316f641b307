package model

import (
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/tla"
)

// A BoundStep is a step with the members that each \E inside its action picked,
// such as the m of Lose == \E m \in sent : sent' = sent \ {m}.
type BoundStep struct {
	Step
	Bound []tla.Arg
}

// Binds reports whether an action has a \E inside it that helps to decide the next state.
func (x *Machine) Binds(action string) (binds bool, err error) {
	err = x.try(func() { binds = x.bindingsOf(action).Any })
	return binds, err
}

// BoundSteps returns a state's steps by one action, each once for every choice of its bound variables that leads there.
func (x *Machine) BoundSteps(s State, action string) (steps []BoundStep, err error) {
	err = x.try(func() {
		bindings := x.bindingsOf(action)
		x.at(s)
		bindings.Each(func() bool {
			x.readLabel()
			step := BoundStep{Step: x.yieldedStep()}
			for _, picked := range bindings.Picked() {
				step.Bound = append(step.Bound, tla.Arg{Name: picked.Name, Value: x.Value(Ref(picked.Value))})
			}
			steps = append(steps, step)
			return true
		})
	})
	return steps, err
}

func (x *Machine) bindingsOf(action string) *eval.Bindings {
	if x.bindings[action] == nil {
		x.bindings[action] = x.plan.Next.Bindings(action)
	}
	return x.bindings[action]
}
