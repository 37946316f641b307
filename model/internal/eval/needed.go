package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// An argument or a LET definition that uses registers or draws at random may have another value each time
// it is evaluated. As in TLC, it is evaluated at its first use, and keeps that value to the end of the call or the LET.

// keeper is what keeps such values: one call in the spec, or else one LET.
type keeper struct {
	call *call
	// entry tells apart the copies of a LET, since one may run a LAMBDA or an action that was made in another.
	entry *term
}

// insideLets binds the entries of the LETs whose body p is to one new term, of which only the identity matters.
func (p place) insideLets() place {
	if len(p.expr.Lets) == 0 {
		return p
	}
	entry := &term{op: opConstant, id: value.True}
	for _, def := range p.expr.Lets {
		p.env = p.env.with(def.Entry, entry)
	}
	return p
}

// letKeeper returns the keeper of a LET's definition, as it is seen from a scope.
func letKeeper(def *ir.Def, scope *env) keeper { return keeper{entry: scope.lookup(def.Entry)} }

// evaluatedOnce returns the term for a definition with effects that is evaluated
// once in a run, or once in a LET. It returns nil for any other definition.
func (e *Evaluator) evaluatedOnce(p place, c *call, body *term) *term {
	f := e.factsOf(c.def)
	isConstant := c.def.Lasting && e.isConstantCall(c, body) && f.isConstant()
	switch {
	case isConstant && body.traits&(isRandom|isPrinting) != 0:
		t := e.node(opOnce, p, body)
		t.traits = body.traits & (recurses | asserts)
		t.def = c.def
		e.drawsConstant = e.drawsConstant || body.traits&isRandom != 0
		return t
	case c.def.StandsForConstant && f.traits&body.traits&isRandom != 0:
		e.at = e.siteAt(c.def.Span)
		value.Refusef("this random value cannot be kept for all uses of %s: draw it in a constant definition of the module", c.def.Name)
	case !f.needsEntry() || body.traits&unrepeatable == 0:
		return nil
	}
	// Values are kept by term, and an argument reaches its mode by way of the zero mode. So this must, too.
	if p.mode != (mode{}) {
		if plain := e.call(p.in(mode{}), c); plain.op == opNeeded {
			return e.inMode(plain, p.mode)
		}
	}
	return e.needed(p, body, letKeeper(c.def, c.env))
}

// activation is one run of a keeper, inside those that were under way when it began.
type activation struct {
	keeper keeper
	values map[*term]keptValue
	outer  *activation
}

// keptValue is a value with the state that it was found in, as a primed ENABLED or \cdot moves on to others.
type keptValue struct {
	id    value.ID
	state []value.ID
}

// needed makes t keep its first value while k is active.
func (e *Evaluator) needed(p place, t *term, k keeper) *term {
	if t.op == ir.Operator || e.readsNext(t) {
		return t
	}
	return e.kept(opNeeded, p, t, k)
}

// activated makes k active while t is evaluated.
func (e *Evaluator) activated(p place, t *term, k keeper) *term { return e.kept(opActive, p, t, k) }

// inside builds a use of a function or a set within the keepers of its draws. They would
// otherwise hide its form, and an infinite one would have to be listed.
func (e *Evaluator) inside(p place, operand *term, use func(*term) *term) *term {
	if operand.op != opActive || operand.traits&isSerial != 0 {
		return use(operand)
	}
	return e.activated(p, e.inside(p, operand.args[0], use), operand.keeper)
}

func (e *Evaluator) kept(op ir.Op, p place, t *term, k keeper) *term {
	if t.traits&unrepeatable == 0 || t.traits&isTemporal != 0 {
		return t
	}
	wrapper := e.node(op, p, t)
	wrapper.keeper = k
	return wrapper
}

// runIn runs code with another activation as the innermost.
func (e *Evaluator) runIn(a *activation, run code) value.ID {
	defer func(present *activation) { e.active = present }(e.active)
	e.active = a
	return run.get()
}

// find returns the innermost activation of a keeper, from a outwards, or nil.
func (a *activation) find(k keeper) *activation {
	for a != nil && a.keeper != k {
		a = a.outer
	}
	return a
}

// whereWritten returns the activation in which a's values are evaluated.
// An argument stands outside its call, but a LET's definitions may use each other.
func (a *activation) whereWritten() *activation {
	if a.keeper.call != nil {
		return a.outer
	}
	return a
}

// valueOf returns what has been kept for an opNeeded, or None.
func (a *activation) valueOf(t *term) value.ID {
	a = a.find(t.keeper)
	if a == nil {
		return value.None
	}
	kept, found := a.values[t]
	if !found {
		return value.None
	}
	return kept.id
}

func (e *Evaluator) compileNeeded(t *term) code {
	inner := e.value(t.args[0])
	present := e.addresses(e.cellsWith(currentRole, t.reads))
	return closure(func() value.ID {
		a := e.active.find(t.keeper)
		if a == nil { // a temporal formula has no runs
			if t.traits&isRandom != 0 {
				e.at = e.siteAt(t.args[0].span())
				value.Refusef("this random value cannot be kept for all its uses, as they are in a temporal formula: draw it in a constant definition of the module")
			}
			return inner.get()
		}
		state := snapshot(present)
		kept, found := a.values[t]
		if !found || !slices.Equal(kept.state, state) {
			kept = keptValue{e.runIn(a.whereWritten(), inner), state}
			a.values[t] = kept
		}
		return kept.id
	})
}

// activating wraps the code of an opActive's operand.
func (e *Evaluator) activating(t *term, inner code) code {
	return closure(func() value.ID {
		return e.runIn(&activation{keeper: t.keeper, values: map[*term]keptValue{}, outer: e.active}, inner)
	})
}

// leaving wraps what follows an opActive in an action, which is no longer part of it.
func (e *Evaluator) leaving(then code) code {
	return closure(func() value.ID { return e.runIn(e.active.outer, then) })
}
