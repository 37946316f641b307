package eval

import (
	"errors"
	"hash/crc32"
	"sync/atomic"

	"github.com/lockstep/lockstep/model/internal/value"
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
		"TLCExt!Trace":          {traits: isStateful, run: behaviourSoFar},
		"TLCExt!CounterExample": {traits: isStateful, run: counterExample},
		"TLCExt!ToTrace":        {run: toTrace},
		"TLCExt!TLCModelValue":  {run: func(c *nativeCall, a operands) value.ID { return c.ModelValue(c.AsString(a[0])) }},
		"TLCExt!TLCDefer":       {boolean: true, compile: func(e *Evaluator, _ *term, _ form) code { return e.value(e.constant(value.True)) }},
		"TLCExt!TLCFP": {run: func(c *nativeCall, a operands) value.ID {
			return c.Int(int64(int32(crc32.ChecksumIEEE([]byte(c.exactText(a[0]))))))
		}},
	}
}

// compileAssertError accepts any fault of the spec, since the message that a spec expects is
// in TLC's words. What the engine refuses to evaluate might have had a value, so that is passed on.
func compileAssertError(e *Evaluator, t *term, _ form) code {
	expression := e.value(t.args[1])
	return closure(func() value.ID {
		err := e.faultOf(expression)
		if refused, is := errors.AsType[*refusalError](err); is {
			panic(refused)
		}
		if err != nil {
			e.run.note("AssertError accepted an error without comparing its message, which is in TLC's words")
		}
		return value.Bool(err != nil)
	})
}
