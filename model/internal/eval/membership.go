package eval

import (
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

func (e *Evaluator) compileIn(t *term) code {
	x, set, site := e.value(t.args[0]), t.args[1].bare(), e.site(t)
	if set.op == ir.Filter && set.isClosed() {
		// Its predicate may be undefined on members that nobody asks about.
		return e.whenReached(func() code {
			if members := e.compile(set, symbolic); e.attempt(func() { members.get() }) == nil {
				return e.containment(x, members, site)
			}
			has := e.filterMembership(set, site)
			return closure(func() value.ID { return value.Bool(has(x.get())) })
		})
	}
	if !isFused(set) {
		return e.containment(x, e.compile(set, symbolic), site)
	}
	has := e.membership(set, site)
	return closure(func() value.ID { return value.Bool(has(x.get())) })
}

func (e *Evaluator) containment(x, members code, site int32) code {
	return closure(func() value.ID {
		member, id := x.get(), members.get()
		e.at = site
		return value.Bool(e.Contains(id, member))
	})
}

// isFused reports whether membership of a set is better tested without making the set.
func isFused(set *term) bool {
	switch set.op {
	case ir.Union, ir.Intersect, ir.Difference, ir.Filter, ir.Domain, ir.SetOf:
		return !set.isClosed()
	}
	return set.isNative(nameRange) && !set.isClosed()
}

func (e *Evaluator) membership(set *term, site int32) func(value.ID) bool {
	if set = set.bare(); !isFused(set) {
		members := e.compile(set, symbolic)
		return func(x value.ID) bool {
			id := members.get()
			e.at = site
			return e.Contains(id, x)
		}
	}
	switch set.op {
	case ir.Union, ir.Intersect, ir.Difference:
		a, b := e.membership(set.args[0], site), e.membership(set.args[1], site)
		if set.op == ir.Union {
			return func(x value.ID) bool { return a(x) || b(x) }
		}
		inside := set.op == ir.Intersect
		return func(x value.ID) bool { return a(x) && b(x) == inside }
	case ir.Filter:
		return e.filterMembership(set, site)
	case ir.Domain:
		return e.domainMembership(e.unfolded(set.args[0]), site)
	case ir.SetOf:
		return e.listMembership(e.values(set.args), site)
	}
	from, to := e.value(set.args[0]), e.value(set.args[1])
	return func(x value.ID) bool {
		low, high := from.get(), to.get()
		if x.IsSmallInt() && low.IsSmallInt() && high.IsSmallInt() {
			return low <= x && x <= high
		}
		e.at = site
		return e.Contains(e.Range(low, high), x)
	}
}

func (e *Evaluator) filterMembership(set *term, site int32) func(value.ID) bool {
	base, keeps := e.membership(set.args[0], site), e.with(set.cell, e.fitting(set, e.body(set)))
	return func(x value.ID) bool { return base(x) && keeps(x) == value.True }
}

func (e *Evaluator) domainMembership(f *term, site int32) func(value.ID) bool {
	if f.op == ir.Function {
		return e.membership(f.args[0], site)
	}
	function := e.value(f)
	return func(x value.ID) bool {
		id := function.get()
		e.at = site
		return e.Locate(id, x) >= 0
	}
}

func (e *Evaluator) listMembership(members []code, site int32) func(value.ID) bool {
	return func(x value.ID) bool {
		mark := e.Mark()
		for _, member := range members {
			e.Push(member.get())
		}
		e.at = site
		return e.Among(e.Pop(mark), x)
	}
}

// with returns a function that runs body with a slot bound to its argument.
func (e *Evaluator) with(cell int32, body code) func(value.ID) value.ID {
	slot := e.cells[cell]
	return func(x value.ID) value.ID {
		old := *slot
		*slot = x
		result := body.get()
		*slot = old
		return result
	}
}
