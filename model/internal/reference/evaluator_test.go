package reference

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/tla"
)

// undefined is the panic for an expression that has no value, such as Head(<<>>).
type undefined struct{}

func require(condition bool) {
	if !condition {
		panic(undefined{})
	}
}

// defined reports whether a computation ended without meeting an undefined expression.
func defined(compute func()) (ok bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != (undefined{}) {
			panic(cause)
		}
	}()
	compute()
	return true
}

// meaning is what a local stands for: a value, or an argument with the locals of its caller.
type meaning struct {
	value  tla.Value
	expr   *ir.Expr
	locals *binding
}

// evaluator reads an expression as a formula about two given states. It builds
// every set in full, and never solves for the next state.
type evaluator struct {
	now, next tla.State
	locals    *binding
}

func at(now, next tla.State) evaluator { return evaluator{now: now, next: next} }

var variableNames = []string{"n", "s", "f"}

// statesWith lists the states of TypeOK, with f's values up to a limit.
func statesWith(limit int) (states []tla.State) {
	items := arithmetic("Naturals!..", 0, limit)
	subsets := strict(&ir.Expr{Op: ir.Powerset}, []tla.Value{arithmetic("Naturals!..", 0, 1)})
	pairs := strict(&ir.Expr{Op: ir.Product}, []tla.Value{items, items})
	for _, values := range product([]tla.Value{arithmetic("Naturals!..", 0, 2), subsets, pairs}) {
		states = append(states, tla.State{"n": values[0], "s": values[1], "f": values[2]})
	}
	return states
}

// Generated actions never leave the universe, unless a mapping has put a 2 in f.
var universe, wideUniverse []tla.State

func init() { universe, wideUniverse = statesWith(1), statesWith(2) }

func (v evaluator) candidates() []tla.State {
	if slices.ContainsFunc(v.now["f"].Items(), tla.Int(2).Equal) {
		return wideUniverse
	}
	return universe
}

// successors tries an action on every state.
func (v evaluator) successors(action *ir.Expr) []tla.State {
	return keep(v.candidates(), func(next tla.State) bool {
		v.next = next
		return v.holds(action)
	})
}

// tryEval is eval for an expression that may compare what cannot be compared.
func (v evaluator) tryEval(e *ir.Expr) (result tla.Value, isComparable bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != (incomparable{}) {
			panic(cause)
		}
	}()
	return v.eval(e), true
}

// binding gives a local its meaning, in front of the others.
type binding struct {
	local   *ir.Local
	meaning meaning
	outer   *binding
}

func (s *binding) lookUp(l *ir.Local) meaning {
	for s.local != l {
		s = s.outer
	}
	return s.meaning
}

func (v evaluator) with(l *ir.Local, m meaning) evaluator {
	v.locals = &binding{l, m, v.locals}
	return v
}

func (v evaluator) holds(e *ir.Expr) bool { return v.eval(e).Bool() }

func (v evaluator) all(list []*ir.Expr) (values []tla.Value) {
	for _, e := range list {
		values = append(values, v.eval(e))
	}
	return values
}

func (v evaluator) primed() evaluator {
	v.now, v.next = v.next, nil
	return v
}

func (v evaluator) unchanged(e *ir.Expr) bool { return v.eval(e).Equal(v.primed().eval(e)) }

func (v evaluator) byName(args []*ir.Expr) (meanings []meaning) {
	for _, arg := range args {
		meanings = append(meanings, meaning{expr: arg, locals: v.locals})
	}
	return meanings
}

// call applies the operator that a Call, a CallLocal or an Operator names.
func (v evaluator) call(op *ir.Expr, args ...meaning) tla.Value {
	switch {
	case op.Def == nil:
		passed := v.locals.lookUp(op.Local)
		v.locals = passed.locals
		return v.call(passed.expr, args...)
	case strings.HasPrefix(op.Def.Name, identityPrefix):
		return v.eval(op.Args[0])
	}
	return v.entering(op.Def, args).eval(op.Def.Body)
}

func (v evaluator) entering(def *ir.Def, args []meaning) evaluator {
	for i, param := range def.Params {
		v = v.with(param, args[i])
	}
	return v
}

// each visits every choice of members for the bounds.
func (v evaluator) each(bounds []ir.Bound, visit func(inner evaluator, chosen tla.Value)) {
	var sets []tla.Value
	for _, b := range bounds {
		sets = append(sets, v.eval(b.Set))
	}
	for _, choice := range product(sets) {
		inner := v
		for i, b := range bounds {
			parts := choice[i : i+1]
			if b.Tuple {
				parts = choice[i].Items()
			}
			for j, l := range b.Locals {
				inner = inner.with(l, meaning{value: parts[j]})
			}
		}
		if len(choice) == 1 {
			visit(inner, choice[0])
		} else {
			visit(inner, tla.Seq(choice...))
		}
	}
}

func (v evaluator) eval(e *ir.Expr) tla.Value {
	switch e.Op {
	case ir.Bool:
		return tla.Bool(e.Int == 1)
	case ir.Int:
		return tla.Int(e.Int)
	case ir.String:
		return tla.String(e.Text)
	case ir.ModelValue:
		return tla.ModelValue(e.Text)
	case ir.Variable:
		return v.now[variableNames[e.Int]]
	case ir.LocalRef:
		m := v.locals.lookUp(e.Local)
		if m.expr == nil {
			return m.value
		}
		v.locals = m.locals
		return v.eval(m.expr)
	case ir.Call, ir.CallLocal:
		return v.call(e, v.byName(e.Args)...)
	case ir.And:
		return tla.Bool(!slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return !v.holds(arg) }))
	case ir.Or:
		// In an action every branch is explored, so all must be defined.
		return tla.Bool(slices.ContainsFunc(v.all(e.Args), tla.Value.Bool))
	case ir.Implies:
		return tla.Bool(!v.holds(e.Args[0]) || v.holds(e.Args[1]))
	case ir.If, ir.Case:
		arms := e.Args
		for len(arms) > 1 && !v.holds(arms[0]) {
			arms = arms[2:]
		}
		require(len(arms) > 0)
		return v.eval(arms[min(1, len(arms)-1)])
	case ir.Forall, ir.Exists, ir.Choose, ir.Filter, ir.Map, ir.Function:
		return v.binder(e)
	case ir.Except:
		f := v.eval(e.Args[0])
		for _, u := range e.Updates {
			f = replace(f, v.all(u.Path), func(old tla.Value) tla.Value { return v.with(u.At, meaning{value: old}).eval(u.Value) })
		}
		return f
	case ir.Prime:
		return v.primed().eval(e.Args[0])
	case ir.Unchanged:
		return tla.Bool(v.unchanged(e.Args[0]))
	case ir.BoxAction:
		return tla.Bool(v.holds(e.Args[0]) || v.unchanged(e.Args[1]))
	case ir.AngleAction:
		return tla.Bool(v.holds(e.Args[0]) && !v.unchanged(e.Args[1]))
	case ir.Enabled:
		return tla.Bool(len(v.successors(e.Args[0])) > 0)
	case ir.Compose:
		return tla.Bool(len(keep(v.successors(e.Args[0]), func(between tla.State) bool {
			v.now = between
			return v.holds(e.Args[1])
		})) > 0)
	case ir.Native:
		if e.Text == "Sequences!SelectSeq" {
			return tla.Seq(keep(v.eval(e.Args[0]).Items(), func(x tla.Value) bool { return v.call(e.Args[1], meaning{value: x}).Bool() })...)
		}
		return native(e.Text, v.all(e.Args))
	}
	return strict(e, v.all(e.Args))
}

func (v evaluator) binder(e *ir.Expr) tla.Value {
	var pairs []tla.Pair
	var images, satisfying []tla.Value
	v.each(e.Bounds, func(inner evaluator, chosen tla.Value) {
		image := inner.eval(e.Args[0])
		pairs, images = append(pairs, tla.Pair{Key: chosen, Value: image}), append(images, image)
		if image.Bool() {
			satisfying = append(satisfying, chosen)
		}
	})
	switch e.Op {
	case ir.Forall:
		return tla.Bool(len(satisfying) == len(pairs))
	case ir.Exists:
		return tla.Bool(len(satisfying) > 0)
	case ir.Choose:
		require(len(satisfying) > 0)
		return satisfying[0]
	case ir.Filter:
		return tla.Set(satisfying...)
	case ir.Map:
		return tla.Set(images...)
	case ir.Function:
		return tla.Function(pairs...)
	}
	panic(fmt.Sprint("not a binder: ", e.Op))
}
