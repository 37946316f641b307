package resolve

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// apply lowers a reference. If it names an operator without applying it, extra holds the arguments.
func (c *context) apply(ref reference, at source.Span, extra []*ir.Expr) *ir.Expr {
	s := ref.target
	open, extra := extra[:len(ref.open)], extra[len(ref.open):]
	if ref.part != nil {
		return c.applyPart(ref, c.follow(ref, open, at), at, extra)
	}
	args := append(c.arguments(ref.args, func(i int) int { return s.params[i].Arity }), extra...)
	switch {
	case s.kind == primitive:
		e := primitiveCall(s, at, args)
		e.Within = c.frame.within()
		return e
	case s.kind == local && len(args) == 0:
		return pass(c.local(s, at), at)
	case s.kind == local:
		return &ir.Expr{Op: ir.CallLocal, Span: at, Local: c.local(s, at), Args: args}
	case s.kind == constant, s.kind == variable:
		return c.parameter(s, at, args)
	case s.module == nil:
		return call(c.letDef(s, at), at, nil, args)
	}
	if len(ref.path) == 1 && c.frame == c.top {
		if o := c.prefixed[[2]*symbol{ref.path[0].instance, s}]; o != nil {
			return c.overridden(o, site{frame: c.top}, at, args)
		}
	}
	return c.defined(c.follow(ref, open, at), s, at, args, len(ref.path) > 0)
}

// follow returns the site that I(a)!J(b)! leads to.
func (c *context) follow(ref reference, open []*ir.Expr, at source.Span) site {
	where := c.here(at)
	takesArguments := len(ref.target.params) > 0 || ref.part != nil ||
		slices.ContainsFunc(ref.path, func(s step) bool { return len(s.instance.params) > 0 })
	if takesArguments && ref.mayBindPrimes() {
		where.privateTo = at
	}
	for _, step := range ref.path {
		var name *symbol
		where, name = c.throughImports(where, step.instance)
		args := c.arguments(step.args, func(i int) int { return name.params[i].Arity })
		if args == nil {
			args, open = open[:len(name.params)], open[len(name.params):]
		}
		where = c.enter(where, name.instance, args)
	}
	return where
}

func (c *context) throughImports(where site, s *symbol) (site, *symbol) {
	for ; s.target != nil; s = s.target {
		where = c.enter(where, s.via, nil)
	}
	return where, s
}

// defined lowers a call of a module's definition. What an instance offers is
// a definition of its own, which replacing the root module's Op leaves alone.
func (c *context) defined(where site, s *symbol, at source.Span, args []*ir.Expr, offered bool) *ir.Expr {
	o := c.overrides[s]
	isOverridden := o != nil && (o.everywhere || !offered)
	// An ENABLED binds the variables of the instance that calls it, even from a module that has none.
	reachesVariables := s.mayBindPrimes() && len(s.params) > 0 && !isOverridden
	if s.isClosed() && !reachesVariables {
		where = site{frame: c.top}
	}
	switch {
	case isOverridden:
		return c.overridden(o, where, at, args)
	case s.target != nil:
		return c.defined(c.enter(where, s.via, nil), s.target, at, args, true)
	case s.native != "":
		return &ir.Expr{Op: ir.Native, Span: at, Text: s.native, Args: args}
	case isEngineSupplied(s):
		return invalid(at, fmt.Sprintf("%s of module %s", s.Text, s.module.name))
	}
	return where.call(c.def(where.frame, s), at, args)
}

func invalid(at source.Span, what string) *ir.Expr {
	return &ir.Expr{Op: ir.Invalid, Span: at, Text: what + " cannot be evaluated"}
}

// parameter lowers a use of a constant or a variable.
func (c *context) parameter(s *symbol, at source.Span, args []*ir.Expr) *ir.Expr {
	f := c.frame
	for name := s; name != nil; name = c.twins[name] {
		if f.instance != nil {
			if value := f.instance.substitutions[name]; value != nil {
				use := c.substitute(name, value, at, args)
				if name.kind == constant && f.instance.module.hasVariables() && !c.mayBeOverridden(value) {
					c.constantUses = append(c.constantUses, constantUse{name.Text, value.Span, use})
				}
				return use
			}
		} else if o := c.overrides[name]; o != nil {
			return c.overridden(o, site{frame: f}, at, args)
		} else if index, ok := c.variables[name]; ok {
			return &ir.Expr{Op: ir.Variable, Span: at, Int: int64(index)}
		}
	}
	if f.instance != nil {
		return c.in(f.parent).parameter(s, at, args)
	}
	return &ir.Expr{Op: ir.Invalid, Span: at, Text: "the constant " + s.Text + " has no value"}
}

// mayBeOverridden reports whether a substitution is a name whose meaning the configuration gives.
// TLC lets that be an action, and published specs rely on it.
func (r *resolver) mayBeOverridden(value *syntax.Expr) bool {
	target := r.references[value].target
	return target != nil && (target.kind == constant || r.overrides[target] != nil)
}

func primitiveCall(s *symbol, at source.Span, args []*ir.Expr) *ir.Expr {
	e := &ir.Expr{Op: s.op, Span: at, Args: args}
	switch s.Text {
	case "TRUE":
		e.Int = 1
	case "#", `\notin`:
		return &ir.Expr{Op: ir.Not, Span: at, Args: []*ir.Expr{e}}
	case "-+->":
		return invalid(at, s.Text)
	case `/\`, `\/`:
		if left := args[0]; left.Op == s.op && left.Lets == nil {
			e.Args = append(left.Args, args[1]) //nolint:gocritic // left was made for this call, and is dropped
		}
	}
	return e
}

func (c *context) applyPart(ref reference, where site, at source.Span, extra []*ir.Expr) *ir.Expr {
	p := ref.part
	args := append(c.arguments(p.args, func(i int) int { return len(p.params[i].params) }), extra...)
	where, s := c.throughImports(where, ref.target)
	def, inner := c.newDef(where.frame, where.frame, s.Text, p.expr.Span, p.params)
	if s.module == nil {
		inner.up = c
	}
	def.Nested = true
	def.Lasting = false
	inner.enterLet(p.lets)
	def.Body = inner.letBody(p.expr, p.lets)
	return where.call(def, at, args)
}

func (c *context) arguments(args []*syntax.Expr, arity func(int) int) []*ir.Expr {
	if len(args) == 0 {
		return nil
	}
	lowered := make([]*ir.Expr, len(args))
	for i, arg := range args {
		switch {
		case arg.Kind == syntax.Lambda:
			def := &ir.Def{Name: "LAMBDA", Span: arg.Span, Nested: true, Params: c.declare(c.boundBy(arg)...)}
			def.Body = c.expr(arg.Args[0])
			lowered[i] = &ir.Expr{Op: ir.Operator, Span: arg.Span, Def: def}
		case arity(i) > 0 && arg.Kind == syntax.Use:
			lowered[i] = c.operator(c.references[arg], arg.Span)
		default:
			lowered[i] = c.expr(arg)
		}
	}
	return lowered
}

// operator lowers a reference that is passed as an operator, wrapping it in a Def unless it is one already.
func (c *context) operator(ref reference, at source.Span) *ir.Expr {
	params := ref.target.params
	if ref.part != nil {
		params = make([]syntax.Param, len(ref.part.params)-len(ref.part.args))
	}
	wrapper := &ir.Def{Name: ref.target.Text, Span: at, Nested: true}
	var args []*ir.Expr
	for i, param := range slices.Concat(ref.open, params) {
		if param.Text == "" {
			param.Text = fmt.Sprintf("arg%d", i+1)
		}
		wrapper.Params = append(wrapper.Params, &ir.Local{Name: param.Text, Arity: param.Arity})
		args = append(args, pass(wrapper.Params[i], at))
	}
	body := c.apply(ref, at, args)
	isCall := body.Op == ir.Call || body.Op == ir.CallLocal
	if isCall && body.Enters == nil && slices.Equal(body.Args, args) {
		return &ir.Expr{Op: ir.Operator, Span: at, Def: body.Def, Local: body.Local}
	}
	wrapper.Body = body
	return &ir.Expr{Op: ir.Operator, Span: at, Def: wrapper}
}
