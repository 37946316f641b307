package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// test says whether a value is in some set.
type test func(x value.ID) value.Answer

func (e *Evaluator) compileIn(t *term) code {
	x, set, site := e.value(t.args[0]), t.args[1].bare(), e.site(t)
	if few := e.fewScalars(set); few != nil {
		return closure(func() value.ID {
			member := x.get()
			if value.Alike(member, few[0]) {
				return value.Bool(slices.Contains(few, member))
			}
			e.at = site
			return value.Bool(e.Contains(set.id, member))
		})
	}
	if !hasTestableParts(set) {
		members := e.compile(set, symbolic)
		return closure(func() value.ID {
			member, id := x.get(), members.get()
			e.at = site
			return value.Bool(e.Contains(id, member))
		})
	}
	has := e.membership(set, site)
	return closure(func() value.ID {
		answer := has(x.get())
		e.at = site
		return value.Bool(e.Decide(answer))
	})
}

// fewScalars returns the members of a small constant set of scalars of one kind, and nil for any other term.
func (e *Evaluator) fewScalars(set *term) []value.ID {
	if !set.isConstant() || !set.id.IsListed() || e.Length(set.id) > e.tuning.ListedConstant {
		return nil
	}
	members := e.Items(set.id)
	if len(members) == 0 || !members[0].IsScalar() || slices.ContainsFunc(members, func(id value.ID) bool { return !value.Alike(id, members[0]) }) {
		return nil
	}
	return members
}

// hasTestableParts reports whether membership of a set can be tested without making the set.
func hasTestableParts(set *term) bool {
	switch set.op {
	case ir.Union, ir.Intersect, ir.Difference, ir.Filter, ir.Domain, ir.SetOf, ir.If, ir.Case, opCall:
		return true
	}
	return set.isRange() && !set.isClosed()
}

// membership may ask the whole set or its parts. The parts need less, but the whole
// may have lost a member that cannot be compared. So if one cannot tell, the other is asked.
func (e *Evaluator) membership(set *term, site int32) test {
	set = set.bare()
	switch {
	case !hasTestableParts(set):
		return e.wholeMembership(e.compile(set, symbolic), site)
	case set.traits&impure != 0:
		return e.partsMembership(set, site) // its effects must not happen twice
	}
	whole := e.laterTest(func() test { return e.wholeMembership(e.compile(set, symbolic), site) })
	byParts := func() test { return e.partsFirst(e.partsMembership(set, site), whole) }
	if int(set.size) <= e.tuning.FusedTerms && !set.isClosed() && set.op != opCall {
		return byParts()
	}
	return e.wholeFirst(set, whole, e.laterTest(byParts))
}

// wholeFirst is for a set that is worth making, as it is constant or cached.
func (e *Evaluator) wholeFirst(set *term, whole, byParts test) test {
	s := e.speculation(set)
	return func(x value.ID) value.Answer {
		var answer value.Answer
		if !s.try(func() { answer = whole(x) }) || answer == value.Maybe {
			e.lazily(s.recurses, func() { answer = byParts(x) })
		}
		return answer
	}
}

func (e *Evaluator) partsFirst(parts, whole test) test {
	return func(x value.ID) value.Answer {
		answer := parts(x)
		if answer == value.Maybe {
			_ = e.attempt(func() { answer = whole(x) }) // if that fails, the answer stays Maybe
		}
		return answer
	}
}

// laterTest is whenReached for a test.
func (e *Evaluator) laterTest(compile func() test) test {
	var inner test
	return func(x value.ID) value.Answer {
		if inner == nil {
			e.outsideScope(func() { inner = compile() })
		}
		return inner(x)
	}
}

func (e *Evaluator) wholeMembership(members code, site int32) test {
	return func(x value.ID) value.Answer {
		id := members.get()
		e.at = site
		return e.Membership(id, x)
	}
}

func (e *Evaluator) partsMembership(set *term, site int32) test {
	switch set.op {
	case ir.Union, ir.Intersect, ir.Difference:
		return combineTests(set.op, e.membership(set.args[0], site), e.membership(set.args[1], site))
	case ir.Filter:
		return e.filterMembership(set, site)
	case ir.Domain:
		return e.domainMembership(set.args[0], site)
	case ir.SetOf:
		return e.listMembership(e.values(set.args), site)
	case ir.If, ir.Case:
		return e.viaCode(func(ask func(*term) code) code { return e.compileChoice(set, ask) }, site)
	case opCall:
		return e.viaCode(func(ask func(*term) code) code { return e.deferred(set, ask) }, site)
	}
	return e.rangeMembership(set, site)
}

// viaCode makes a test of code that picks a set, and calls ask to compile the test for it.
func (e *Evaluator) viaCode(pick func(ask func(set *term) code) code, site int32) test {
	member := e.newSlot().cell
	picked := e.with(member, pick(func(set *term) code {
		has := e.laterTest(func() test { return e.membership(set, site) })
		return closure(func() value.ID { return value.Index(int(has(*e.cells[member]))) })
	}))
	return func(x value.ID) value.Answer { return value.Answer(picked(x).SmallInt()) }
}

func combineTests(op ir.Op, a, b test) test {
	decisive := value.AnswerOf(op == ir.Union)
	return func(x value.ID) value.Answer {
		first := a(x)
		switch {
		case first == decisive:
			return first
		case op == ir.Union:
			return max(first, b(x))
		case op == ir.Intersect:
			return min(first, b(x))
		}
		return min(first, b(x).Not())
	}
}

func (e *Evaluator) rangeMembership(set *term, site int32) test {
	from, to := e.value(set.args[0]), e.value(set.args[1])
	return func(x value.ID) value.Answer {
		low, high := from.get(), to.get()
		if x.IsSmallInt() && low.IsSmallInt() && high.IsSmallInt() {
			return value.AnswerOf(low <= x && x <= high)
		}
		e.at = site
		return e.Membership(e.Range(low, high), x)
	}
}

func (e *Evaluator) filterMembership(set *term, site int32) test {
	base, keeps := e.membership(set.args[0], site), e.with(set.cell, e.fitting(set, e.body(set)))
	return func(x value.ID) value.Answer {
		if answer := base(x); answer != value.Yes {
			return answer
		}
		return value.AnswerOf(keeps(x) == value.True)
	}
}

func (e *Evaluator) domainMembership(f *term, site int32) test {
	f = e.unfolded(f)
	switch {
	case f.op == ir.Function:
		return e.membership(f.args[0], site)
	case canSelect(f):
		return e.wholeMembership(e.compileDomain(f, symbolic, site), site)
	}
	function := e.value(f)
	return func(x value.ID) value.Answer {
		id := function.get()
		e.at = site
		return e.InDomain(id, x)
	}
}

func (e *Evaluator) listMembership(members []code, site int32) test {
	return func(x value.ID) value.Answer {
		mark := e.Mark()
		for _, member := range members {
			e.Push(member.get())
		}
		e.at = site
		answer := e.MembershipAmong(e.Since(mark), x) // which uses the stack too
		e.Pop(mark)
		return answer
	}
}
