package eval

import (
	"errors"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

func negate(b value.ID) value.ID { return b ^ 1 }

// isBoolean reports whether a term can only give TRUE or FALSE.
func isBoolean(t *term) bool {
	switch t = t.bare(); t.op {
	case ir.Not, ir.And, ir.Or, ir.Implies, ir.Equiv, ir.Equal, ir.In, ir.Subseteq, ir.Forall, ir.Exists,
		opSame, ir.Unchanged, ir.BoxAction, ir.AngleAction, ir.Enabled:
		return true
	case opConstant:
		return t.id|1 == value.True
	case ir.Native:
		return t.native().Boolean
	}
	return false
}

// predicate compiles a term that has to be a Boolean.
func (e *Evaluator) predicate(t *term, at source.Span) code {
	inner := e.value(t)
	if isBoolean(t) {
		return inner
	}
	site := e.siteAt(at)
	return closure(func() value.ID {
		e.at = site
		result := inner.get()
		if result|1 != value.True {
			e.at = site
			e.Expect(result, value.KindBool)
		}
		return result
	})
}

func (e *Evaluator) operand(t *term, i int) code { return e.predicate(t.args[i], t.argSpan(i)) }

func not(inner code) code { return closure(func() value.ID { return negate(inner.get()) }) }

func (e *Evaluator) compileLogic(t *term) code {
	switch t.op {
	case ir.Not:
		if inner := t.args[0]; inner.op == ir.Equal && inner.uses == 0 {
			return e.compileEqual(inner, value.False)
		}
		return not(e.operand(t, 0))
	case ir.Implies:
		a, b := e.operand(t, 0), e.operand(t, 1)
		return closure(func() value.ID {
			if a.get() == value.False {
				return value.True
			}
			return b.get()
		})
	case ir.Equiv:
		return identical(e.operand(t, 0), e.operand(t, 1))
	case opSame:
		return e.compileSame(t)
	case ir.Equal:
		return e.compileEqual(t, value.True)
	case ir.BoxAction:
		return e.compileBoxAction(t)
	case ir.AngleAction:
		return junction(value.False, not(e.value(t.args[1])), e.operand(t, 0))
	}
	parts := make([]code, len(t.args))
	for i := range parts {
		parts[i] = e.operand(t, i)
	}
	return junction(value.Bool(t.op == ir.Or), parts...)
}

// compileBoxAction compiles [A]_v as a condition. If v is unchanged, A's value is not needed, and it may have
// none. But TLC evaluates A first, so a spec may count on its assertions and on what it does to registers.
func (e *Evaluator) compileBoxAction(t *term) code {
	unchanged, action := e.value(t.args[1]), e.operand(t, 0)
	if t.args[0].traits&(asserts|isSerial) == 0 {
		return junction(value.True, unchanged, action)
	}
	return closure(func() value.ID {
		if unchanged.get() == value.False {
			return action.get()
		}
		if failed, is := errors.AsType[*AssertionError](e.faultOf(action)); is {
			panic(failed)
		}
		return value.True
	})
}

func (e *Evaluator) compileSame(t *term) code {
	site := e.site(t)
	if t.args[0] == t.args[1] && t.traits&unrepeatable == 0 {
		unchanging := e.compile(t.args[0], symbolic)
		return closure(func() value.ID {
			id := unchanging.get()
			e.at = site
			e.ListUpTo(id, value.FewMembers) // a filter's faults come out only when it is listed
			return value.True
		})
	}
	a, b := e.value(t.args[0]), e.value(t.args[1])
	return closure(func() value.ID {
		x, y := a.get(), b.get()
		if x == y {
			return value.True
		}
		e.at = site
		return value.Bool(e.Same(x, y))
	})
}

//go:noinline
func identical(a, b code) code {
	return closure(func() value.ID { return value.Bool(a.get() == b.get()) })
}

// junction is a disjunction if decisive is TRUE, and a conjunction if it is FALSE.
func junction(decisive value.ID, parts ...code) code {
	otherwise := negate(decisive)
	switch len(parts) {
	case 1:
		return parts[0]
	case 2:
		a, b := parts[0], parts[1]
		return closure(func() value.ID {
			if a.get() == decisive {
				return decisive
			}
			return b.get()
		})
	}
	return closure(func() value.ID {
		for _, part := range parts {
			if part.get() == decisive {
				return decisive
			}
		}
		return otherwise
	})
}

// compileEqual gives same if the operands are equal, and its negation if not.
func (e *Evaluator) compileEqual(t *term, same value.ID) code {
	left, right, site := t.args[0].bare(), t.args[1].bare(), e.site(t)
	differ := func(a, b value.ID) value.ID {
		e.at = site
		e.Equal(a, b)
		return negate(same)
	}
	if right.isConstant() && (right.id == e.EmptySet || right.id == e.EmptyTuple) {
		return e.compileEmptiness(e.value(left), right.id, same, differ)
	}
	b := e.value(right)
	if lookup := e.fixedLookup(left); lookup != nil && b.cell != nil {
		// Guards such as pc[self] = "wait" are the commonest terms of all.
		other := b.cell
		return closure(func() value.ID {
			x := e.Item(*lookup.function.cell, lookup.domain, lookup.index)
			if x == value.None {
				x = lookup.relearn(*lookup.function.cell)
			}
			if y := *other; x == y {
				return same
			} else if !y.IsScalar() || !value.Alike(x, y) {
				return differ(x, y)
			}
			return negate(same)
		})
	}
	a := e.value(left)
	return closure(func() value.ID {
		x, y := a.get(), b.get()
		if x == y {
			return same
		}
		if !y.IsScalar() || !value.Alike(x, y) {
			return differ(x, y)
		}
		return negate(same)
	})
}

// compileEmptiness is compileEqual for {} and <<>>, which differ from all else of their kinds.
func (e *Evaluator) compileEmptiness(operand code, empty, same value.ID, differ func(a, b value.ID) value.ID) code {
	return closure(func() value.ID {
		x := operand.get()
		if x == empty {
			return same
		}
		if !value.StoredAlike(x, empty) {
			return differ(x, empty)
		}
		return negate(same)
	})
}

const noCaseHolds = "no condition of this CASE holds, and it has no OTHER"

// compileChoice compiles IF and CASE, with branch compiling what they choose between.
func (e *Evaluator) compileChoice(t *term, branch func(*term) code) code {
	rest := failing(t.span(), noCaseHolds)
	if len(t.args)%2 == 1 {
		rest = branch(t.args[len(t.args)-1])
	}
	for i := len(t.args)&^1 - 2; i >= 0; i -= 2 {
		condition, then, otherwise := e.operand(t, i), branch(t.args[i+1]), rest
		rest = closure(func() value.ID {
			if condition.get() == value.True {
				return then.get()
			}
			return otherwise.get()
		})
	}
	return rest
}
