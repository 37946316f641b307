package resolve

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
)

// tier is one of TLA+'s four levels.
type tier uint8

const (
	constantLevel tier = iota
	stateLevel
	actionLevel
	temporalLevel
)

func (t tier) String() string {
	return [...]string{"a constant formula", "a state predicate", "an action", "a temporal formula"}[t]
}

// level is an expression's least tier, and what it asks of the parameters in it.
type level struct {
	tier    tier
	follows []*ir.Local // it is at least as high as these
	primes  []*ir.Local // these must be no higher than a state function
}

func union(a, b []*ir.Local) []*ir.Local {
	for _, l := range b {
		if !slices.Contains(a, l) {
			a = append(slices.Clip(a), l)
		}
	}
	return a
}

func (l level) join(other level) level {
	return level{max(l.tier, other.tier), union(l.follows, other.follows), union(l.primes, other.primes)}
}

func (l level) without(locals ...*ir.Local) level {
	drop := func(list []*ir.Local) []*ir.Local {
		return slices.DeleteFunc(slices.Clone(list), func(x *ir.Local) bool { return slices.Contains(locals, x) })
	}
	return level{l.tier, drop(l.follows), drop(l.primes)}
}

// primed returns what is asked of the parameters when an expression of this level is primed.
func (r *resolver) primed(l level, at source.Span) level {
	if l.tier > stateLevel {
		r.report(source.Errorf(at, "this is %s already, so it cannot be primed", l.tier))
		return level{}
	}
	return level{primes: union(l.primes, l.follows)}
}

// checkLevels checks the definitions of the user's own modules, whether or not the configuration reaches them.
func (r *resolver) checkLevels() {
	for _, s := range r.root.symbols {
		if s.kind == definition && s.target == nil && s.module.from == besideSpec && s.native == "" {
			r.levelOfDef(r.def(r.top, s))
		}
	}
}

// constantUse is what stands for a constant in an instance of a module that has variables.
type constantUse struct {
	name         string
	substitution source.Span
	expr         *ir.Expr
}

// checkConstantUses refuses a substitution that would make such a constant vary. Its arguments may.
func (r *resolver) checkConstantUses() {
	for _, use := range r.constantUses {
		varies := use.expr.Op == ir.Variable || use.expr.Op == ir.Call && r.levelOfDef(use.expr.Def).tier > constantLevel
		if varies {
			r.report(source.Errorf(use.substitution, "%s is a constant of a module that has variables, so what is substituted for it must be constant too", use.name))
		}
	}
}

func (r *resolver) requireLevel(e *ir.Expr, at source.Span, what string, highest tier) {
	if got := r.levelOf(e).tier; got > highest {
		advice := ""
		if highest == stateLevel && got == temporalLevel {
			advice = "; a temporal formula belongs under SPECIFICATION or PROPERTY"
		}
		r.report(source.Errorf(at, "%s must be %s, but it is %s%s", what, highest, got, advice))
	}
}

func (r *resolver) levelOfDef(def *ir.Def) level {
	l, known := r.levels[def]
	if !known {
		r.levels[def] = level{} // what a recursive call sees
		l = r.levelOf(def.Body)
		r.levels[def] = l
	}
	return l
}

func (r *resolver) levelOf(e *ir.Expr) level {
	switch e.Op {
	case ir.Variable:
		return level{tier: stateLevel}
	case ir.LocalRef:
		return level{follows: []*ir.Local{e.Local}}
	case ir.Operator, ir.CallLocal, ir.Call:
		return r.levelOfCall(e)
	case ir.Prime, ir.Unchanged:
		return r.primed(r.levelOf(e.Args[0]), e.Args[0].Span).join(level{tier: actionLevel})
	case ir.Enabled:
		return level{tier: stateLevel, primes: r.levelOfAction(e.Args[0]).primes}
	case ir.BoxAction, ir.AngleAction:
		return r.levelOfAction(e.Args[0]).join(r.primed(r.levelOf(e.Args[1]), e.Args[1].Span)).join(level{tier: actionLevel})
	case ir.WeakFair, ir.StrongFair:
		return r.levelOfAction(e.Args[0]).join(r.primed(r.levelOf(e.Args[1]), e.Args[1].Span)).join(level{tier: temporalLevel})
	case ir.Always:
		return r.levelUnder(e, ir.BoxAction, "[] applies to an action only in the form [][A]_v")
	case ir.Eventually:
		return r.levelUnder(e, ir.AngleAction, "<> applies to an action only in the form <><<A>>_v")
	case ir.LeadsTo:
		return r.levelUnder(e, ir.Invalid, "~> does not apply to actions")
	}
	var l level
	for _, arg := range e.Args {
		l = l.join(r.levelOf(arg))
	}
	for _, u := range e.Updates {
		for _, index := range u.Path {
			l = l.join(r.levelOf(index))
		}
		l = l.join(r.levelOf(u.Value).without(u.At))
	}
	for _, b := range e.Bounds {
		if l = l.without(b.Locals...); b.Set != nil {
			l = l.join(r.levelOf(b.Set))
		}
	}
	return l
}

func (r *resolver) levelOfAction(e *ir.Expr) level {
	l := r.levelOf(e)
	if l.tier == temporalLevel {
		r.report(source.Errorf(e.Span, "expected an action, but this is a temporal formula"))
		return level{}
	}
	return l
}

// levelUnder checks a temporal operator, whose operands may be actions only of one form.
func (r *resolver) levelUnder(e *ir.Expr, form ir.Op, complaint string) level {
	result := level{tier: temporalLevel}
	for _, operand := range e.Args {
		l, body := r.levelOf(operand), operand
		for hops := 0; body.Op == ir.Call && hops < maxDepth; hops++ {
			body = body.Def.Body
		}
		if l.tier == actionLevel && body.Op != form && body.Op != ir.LocalRef {
			r.report(source.Errorf(e.Span, "%s", complaint))
		}
		result = result.join(l)
	}
	return result
}

// levelOfCall errs low for an operator parameter, as it cannot tell which of its arguments count.
func (r *resolver) levelOfCall(e *ir.Expr) level {
	if e.Def == nil {
		for _, arg := range e.Args {
			r.levelOf(arg)
		}
		return level{follows: []*ir.Local{e.Local}}
	}
	body := r.levelOfDef(e.Def)
	l := body.without(e.Def.Params...)
	for i, arg := range e.Args {
		given := r.levelOf(arg)
		if slices.Contains(body.follows, e.Def.Params[i]) {
			l = l.join(given)
		}
		if slices.Contains(body.primes, e.Def.Params[i]) {
			l = l.join(r.primed(given, arg.Span))
		}
	}
	return l
}
