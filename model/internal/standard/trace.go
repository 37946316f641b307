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

func counterExample(c *Call, _ Operands) value.ID { return c.Import(c.counterExample.Graph(nil)) }

func toTrace(c *Call, a Operands) value.ID {
	numbered, mark := c.Members(c.field(a[0], "state")), c.Mark()
	for _, pair := range numbered {
		c.Push(c.Apply(pair, value.Index(2)))
	}
	return c.PopTuple(mark)
}
