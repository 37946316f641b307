package resolve

import (
	"slices"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// reference is a bound use of a name: path!target(args), or a part of target's body.
type reference struct {
	path      []step
	target    *symbol
	args      []*syntax.Expr
	part      *part
	unapplied bool // passed as an operator
	// open lists the parameters of instances in the path that get no argument, as in Apply(I!Op, a, b).
	open []syntax.Param
}

// step is I(args)! in a reference.
type step struct {
	instance *symbol
	args     []*syntax.Expr
}

func (b *binder) expr(in *scope, e *syntax.Expr) {
	switch e.Kind {
	case syntax.Use:
		if !b.try(func() { b.use(in, e, 0) }) {
			b.strayArguments(in, e)
		}
		return
	case syntax.Lambda:
		b.report(source.Errorf(e.Span, "a LAMBDA can only be passed to an operator that takes an operator"))
	case syntax.WeakFair, syntax.StrongFair:
		b.noteBindsPrimes()
	case syntax.Let:
		in = in.inner()
		b.lets[e] = b.units(in, e.Units)
	case syntax.Label:
		for _, param := range e.Args[1:] {
			if s := in.get(param.Name.Text); !param.IsName() || s != nil && s.kind != local {
				b.report(source.Errorf(param.Span, "a label's parameter must be a bound name"))
			}
		}
	case syntax.Except:
		for i := range e.Updates {
			b.update(in, &e.Updates[i])
		}
	}
	in = b.bounds(in, e.Bounds)
	for _, arg := range e.Args {
		b.expr(in, arg)
	}
}

// strayArguments looks for faults in the arguments of a use that has one itself. Any of them may be an operator.
func (b *binder) strayArguments(in *scope, e *syntax.Expr) {
	if len(e.Selectors) > 0 {
		return // some have been bound already
	}
	for _, arg := range e.Args {
		switch {
		case arg.Kind == syntax.Lambda:
			b.argument(in, arg, len(arg.Bounds[0].Names))
		case arg.Kind == syntax.Use && len(arg.Args) == 0:
			b.try(func() { b.symbolIn(in, arg.Name) })
		default:
			b.expr(in, arg)
		}
	}
}

func (b *binder) update(in *scope, u *syntax.Update) {
	for _, index := range u.Path {
		b.expr(in, index)
	}
	at := &symbol{Name: syntax.Name{Text: "@"}, kind: local}
	b.ats[u] = at
	b.expr(&scope{outer: in, locals: []*symbol{at}}, u.Value)
}

// bounds returns the scope of a quantifier's body. No set sees the names beside it.
func (b *binder) bounds(in *scope, bounds []syntax.Bound) *scope {
	if len(bounds) == 0 {
		return in
	}
	inner := in.inner()
	for _, bound := range bounds {
		if bound.Set != nil {
			b.expr(in, bound.Set)
		}
		for i := range bound.Names {
			b.local(inner, &bound.Names[i], 0)
		}
	}
	return inner
}

// argument binds what is passed for a parameter of the given arity.
func (b *binder) argument(in *scope, e *syntax.Expr, arity int) {
	switch {
	case arity == 0:
		b.expr(in, e)
	case e.Kind == syntax.Use:
		b.try(func() { b.use(in, e, arity) })
	case e.Kind == syntax.Lambda && len(e.Bounds[0].Names) == arity:
		b.expr(b.bounds(in, e.Bounds), e.Args[0])
	default:
		b.report(source.Errorf(e.Span, "expected an operator that takes %s", plural.Count(arity, "argument")))
	}
}

func (b *binder) arguments(in *scope, name syntax.Name, params []syntax.Param, args []*syntax.Expr) {
	if len(args) != len(params) {
		panic(about(name.Text, source.Errorf(name.Span, "%s takes %s, not %d", name.Text, plural.Count(len(params), "argument"), len(args))))
	}
	for i, arg := range args {
		b.argument(in, arg, params[i].Arity)
	}
}

// use binds a name that is applied to its arguments or, with an arity above 0, passed as an operator.
func (b *binder) use(in *scope, e *syntax.Expr, arity int) {
	name, selectors := e.Name, e.Selectors
	if name.Text == "-" && (arity == 1 || len(e.Args) == 1) {
		name.Text = "-."
	}
	ref := reference{target: b.symbolIn(in, name), args: e.Args, unapplied: arity > 0}
	for ref.target.kind == instanceName {
		if len(selectors) == 0 {
			panic(source.Errorf(name.Span, "%s is an instance: name one of its definitions, as in %[1]s!Spec", name.Text))
		}
		if arity > 0 && len(ref.args) == 0 {
			ref.open = append(ref.open, ref.target.params...)
		} else {
			b.arguments(in, name, ref.target.params, ref.args)
		}
		ref.path = append(ref.path, step{ref.target, ref.args})
		name, ref.args, selectors = selectors[0].Name, selectors[0].Args, selectors[1:]
		ref.target = ref.target.origin().instance.module.member(name)
	}
	switch {
	case len(selectors) > 0:
		ref.part = b.selectPart(in, ref, selectors, arity-len(ref.open))
	case arity == 0:
		b.arguments(in, name, ref.target.params, ref.args)
	case len(ref.args) > 0 || len(ref.open)+len(ref.target.params) != arity:
		panic(source.Errorf(e.Span, "expected an operator that takes %s", plural.Count(arity, "argument")))
	case slices.ContainsFunc(ref.target.params, func(p syntax.Param) bool { return p.Arity > 0 }):
		panic(source.Errorf(e.Span, "%s takes an operator, so it cannot be passed as one", name.Text))
	}
	b.references[e] = ref
	if ref.mayBindPrimes() && ref.target != b.defining {
		b.noteBindsPrimes()
	}
	if b.defining != nil && ref.mayReadState() {
		b.defining.readsState = true
	}
}

// mayReadState reports whether a reference may come to a variable, its arguments apart.
func (ref reference) mayReadState() bool {
	s := ref.target
	if s.kind != definition || s.module == nil {
		return s.kind == variable // a LET counts for the definition that holds it
	}
	isUnseen := len(ref.path) > 0 || s.target != nil || s.definition == nil // in an instance, or RECURSIVE
	return s.readsState || isUnseen && !s.isClosed()
}

// mayBindPrimes reports whether a reference may come to ENABLED, fairness or \cdot.
func (ref reference) mayBindPrimes() bool {
	return ref.target.mayBindPrimes() || slices.ContainsFunc(ref.path, func(s step) bool { return s.instance.mayBindPrimes() })
}

func (s *symbol) mayBindPrimes() bool {
	switch {
	case s.target != nil:
		return s.via.bindsPrimes || s.target.mayBindPrimes()
	case s.kind == instanceName:
		return s.instance.bindsPrimes
	case s.kind == definition && s.module != nil && s.definition == nil:
		return true // it is RECURSIVE, and not yet seen
	}
	return s.bindsPrimes || s.op == ir.Enabled || s.op == ir.Compose
}

func (b *binder) noteBindsPrimes() {
	if b.defining != nil {
		b.defining.bindsPrimes = true
	}
}
