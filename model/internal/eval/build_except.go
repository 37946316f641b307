package eval

import "github.com/lockstep/lockstep/model/internal/ir"

// buildExcept gives each clause, and each key of its path, a term of its own, so
// that the change to an inner function is cached on that function alone.
func (e *Evaluator) buildExcept(p place) *term {
	f := e.build(p.arg(0))
	for _, update := range p.expr.Updates {
		f = e.buildUpdate(p, f, update, 0)
	}
	return f
}

func (e *Evaluator) buildUpdate(p place, f *term, update ir.Update, depth int) *term {
	if depth == len(update.Path) {
		return e.build(place{update.Value, p.env.with(update.At, f), p.mode})
	}
	key, old := e.build(p.at(update.Path[depth])), e.newSlot()
	if !p.primed && (e.feelsPrime(f) || e.feelsPrime(key)) {
		e.cellInfo[old.cell].role = oldRole
	}
	return e.except(p, old, f, e.buildUpdate(p, old, update, depth+1), key, update.Path[depth])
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
