package resolve

import (
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// part is the subexpression that a name such as Inv!2!(n) selects. It is an
// operator whose parameters are the names that are bound on the way to it.
type part struct {
	expr   *syntax.Expr
	params []*symbol
	args   []*syntax.Expr // fewer than params if it is passed as an operator
	lets   []*symbol      // the LET definitions that it may use
}

func (b *binder) selectPart(in *scope, ref reference, selectors []syntax.Selector, arity int) *part {
	p := &part{}
	supply := func(name syntax.Name, params []*symbol, args []*syntax.Expr) {
		if arity == 0 || len(args) > 0 {
			shapes := make([]syntax.Param, len(params))
			for i, param := range params {
				shapes[i].Arity = len(param.params)
			}
			b.arguments(in, name, shapes, args)
		}
		p.params, p.args = append(p.params, params...), append(p.args, args...)
	}
	enter := func(s *symbol, name syntax.Name, args []*syntax.Expr) {
		if s.definition != nil && s.definition.Body.IsBroken() {
			panic(errEcho)
		}
		if s.definition == nil || s.unfinished || isEngineSupplied(s) {
			panic(source.Errorf(name.Span, "%s has no parts to select with !", s.Text))
		}
		supply(s.Name, b.paramsOf(s.definition), args)
		p.expr = s.definition.Body
	}
	enter(ref.target.origin(), selectors[0].Name, ref.args)
	for _, s := range selectors {
		switch position, err := strconv.Atoi(s.Text); {
		case s.Text == ":":
		case s.Text == "" || s.Text == "@":
			p.skipLabels()
			if len(p.expr.Bounds) == 0 {
				panic(source.Errorf(s.Span, "this subexpression binds no names"))
			}
			supply(syntax.Name{Text: "this subexpression", Span: s.Span}, b.boundBy(p.expr), s.Args)
			p.expr = p.expr.Args[0]
		case err == nil || s.Text == "<<" || s.Text == ">>":
			p.skipLabels()
			p.lets = append(p.lets, b.lets[p.expr]...)
			p.expr = b.operand(p.expr, s, position)
		default:
			if label := b.findLabel(p, p.expr, s.Text); label != nil {
				var params []*symbol
				for _, param := range label.Args[1:] {
					params = append(params, b.references[param].target)
				}
				supply(s.Name, params, s.Args)
				p.expr = label.Args[0]
				continue
			}
			p.skipLabels()
			defined := b.lets[p.expr]
			i := slices.IndexFunc(defined, func(d *symbol) bool { return d.Text == s.Text })
			if i < 0 {
				panic(source.Errorf(s.Span, "there is no label or LET definition %s here", s.Text))
			}
			p.lets = append(p.lets, defined...)
			enter(defined[i], s.Name, s.Args)
		}
	}
	if selected, ok := b.references[p.expr]; p.expr.Kind == syntax.Lambda || ok && selected.unapplied {
		panic(source.Errorf(selectors[0].Span, "this selects an operator, not an expression"))
	}
	if len(p.params)-len(p.args) != arity {
		panic(source.Errorf(selectors[0].Span, "expected an operator that takes %s", plural.Count(arity, "argument")))
	}
	return p
}

func (p *part) skipLabels() {
	for p.expr.Kind == syntax.Label {
		p.expr = p.expr.Args[0]
	}
}

func (r *resolver) paramsOf(d *syntax.Definition) []*symbol {
	params := make([]*symbol, len(d.Params))
	for i := range d.Params {
		params[i] = r.binders[&d.Params[i].Name]
	}
	return params
}

func (r *resolver) boundBy(e *syntax.Expr) (names []*symbol) {
	for _, bound := range e.Bounds {
		for i := range bound.Names {
			names = append(names, r.binders[&bound.Names[i]])
		}
	}
	return names
}

// operands lists what !1, !2 and so on select.
func (b *binder) operands(e *syntax.Expr) (list []*syntax.Expr) {
	pair := func(items ...*syntax.Expr) *syntax.Expr {
		return &syntax.Expr{Kind: syntax.Tuple, Args: items, Span: e.Span}
	}
	switch {
	case len(e.Bounds) > 0:
		for _, bound := range e.Bounds {
			if bound.Set != nil {
				list = append(list, bound.Set)
			}
		}
	case e.Kind == syntax.Use:
		for _, s := range b.references[e].path {
			list = append(list, s.args...)
		}
		list = append(list, b.references[e].args...)
	case e.Kind == syntax.Case:
		for arms := e.Args; len(arms) > 0; arms = arms[min(2, len(arms)):] {
			if len(arms) == 1 {
				list = append(list, pair(&syntax.Expr{Kind: syntax.Unsupported, Name: syntax.Name{Text: "OTHER"}, Span: e.Span}, arms[0]))
			} else {
				list = append(list, pair(arms[:2]...))
			}
		}
	case e.Kind == syntax.WeakFair || e.Kind == syntax.StrongFair:
		list = []*syntax.Expr{e.Args[1], e.Args[0]}
	default:
		list = slices.Clone(e.Args)
		for _, u := range e.Updates {
			list = append(list, u.Value)
		}
	}
	return list
}

func (b *binder) operand(e *syntax.Expr, s syntax.Selector, position int) *syntax.Expr {
	operands := b.operands(e)
	switch s.Text {
	case "<<":
		position = 1
	case ">>":
		position = len(operands)
	}
	if position < 1 || position > len(operands) {
		panic(source.Errorf(s.Span, "cannot select !%s: this subexpression has %s", s.Text, plural.Count(len(operands), "operand")))
	}
	return operands[position-1]
}

// findLabel searches e, but not the inside of other labels, and notes the LETs around what it finds.
func (b *binder) findLabel(p *part, e *syntax.Expr, name string) *syntax.Expr {
	if e.Kind == syntax.Label {
		if e.Name.Text == name {
			return e
		}
		return nil
	}
	children := b.operands(e)
	if len(e.Bounds) > 0 {
		children = append(children, e.Args[0])
	}
	for _, child := range children {
		if label := b.findLabel(p, child, name); label != nil {
			p.lets = append(p.lets, b.lets[e]...)
			return label
		}
	}
	return nil
}
