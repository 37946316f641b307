package eval

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
)

// buildExcept gives each clause, and each key of its path, a term of its own, so
// that the change to an inner function is cached on that function alone.
func (e *Evaluator) buildExcept(p place) *term {
	f := e.build(p.arg(0))
	for i, update := range p.expr.Updates {
		// An @ is a slot that holds the old value, unless it may have to be read in another state.
		var byName *term
		if e.mayChangeState(update.Value, update.At, false) {
			byName = e.build(p.in(mode{}).at(oldValue(p.expr, i)))
		}
		f = e.buildUpdate(p, f, update, 0, byName)
	}
	return f
}

func (e *Evaluator) buildUpdate(p place, f *term, update ir.Update, depth int, byName *term) *term {
	if depth == len(update.Path) {
		return e.build(place{update.Value, p.env.with(update.At, cmp.Or(byName, f)), p.mode})
	}
	key, old := e.build(p.at(update.Path[depth])), e.newSlot()
	return e.except(p, old, f, e.buildUpdate(p, old, update, depth+1, byName), key, update.Path[depth])
}

// oldValue writes out what @ stands for in one clause of an EXCEPT.
func oldValue(except *ir.Expr, clause int) *ir.Expr {
	old := &ir.Expr{Op: ir.Except, Span: except.Span, Args: except.Args, Updates: except.Updates[:clause]}
	for _, key := range except.Updates[clause].Path {
		old = &ir.Expr{Op: ir.Apply, Span: except.Span, Args: []*ir.Expr{old, key}}
	}
	return old
}

// mayChangeState reports whether x may use a local under a prime, an ENABLED or their like. It is under one if inside is set.
func (e *Evaluator) mayChangeState(x *ir.Expr, local *ir.Local, inside bool) bool {
	uses := x.Local == local
	inside = inside || ir.Prime <= x.Op && x.Op <= ir.StrongFair || x.Op == ir.CallLocal
	if x.Def != nil {
		f := e.factsOf(x.Def)
		uses = slices.Contains(f.free, local)
		takesOperator := slices.ContainsFunc(x.Def.Params, func(param *ir.Local) bool { return param.Arity > 0 })
		inside = inside || f.traits&hasPrimes != 0 || takesOperator
	}
	if uses && inside {
		return true
	}
	return slices.ContainsFunc(slices.Collect(x.Operands), func(operand *ir.Expr) bool { return e.mayChangeState(operand, local, inside) })
}

func (e *Evaluator) except(p place, old, f, result, key *term, clause *ir.Expr) *term {
	t := e.binder(ir.Except, p, old, f, result)
	t.args = append(t.args, key)
	t.clause = clause
	t.include(key)
	return t
}

// changing returns the same EXCEPT of another function.
func (e *Evaluator) changing(t, f *term) *term {
	return e.except(place{t.expr, t.env, t.mode}, e.cellTerms[t.cell], f, t.args[1], t.args[2], t.clause)
}
