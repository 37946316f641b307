package tla

import "strings"

// Arg is an action's argument, named after its parameter.
type Arg struct {
	Name  string
	Value Value
}

// Action is one call of an operator that the next-state relation reaches, such as Stop(n1).
type Action struct {
	Name string
	Args []Arg // in the order of the parameters
}

// Arg returns the argument for a parameter, or the zero Value if there is none.
func (a Action) Arg(parameter string) Value {
	for _, arg := range a.Args {
		if arg.Name == parameter {
			return arg.Value
		}
	}
	return Value{}
}

// String writes the action as a TLA+ operator call.
func (a Action) String() string {
	if len(a.Args) == 0 {
		return a.Name
	}
	args := make([]string, len(a.Args))
	for i, arg := range a.Args {
		args[i] = arg.Value.String()
	}
	return a.Name + "(" + strings.Join(args, ", ") + ")"
}

// Step is a state and the action that led to it. A trace's first step has no action.
type Step struct {
	Action Action
	State  State
}

// Trace is a behaviour: finite, or ending in a cycle.
type Trace struct {
	Variables []string // in the order of their declaration
	Steps     []Step
	Loop      *Loop // nil for a finite trace
}

// Loop closes a trace: after the last step, Action leads back to Steps[To].
// A behaviour that stutters for ever loops to its last step with no action.
type Loop struct {
	To     int
	Action Action
}
