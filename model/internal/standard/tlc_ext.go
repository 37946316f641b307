package standard

import (
	"hash/crc32"
	"sync/atomic"

	"github.com/lockstep/lockstep/model/internal/value"
)

func tlcExtOperators() map[string]Operator {
	return map[string]Operator{
		NameAssertError: {Boolean: true},
		"TLCExt!TLCGetOrDefault": {Traits: Serial, Run: func(c *Call, a Operands) value.ID {
			if id, found := c.register(a[0]); found {
				return id
			}
			return a[1]
		}},
		"_POSSIBLE!Note": {Traits: Stateful, Boolean: true, Run: func(c *Call, a Operands) value.ID {
			c.Expect(a[0], value.KindBool)
			if a[0] == value.True {
				count, _ := c.run.witnessed.LoadOrStore(a[1], new(atomic.Int64))
				count.(*atomic.Int64).Add(1)
			}
			return value.True
		}},
		"_POSSIBLE!Witnessed": {Traits: Stateful, Boolean: true, Run: func(c *Call, a Operands) value.ID {
			_, held := c.run.witnessed.Load(a[0])
			return value.Bool(held)
		}},
		"TLCExt!Trace":          {Traits: Stateful, Run: behaviourSoFar},
		"TLCExt!CounterExample": {Traits: Stateful, Run: counterExample},
		"TLCExt!ToTrace":        {Run: toTrace},
		"TLCExt!TLCModelValue":  {Run: func(c *Call, a Operands) value.ID { return c.ModelValue(c.AsString(a[0])) }},
		NameDefer:               {Boolean: true},
		"TLCExt!TLCFP": {Run: func(c *Call, a Operands) value.ID {
			return c.Int(int64(int32(crc32.ChecksumIEEE([]byte(c.exactText(a[0]))))))
		}},
	}
}
