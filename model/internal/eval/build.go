package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// builder is the state of turning expressions into terms.
type builder struct {
	constants map[value.ID]*term
	variables []*term // unprimed, then primed
	instances instanceTree
	facts     map[*ir.Def]*facts
	shadows   map[*ir.Def]*term
	claims    map[claim]*ir.Def
	built     int
}

func (e *Evaluator) initBuilder() {
	e.constants, e.facts, e.shadows = map[value.ID]*term{}, map[*ir.Def]*facts{}, map[*ir.Def]*term{}
	e.claims = map[claim]*ir.Def{}
	for i := range 2 * len(e.Current) {
		e.variables = append(e.variables, cellTerm(int32(i)))
	}
}

func cellTerm(cell int32) *term { return &term{op: opCell, cell: cell, reads: []int32{cell}} }

// newSlot returns a new bound variable.
func (e *Evaluator) newSlot() *term {
	e.cells = append(e.cells, new(value.ID))
	return cellTerm(int32(len(e.cells) - 1))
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
	expr   *ir.Expr
	env    *env
	primed bool
}

func (p place) at(x *ir.Expr) place { return place{x, p.env, p.primed} }
func (p place) arg(i int) place     { return p.at(p.expr.Args[i]) }

// node makes a term that reads and does whatever its operands do.
func (e *Evaluator) node(op ir.Op, p place, args ...*term) *term {
	e.built++
	t := &term{op: op, args: args, expr: p.expr, env: p.env, primed: p.primed, cost: ownCost(op), size: 1}
	for _, arg := range args {
		t.reads, t.maps, t.traits = mergeCells(t.reads, arg.reads), mergeCells(t.maps, arg.maps), t.traits|arg.traits
		t.size = min(t.size+arg.size, maxCost)
		if !arg.isClosed() {
			t.cost = min(t.cost+arg.cost, maxCost)
		}
	}
	return t
}

func (e *Evaluator) buildArgs(p place) []*term {
	args := make([]*term, len(p.expr.Args))
	for i := range args {
		args[i] = e.build(p.arg(i))
	}
	return args
}

func (e *Evaluator) build(p place) *term {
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
		return e.primeIf(p.primed, e.variables[x.Int])
	case ir.LocalRef:
		t := e.primeIf(p.primed, p.env.lookup(x.Local))
		t.uses++
		return t
	case ir.Call, ir.CallLocal:
		return e.buildCall(p)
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
		return e.apply(p, e.build(p.arg(0)), e.build(p.arg(1)))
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

// invalid makes a term that fails when it is evaluated.
func (e *Evaluator) invalid(p place, why string) *term {
	return e.node(ir.Invalid, p.at(&ir.Expr{Op: ir.Invalid, Span: p.expr.Span, Text: why}))
}

// fold evaluates a term whose operands are constants. A term that fails is kept, to fail if it is ever reached.
func (e *Evaluator) fold(t *term) *term {
	if !t.isClosed() || slices.ContainsFunc(t.args, func(arg *term) bool { return !arg.isConstant() }) {
		return t
	}
	var id value.ID
	if e.attempt(func() { id = e.compile(t, symbolic).get() }) != nil || !id.IsListed() && e.Kind(id) == value.KindSet {
		return t
	}
	return e.constant(id)
}

func (e *Evaluator) buildIf(p place) *term {
	switch condition := e.build(p.arg(0)); {
	case condition.isConstant() && condition.id == value.True:
		return e.build(p.arg(1))
	case condition.isConstant() && condition.id == value.False:
		return e.build(p.arg(2))
	default:
		return e.node(ir.If, p, condition, e.build(p.arg(1)), e.build(p.arg(2)))
	}
}

func (e *Evaluator) primeIf(primed bool, t *term) *term {
	if !primed {
		return t
	}
	return e.prime(t)
}

// prime returns t', by building it again.
func (e *Evaluator) prime(t *term) *term {
	switch {
	case t.prime != nil:
	case e.readsNext(t):
		value.Failf("a primed expression is primed again")
	case !e.feelsPrime(t):
		return t
	case t.op == opCell:
		return e.variables[int(t.cell)+len(e.Current)]
	case t.bound > 0:
		t.prime = e.buildBinder(place{t.expr, t.env, true}, t.bound)
	default:
		t.prime = e.build(place{t.expr, t.env, true})
	}
	return t.prime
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
	p := place{t.expr, t.env, t.primed}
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
		domain = e.fold(e.node(ir.Product, p, sets...))
	}
	t := e.binder(ir.Function, p, slot, domain, e.build(inner.arg(0)))
	if isEndless(domain) {
		t.traits |= endless
	}
	return t
}

func (e *Evaluator) apply(p place, f, key *term) *term {
	if inner := f.bare(); inner.op == opRecursive && inner.call.key == nil && inner.call.def.Body.Op == ir.Function {
		applied := *inner.call
		applied.key = key
		t := e.node(opRecursive, p, inner, key)
		t.call, t.primed = &applied, inner.primed
		return t
	}
	return e.fold(e.node(ir.Apply, p, f, key))
}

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
		return e.build(place{update.Value, p.env.with(update.At, f), p.primed})
	}
	key, old := e.build(p.at(update.Path[depth])), e.newSlot()
	t := e.binder(ir.Except, p, old, f, e.buildUpdate(p, old, update, depth+1))
	t.args, t.traits = append(t.args, key), t.traits|key.traits
	t.reads, t.maps = mergeCells(t.reads, key.reads), mergeCells(t.maps, key.maps)
	return t
}

// buildAction builds the forms that prime something.
func (e *Evaluator) buildAction(p place) *term {
	op, unprimed := p.expr.Op, place{p.expr, p.env, false}
	switch {
	case op == ir.Enabled:
		return e.enabled(p, e.build(unprimed.arg(0)))
	case p.primed:
		return e.invalid(p, "an action is used where only a state is at hand: under a prime, or in the initial predicate")
	case op == ir.Prime:
		return e.build(place{p.expr.Args[0], p.env, true})
	case op == ir.Unchanged:
		return e.unchanged(p, e.build(p.arg(0)))
	case op == ir.Compose:
		t := e.node(op, p, e.buildArgs(p)...)
		for _, variable := range e.variables {
			t.reads = mergeCells(t.reads, variable.reads)
		}
		return t
	}
	action, unchanged := e.build(p.arg(0)), e.unchanged(p, e.build(p.arg(1)))
	if op == ir.BoxAction || op == ir.AngleAction {
		return e.node(op, p, action, unchanged)
	}
	taken := e.node(ir.AngleAction, p, action, unchanged)
	t := e.node(op, p, e.enabled(p, taken), taken)
	t.traits |= isTemporal
	return t
}

func (e *Evaluator) enabled(p place, action *term) *term {
	t, n := e.node(ir.Enabled, p, action), int32(len(e.Current))
	t.traits &^= hasPrimes | namesAction
	shadows := e.shadowsWithin(p.expr.Within)
	t.reads = withoutCells(action.reads, func(cell int32) bool { return n <= cell && cell < 2*n || slices.Contains(shadows, cell) })
	if p.primed {
		t.reads = e.primeCells(t.reads)
	}
	return t
}

func (e *Evaluator) primeCells(cells []int32) []int32 {
	primed := slices.Clone(cells)
	for i, cell := range primed {
		if n := int32(len(e.Current)); cell < n {
			primed[i] += n
		}
	}
	slices.Sort(primed)
	return slices.Compact(primed)
}

// unchanged splits tuples, so that each variable in one can be assigned.
func (e *Evaluator) unchanged(p place, t *term) *term {
	var parts []*term
	var split func(*term)
	split = func(t *term) {
		if t.op == ir.Tuple {
			for _, item := range t.args {
				split(item)
			}
		} else if e.feelsPrime(t) || e.readsNext(t) {
			parts = append(parts, e.node(opSame, p, e.prime(t), t))
		}
	}
	e.at = e.siteAt(p.expr.Span)
	split(t)
	return e.node(ir.Unchanged, p, parts...)
}
