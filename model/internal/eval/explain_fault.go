package eval

import (
	"errors"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/standard"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Fault finds the calls that lead to an evaluation error or a failed Assert, at the end of the trace.
// It tries what a search evaluates there, and counts only a failure with the very same place and message.
func (x *Explainer) Fault(err error) *Finding {
	x.sought = err.Error()
	program := x.run.Program
	if len(x.states) == 0 {
		return x.faultAtStart(err)
	}
	checks := slices.Concat(program.Constraints, program.ActionConstraints, program.Invariants)
	if program.View != nil {
		checks = append(checks, *program.View)
	}
	found := firstFinding(spotsOf(checks), func(s spot) *Finding { return x.atEnd(s, x.fault) })
	if found != nil {
		return found
	}
	x.moveTo(0)
	if found := firstFinding(spotsOf(program.Properties), x.fault); found != nil {
		return found
	}
	x.moveTo(len(x.states) - 1)
	_, next := x.behaviourSpots()
	return firstFinding(next, x.fault)
}

func (x *Explainer) faultAtStart(err error) *Finding {
	program := x.run.Program
	if found := firstFinding(spotsOf(program.Assumptions), x.fault); found != nil {
		return found
	}
	init, _ := x.behaviourSpots()
	if len(init) == 0 {
		return firstFinding(spotsOf(program.Postconditions), x.fault)
	}
	run := x.runInTurn(init)
	if x.isSought(run.err) {
		copy(x.Next, run.entered[run.current])
		return x.fault(init[run.current])
	}
	// The error that no state satisfies the initial predicate is placed at the name of the INIT or the SPECIFICATION.
	fault, isPlaced := errors.AsType[*source.Error](err)
	isAt := func(n *ir.Named) bool { return n != nil && isPlaced && fault.Span == n.Expr.Span }
	foundNoState := run.err == nil && run.furthest < len(init) && (isAt(program.Init) || isAt(program.Spec))
	if !foundNoState {
		return firstFinding(spotsOf(program.Postconditions), x.fault)
	}
	copy(x.Next, run.entered[run.furthest])
	if found := x.falsehood(init[run.furthest]); found != nil {
		return found
	}
	return x.finding(init[run.furthest], value.False)
}

// behaviourSpots returns the conjuncts of the initial predicate, and the next-state relation.
func (x *Explainer) behaviourSpots() (init, next []spot) {
	program := x.run.Program
	root := func(n *ir.Named) spot {
		s := spotOf(*n)
		s.acting = true
		return s
	}
	var parts []spot
	for _, n := range []*ir.Named{program.Spec, program.Init} {
		if n != nil {
			parts = append(parts, x.conjunctsOf(root(n))...)
		}
	}
	if program.Next != nil {
		next = append(next, root(program.Next))
	}
	for _, part := range parts {
		if !x.isTemporal(part) {
			init = append(init, part.underPrime())
		} else if action, found := x.actionIn(part); found {
			next = append(next, action)
		}
	}
	for i, s := range next {
		t := x.termAt(s)
		next[i].naming = &naming{root: t != nil && t.op == opNamed}
	}
	return init, next
}

// actionIn returns the A of a formula [][A]_v.
func (x *Explainer) actionIn(s spot) (action spot, found bool) {
	always := x.resolved(s)
	if always.expr.Op != ir.Always {
		return spot{}, false
	}
	box := x.resolved(always.child(0))
	if box.expr.Op != ir.BoxAction {
		return spot{}, false
	}
	return box.child(0), true
}

func (x *Explainer) isSought(err error) bool { return err != nil && err.Error() == x.sought }

// trial compiles s to a function that reports whether it fails with the error that is sought, and else whether it might.
func (x *Explainer) trial(s spot) func() (fails, mayFail bool) {
	var compiled code
	unbuilt := x.Try(func() {
		switch t := x.build(s.place); {
		case t.traits&isTemporal != 0:
		case s.acting:
			compiled = x.action(t, nil, x.value(x.constant(value.False)))
		default:
			compiled = x.compile(t, symbolic)
		}
	})
	return func() (fails, mayFail bool) {
		if compiled.isNil() {
			return false, unbuilt == nil
		}
		defer x.keepNext()() // a failure leaves assignments behind
		err := x.Try(func() { compiled.get() })
		// An action's other disjuncts are tried whatever one with an effect comes to. A formula's need not be.
		return x.isSought(err), x.isSought(err) || s.acting && errors.Is(err, errHasEffect)
	}
}

// fault returns the smallest part of s that fails with the error that is sought, or nil.
func (x *Explainer) fault(s spot) *Finding {
	fails, mayFail := x.trial(s)()
	if !mayFail {
		return nil
	}
	s = x.withActionName(s)
	found := x.faultInside(s, fails)
	if found != nil || !fails {
		return found
	}
	if s.expr.Op == ir.Native && s.expr.Text == standard.NameAssert {
		if found := x.falsehood(s.operand(0)); found != nil {
			return found
		}
	}
	return x.finding(s, value.None)
}

// withActionName takes the search for the action's name one step on, as labelling a step does.
func (x *Explainer) withActionName(s spot) spot {
	t := x.termAt(s)
	switch {
	case s.naming == nil:
	case t == nil || !x.splits(t, s.naming):
		s.naming = nil
	case t.op == opNamed && t.call.def == s.expr.Def:
		s.naming = s.naming.entering(t)
		s.action = &frame{def: s.expr.Def, call: s}
	}
	return s
}

// faultInside is fault for the parts of s. It is not known that s fails unless isSure.
func (x *Explainer) faultInside(s spot, isSure bool) *Finding {
	lookIf := func(part spot, found bool) *Finding {
		if !found {
			return nil
		}
		return x.fault(part)
	}
	var found *Finding
	switch s.expr.Op {
	case ir.Call, ir.CallLocal, ir.LocalRef:
		return lookIf(x.behind(s))
	case ir.And:
		return x.faultInConjunction(s)
	case ir.Or, ir.BoxAction, ir.AngleAction:
		return firstFinding(s.children(), x.fault)
	case ir.Prime:
		return lookIf(s.operand(0).underPrime(), s.expr.Args[0].Op != ir.Variable)
	case ir.Always, ir.Eventually, ir.LeadsTo:
		return firstFinding(s.children(), func(part spot) *Finding { return x.atEnd(part, x.fault) })
	case ir.Enabled:
		return x.faultUnderEnabled(s)
	case ir.Compose, ir.WeakFair, ir.StrongFair, ir.Operator:
		return nil
	case ir.If, ir.Case, ir.Implies:
		found = lookIf(x.chosenArm(s))
	case ir.Apply:
		found = lookIf(x.pointOf(s))
	case ir.Forall, ir.Exists, ir.Choose, ir.Filter, ir.Map, ir.Function:
		found = x.firstInstance(s, x.mayFail, x.fault)
	}
	if found != nil || !isSure {
		return found
	}
	return firstFinding(x.operandsOf(s), x.fault)
}

// mayFail is a sieve for firstInstance.
func (x *Explainer) mayFail(body spot) func() bool {
	try := x.trial(body)
	return func() bool {
		_, mayFail := try()
		return mayFail
	}
}

func (x *Explainer) faultUnderEnabled(s spot) *Finding {
	if s.expr.Within != nil || s.primed {
		return nil // its states are not the trace's
	}
	defer x.keepNext()()
	clear(x.Next)
	action := s.operand(0)
	action.acting = true
	return x.fault(action)
}

func (x *Explainer) faultInConjunction(s spot) *Finding {
	parts := s.children()
	if !s.acting {
		return firstFinding(parts, x.fault)
	}
	defer x.keepNext()()
	run := x.runInTurn(parts)
	if !x.isSought(run.err) && !errors.Is(run.err, errHasEffect) {
		return nil
	}
	copy(x.Next, run.entered[run.current])
	return x.fault(parts[run.current])
}

// turns is how far the conjuncts of an action came.
type turns struct {
	err      error
	current  int          // the conjunct that was being evaluated when err came
	furthest int          // the last that was reached, or their number if all held
	entered  [][]value.ID // the next state as each one last found it
}

// runInTurn takes conjuncts as an action, in every way that it can be taken.
func (x *Explainer) runInTurn(parts []spot) turns {
	run := turns{entered: make([][]value.ID, len(parts))}
	run.entered[0] = slices.Clone(x.Next)
	run.err = x.Try(func() {
		then := closure(func() value.ID {
			run.furthest = len(parts)
			return value.False
		})
		for i, part := range slices.Backward(parts) {
			inner := x.action(x.build(part.place), nil, then)
			then = closure(func() value.ID {
				run.current = i
				run.furthest = max(run.furthest, i)
				run.entered[i] = append(run.entered[i][:0], x.Next...)
				result := inner.get()
				run.current = max(i-1, 0)
				return result
			})
		}
		then.get()
	})
	return run
}

// operandsOf returns the operands of s, with each @ bound. The body of a binder is among them, but has no value.
func (x *Explainer) operandsOf(s spot) (operands []spot) {
	for operand := range s.expr.Operands {
		if operand.Op == ir.Operator {
			continue
		}
		part := s.part(operand)
		clause := slices.IndexFunc(s.expr.Updates, func(u ir.Update) bool { return u.Value == operand })
		if clause >= 0 {
			part = x.withOldValue(part, s.expr, clause)
		}
		operands = append(operands, part)
	}
	return operands
}

// withOldValue binds the @ of a clause of an EXCEPT, if that has a value.
func (x *Explainer) withOldValue(s spot, except *ir.Expr, clause int) spot {
	update := except.Updates[clause]
	old := &ir.Expr{Op: ir.Except, Span: except.Span, Args: except.Args, Updates: except.Updates[:clause]}
	for _, key := range update.Path {
		old = &ir.Expr{Op: ir.Apply, Span: key.Span, Args: []*ir.Expr{old, key}}
	}
	if id := x.settledAt(s.part(old)); id != value.None {
		s.env = s.env.with(update.At, x.constant(id))
	}
	return s
}
