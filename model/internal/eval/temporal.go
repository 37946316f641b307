package eval

import (
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/temporal"
	"github.com/lockstep/lockstep/model/internal/value"
)

// maxTemporalInstances limits a quantifier over temporal formulas.
const maxTemporalInstances = 100_000

// temporalConjuncts appends the conjuncts of a temporal formula, with \A written out.
func (p *planner) temporalConjuncts(list []*term, t *term) []*term {
	if p.levelOf(t) <= levelState {
		return append(list, t)
	}
	var parts []*term
	t = p.decided(t)
	switch {
	case t.op == ir.And:
		parts = t.args
	case t.traits&isTemporal == 0:
		return append(list, t)
	case t.op == ir.Forall:
		parts = p.temporalInstances(t)
	case t.op == opCall:
		p.descend(t.span())
		defer func() { p.depth-- }()
		parts = []*term{p.inlined(t)}
	default:
		return append(list, t)
	}
	for _, part := range parts {
		list = p.temporalConjuncts(list, part)
	}
	return list
}

// decided returns what is left of a temporal formula once its leading constant conditions are evaluated.
// What they rule out may be undefined, or may recurse for ever.
func (p *planner) decided(t *term) *term {
	t = t.bare()
	if t.traits&isTemporal == 0 || len(t.args) == 0 || !t.args[0].isClosed() {
		return t
	}
	holds := func() bool { return p.operand(t, 0).get() == value.True }
	switch t.op {
	case ir.If, ir.Case:
		if holds() {
			return p.decided(t.args[1])
		}
		return p.decidedRest(t, t.args[2:])
	case ir.And:
		if !holds() {
			return p.constant(value.False)
		}
	case ir.Or:
		if holds() {
			return p.constant(value.True)
		}
	case ir.Implies:
		if !holds() {
			return p.constant(value.True)
		}
	default:
		return t
	}
	return p.decidedRest(t, t.args[1:])
}

// decidedRest is decided for t with only some of its operands left.
func (p *planner) decidedRest(t *term, rest []*term) *term {
	switch len(rest) {
	case 0:
		failAt(t.span(), noCaseHolds)
	case 1:
		return p.decided(rest[0])
	}
	return p.decided(p.node(t.op, place{t.expr, t.env, t.mode}, rest...))
}

func (p *planner) temporalInstances(t *term) []*term {
	if len(t.args[0].reads) > 0 || t.args[0].traits&(isStateful|isSerial) != 0 {
		failAt(t.span(), "a quantifier over a temporal formula must range over a constant set")
	}
	set := p.compile(t.args[0], symbolic).get()
	p.at = p.site(t)
	if p.Cardinality(set) > maxTemporalInstances {
		failAt(t.span(), "a quantifier over a temporal formula may range over at most %d values", maxTemporalInstances)
	}
	p.RequireOrder(set) // every worker must number the formula's atoms alike
	for _, member := range p.Members(set) {
		p.mustFit(t, t.expr.Bounds[t.bound], member)
	}
	return p.instancesOf(t, p.Members(set))
}

func combine(op temporal.Op, args ...*temporal.Formula) *temporal.Formula {
	return &temporal.Formula{Op: op, Args: args}
}

func implies(a, b *temporal.Formula) *temporal.Formula {
	return combine(temporal.Or, combine(temporal.Not, a), b)
}

func often(f *temporal.Formula) *temporal.Formula {
	return combine(temporal.Always, combine(temporal.Eventually, f))
}

// temporal translates a formula into one over numbered atoms.
func (p *planner) temporal(t *term) *temporal.Formula {
	t = p.decided(t)
	if t.traits&isTemporal == 0 {
		return p.atom(t)
	}
	terms := t.args
	switch t.op {
	case ir.Forall, ir.Exists:
		terms = p.temporalInstances(t)
	case ir.Case:
		p.requireArm(t)
	case opCall:
		p.descend(t.span())
		defer func() { p.depth-- }()
		return p.temporal(p.inlined(t))
	}
	args := make([]*temporal.Formula, len(terms))
	for i, arg := range terms {
		args[i] = p.temporal(arg)
	}
	if (t.op == ir.WeakFair || t.op == ir.StrongFair) && args[0].Op == temporal.StateAtom && args[1].Op == temporal.StepAtom {
		p.plan.Enabling[args[1].Atom] = args[0].Atom
	}
	switch t.op {
	case ir.Not:
		return combine(temporal.Not, args...)
	case ir.And, ir.Forall:
		return combine(temporal.And, append(args, combine(temporal.True))...)
	case ir.Or, ir.Exists:
		return combine(temporal.Or, append(args, combine(temporal.False))...)
	case ir.Implies:
		return implies(args[0], args[1])
	case ir.Equiv:
		return combine(temporal.And, implies(args[0], args[1]), implies(args[1], args[0]))
	case ir.If, ir.Case:
		return choice(args)
	case ir.Always:
		return combine(temporal.Always, args...)
	case ir.Eventually:
		return combine(temporal.Eventually, args...)
	case ir.LeadsTo:
		return combine(temporal.Always, implies(args[0], combine(temporal.Eventually, args[1])))
	case ir.WeakFair:
		return combine(temporal.Or, often(combine(temporal.Not, args[0])), often(args[1]))
	case ir.StrongFair:
		disabled := combine(temporal.Eventually, combine(temporal.Always, combine(temporal.Not, args[0])))
		return combine(temporal.Or, disabled, often(args[1]))
	}
	failAt(t.span(), "temporal formulas cannot be combined in this way")
	return nil
}

// requireArm refuses a CASE that may have no value, which a search for cycles could only take as false.
func (p *planner) requireArm(t *term) {
	if len(t.args)%2 == 1 {
		return
	}
	for i := 0; i < len(t.args); i += 2 {
		if t.args[i].isClosed() && p.operand(t, i).get() == value.True {
			return
		}
	}
	failAt(t.span(), "a CASE of temporal formulas needs OTHER, or a constant condition that is true")
}

// choice translates alternating conditions and formulas, with an optional last formula for all other cases.
func choice(args []*temporal.Formula) *temporal.Formula {
	switch len(args) {
	case 0:
		return combine(temporal.False)
	case 1:
		return args[0]
	}
	return combine(temporal.Or, combine(temporal.And, args[0], args[1]),
		combine(temporal.And, combine(temporal.Not, args[0]), choice(args[2:])))
}

func (p *planner) atom(t *term) *temporal.Formula {
	if t.isFalse() {
		return combine(temporal.False) // so that P ~> FALSE is seen to be safety
	}
	if p.atoms[t] == nil {
		op, list := temporal.StateAtom, &p.plan.StateAtoms
		if p.readsNext(t) {
			op, list = temporal.StepAtom, &p.plan.StepAtoms
		}
		p.atoms[t] = &temporal.Formula{Op: op, Atom: len(*list)}
		*list = append(*list, p.check("", t, t.span()))
	}
	return p.atoms[t]
}
