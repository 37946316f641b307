package standard

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/model/internal/symmetry"
	"github.com/lockstep/lockstep/model/internal/value"
)

func tlcOperators() map[string]Operator {
	return map[string]Operator{
		"TLC!Print": {Traits: Outside, Run: func(c *Call, a Operands) value.ID {
			c.print(c.text(a[0]) + "  " + c.text(a[1]))
			return a[1]
		}},
		"TLC!PrintT": {Traits: Outside, Boolean: true, Run: func(c *Call, a Operands) value.ID {
			c.print(c.text(a[0]))
			return value.True
		}},
		NameAssert: {Traits: Asserts, Cost: 1, Boolean: true},
		"TLC!JavaTime": {Traits: Stateful, Run: func(c *Call, _ Operands) value.ID {
			return c.Int(time.Now().Unix())
		}},
		"TLC!:>":         {Binary: singleton},
		"TLC!@@":         {Binary: (*value.Heap).Merge},
		NamePermutations: {Run: permutations},
		NameSwaps:        {Run: swaps},
		"TLC!SortSeq":    {Run: sortSeq},
		"TLC!ToString":   {Run: func(c *Call, a Operands) value.ID { return c.String(c.exactText(a[0])) }},
		NameEval:         {Cost: 1},
		NameGet:          {Traits: Stateful, Run: tlcGet},
		"TLC!TLCSet":     {Traits: Serial, Boolean: true, Run: tlcSet},
	}
}

func (w *Worker) text(id value.ID) string { return w.Export(id, nil).String() }

// exactText is text for where equal texts must mean equal values.
func (w *Worker) exactText(id value.ID) string {
	if w.IsOpaque(id) && !w.IsPrimitiveSet(id) {
		value.Refusef("cannot write out %s, as it cannot be listed", w.Show(id))
	}
	return w.text(id)
}

func (w *Worker) print(line string) {
	w.run.printing.Lock()
	defer w.run.printing.Unlock()
	if w.run.Output != nil {
		_, _ = fmt.Fprintln(w.run.Output, line) // a closed pipe must not change the verdict
	}
}

// singleton is key :> result.
func singleton(h *value.Heap, key, result value.ID) value.ID {
	mark := h.Mark()
	h.Push(result)
	return h.PopFunction(mark, h.Set(key))
}

// eachOrder calls yield with every order of the members.
func eachOrder(c *Call, members []value.ID, yield func(order []value.ID)) {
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

func permutations(c *Call, a Operands) value.ID {
	domain, mark := c.Listed(a[0]), c.Mark()
	eachOrder(c, c.Counted(domain), func(order []value.ID) {
		results := c.Mark()
		c.PushAll(order)
		c.Push(c.PopFunction(results, domain))
	})
	return c.PopSet(mark)
}

// swaps returns permutations of a set that generate all: each swaps the first member with one member.
func swaps(c *Call, a Operands) value.ID {
	domain, mark := c.Listed(a[0]), c.Mark()
	members := c.Counted(domain)
	if len(members) > symmetry.MaxPoints {
		value.Refusef("cannot use the permutations of %d values as a symmetry: the limit is %d", len(members), symmetry.MaxPoints)
	}
	for i := range members {
		results := c.Mark()
		c.PushAll(members)
		order := c.Since(results)
		order[0], order[i] = order[i], order[0]
		c.Push(c.PopFunction(results, domain))
	}
	return c.PopSet(mark)
}

func sortSeq(c *Call, a Operands) value.ID {
	items := slices.Clone(c.Sequence(a[0]))
	slices.SortStableFunc(items, func(x, y value.ID) int {
		if c.holds(1, x, y) {
			return -1
		}
		return 0
	})
	return c.Tuple(items...)
}
