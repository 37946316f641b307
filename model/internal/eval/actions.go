package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// An action compiles to code that assigns e.Next in every way that satisfies it
// and runs its continuation, then, for each. That code gives TRUE as soon as the
// continuation does, to stop the search. Either way it leaves e.Next as it found it.

// action compiles t. Its naming says which of its parts label a step; it is nil below those.
func (e *Evaluator) action(t *term, n *naming, then code) code {
	return alternatives(e.branches(nil, t, t.span(), n, then))
}

// branch is one alternative of an action. Most fail at once, so the guard is tested without entering it.
type branch struct {
	guard, rest code
	route       *route // nil, other than in a Divided
}

func alternatives(branches []branch) code {
	if len(branches) > 0 && branches[0].route != nil {
		return branches[0].route.divided.chosenAlternatives(branches)
	}
	if len(branches) == 1 && branches[0].guard.isNil() {
		return branches[0].rest
	}
	always := value.True
	for i := range branches {
		if branches[i].guard.isNil() {
			branches[i].guard.cell = &always
		}
	}
	if len(branches) == 1 {
		guard, rest := branches[0].guard, branches[0].rest
		return closure(func() value.ID {
			if guard.get() == value.False {
				return value.False
			}
			return rest.get()
		})
	}
	return closure(func() value.ID {
		for i := range branches {
			if b := &branches[i]; b.guard.get() == value.True && b.rest.get() == value.True {
				return value.True
			}
		}
		return value.False
	})
}

// branches appends the alternatives of t, which stands at the given place.
func (e *Evaluator) branches(list []branch, t *term, at source.Span, n *naming, then code) []branch {
	if n != nil && n.routes {
		return e.routedBranches(list, t, at, n, then)
	}
	return e.branchesByForm(list, t, at, n, then)
}

func (e *Evaluator) branchesByForm(list []branch, t *term, at source.Span, n *naming, then code) []branch {
	if n != nil && !e.splits(t, n) {
		return e.labelled(list, t, at, n, then)
	}
	switch {
	case t.op == opNamed:
		return e.branches(list, t.args[0], t.call.def.Body.Span, n.entering(t), then)
	case n == nil && !e.readsNext(t):
		return e.guarded(list, t, at, then)
	case t.op == opMapped:
		return e.branches(list, t.args[0], at, n, then)
	case t.op == opActive:
		return append(list, branch{rest: e.activating(t, alternatives(e.branches(nil, t.args[0], at, n, e.leaving(then))))})
	case t.op == ir.Or, t.op == ir.BoxAction:
		for i, arg := range t.args {
			list = e.branches(list, arg, t.argSpan(i), n, then)
		}
		return list
	case t.op == ir.Exists:
		if instances, unrolled := e.unroll(t, e.tuning.UnrolledActions); unrolled && e.keepNames(instances, t, n) {
			for _, instance := range instances {
				list = e.branches(list, instance, at, n, then)
			}
			return list
		}
		return append(list, branch{rest: e.existsStep(t, n, then)})
	case t.op == ir.Apply && e.underlying(t.args[0]).op == ir.Function:
		f := e.underlying(t.args[0])
		apply := func(then code) code { return e.applying(f, t.args[1], e.site(t), e.action(f.args[1], nil, then)) }
		return append(list, branch{rest: e.withOuterBinding(f, then, apply)})
	case t.op == ir.And, t.op == ir.Unchanged:
		return e.conjunction(list, e.conjuncts(nil, t, at, n), then)
	}
	if rest := e.step(t, at, n, then); !rest.isNil() {
		return append(list, branch{rest: rest})
	}
	return e.guarded(list, t, at, then)
}

func (e *Evaluator) guarded(list []branch, t *term, at source.Span, then code) []branch {
	switch t = t.bare(); {
	case t.isFalse():
		return list
	case t.isConstant() && t.id == value.True:
		return append(list, branch{rest: then})
	}
	return append(list, branch{guard: e.predicate(t, at), rest: then})
}

// conjunct is one part of a flattened conjunction.
type conjunct struct {
	*term
	at     source.Span
	naming *naming
}

func (e *Evaluator) conjuncts(list []conjunct, t *term, at source.Span, n *naming) []conjunct {
	if n == nil && t.op == opNamed {
		return e.conjuncts(list, t.args[0], t.call.def.Body.Span, nil)
	}
	if n == nil && t.op == ir.Forall && e.readsNext(t) {
		if instances, unrolled := e.unroll(t, e.tuning.UnrolledActions); unrolled {
			for _, instance := range instances {
				list = e.conjuncts(list, instance, at, nil)
			}
			return list
		}
	}
	if t.op != ir.And && t.op != ir.Unchanged {
		return append(list, conjunct{t, at, nil})
	}
	for i, arg := range t.args {
		if n != nil && e.isMainConjunct(arg) {
			list = append(list, conjunct{arg, t.argSpan(i), n})
		} else {
			list = e.conjuncts(list, arg, t.argSpan(i), nil)
		}
	}
	return list
}

// conjunction chains its parts from the last to the first.
func (e *Evaluator) conjunction(list []branch, parts []conjunct, then code) []branch {
	if end := slices.IndexFunc(parts, conjunct.isFalse); end == 0 && e.explanation == nil {
		return list
	} else if end >= 0 {
		parts = parts[:end+1]
	}
	chain := []branch{{rest: then}}
	for len(parts) > 0 {
		then = alternatives(chain)
		start := len(parts) - 1
		switch last := parts[start]; {
		case e.explanation != nil:
			chain = e.explained(last, then)
		case e.isAssignment(last):
			for start > 0 && e.isAssignment(parts[start-1]) {
				start--
			}
			chain = []branch{{rest: e.assign(parts[start:], then)}}
		default:
			chain = e.branches(nil, last.term, last.at, last.naming, then)
		}
		parts = parts[:start]
	}
	return append(list, chain...)
}

// step compiles the remaining forms that can assign a variable. It returns no code for a mere condition.
func (e *Evaluator) step(t *term, at source.Span, n *naming, then code) code {
	switch t.op {
	case ir.Equal, opSame, ir.In, ir.Subseteq:
		return e.assignment(t, at, then)
	case opCell:
		return e.assignTruth(t, t.cell, value.True, at, then)
	case ir.Not:
		if cell, isVariable := e.nextCell(t.args[0]); isVariable {
			return e.assignTruth(t, cell, value.False, at, then)
		}
	case ir.If, ir.Case:
		return e.compileChoice(t, func(arm *term) code { return alternatives(e.branches(nil, arm, at, n, then)) })
	case ir.Implies:
		condition, consequence := e.operand(t, 0), alternatives(e.branches(nil, t.args[1], t.argSpan(1), nil, then))
		return closure(func() value.ID {
			if condition.get() == value.True {
				return consequence.get()
			}
			return then.get()
		})
	case ir.Forall:
		return e.withOuterBinding(t, then, func(then code) code { return e.forallStep(t, then) })
	case ir.AngleAction:
		return e.action(t.args[0], nil, alternatives([]branch{{guard: e.changes(t.args[1], then.cell != nil), rest: then}}))
	case ir.Compose:
		return e.compose(t, then)
	case opCall:
		return e.recursiveStep(t, at, then)
	}
	return code{}
}

// recursiveStep treats a recursive call as a condition, unless it may still have variables to assign.
func (e *Evaluator) recursiveStep(t *term, at source.Span, then code) code {
	condition := alternatives(e.guarded(nil, t, at, then))
	assigning := e.deferred(t, func(body *term) code { return e.action(body, nil, then) })
	next := e.cellsWith(nextRole, t.reads)
	return closure(func() value.ID {
		if e.firstUnassigned(next) >= 0 {
			return assigning.get()
		}
		return condition.get()
	})
}

// existsStep tries the body for each member. It does so even if the body is never enabled, as the set may have no value.
func (e *Evaluator) existsStep(t *term, n *naming, then code) code {
	loop := func(then code) code {
		body := alternatives(e.branches(nil, t.args[1], t.expr.Args[0].Span, n, then))
		if e.bindings != nil && (n == nil || n.signature().Name == e.bindings.only) {
			body = e.bindings.noting(t, body)
		}
		return e.loop(t, value.True, body)
	}
	if n != nil {
		return loop(then) // no recursion has been entered yet, and the step's label will read the member
	}
	return e.withOuterBinding(t, then, loop)
}

// forallStep takes the body once for each member, as a conjunction. That takes stack
// for each, so on a large set it turns to a loop once nothing is left to assign.
func (e *Evaluator) forallStep(t *term, then code) code {
	next, holds := e.cellsWith(nextRole, t.reads), e.with(t.cell, e.whenReached(func() code { return e.fitting(t, e.body(t)) }))
	var remaining []value.ID
	var body code
	slot, set, site := e.cells[t.cell], e.boundSet(t), e.site(t)
	advance := func(members []value.ID) value.ID {
		if len(members) == 0 {
			return then.get()
		}
		oldRemaining, oldDepth := remaining, e.depth
		if len(members) > e.tuning.NestedForall {
			if e.firstUnassigned(next) < 0 {
				if slices.ContainsFunc(members, func(member value.ID) bool { return holds(member) == value.False }) {
					return value.False
				}
				return then.get()
			}
			e.descend(t.span())
		}
		defer func() { remaining = oldRemaining }()
		length := e.setCell(slot, members[0])
		remaining = members[1:]
		result := body.get()
		e.unwind(length)
		e.depth = oldDepth
		return result
	}
	body = e.fitting(t, alternatives(e.branches(nil, t.args[1], t.expr.Args[0].Span, nil, closure(func() value.ID { return advance(remaining) }))))
	return closure(func() value.ID {
		id := set.get()
		e.at = site
		return advance(e.Members(id))
	})
}

// changes compiles the negation of an UNCHANGED. At the end of an ENABLED, a variable that
// is still unassigned is free to change. Elsewhere it may yet be assigned, so it decides nothing.
func (e *Evaluator) changes(unchanged *term, isLast bool) code {
	var variables, others []code
	for _, same := range e.conjuncts(nil, unchanged, unchanged.span(), nil) {
		cell, isVariable := e.nextCell(same.args[0])
		if !isVariable {
			others = append(others, not(e.value(same.term)))
			continue
		}
		next, old := e.cells[cell], e.value(same.args[1])
		variables = append(variables, closure(func() value.ID {
			if *next == value.None {
				return value.Bool(isLast)
			}
			return value.Bool(!e.Same(*next, old.get()))
		}))
	}
	if !isLast {
		others = []code{not(e.predicate(unchanged, unchanged.span()))} // fails on what is unassigned
	}
	return junction(value.True, append(variables, others...)...)
}
