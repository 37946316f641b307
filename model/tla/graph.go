package tla

import "cmp"

// Graph returns a trace as TLCExt's CounterExample has it: a record of its states, each <<number, variables>>,
// and of its actions, each <<state, about, state>>. locate gives an action's location, and may be nil.
// A nil trace has an empty graph.
func (t *Trace) Graph(locate func(Action) Value) Value {
	var states, actions []Value
	if t != nil {
		for i, step := range t.Steps {
			states = append(states, Seq(Int(i+1), Record(step.State)))
			if i > 0 {
				actions = append(actions, Seq(states[i-1], step.Action.About(locate), states[i]))
			}
		}
		if t.Loop != nil {
			actions = append(actions, Seq(states[len(states)-1], t.Loop.Action.About(locate), states[t.Loop.To]))
		}
	}
	return Record(map[string]Value{"state": Set(states...), "action": Set(actions...)})
}

// About returns the record by which TLC describes an action. locate may be nil.
func (a Action) About(locate func(Action) Value) Value {
	fields := map[string]Value{"name": String(cmp.Or(a.Name, "UnnamedAction"))}
	if locate != nil {
		fields["location"] = locate(a)
	}
	if len(a.Args) > 0 {
		var names []Value
		context := map[string]Value{}
		for _, arg := range a.Args {
			names = append(names, String(arg.Name))
			context[arg.Name] = arg.Value
		}
		fields["parameters"] = Seq(names...)
		fields["context"] = Record(context)
	}
	return Record(fields)
}
