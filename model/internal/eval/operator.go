package eval

import (
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Operator is a definition that is called from outside the spec.
type Operator struct {
	Signature
	// Formula evaluates it, and Relation takes it as an action, both with the arguments of the last Bind.
	Formula    *Formula
	Relation   *Relation
	ReadsState bool
	slots      []*value.ID
}

// Operator builds the terms for calling def.
func (e *Evaluator) Operator(def *ir.Def) *Operator {
	o, c := &Operator{Signature: Signature{Name: def.Name}}, &call{def: def}
	for _, param := range def.Params {
		if param.Arity > 0 {
			failAt(def.Span, "%s takes an operator, so it cannot be called with values", def.Name)
		}
		slot := e.newSlot()
		o.Params, o.slots, c.args = append(o.Params, param.Name), append(o.slots, e.cells[slot.cell]), append(c.args, slot)
	}
	t := e.call(place{expr: &ir.Expr{Op: ir.Call, Def: def, Span: def.Span}}, c)
	o.ReadsState = e.levelOf(t) > levelConstant
	o.Formula = &Formula{Name: def.Name, Span: def.Span, code: e.whenReached(func() code { return e.value(t) })}
	o.Relation = &Relation{owner: e, term: t, at: def.Span, who: def.Name}
	return o
}

// Bind sets the arguments.
func (o *Operator) Bind(args func(i int) value.ID) {
	for i, slot := range o.slots {
		*slot = args(i)
	}
}
