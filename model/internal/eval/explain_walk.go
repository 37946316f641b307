package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// maxExplainedCalls is how far an explanation follows a recursion. Each level evaluates all below it again.
const maxExplainedCalls = 50

// spot is an expression as it is written, with the way that led to it.
type spot struct {
	place
	frame *frame
	bound []*env // what quantifiers have bound since the frame began

	acting bool    // it may give variables their next values
	naming *naming // nil once the action's name is settled
	action *frame  // the call that names the action so far
}

// spotOf returns the top of a formula that the configuration names.
func spotOf(formula ir.Named) spot { return spot{place: place{expr: formula.Expr}} }

// frame is a call that has been entered.
type frame struct {
	def   *ir.Def
	call  spot
	depth int
}

// part returns an expression in s that is only evaluated, and so gives no variable a value.
func (s spot) part(e *ir.Expr) spot {
	s.place = s.insideLets().at(e)
	s.acting = false
	s.naming = nil
	return s
}

// operand returns an operand that is only evaluated.
func (s spot) operand(i int) spot { return s.part(s.expr.Args[i]) }

// child returns an operand that is an action if s is.
func (s spot) child(i int) spot {
	s.place = s.insideLets().arg(i)
	return s
}

func (s spot) children() []spot {
	all := make([]spot, len(s.expr.Args))
	for i := range all {
		all[i] = s.child(i)
	}
	return all
}

func (s spot) underPrime() spot {
	s.mode = s.withPrime()
	return s
}

// termAt returns nil for what cannot be built, such as a part that uses a name which is bound inside the whole.
func (x *Explainer) termAt(s spot) (t *term) {
	_ = x.Try(func() { t = x.build(s.place) })
	return t
}

func (x *Explainer) isTemporal(s spot) bool {
	t := x.termAt(s)
	return t != nil && t.traits&isTemporal != 0
}

// evaluate returns the value of s, which may be a set that is not listed. Call it inside Try.
func (x *Explainer) evaluate(s spot) value.ID { return x.compile(x.build(s.place), symbolic).get() }

// valueAt returns None if s has no value, or if the explanation may not find it.
func (x *Explainer) valueAt(s spot) (id value.ID) {
	const fewMembers = 32
	_ = x.Try(func() { id = x.TryToList(x.evaluate(s), fewMembers) })
	return id
}

// behind returns the body of a call, or the argument that a parameter stands for.
func (x *Explainer) behind(s spot) (inner spot, found bool) {
	switch s.expr.Op {
	case ir.LocalRef:
		return x.argumentFor(s)
	case ir.Call, ir.CallLocal:
		_ = x.Try(func() { inner, found = x.enter(s) })
	}
	return inner, found
}

func (x *Explainer) argumentFor(s spot) (spot, bool) {
	binding := s.env
	for binding != nil && binding.local != s.expr.Local {
		binding = binding.outer
	}
	argument, found := x.arguments[binding]
	argument.mode = s.mode
	argument.acting = s.acting
	argument.naming = s.naming
	argument.action = s.action
	return argument, found
}

func (x *Explainer) enter(s spot) (spot, bool) {
	x.Poll()
	entered := &frame{def: s.expr.Def, call: s}
	if s.frame != nil {
		entered.depth = s.frame.depth + 1
	}
	s.place = s.insideLets()
	inner := s
	if s.expr.Op == ir.CallLocal {
		operator := s.env.lookup(s.expr.Local).call
		entered.def = operator.def
		inner.env = operator.env
	}
	for i, param := range entered.def.Params {
		inner.env = inner.env.with(param, x.build(s.in(mode{}).arg(i)))
		x.arguments[inner.env] = s.child(i)
	}
	inner.expr = entered.def.Body
	inner.frame = entered
	inner.bound = nil
	return inner, entered.depth < maxExplainedCalls
}

// resolved goes behind all calls and parameters.
func (x *Explainer) resolved(s spot) spot {
	for {
		inner, found := x.behind(s)
		if !found {
			return s
		}
		s = inner
	}
}

// conjunctsOf takes a conjunction apart, and those that its parts stand for.
func (x *Explainer) conjunctsOf(s spot) (parts []spot) {
	whole := x.resolved(s)
	if whole.expr.Op != ir.And {
		return []spot{s}
	}
	for _, part := range whole.children() {
		parts = append(parts, x.conjunctsOf(part)...)
	}
	return parts
}

// chosenArm returns what an IF or a CASE comes to, or the conclusion of an implication whose condition holds.
func (x *Explainer) chosenArm(s spot) (spot, bool) {
	args := s.expr.Args
	for i := 0; i+1 < len(args); i += 2 {
		truth := x.truthAt(s.operand(i))
		if truth != value.False {
			return s.child(i + 1), truth == value.True
		}
	}
	return s.child(len(args) - 1), len(args)%2 == 1
}

// pointOf returns the body of the function that s applies, if that is written [x \in S |-> e], for its key.
func (x *Explainer) pointOf(s spot) (spot, bool) {
	f := x.resolved(s.child(0))
	key := x.settledAt(s.operand(1))
	if f.expr.Op != ir.Function || key == value.None {
		return spot{}, false
	}
	members := []value.ID{key}
	if len(f.expr.Bounds) > 1 && x.IsSequence(key) {
		members = x.Items(key)
	}
	if len(members) != len(f.expr.Bounds) {
		return spot{}, false
	}
	var body spot
	err := x.Try(func() { body = x.instanceAt(f, members) })
	return body, err == nil
}

// settledAt is valueAt for a value that a name is to be bound to.
func (x *Explainer) settledAt(s spot) (id value.ID) {
	_ = x.Try(func() { id = x.value(x.build(s.place)).get() })
	return id
}

// instanceAt returns a binder's body, for one member of each of its sets.
func (x *Explainer) instanceAt(s spot, members []value.ID) spot {
	body := s.child(0)
	for i, bound := range s.expr.Bounds {
		parts := members[i : i+1]
		if bound.Tuple {
			if !x.fits(bound, members[i]) {
				value.Failf("a member does not fit its tuple of names")
			}
			parts = x.Items(members[i])
		}
		for k, local := range bound.Locals {
			body.env = body.env.with(local, x.constant(parts[k]))
			body.bound = append(slices.Clip(body.bound), body.env)
		}
	}
	return body
}

// firstInstance returns the first finding that look has for a binder's body. Building the body for
// each member would be slow, so sieve compiles it once, to a test of whether a member is worth a look.
func (x *Explainer) firstInstance(s spot, sieve func(body spot) func() bool, look func(spot) *Finding) (found *Finding) {
	_ = x.Try(func() {
		general := s.child(0)
		var sets []value.ID
		var slots []*value.ID
		for _, bound := range s.expr.Bounds {
			slot := x.newSlot()
			general.place = x.bind(general.place, bound, slot)
			slots = append(slots, x.cells[slot.cell])
			sets = append(sets, x.compile(x.buildBound(s.insideLets(), bound), symbolic).get())
		}
		isWorthALook := sieve(general)
		var each func(i int) bool
		each = func(i int) bool {
			if i < len(sets) {
				return x.Each(sets[i], func(member value.ID) bool {
					*slots[i] = member
					return each(i + 1)
				})
			}
			x.Poll()
			if isWorthALook() {
				found = look(x.instanceAt(s, snapshot(slots)))
			}
			return found == nil
		}
		each(0)
	})
	return found
}

func everyMember(spot) func() bool { return func() bool { return true } }
