package standard

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// What a spec can learn about the behaviour that it is in, or that broke it.

// SetHistory tells TLCExt's Trace how to find the behaviour that led to the current state.
func (w *Worker) SetHistory(history func() [][]value.ID) { w.history = history }

// SetAction tells TLCGet("action") which action led to the current state. With nil it has no value.
func (w *Worker) SetAction(action *tla.Action) { w.ledBy = action }

// SetCounterExample gives TLCExt's CounterExample its value. With nil it is empty.
func (w *Worker) SetCounterExample(trace *tla.Trace) { w.counterExample = trace }

func behaviourSoFar(c *Call, _ Operands) value.ID {
	if c.history == nil || c.Level == 0 {
		value.Failf("Trace has no value here: no behaviour leads to a complete state")
	}
	states := c.history()
	if len(states) == 0 || len(states) < c.Level {
		states = append(slices.Clip(states), c.Current)
	}
	mark := c.Mark()
	for _, state := range states {
		record := c.Mark()
		for i, name := range c.run.Variables {
			c.Push(c.String(name))
			c.Push(state[i])
		}
		c.Push(c.PopPairs(record))
	}
	return c.PopTuple(mark)
}

// counterExample is a graph, as in TLC: a state is <<number, variables>>, and an action is <<state, about, state>>.
func counterExample(c *Call, _ Operands) value.ID {
	var states, actions []tla.Value
	if trace := c.counterExample; trace != nil {
		for i, step := range trace.Steps {
			states = append(states, tla.Seq(tla.Int(i+1), tla.Record(step.State)))
			if i > 0 {
				actions = append(actions, tla.Seq(states[i-1], aboutAction(step.Action), states[i]))
			}
		}
		if loop := trace.Loop; loop != nil {
			actions = append(actions, tla.Seq(states[len(states)-1], aboutAction(loop.Action), states[loop.To]))
		}
	}
	return c.Import(tla.Record(map[string]tla.Value{"state": tla.Set(states...), "action": tla.Set(actions...)}))
}

func aboutAction(action tla.Action) tla.Value {
	fields := map[string]tla.Value{"name": tla.String(action.Name)}
	if len(action.Args) > 0 {
		var names []tla.Value
		context := map[string]tla.Value{}
		for _, arg := range action.Args {
			names = append(names, tla.String(arg.Name))
			context[arg.Name] = arg.Value
		}
		fields["parameters"] = tla.Seq(names...)
		fields["context"] = tla.Record(context)
	}
	return tla.Record(fields)
}

func toTrace(c *Call, a Operands) value.ID {
	numbered, mark := c.Members(c.field(a[0], "state")), c.Mark()
	for _, pair := range numbered {
		c.Push(c.Apply(pair, value.Index(2)))
	}
	return c.PopTuple(mark)
}
