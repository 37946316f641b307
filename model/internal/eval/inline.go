package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
)

// maxInlined is the number of terms after which operators are called instead of inlined.
const maxInlined = 400_000

// instanceTree finds the one term for a definition, its context and its arguments.
type instanceTree map[instanceKey]*instance

type instanceKey struct {
	parent *instance
	def    *ir.Def
	arg    *term
}

type instance struct {
	terms      [2]*term // unprimed, primed
	operator   *term
	procedures [4]*procedure
}

func (e *Evaluator) instanceOf(def *ir.Def, scope *env, args []*term) *instance {
	if e.instances == nil {
		e.instances = instanceTree{}
	}
	step := func(key instanceKey) *instance {
		if e.instances[key] == nil {
			e.instances[key] = &instance{}
		}
		return e.instances[key]
	}
	found := step(instanceKey{def: def})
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
	c := &call{def: p.expr.Def, env: p.env, args: e.buildArgs(place{p.expr, p.env, false})}
	if p.expr.Op == ir.CallLocal {
		operator := p.env.lookup(p.expr.Local).call
		c.def, c.env = operator.def, operator.env
	}
	for i, arg := range c.args {
		if arg.traits&isRandom != 0 && arg.op != ir.Operator {
			c.args[i] = e.scoped(place{p.expr.Args[i], p.env, false}, arg, p.env)
		}
	}
	return e.call(p, c)
}

// scoped makes all uses of a random term see one draw for each state and each binding of scope.
func (e *Evaluator) scoped(p place, random *term, scope *env) *term {
	if random.traits&(hasPrimes|isTemporal) != 0 || e.readsNext(random) {
		return random
	}
	t := e.node(opScoped, p, random)
	t.reads = mergeCells(t.reads, []int32{int32(2 * len(e.Current))})
	for ; scope != nil; scope = scope.outer {
		if scope.term.op == opCell {
			t.reads = mergeCells(t.reads, scope.term.reads)
		}
	}
	return t
}

func (e *Evaluator) call(p place, c *call) *term {
	known := &e.instanceOf(c.def, c.env, c.args).terms[index(p.primed)]
	if *known == nil {
		if e.factsOf(c.def).recursive || e.built > maxInlined && len(c.args) > 0 && e.canCall(c) {
			*known = e.outOfLine(p, c)
		} else {
			*known = e.named(p, c, e.inline(c, p.primed))
		}
	}
	(*known).uses++
	return *known
}

// canCall reports whether a call may pass its arguments as values.
func (e *Evaluator) canCall(c *call) bool {
	f := e.factsOf(c.def)
	mayPrime := func(local *ir.Local) bool { return local.Arity > 0 && c.env.lookup(local).traits&hasPrimes != 0 }
	return f.traits&hasPrimes == 0 && !slices.ContainsFunc(f.free, mayPrime) &&
		!slices.ContainsFunc(c.args, func(arg *term) bool { return arg.op == ir.Operator || arg.traits&isTemporal != 0 })
}

// inline builds a definition's body with its parameters bound by name.
func (e *Evaluator) inline(c *call, primed bool) *term {
	var scope *env
	for _, local := range e.factsOf(c.def).free {
		scope = scope.with(local, c.env.lookup(local))
	}
	for i, param := range c.def.Params {
		scope = scope.with(param, c.args[i])
	}
	p := place{c.def.Body, scope, primed}
	if c.key != nil {
		return e.node(ir.Apply, p, e.build(p), c.key)
	}
	return e.build(p)
}

// named adds to an inlined body what is lost with its definition.
func (e *Evaluator) named(p place, c *call, body *term) *term {
	f := e.factsOf(c.def)
	onlyDraws := len(body.reads) == 0 || slices.Equal(body.reads, []int32{int32(2 * len(e.Current))})
	isConstant := len(c.args) == 0 && len(f.free) == 0 && onlyDraws && body.traits&isTemporal == 0
	switch {
	case c.def.Maps != nil:
		return e.mapped(p, c, body)
	case isConstant && !c.def.Nested && body.traits&(isRandom|isPrinting) != 0 && body.traits&(isStateful|isSerial) == 0:
		t := e.node(opOnce, p, body)
		t.traits, t.def, t.reads = body.traits&recurses, c.def, nil
		return t
	case isConstant && body.isClosed() && !body.isConstant() && body.def == nil:
		body.def = c.def
	case c.def.Nested && len(c.args) == 0 && body.traits&isRandom != 0:
		return e.scoped(p, body, nil)
	}
	if c.def.Nested || body.traits&isTemporal != 0 || !e.readsNext(body) && f.traits&hasPrimes == 0 {
		return body
	}
	t := e.node(opNamed, p, body)
	t.call, t.traits = c, t.traits|namesAction
	return t
}

// summary makes a term that reads and does all that a call might, without building its body.
func (e *Evaluator) summary(op ir.Op, p place, c *call) *term {
	f := e.factsOf(c.def)
	inputs := slices.Clone(c.args)
	for _, local := range f.free {
		inputs = append(inputs, c.env.lookup(local))
	}
	t := e.node(op, p, inputs...)
	t.args, t.call = nil, c
	t.reads, t.traits = mergeCells(t.reads, f.variables), t.traits|f.traits
	for _, def := range f.mapped {
		t.maps = mergeCells(t.maps, e.shadow(def).reads)
	}
	if p.primed {
		t.reads = mergeCells(e.primeCells(t.reads), t.maps)
	} else if t.traits&hasPrimes != 0 {
		t.reads = mergeCells(mergeCells(t.reads, e.primeCells(t.reads)), t.maps)
	}
	return t
}

func (e *Evaluator) outOfLine(p place, c *call) *term {
	t := e.summary(opRecursive, p, c)
	t.traits |= recurses
	return t
}

// buildOperator builds an operator that is passed as an argument.
func (e *Evaluator) buildOperator(p place) *term {
	if p.expr.Def == nil {
		return p.env.lookup(p.expr.Local)
	}
	known := &e.instanceOf(p.expr.Def, p.env, nil).operator
	if *known == nil {
		*known = e.summary(ir.Operator, place{p.expr, p.env, false}, &call{def: p.expr.Def, env: p.env})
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
