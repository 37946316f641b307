package eval

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

func tlcNatives() map[string]native {
	return map[string]native{
		"TLC!Print": {traits: isPrinting, run: func(c *nativeCall, a operands) value.ID {
			c.print(c.text(a[0]) + "  " + c.text(a[1]))
			return a[1]
		}},
		"TLC!PrintT": {traits: isPrinting, boolean: true, run: func(c *nativeCall, a operands) value.ID {
			c.print(c.text(a[0]))
			return value.True
		}},
		"TLC!Assert": {traits: asserts, cost: 1, boolean: true, compile: compileAssert},
		"TLC!JavaTime": {traits: isStateful, run: func(c *nativeCall, _ operands) value.ID {
			return c.Int(time.Now().Unix())
		}},
		"TLC!:>": onHeap2(0, func(h *value.Heap, key, result value.ID) value.ID {
			mark := h.Mark()
			h.Push(result)
			return h.PopFunction(mark, h.Set(key))
		}),
		"TLC!@@":           onHeap2(0, (*value.Heap).Merge),
		"TLC!Permutations": {run: permutations},
		"TLC!SortSeq":      {run: sortSeq},
		"TLC!ToString":     {run: func(c *nativeCall, a operands) value.ID { return c.String(c.exactText(a[0])) }},
		"TLC!TLCEval":      {cost: 1, compile: func(e *Evaluator, t *term, _ form) code { return e.value(t.args[0]) }},
		nameGet:            {traits: isStateful, run: tlcGet},
		"TLC!TLCSet":       {traits: isSerial, boolean: true, run: tlcSet},
	}
}

func (e *Evaluator) text(id value.ID) string { return e.Export(id, nil).String() }

// exactText is text for where equal texts must mean equal values.
func (e *Evaluator) exactText(id value.ID) string {
	if e.IsOpaque(id) && !e.IsPrimitiveSet(id) {
		value.Refusef("cannot write out %s, as it cannot be listed", e.Show(id))
	}
	return e.text(id)
}

func (e *Evaluator) print(line string) {
	e.run.printing.Lock()
	defer e.run.printing.Unlock()
	if e.run.Output != nil {
		_, _ = fmt.Fprintln(e.run.Output, line) // a closed pipe must not change the verdict
	}
}

func compileAssert(e *Evaluator, t *term, _ form) code {
	condition, message := e.operand(t, 0), e.value(t.args[1])
	return closure(func() value.ID {
		if condition.get() == value.False {
			panic(&AssertionError{source.Errorf(t.span(), "assertion failed: %s", e.text(message.get()))})
		}
		return value.True
	})
}

// eachOrder calls yield with every order of the members.
func eachOrder(c *nativeCall, members []value.ID, yield func(order []value.ID)) {
	const most = 10
	if len(members) > most {
		value.Refusef("cannot list the permutations of %d values: the limit is %d", len(members), most)
	}
	order := slices.Clone(members)
	var arrange func(at int)
	arrange = func(at int) {
		if at == len(order) {
			c.Poll()
			yield(order)
		}
		for i := at; i < len(order); i++ {
			order[at], order[i] = order[i], order[at]
			arrange(at + 1)
			order[at], order[i] = order[i], order[at]
		}
	}
	arrange(0)
}

func permutations(c *nativeCall, a operands) value.ID {
	domain, mark := c.Listed(a[0]), c.Mark()
	eachOrder(c, c.Counted(domain), func(order []value.ID) {
		results := c.Mark()
		c.PushAll(order)
		c.Push(c.PopFunction(results, domain))
	})
	return c.PopSet(mark)
}

func sortSeq(c *nativeCall, a operands) value.ID {
	items := slices.Clone(c.Sequence(a[0]))
	slices.SortStableFunc(items, func(x, y value.ID) int { return -index(c.holds(1, x, y)) })
	return c.Tuple(items...)
}
