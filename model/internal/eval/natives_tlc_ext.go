package eval

import (
	"hash/crc32"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

func tlcExtNatives() map[string]native {
	return map[string]native{
		"TLCExt!AssertError": {boolean: true, compile: compileAssertError},
		"TLCExt!TLCGetOrDefault": {traits: isSerial, run: func(c *nativeCall, a operands) value.ID {
			if id, found := c.run.registers[a[0]]; found {
				return id
			}
			return a[1]
		}},
		"_POSSIBLE!Note": {traits: isStateful, boolean: true, run: func(c *nativeCall, a operands) value.ID {
			if c.Expect(a[0], value.KindBool); a[0] == value.True {
				count, _ := c.run.witnessed.LoadOrStore(a[1], new(atomic.Int64))
				count.(*atomic.Int64).Add(1)
			}
			return value.True
		}},
		"_POSSIBLE!Witnessed": {traits: isStateful, boolean: true, run: func(c *nativeCall, a operands) value.ID {
			_, held := c.run.witnessed.Load(a[0])
			return value.Bool(held)
		}},
		"TLCExt!Trace": {traits: isStateful, run: behaviourSoFar},
		// A postcondition is checked only after a search that found no counterexample.
		"TLCExt!CounterExample": {run: func(c *nativeCall, _ operands) value.ID {
			return c.Import(tla.Record(map[string]tla.Value{"state": tla.Set(), "action": tla.Set()}))
		}},
		"TLCExt!ToTrace": {run: func(c *nativeCall, a operands) value.ID {
			numbered, mark := c.Members(c.field(a[0], "state")), c.Mark()
			for _, pair := range numbered {
				c.Push(c.Apply(pair, value.Index(2)))
			}
			return c.PopTuple(mark)
		}},
		"TLCExt!TLCModelValue": {run: func(c *nativeCall, a operands) value.ID { return c.ModelValue(c.AsString(a[0])) }},
		"TLCExt!TLCDefer":      {boolean: true, compile: func(e *Evaluator, _ *term, _ form) code { return e.value(e.constant(value.True)) }},
		"TLCExt!TLCFP": {run: func(c *nativeCall, a operands) value.ID {
			return c.Int(int64(int32(crc32.ChecksumIEEE([]byte(c.text(a[0]))))))
		}},
	}
}

// compileAssertError accepts any evaluation error, since the message that a spec expects is in TLC's words.
func compileAssertError(e *Evaluator, t *term, _ form) code {
	expression := e.value(t.args[1])
	return closure(func() value.ID { return value.Bool(e.attempt(func() { expression.get() }) != nil) })
}

func behaviourSoFar(c *nativeCall, _ operands) value.ID {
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
		for i, name := range c.run.Program.Variables {
			c.Push(c.String(name))
			c.Push(state[i])
		}
		c.Push(c.PopPairs(record))
	}
	return c.PopTuple(mark)
}

// allRegisters maps each numbered or named register to a sequence of its values,
// one for each worker. A spec that sets registers runs on one.
func (c *nativeCall) allRegisters(named bool) value.ID {
	mark := c.Mark()
	for register, content := range c.run.registers {
		if register.IsString() == named {
			c.Push(register)
			c.Push(c.Tuple(content))
		}
	}
	counts := c.Mark()
	for name, count := range c.run.witnessed.Range {
		c.Push(name.(value.ID))
		c.Push(c.Int(count.(*atomic.Int64).Load()))
	}
	if witnesses := c.PopPairs(counts); named && witnesses != c.EmptyTuple {
		c.Push(c.String("s:_possible"))
		c.Push(c.Tuple(witnesses))
	}
	return c.PopPairs(mark)
}
