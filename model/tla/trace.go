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

	bound *boundVariables // see WithBound
}

type boundVariables struct {
	args  []Arg
	onUse func(name string, use Use)
}

// Use is what a driver has done with a bound variable.
type Use uint8

const (
	// Looked means that [Action.Arg] has returned it.
	Looked Use = iota + 1
	// Stored means that [Action.Unmarshal] has stored it.
	Stored
)

// WithBound returns the action with values for the variables that \E binds inside it, as the checker gives it to a driver.
// They are no part of its Args or its text, so they are not in traces. onUse, which may be nil, hears of each use of one.
func (a Action) WithBound(bound []Arg, onUse func(name string, use Use)) Action {
	a.bound = nil
	if len(bound) > 0 {
		a.bound = &boundVariables{bound, onUse}
	}
	return a
}

// Arg returns the argument for a parameter or else a bound variable, or the zero Value if there is none.
func (a Action) Arg(name string) Value { return a.use(name, Looked) }

func (a Action) use(name string, use Use) Value {
	if v := find(a.Args, name); !v.IsZero() || a.bound == nil {
		return v
	}
	if a.bound.onUse != nil {
		a.bound.onUse(name, use)
	}
	return find(a.bound.args, name)
}

func find(args []Arg, name string) Value {
	for _, arg := range args {
		if arg.Name == name {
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
