package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
)

// A binder of several names is built as nested binders, which evaluate a set for each of its names, and
// again for each member of the sets before it. That is wrong for a set that draws or uses registers.
// So \E a, b \in S : P is then built as \E s \in {S} : \E a, b \in s : P, and the other binders likewise.
// A function is the exception: it has to stay lazy, and it binds one name, over the product of its sets.

// withSetsEvaluatedOnce builds the binder t again in that way, if it has such a set.
func (e *Evaluator) withSetsEvaluatedOnce(p place, t *term) *term {
	isUnrepeatable := func(bound ir.Bound) bool { return e.buildBound(p, bound).traits&unrepeatable != 0 }
	i := slices.IndexFunc(p.expr.Bounds, isUnrepeatable)
	if i < 0 {
		return t
	}
	return e.build(p.at(withSetNamed(p.expr, p.expr.Bounds[i].Set)))
}

// withSetNamed returns a binder inside another, which gives one of its sets a name.
func withSetNamed(binder, set *ir.Expr) *ir.Expr {
	name := &ir.Local{Name: "set"}
	inner := *binder
	inner.Lets = nil
	inner.Bounds = slices.Clone(binder.Bounds)
	for i := range inner.Bounds {
		if inner.Bounds[i].Set == set {
			inner.Bounds[i].Set = &ir.Expr{Op: ir.LocalRef, Span: set.Span, Local: name}
		}
	}
	alone := &ir.Expr{Op: ir.SetOf, Span: set.Span, Args: []*ir.Expr{set}}
	if binder.Op == ir.Forall || binder.Op == ir.Exists {
		return binding(binder.Op, name, alone, &inner)
	}
	// A set of results is the one member of {inner : name \in {set}}.
	always := &ir.Expr{Op: ir.Bool, Span: binder.Span, Int: 1}
	return binding(ir.Choose, &ir.Local{Name: "value"}, binding(ir.Map, name, alone, &inner), always)
}

func binding(op ir.Op, name *ir.Local, set, body *ir.Expr) *ir.Expr {
	bound := ir.Bound{Locals: []*ir.Local{name}, Set: set}
	return &ir.Expr{Op: op, Span: body.Span, Bounds: []ir.Bound{bound}, Args: []*ir.Expr{body}}
}

// productOfBounds builds the domain of a function from the terms of its sets. Names that share a set share its value.
func (e *Evaluator) productOfBounds(p place, sets []*term) *term {
	k := keeper{entry: &term{}}
	factors := make([]*term, len(sets))
	for i, bound := range p.expr.Bounds {
		if i > 0 && bound.Set == p.expr.Bounds[i-1].Set {
			factors[i] = factors[i-1]
		} else {
			factors[i] = e.kept(opNeeded, p, sets[i], k)
		}
	}
	return e.activated(p, e.fold(e.node(ir.Product, p, factors...)), k)
}
