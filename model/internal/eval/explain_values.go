package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// maxShownValues keeps the values of a long formula from hiding it.
const maxShownValues = 12

// finding describes s, which has a truth value or None.
func (x *Explainer) finding(s spot, truth value.ID) *Finding {
	f := &Finding{
		Span: s.expr.Span, Value: x.Export(truth, nil), Primed: s.primed && x.step >= 0, Step: x.step,
		Bound: x.boundAt(s), Calls: x.callsTo(s), Reads: x.partsRead(s),
	}
	if s.action != nil {
		action := x.describe(s.action).Action
		f.Action = &action
	}
	switch {
	case x.isTemporal(s): // its parts have no one value
	case s.expr.Op == ir.Unchanged && truth == value.False:
		f.Changes = x.changesTo(s.child(0))
	case s.expr.Op == ir.Variable, s.expr.Op == ir.Prime, s.expr.Op == ir.Call && len(s.expr.Args) == 0: // it is its only part
	default:
		x.addOperands(f, s, isComparison(s.expr))
	}
	return f
}

// shown returns a value for people to see, or the zero Value if there is none or it is the environment, which may hold secrets.
func (x *Explainer) shown(id value.ID) (v tla.Value) {
	_ = x.Try(func() {
		if id != value.None && !x.IsEnvironment(id) {
			v = x.Export(id, map[value.ID]tla.Value{})
		}
	})
	return v
}

func appendShown(list []tla.Arg, name string, v tla.Value) []tla.Arg {
	if v.IsZero() {
		return list
	}
	return append(list, tla.Arg{Name: name, Value: v})
}

func (x *Explainer) boundAt(s spot) (bound []tla.Arg) {
	for _, binding := range s.bound {
		bound = appendShown(bound, binding.local.Name, x.shown(binding.term.id))
	}
	return bound
}

func (x *Explainer) callsTo(s spot) (calls []Call) {
	for f := s.frame; f != nil; f = f.call.frame {
		calls = append(calls, x.describe(f))
	}
	return calls
}

// describe leaves out the arguments that have no value.
func (x *Explainer) describe(f *frame) Call {
	c := Call{Action: tla.Action{Name: f.def.Name}, Span: f.call.expr.Span, Bound: x.boundAt(f.call)}
	for i, param := range f.def.Params {
		if param.Arity == 0 {
			c.Args = appendShown(c.Args, param.Name, x.shown(x.valueAt(f.call.child(i))))
		}
	}
	return c
}

// isComparison reports whether e relates two values, so that both are worth showing however they are made.
func isComparison(e *ir.Expr) bool {
	switch e.Op {
	case ir.Equal, ir.In, ir.Subseteq, ir.Native, ir.Apply:
		return true
	}
	return false
}

// addOperands adds the values that s reads: those of names, calls and applications, and with all those of any operand.
func (x *Explainer) addOperands(f *Finding, s spot, all bool) {
	if s.expr.Op == ir.Enabled || s.expr.Op == ir.Compose {
		return // they read other states
	}
	for _, operand := range x.operandsOf(s) {
		if len(f.Values) == maxShownValues {
			return
		}
		op := operand.expr.Op
		isPath := op == ir.Variable || op == ir.LocalRef || op == ir.Apply || op == ir.Prime
		isNamed := isPath || op == ir.Call || op == ir.CallLocal
		if op == ir.Apply && s.expr.Op == ir.Apply && !all {
			isNamed = false // the f[a] of f[a][b]
		}
		isType := op == ir.FunctionSet || op == ir.RecordSet || op == ir.Powerset || op == ir.Product
		added := (isNamed || all && !isType) && x.addValue(f, operand, s.expr.Op == ir.Or)
		switch {
		case op == ir.Prime:
			inner := operand.child(0).underPrime()
			if !added && inner.expr.Op != ir.Variable {
				x.addOperands(f, inner, false)
			}
		case op == ir.Apply && added:
			x.addKeys(f, operand)
		default:
			x.addOperands(f, operand, s.expr.Op == ir.Not && isComparison(operand.expr))
		}
	}
}

// addKeys adds the values that the keys of f[a][b] read, and not the whole of f.
func (x *Explainer) addKeys(f *Finding, s spot) {
	keys := &ir.Expr{Op: ir.Tuple}
	for e := s.expr; e.Op == ir.Apply; e = e.Args[0] {
		keys.Args = slices.Insert(keys.Args, 0, e.Args[1])
	}
	x.addOperands(f, s.part(keys), false)
}

// addValue shows s under its text, unless that would say nothing new. It reports whether s has a value.
func (x *Explainer) addValue(f *Finding, s spot, isDisjunct bool) bool {
	const longestName = 60
	v := x.shown(x.valueAt(s))
	name := x.nameOf(s)
	isKnown := func(a tla.Arg) bool { return a.Name == name }
	switch {
	case v.IsZero():
		return false
	case len(name) > longestName, isLiteral(s.expr), name == v.String():
	case isDisjunct && f.Value.Equal(v): // each part of a false disjunction is false
	case slices.ContainsFunc(f.Bound, isKnown), slices.ContainsFunc(f.Values, isKnown):
	default:
		f.Values = append(f.Values, tla.Arg{Name: name, Value: v})
	}
	return true
}

func isLiteral(e *ir.Expr) bool {
	switch e.Op {
	case ir.Bool, ir.Int, ir.String, ir.Booleans, ir.SetOf, ir.Tuple, ir.Record, ir.Native:
		return !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return !isLiteral(arg) })
	}
	return false
}

// nameOf returns the text of s on one line, with a prime if it stands under one that is written further out.
func (x *Explainer) nameOf(s spot) string {
	name := strings.Join(strings.Fields(s.expr.Span.Text()), " ")
	t := x.termAt(s)
	switch {
	case !s.primed || x.step < 0 || t == nil || !x.readsNext(t):
		return name
	case strings.Contains(name, " "):
		return "(" + name + ")'"
	}
	return name + "'"
}

// changesTo returns the parts of a subscript that the step changes.
func (x *Explainer) changesTo(subscript spot) (changes []Change) {
	tuple := x.resolved(subscript)
	isSubstituted := tuple.frame != nil && tuple.frame.def.Maps != nil // it is one variable of an instance
	if tuple.expr.Op == ir.Tuple && !isSubstituted {
		for _, item := range tuple.children() {
			changes = append(changes, x.changesTo(item)...)
		}
		return changes
	}
	from := x.shown(x.settledAt(subscript))
	to := x.shown(x.settledAt(subscript.underPrime()))
	if from.IsZero() || to.IsZero() || from.Equal(to) {
		return nil
	}
	return []Change{{x.nameOf(subscript), from, to}}
}

// misfitOf says which part of a value makes `v \in S` or `v \subseteq S` false, or returns "".
func (x *Explainer) misfitOf(s spot) (detail string) {
	if s.expr.Op != ir.In && s.expr.Op != ir.Subseteq {
		return ""
	}
	id := x.settledAt(s.child(0))
	name := x.nameOf(s.child(0))
	if x.shown(id).IsZero() {
		return ""
	}
	_ = x.Try(func() {
		if s.expr.Op == ir.Subseteq {
			detail = x.strayMember(name, id, s.child(1))
		} else {
			detail = x.misfitInside(name, id, s.child(1))
		}
	})
	return detail
}

// misfit says why a value is not in a set, or returns "" if it is.
func (x *Explainer) misfit(name string, id value.ID, set spot) string {
	if x.Contains(x.evaluate(set), id) {
		return ""
	}
	if detail := x.misfitInside(name, id, set); detail != "" {
		return detail
	}
	return fmt.Sprintf("%s is %s, which is not in %s", name, x.Show(id), x.nameOf(set))
}

func (x *Explainer) misfitInside(name string, id value.ID, set spot) string {
	set = x.resolved(set)
	form := set.expr
	isSequences := form.Op == ir.Native && form.Text == "Sequences!Seq"
	switch {
	case form.Op == ir.Powerset && id.IsListed():
		return x.strayMember(name, id, set.child(0))
	case !id.IsFunction():
		return ""
	case form.Op == ir.FunctionSet && !x.Equal(x.Domain(id), x.value(x.build(set.arg(0))).get()):
		return fmt.Sprintf("the domain of %s is %s, not %s", name, x.Show(x.Domain(id)), x.nameOf(set.child(0)))
	case form.Op == ir.FunctionSet, isSequences:
		for _, key := range x.Members(x.Domain(id)) {
			detail := x.misfit(name+"["+x.Show(key)+"]", x.Apply(id, key), set.child(len(form.Args)-1))
			if detail != "" {
				return detail
			}
		}
	case form.Op == ir.RecordSet:
		for i, field := range form.Fields {
			key := x.String(field)
			if !x.Contains(x.Domain(id), key) {
				return fmt.Sprintf("%s has no field %s", name, field)
			}
			if detail := x.misfit(name+"."+field, x.Apply(id, key), set.child(i)); detail != "" {
				return detail
			}
		}
	}
	return ""
}

func (x *Explainer) strayMember(name string, id value.ID, set spot) string {
	all := x.evaluate(set)
	for _, member := range x.Members(id) {
		if !x.Contains(all, member) {
			return fmt.Sprintf("%s has the member %s, which is not in %s", name, x.Show(member), x.nameOf(set))
		}
	}
	return ""
}
