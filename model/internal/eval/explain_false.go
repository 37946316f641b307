package eval

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/temporal"
	"github.com/lockstep/lockstep/model/internal/value"
)

// judge compiles a formula to a function that gives TRUE, FALSE, or None where it cannot tell.
func (x *Explainer) judge(s spot) func() value.ID {
	formula := func() value.ID { return value.None }
	_ = x.Try(func() {
		t := x.build(s.place)
		if t.traits&isTemporal == 0 {
			formula = x.predicate(t, s.expr.Span).get
		} else if x.loop >= 0 {
			formula = func() value.ID { return value.Bool(x.behaviourSatisfies(t)) }
		}
	})
	return func() (truth value.ID) {
		_ = x.Try(func() { truth = formula() })
		return truth
	}
}

func (x *Explainer) truthAt(s spot) value.ID { return x.judge(s)() }

func (x *Explainer) behaviourSatisfies(t *term) bool {
	defer x.moveTo(x.step)
	p := x.newPlanner()
	return x.HoldsOnLasso(p.temporal(t), p.plan, x.states, x.loop)
}

// HoldsOnLasso reports whether a formula over a plan's atoms is true of some states, the last of which steps back to loop.
func (e *Evaluator) HoldsOnLasso(f *temporal.Formula, plan *Plan, states [][]value.ID, loop int) bool {
	holds := func(atoms []*Formula) func(atom, position int) bool {
		return func(atom, position int) bool {
			following := position + 1
			if following == len(states) {
				following = loop
			}
			e.Between(states[position], states[following], position+1)
			return atoms[atom].Holds()
		}
	}
	return temporal.Holds(f, len(states), loop, holds(plan.StateAtoms), holds(plan.StepAtoms))
}

func (x *Explainer) falsehood(s spot) *Finding { return x.culprit(s, value.False) }

// culprit returns the smallest part of s that gives it an unwanted truth value, or nil if it finds none.
func (x *Explainer) culprit(s spot, unwanted value.ID) *Finding {
	truth := x.truthAt(s)
	// To blame a FALSE that is written out says less than to blame what chose it.
	if truth == negate(unwanted) || s.expr.Op == ir.Bool {
		return nil
	}
	found := x.culpritInside(s, unwanted, truth == unwanted)
	if found != nil || truth != unwanted {
		return found
	}
	found = x.finding(s, unwanted)
	if unwanted == value.False {
		found.Detail = x.misfitOf(s)
		found.Nearest = x.nearest(s)
		found.Missed = x.missedGoal(s)
	}
	return found
}

// culpritInside is culprit for the parts of s. It is not known that s is to blame unless isSure.
func (x *Explainer) culpritInside(s spot, unwanted value.ID, isSure bool) *Finding {
	look := func(part spot) *Finding { return x.culprit(part, unwanted) }
	lookIf := func(part spot, found bool) *Finding {
		if !found {
			return nil
		}
		return look(part)
	}
	op := s.expr.Op
	isFalse := unwanted == value.False
	switch {
	case op == ir.Call, op == ir.CallLocal, op == ir.LocalRef:
		return lookIf(x.behind(s))
	case op == ir.And && isFalse, op == ir.Or && !isFalse:
		return firstFinding(s.children(), look)
	case op == ir.Forall && isFalse, op == ir.Exists && !isFalse:
		return x.firstInstance(s, x.unless(negate(unwanted)), look)
	case op == ir.If, op == ir.Case, op == ir.Implies && isFalse:
		found := lookIf(x.chosenArm(s))
		if found != nil && op != ir.Case {
			found.Reads = append(found.Reads, x.partsRead(s.operand(0))...)
		}
		return found
	case op == ir.Apply && isSure:
		return lookIf(x.pointOf(s))
	case op == ir.Prime:
		return lookIf(s.child(0).underPrime(), s.expr.Args[0].Op != ir.Variable)
	case op == ir.Not && slices.Contains([]ir.Op{ir.Exists, ir.Or, ir.Not, ir.Call}, s.expr.Args[0].Op):
		return x.culprit(s.child(0), negate(unwanted))
	case op == ir.Always && isFalse && !x.isTemporal(s.child(0)):
		return x.atEnd(s.child(0), look)
	case op == ir.BoxAction && isFalse && isSure:
		found := look(s.child(0))
		if found != nil && found.Changes == nil {
			found.Changes = x.changesTo(s.child(1))
		}
		return found
	}
	return nil
}

// missedGoal explains why the P that a false <>P, <>[]P, []<>P or Q ~> P waits for is false in some state of the loop.
func (x *Explainer) missedGoal(s spot) *Finding {
	if x.loop < 0 || !x.isTemporal(s) {
		return nil
	}
	goal := s
	for x.isTemporal(goal) {
		switch goal = x.resolved(goal); goal.expr.Op {
		case ir.Always, ir.Eventually:
			goal = goal.child(0)
		case ir.LeadsTo, ir.Implies:
			goal = goal.child(1)
		default:
			return nil
		}
	}
	if t := x.termAt(goal); t == nil || x.levelOf(t) == levelAction {
		return nil
	}
	defer x.moveTo(x.step)
	for step := len(x.states) - 1; step >= x.loop; step-- {
		x.moveTo(step)
		if found := x.falsehood(goal); found != nil {
			found.dropCalls(len(x.callsTo(s)))
			return found
		}
	}
	return nil
}

// dropCalls leaves out the outermost calls, which an enclosing finding shows.
func (f *Finding) dropCalls(n int) { f.Calls = f.Calls[:max(len(f.Calls)-n, 0)] }

// unless is a sieve that drops the members for which a formula has a truth value.
func (x *Explainer) unless(truth value.ID) func(spot) func() bool {
	return func(body spot) func() bool {
		if x.isTemporal(body) {
			return everyMember(body) // its quantifiers need constant sets
		}
		judge := x.judge(body)
		return func() bool { return judge() != truth }
	}
}

// alternative is a conjunction among those that a false disjunction or \E offers.
type alternative struct {
	spot
	hold, fail int // how many of its conjuncts do
}

// nearest explains the alternatives of s that have the fewest false conjuncts.
func (x *Explainer) nearest(s spot) (findings []*Finding) {
	const shown = 3
	hasAlternatives := s.expr.Op == ir.Or || s.expr.Op == ir.Exists
	if x.comparing || !hasAlternatives {
		return nil
	}
	x.comparing = true
	defer func() { x.comparing = false }()
	var all []alternative
	complete := x.addAlternatives(&all, s)
	if !complete || x.run.Budget.Stopped() {
		return nil
	}
	all = slices.DeleteFunc(all, func(a alternative) bool { return a.hold == 0 })
	slices.SortStableFunc(all, func(a, b alternative) int { return cmp.Or(a.fail-b.fail, b.hold-a.hold) })
	outerCalls := len(x.callsTo(s))
	for _, a := range all[:min(len(all), shown)] {
		found := x.falsehood(a.spot)
		if found != nil {
			found.dropCalls(outerCalls)
			findings = append(findings, found)
		}
	}
	return findings
}

// addAlternatives adds the alternatives of s to a list. It gives up once there are too many to compare.
func (x *Explainer) addAlternatives(list *[]alternative, s spot) (complete bool) {
	const most = 1000
	add := func(part spot) *Finding {
		if x.addAlternatives(list, part) {
			return nil
		}
		return &Finding{} // any finding ends the loop
	}
	whole := x.resolved(s)
	switch whole.expr.Op {
	case ir.Or:
		return firstFinding(whole.children(), add) == nil
	case ir.Exists:
		return x.firstInstance(whole, everyMember, add) == nil
	}
	*list = append(*list, x.weighed(s))
	return len(*list) <= most
}

func (x *Explainer) weighed(s spot) alternative {
	a := alternative{spot: s}
	for _, part := range x.conjunctsOf(s) {
		if x.truthAt(part) == value.True {
			a.hold++
		} else {
			a.fail++
		}
	}
	return a
}
