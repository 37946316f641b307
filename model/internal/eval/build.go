package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// builder is the state of turning expressions into terms.
type builder struct {
	cellInfo  []cellInfo
	cellTerms []*term
	shadows   map[*ir.Def]*term

	drawsConstant bool // some opOnce is random, which its traits do not show

	constants map[value.ID]*term
	variants  map[variant]*term
	instances instanceTree
	facts     map[*ir.Def]*facts
	built     int
}

func (e *Evaluator) initBuilder() {
	e.shadows = map[*ir.Def]*term{}
	e.constants = map[value.ID]*term{}
	e.variants = map[variant]*term{}
	e.instances = instanceTree{}
	e.facts = map[*ir.Def]*facts{}
	e.addStateCells()
}

func (e *Evaluator) constant(id value.ID) *term {
	t := e.constants[id]
	if t == nil {
		t = &term{op: opConstant, id: id}
		e.constants[id] = t
	}
	return t
}

// place is an expression in its context: all that building it needs.
type place struct {
	expr *ir.Expr
	env  *env
	mode
}

func (p place) at(x *ir.Expr) place { return place{x, p.env, p.mode} }
func (p place) in(m mode) place     { return place{p.expr, p.env, m} }
func (p place) arg(i int) place     { return p.at(p.expr.Args[i]) }

// node makes a term that reads and does whatever its operands do.
func (e *Evaluator) node(op ir.Op, p place, args ...*term) *term {
	e.built++
	t := &term{op: op, args: args, expr: p.expr, env: p.env, mode: p.mode, cost: ownCost(op), size: 1}
	t.hasParts = madeOfParts(op, args)
	for _, arg := range args {
		t.include(arg)
		t.size = min(t.size+arg.size, maxCost)
		if !arg.isClosed() {
			t.cost = min(t.cost+arg.cost, maxCost)
		}
	}
	return t
}

// include makes t read and do whatever an operand does.
func (t *term) include(operand *term) {
	t.reads = mergeCells(t.reads, operand.reads)
	t.maps = mergeCells(t.maps, operand.maps)
	t.traits |= operand.traits
}

func (e *Evaluator) buildArgs(p place) []*term {
	args := make([]*term, len(p.expr.Args))
	for i := range args {
		args[i] = e.build(p.arg(i))
	}
	return args
}

func (e *Evaluator) build(p place) *term {
	p = p.insideLets()
	t := e.buildForm(p)
	if t.traits&unrepeatable != 0 && len(p.expr.Bounds) > 1 && p.expr.Op != ir.Function {
		t = e.withSetsEvaluatedOnce(p, t)
	}
	if len(p.expr.Lets) > 0 {
		t = e.activated(p, t, letKeeper(p.expr.Lets[0], p.env))
	}
	return t
}

// placed gives a variable that may be unassigned the place of one use, for the error that it has no value yet.
func (e *Evaluator) placed(p place, t *term) *term {
	if t.bare().op != opCell || e.alwaysHasValue(t.bare()) {
		return t
	}
	use := *t
	use.compiled = [2]compiled{}
	if t.op == opCell {
		use.expr = p.expr
	} else {
		use.args = []*term{e.placed(p, t.args[0])}
	}
	return &use
}

func (e *Evaluator) buildForm(p place) *term {
	x := p.expr
	switch x.Op {
	case ir.Bool:
		return e.constant(value.Bool(x.Int != 0))
	case ir.Int:
		return e.constant(e.Int(x.Int))
	case ir.String:
		return e.constant(e.String(x.Text))
	case ir.ModelValue:
		return e.constant(e.ModelValue(x.Text))
	case ir.Booleans:
		return e.constant(e.Set(value.False, value.True))
	case ir.Variable:
		return e.placed(p, e.inMode(e.cellTerms[x.Int], p.mode))
	case ir.LocalRef:
		t := e.inMode(p.env.lookup(x.Local), p.mode)
		t.uses++
		return e.placed(p, t)
	case ir.Call, ir.CallLocal:
		return e.placed(p, e.buildCall(p))
	case ir.Operator:
		return e.buildOperator(p)
	case ir.Native:
		return e.buildNative(p)
	case ir.Forall, ir.Exists, ir.Choose, ir.Filter, ir.Map:
		return e.buildBinder(p, 0)
	case ir.Function:
		return e.buildFunction(p)
	case ir.Except:
		return e.buildExcept(p)
	case ir.Apply:
		return e.inside(p, e.build(p.arg(0)), func(f *term) *term { return e.apply(p, f, e.build(p.arg(1))) })
	case ir.In:
		member := e.build(p.arg(0))
		return e.inside(p, e.build(p.arg(1)), func(set *term) *term { return e.in(p, member, set) })
	case ir.If:
		return e.buildIf(p)
	case ir.Prime, ir.Unchanged, ir.BoxAction, ir.AngleAction, ir.Enabled, ir.Compose, ir.WeakFair, ir.StrongFair:
		return e.buildAction(p)
	case ir.Always, ir.Eventually, ir.LeadsTo:
		t := e.node(x.Op, p, e.buildArgs(p)...)
		t.traits |= isTemporal
		return t
	}
	return e.fold(e.node(x.Op, p, e.buildArgs(p)...))
}

func (e *Evaluator) in(p place, member, set *term) *term {
	t := e.node(ir.In, p, member, set)
	if e.fewScalars(set) != nil {
		t.cost -= costSearch - costApply
	}
	return e.fold(t)
}

// invalid makes a term that fails when it is evaluated.
func (e *Evaluator) invalid(p place, why string) *term {
	return e.node(ir.Invalid, p.at(&ir.Expr{Op: ir.Invalid, Span: p.expr.Span, Text: why}))
}

// fold evaluates a term whose operands are constants. A term that fails is kept, to fail if it is ever reached.
func (e *Evaluator) fold(t *term) *term {
	if !e.tuning.Fold || !t.isClosed() || slices.ContainsFunc(t.args, func(arg *term) bool { return !arg.isConstant() }) {
		return t
	}
	return e.evaluated(t)
}

// evaluated returns the constant that a closed term is, or else the term.
func (e *Evaluator) evaluated(t *term) *term {
	var id value.ID
	if e.attempt(func() { id = e.compile(t, symbolic).get() }) != nil || e.IsSymbolic(id) {
		return t
	}
	return e.constant(id)
}

// isFoldable leaves out binders, actions, temporal formulas and the forms that only terms have.
func isFoldable(t *term) bool { return !t.binds() && t.op < ir.Prime }

// decidedCondition folds the condition of an IF, even where folding or inlining is
// off. An arm that is chosen so can give its name to an action, which must not depend on those.
func (e *Evaluator) decidedCondition(t *term) *term {
	for t.isClosed() && e.isOutOfLine(t) {
		t = e.inlined(t)
	}
	staysOpen := func(arg *term) bool { return !e.decidedCondition(arg).isConstant() }
	if t.isConstant() || !t.isClosed() || !isFoldable(t) || slices.ContainsFunc(t.args, staysOpen) {
		return t
	}
	return e.evaluated(t)
}

func (e *Evaluator) buildIf(p place) *term {
	condition := e.decidedCondition(e.build(p.arg(0)))
	switch {
	case condition.isConstant() && condition.id == value.True:
		return e.build(p.arg(1))
	case condition.isConstant() && condition.id == value.False:
		return e.build(p.arg(2))
	default:
		return e.node(ir.If, p, condition, e.build(p.arg(1)), e.build(p.arg(2)))
	}
}

// binder makes a term that binds slot to members of set while it evaluates body.
func (e *Evaluator) binder(op ir.Op, p place, slot, set, body *term) *term {
	t := e.node(op, p, set, body)
	t.cell = slot.cell
	t.reads = mergeCells(set.reads, withoutCells(body.reads, func(cell int32) bool { return cell == slot.cell }))
	if op != ir.Except {
		t.cost = min(t.cost+loopRounds*body.cost, maxCost)
	}
	return t
}

// bind gives a bound's locals their terms, for one member of its set.
func (e *Evaluator) bind(p place, bound ir.Bound, member *term) place {
	for i, local := range bound.Locals {
		t := member
		if bound.Tuple {
			t = e.part(p, member, i)
		}
		p.env = p.env.with(local, t)
	}
	return p
}

func (e *Evaluator) part(p place, tuple *term, i int) *term {
	return e.fold(e.node(ir.Apply, p, tuple, e.constant(value.Index(i+1))))
}

func (e *Evaluator) buildBound(p place, bound ir.Bound) *term {
	if bound.Set == nil {
		return e.invalid(p, "cannot evaluate an unbounded quantifier or CHOOSE: give "+bound.Locals[0].Name+
			" a set to range over, or override the definition in the configuration")
	}
	return e.build(p.at(bound.Set))
}

// buildBinder builds one term for each bound from the i-th on, nested.
func (e *Evaluator) buildBinder(p place, i int) *term {
	if i == len(p.expr.Bounds) {
		return e.build(p.arg(0))
	}
	bound, slot := p.expr.Bounds[i], e.newSlot()
	t := e.binder(p.expr.Op, p, slot, e.buildBound(p, bound), e.buildBinder(e.bind(p, bound, slot), i+1))
	t.bound = i
	return t
}

// instance builds a quantifier's body for one member of its set.
func (e *Evaluator) instance(t *term, member value.ID) *term {
	p := place{t.expr, t.env, t.mode}
	return e.buildBinder(e.bind(p, t.expr.Bounds[t.bound], e.constant(member)), t.bound+1)
}

func (e *Evaluator) buildFunction(p place) *term {
	bounds, slot, inner := p.expr.Bounds, e.newSlot(), p
	sets := make([]*term, len(bounds))
	for i, bound := range bounds {
		member := slot
		if len(bounds) > 1 {
			member = e.part(p, slot, i)
		}
		sets[i], inner = e.buildBound(p, bound), e.bind(inner, bound, member)
	}
	domain := sets[0]
	if len(bounds) > 1 {
		domain = e.productOfBounds(p, sets)
	}
	return e.binder(ir.Function, p, slot, domain, e.build(inner.arg(0)))
}

func (e *Evaluator) apply(p place, f, key *term) *term {
	if f.isRecursiveFunction() {
		return e.appliedCall(p, f, key)
	}
	return e.fold(e.node(ir.Apply, p, f, key))
}

// appliedCall applies the value of a call that is not inlined, by passing the keys with its arguments.
func (e *Evaluator) appliedCall(p place, f *term, keys ...*term) *term {
	applied := *f.call
	applied.keys = slices.Concat(applied.keys, keys)
	t := e.node(opCall, p, append([]*term{f}, keys...)...)
	t.call = &applied
	return t
}
