package eval

import "github.com/lockstep/lockstep/model/internal/ir"

// buildAction builds the forms that prime something.
func (e *Evaluator) buildAction(p place) *term {
	op := p.expr.Op
	switch {
	case op == ir.Enabled:
		return e.enabled(p, e.build(p.underEnabled().arg(0)))
	case p.primed:
		return e.invalid(p, "an action is used where only a state is at hand: under a prime, or in the initial predicate")
	case op == ir.Prime:
		e.at = e.siteAt(p.expr.Span)
		return e.build(p.in(p.withPrime()).arg(0))
	case op == ir.Unchanged:
		return e.unchanged(p, p.expr.Args[0])
	case op == ir.Compose:
		return e.buildCompose(p)
	case op == ir.BoxAction, op == ir.AngleAction:
		return e.subscripted(op, p)
	}
	taken := e.subscripted(ir.AngleAction, p)
	possible := taken
	if under := p.underEnabled(); p.mode != (mode{}) || e.simplestFor(taken, under.mode) != p.mode {
		possible = e.subscripted(ir.AngleAction, under)
	}
	t := e.node(op, p, e.enabled(p, possible), taken)
	t.traits |= isTemporal
	return t
}

// subscripted builds [A]_v or <<A>>_v.
func (e *Evaluator) subscripted(op ir.Op, p place) *term {
	return e.node(op, p, e.build(p.arg(0)), e.unchanged(p, p.expr.Args[1]))
}

// underEnabled returns the place of the action, for an ENABLED or a fairness condition.
func (p place) underEnabled() place {
	return p.in(mode{now: p.shadowed(), next: p.expr.Within, partial: p.primed || p.partial})
}

func (e *Evaluator) enabled(p place, action *term) *term {
	t := e.node(ir.Enabled, p, action)
	t.traits &^= hasPrimes | isAction | primesMapped | namesAction
	t.reads = e.cellsWithout(nextRole, action.reads)
	if p.primed {
		t.reads = e.primeCells(t.reads)
	}
	if p.primed && len(t.maps) > 0 {
		t.traits |= primesMapped
	}
	return t
}

// buildCompose builds A \cdot B, which binds the state between them.
func (e *Evaluator) buildCompose(p place) *term {
	first := e.build(p.in(mode{now: p.now, next: p.expr.Within, partial: p.partial}).arg(0))
	second := e.build(p.in(mode{now: p.expr.Within, next: p.next, partial: true}).arg(1))
	t := e.node(ir.Compose, p, first, second)
	t.reads = mergeCells(e.cellsWithout(nextRole, first.reads), e.cellsWithout(currentRole, second.reads))
	return t
}

// unchanged splits tuples, so that each variable in one can be assigned.
func (e *Evaluator) unchanged(p place, subscript *ir.Expr) *term {
	e.at = e.siteAt(p.expr.Span)
	return e.node(ir.Unchanged, p, e.appendSame(nil, p, e.build(p.in(mode{}).at(subscript)))...)
}

func (e *Evaluator) appendSame(parts []*term, p place, t *term) []*term {
	var inner []*term
	switch {
	case t.op == ir.Tuple:
		inner = t.args
	case t.op == opMapped && !p.now.IsIn(t.call.def.Maps) && !p.next.IsIn(t.call.def.Maps) && e.underlying(t).op == ir.Tuple:
		// Splitting it must not hide from other modes that there is a variable of an instance here.
		split := e.node(ir.Unchanged, p, e.appendSame(nil, p, t.args[0])...)
		split.maps = mergeCells(split.maps, t.maps)
		split.traits |= primesMapped
		return append(parts, split)
	case e.isOutOfLine(t):
		inner = []*term{e.inlined(t)}
	case e.feelsPrime(t) || e.readsNext(t):
		return append(parts, e.node(opSame, p, e.inMode(t, p.withPrime()), e.inMode(t, p.mode)))
	case !t.isConstant() && t.op != opCell:
		// No step changes it, but it may draw anew, or have no value, as with a misspelt field.
		return append(parts, e.node(opSame, p, t, t))
	}
	for _, item := range inner {
		parts = e.appendSame(parts, p, item)
	}
	return parts
}
