package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Substitution does not distribute over ENABLED: inside an instance it asks for
// next values of the instance's own variables, whatever expressions they are
// mapped to. So each mapped variable has a shadow cell. It is None while the
// mapping applies. Under such an ENABLED it is unbound until the action assigns it.

// unbound is no value, and differs from all that are.
const unbound = value.True + 1

// mapped wraps the expression that an instance's variable stands for.
func (e *Evaluator) mapped(p place, c *call, body *term) *term {
	if e.isVariables(body) && !c.def.Aliased && e.standsAlone(c.def, body) || len(e.Current) == 0 {
		return body
	}
	t, shadow := e.node(opMapped, p, body), e.shadow(c.def)
	t.call, t.cell, t.maps = c, shadow.cell, mergeCells(t.maps, shadow.reads)
	if p.primed {
		t.reads = mergeCells(t.reads, shadow.reads)
		if !e.readsNext(t) { // it stands for a constant, but priming it still makes an action
			t.reads = mergeCells(t.reads, e.variables[len(e.Current)].reads)
		}
	}
	return t
}

// claim is a variable of the root module, as one instance sees it.
type claim struct {
	instance *ir.Instance
	variable int
}

// standsAlone reports whether def is the first variable of its instance to stand for
// this one. Only that may assign it directly, as under ENABLED each has a value of its own.
func (e *Evaluator) standsAlone(def *ir.Def, body *term) bool {
	if body = body.bare(); body.op != opCell {
		return true
	}
	key := claim{def.Maps, int(body.cell) % len(e.Current)}
	if e.claims[key] == nil {
		e.claims[key] = def
	}
	return e.claims[key] == def
}

func (e *Evaluator) shadow(def *ir.Def) *term {
	if e.shadows[def] == nil {
		e.shadows[def] = e.newSlot()
	}
	return e.shadows[def]
}

// isVariables reports whether t is a variable or a tuple of them, which an action can assign directly.
func (e *Evaluator) isVariables(t *term) bool {
	if t.op == opCell {
		return int(t.cell) < 2*len(e.Current)
	}
	return (t.op == opNamed || t.op == ir.Tuple && len(t.args) > 0) &&
		!slices.ContainsFunc(t.args, func(item *term) bool { return !e.isVariables(item) })
}

// shadowsWithin returns the shadow cells of an instance and of those around it.
func (e *Evaluator) shadowsWithin(within *ir.Instance) []int32 {
	var cells []int32
	for def, slot := range e.shadows {
		for in := within; in != nil; in = in.Parent {
			if def.Maps == in {
				cells = append(cells, slot.cell)
			}
		}
	}
	return cells
}

// unbinding runs the search of an ENABLED with its instance's variables unbound.
func (e *Evaluator) unbinding(t *term, search code) code {
	for _, cell := range e.shadowsWithin(t.expr.Within) {
		bound := e.with(cell, search)
		search = closure(func() value.ID { return bound(unbound) })
	}
	return search
}

func (e *Evaluator) compileMapped(t *term, ifUnbound code) code {
	shadow, mapping := e.cells[t.cell], e.value(t.args[0])
	return closure(func() value.ID {
		switch *shadow {
		case value.None:
			return mapping.get()
		case unbound:
			return ifUnbound.get()
		}
		return *shadow
	})
}

// assignMapped compiles x' = e and x' \in S for a mapped x. It returns no code for any other term.
func (e *Evaluator) assignMapped(t *term, then code) code {
	target := t.args[0].bare()
	if target.op != opMapped || t.op == ir.Subseteq {
		return code{}
	}
	var assign code
	if t.op == ir.In {
		over := e.node(ir.Exists, place{expr: t.expr}, t.args[1])
		over.cell = target.cell
		assign = e.loop(over, value.True, then)
	} else {
		source, bound := e.value(t.args[1]), e.with(target.cell, then)
		assign = closure(func() value.ID { return bound(source.get()) })
	}
	shadow, test := e.cells[target.cell], alternatives(e.guarded(nil, t, t.span(), then))
	outside := test
	if mapping := target.args[0]; e.isVariables(mapping) || mapping.bare().op == opMapped {
		outside = e.action(e.node(t.op, place{expr: t.expr}, mapping, t.args[1]), nil, then)
	}
	return closure(func() value.ID {
		switch *shadow {
		case unbound:
			return assign.get()
		case value.None:
			return outside.get()
		}
		return test.get()
	})
}
