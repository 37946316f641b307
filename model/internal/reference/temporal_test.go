package reference

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/temporal"
	"github.com/lockstep/lockstep/model/tla"
)

// translation turns temporal formulas into ones over atoms, each of which is a condition on a step between numbered states.
type translation struct {
	states []tla.State
	atoms  []func(from, to int) bool
}

func join(op temporal.Op, args ...*temporal.Formula) *temporal.Formula {
	return &temporal.Formula{Op: op, Args: args}
}

func isTemporal(e *ir.Expr, seen ...*ir.Def) bool {
	switch e.Op {
	case ir.Always, ir.Eventually, ir.LeadsTo, ir.WeakFair, ir.StrongFair:
		return true
	case ir.Call:
		return !slices.Contains(seen, e.Def) && isTemporal(e.Def.Body, append(seen, e.Def)...)
	}
	return slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return isTemporal(arg, seen...) })
}

func (t *translation) atom(v evaluator, e *ir.Expr) *temporal.Formula {
	known := map[[2]string]bool{}
	t.atoms = append(t.atoms, func(from, to int) bool {
		v.now, v.next = t.states[from], t.states[to]
		step := [2]string{key(v.now), key(v.next)}
		if e.Op == ir.Enabled {
			step[1] = ""
		}
		if _, found := known[step]; !found {
			known[step] = v.holds(e)
		}
		return known[step]
	})
	return &temporal.Formula{Op: temporal.StepAtom, Atom: len(t.atoms) - 1}
}

func (t *translation) formula(v evaluator, e *ir.Expr) *temporal.Formula {
	if !isTemporal(e) {
		return t.atom(v, e)
	}
	var parts []*temporal.Formula
	switch e.Op {
	case ir.Call:
		return t.formula(v.entering(e.Def, v.byName(e.Args)), e.Def.Body)
	case ir.If:
		if v.holds(e.Args[0]) {
			return t.formula(v, e.Args[1])
		}
		return t.formula(v, e.Args[2])
	case ir.Forall:
		v.each(e.Bounds, func(inner evaluator, _ tla.Value) { parts = append(parts, t.formula(inner, e.Args[0])) })
		return join(temporal.And, parts...)
	case ir.WeakFair, ir.StrongFair:
		return t.fairness(v, e)
	}
	for _, arg := range e.Args {
		parts = append(parts, t.formula(v, arg))
	}
	switch e.Op {
	case ir.Implies:
		return join(temporal.Or, join(temporal.Not, parts[0]), parts[1])
	case ir.LeadsTo:
		return join(temporal.Always, join(temporal.Or, join(temporal.Not, parts[0]), join(temporal.Eventually, parts[1])))
	}
	ops := map[ir.Op]temporal.Op{ir.And: temporal.And, ir.Or: temporal.Or, ir.Always: temporal.Always, ir.Eventually: temporal.Eventually}
	return join(ops[e.Op], parts...)
}

// fairness is <>[]ENABLED <<A>>_v => []<><<A>>_v, or for strong fairness the same with []<>ENABLED.
func (t *translation) fairness(v evaluator, e *ir.Expr) *temporal.Formula {
	step := &ir.Expr{Op: ir.AngleAction, Args: e.Args}
	enabled := t.atom(v, &ir.Expr{Op: ir.Enabled, Args: []*ir.Expr{step}})
	premise := join(temporal.Eventually, join(temporal.Always, enabled))
	if e.Op == ir.StrongFair {
		premise = join(temporal.Always, join(temporal.Eventually, enabled))
	}
	return join(temporal.Or, join(temporal.Not, premise), join(temporal.Always, join(temporal.Eventually, t.atom(v, step))))
}
