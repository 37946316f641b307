package eval

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
)

// instanceTree finds the one term for a definition, its context and its arguments.
type instanceTree map[instanceKey]*instance

type instanceKey struct {
	parent *instance
	def    *ir.Def
	mode   mode
	arg    *term
}

type instance struct {
	call     *term
	operator *term
}

func (e *Evaluator) instanceOf(def *ir.Def, m mode, scope *env, args []*term) *instance {
	step := func(key instanceKey) *instance {
		if e.instances[key] == nil {
			e.instances[key] = &instance{}
		}
		return e.instances[key]
	}
	found := step(instanceKey{def: def, mode: m})
	for _, local := range e.factsOf(def).free {
		found = step(instanceKey{parent: found, arg: scope.lookup(local)})
	}
	for _, arg := range args {
		found = step(instanceKey{parent: found, arg: arg})
	}
	return found
}

func (e *Evaluator) factsOf(def *ir.Def) *facts {
	f := e.facts[def]
	if f == nil {
		f = e.run.analysis.of(def)
		e.facts[def] = f
	}
	return f
}

func index(flag bool) int {
	if flag {
		return 1
	}
	return 0
}

func (e *Evaluator) buildCall(p place) *term {
	c := &call{def: p.expr.Def, env: p.env, args: e.buildArgs(p.in(mode{}))}
	if p.expr.Op == ir.CallLocal {
		operator := p.env.lookup(p.expr.Local).call
		c.def, c.env = operator.def, operator.env
	}
	if p.expr.Enters != nil {
		e.refuseNesting(p, c)
	}
	activates := false
	for i, arg := range c.args {
		at := p.in(mode{}).arg(i)
		c.args[i] = e.needed(at, arg, keeper{call: c})
		activates = activates || c.args[i] != arg
	}
	if activates {
		return e.activated(p, e.call(p, c), keeper{call: c})
	}
	return e.call(p, c)
}

func (e *Evaluator) call(p place, c *call) *term {
	if p.mode != (mode{primed: p.primed}) {
		p.mode = e.simplestFor(e.call(p.in(mode{}), c), p.mode)
	}
	known := e.instanceOf(c.def, p.mode, c.env, c.args)
	if known.call == nil {
		known.call = e.buildInstance(p, c)
	}
	known.call.uses++
	return known.call
}

func (e *Evaluator) buildInstance(p place, c *call) *term {
	switch {
	case c.def.Maps != nil:
		return e.mapped(p, c)
	case e.factsOf(c.def).recursive, e.staysOutOfLine(c):
		t := e.summary(opCall, p, &call{def: c.def, env: c.env, args: c.args, mode: p.mode})
		t.traits |= recurses
		// A recursive function is evaluated one point at a time, so it has no whole value to keep.
		if t.traits&unrepeatable != 0 && !c.def.IsFunction {
			return cmp.Or(e.evaluatedOnce(p, c, t), t)
		}
		return t
	}
	return e.named(p, c, e.inline(c, p.mode))
}

// canCall reports whether a call may pass its arguments as values.
func (e *Evaluator) canCall(c *call) bool {
	f := e.factsOf(c.def)
	mayPrime := func(local *ir.Local) bool { return local.Arity > 0 && c.env.lookup(local).traits&hasPrimes != 0 }
	return f.traits&hasPrimes == 0 && !slices.ContainsFunc(f.free, mayPrime) &&
		!slices.ContainsFunc(c.args, func(arg *term) bool { return arg.op == ir.Operator || arg.traits&(isTemporal|isSerial) != 0 })
}

// staysOutOfLine reports whether to stop inlining, as a spec's operators may unfold to exponentially many terms.
// Actions are always inlined, for their names, and so is all that has effects.
func (e *Evaluator) staysOutOfLine(c *call) bool {
	f := e.factsOf(c.def)
	mustInline := func(t *term) bool { return t.traits&impure != 0 || e.readsNext(t) }
	return e.built > e.tuning.InlinedTerms && len(c.args) > 0 && e.canCall(c) && f.traits&impure == 0 &&
		!slices.ContainsFunc(c.args, mustInline) &&
		!slices.ContainsFunc(f.free, func(local *ir.Local) bool { return mustInline(c.env.lookup(local)) })
}

// inline builds a definition's body with its parameters bound by name.
func (e *Evaluator) inline(c *call, m mode) *term {
	var scope *env
	for _, local := range e.factsOf(c.def).free {
		scope = scope.with(local, c.env.lookup(local))
	}
	for i, param := range c.def.Params {
		scope = scope.with(param, c.args[i])
	}
	p := place{c.def.Body, scope, m}
	t := e.build(p)
	for _, key := range c.keys {
		t = e.node(ir.Apply, p, t, key)
	}
	return t
}

// inlineLate is inline during a run, where a recursion can make terms without end. So they count as memory.
func (e *Evaluator) inlineLate(c *call, m mode) *term {
	const bytesPerTerm = 600 // with its code
	before := e.built
	t := e.inline(c, m)
	e.run.Budget.Charge(bytesPerTerm * (e.built - before))
	return t
}

// inlined returns the body of a call that was not inlined when it was built.
func (e *Evaluator) inlined(t *term) *term {
	if t.body == nil {
		t.body = e.inlineLate(t.call, t.call.mode)
	}
	return t.body
}

// isOutOfLine reports whether t is a call that only its spec's size kept from being inlined.
func (e *Evaluator) isOutOfLine(t *term) bool {
	return t.op == opCall && len(t.call.keys) == 0 && !e.factsOf(t.call.def).recursive
}

// underlying looks through names and such calls, for where the form of a term decides what it means.
func (e *Evaluator) underlying(t *term) *term {
	for t = t.bare(); e.isOutOfLine(t); {
		t = e.inlined(t).bare()
	}
	return t
}

// named adds to an inlined body what is lost with its definition.
func (e *Evaluator) named(p place, c *call, body *term) *term {
	if once := e.evaluatedOnce(p, c, body); once != nil {
		return once
	}
	f := e.factsOf(c.def)
	if e.isConstantCall(c, body) && body.isClosed() && !body.isConstant() && body.def == nil {
		body.def = c.def
	}
	if c.def.Nested || body.traits&isTemporal != 0 || !e.readsNext(body) && f.traits&hasPrimes == 0 {
		return body
	}
	t := e.node(opNamed, p, body)
	t.call, t.traits = c, t.traits|namesAction
	return t
}

// isConstantCall reports whether a call with this body depends on no argument, bound name or state.
func (e *Evaluator) isConstantCall(c *call, body *term) bool {
	takesNothing := len(c.args) == 0 && len(e.factsOf(c.def).free) == 0
	return takesNothing && len(body.maps) == 0 && len(body.reads) == 0 && body.traits&isTemporal == 0
}

// buildOperator builds an operator that is passed as an argument.
func (e *Evaluator) buildOperator(p place) *term {
	if p.expr.Def == nil {
		return p.env.lookup(p.expr.Local)
	}
	known := &e.instanceOf(p.expr.Def, mode{}, p.env, nil).operator
	if *known == nil {
		*known = e.summary(ir.Operator, p.in(mode{}), &call{def: p.expr.Def, env: p.env})
	}
	return *known
}

// lambda turns an operator argument into a body over new slots, for a native to call.
func (e *Evaluator) lambda(p place, operator *call) *term {
	c := &call{def: operator.def, env: operator.env}
	var slots []int32
	for range c.def.Params {
		slot := e.newSlot()
		c.args, slots = append(c.args, slot), append(slots, slot.cell)
	}
	t := e.node(opLambda, p, e.call(p, c))
	t.slots, t.cost = slots, min(loopRounds*t.cost, maxCost)
	t.reads = withoutCells(t.reads, func(cell int32) bool { return slices.Contains(slots, cell) })
	return t
}
