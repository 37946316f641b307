package syntax

import (
	"strings"

	"github.com/lockstep/lockstep/model/internal/source"
)

// ---- MODULE Name ---- [EXTENDS Name, ...] Unit... ====
func (p *parser) module() *Module {
	p.enter()
	defer p.leave()
	p.expect(rule)
	p.expect("MODULE")
	m := &Module{Name: p.name()}
	p.expect(rule)
	if p.is("EXTENDS") {
		p.parseStatement(m, func() Unit {
			p.next()
			m.Extends = commaList(p, p.ownName)
			return nil
		})
	}
	for !p.accept(footer) && !p.faults.IsFull() {
		if p.peek(0).Kind == EndToken {
			p.reportOpenEnd(m)
			break
		}
		p.parseStatement(m, p.unit)
	}
	m.Incomplete = m.Incomplete || p.faults.IsFull()
	return m
}

func (p *parser) reportOpenEnd(m *Module) {
	end, last := p.peek(0), &p.tokens[p.at-1]
	isInComment := last.fault != nil && strings.HasPrefix(last.Span.Text(), "(*")
	if isInComment {
		p.faults.Add(last.fault)
		m.Incomplete = true
	} else if !p.lostTheEnd {
		p.faults.Add(source.Errorf(end.Span, "the module is never closed with a line of ===="))
	}
}

// ownName parses a name that belongs to the present statement.
func (p *parser) ownName() Name {
	p.refuseDefinition("a name")
	return p.name()
}

// unit returns nil for a statement that means nothing to a model checker.
func (p *parser) unit() Unit {
	first := p.at
	switch t := p.peek(0); {
	case t.Is(rule) && p.peek(1).Is("MODULE"):
		return p.module()
	case p.accept(rule):
		p.dropSince(first)
		return nil
	case p.accept("VARIABLE"):
		return &Declaration{Keyword: t.Text, Names: commaList(p, func() Param { return Param{Name: p.ownName()} })}
	case t.Is("CONSTANT"), t.Is("RECURSIVE"):
		return p.declaration()
	case t.Is("ASSUME"), t.Is("AXIOM"), t.Is("THEOREM"):
		return p.fact()
	case p.accept("USE"), p.accept("HIDE"):
		p.citations()
		p.dropSince(first)
		return nil
	case t.Is("EXTENDS"):
		panic(source.Errorf(t.Span, "EXTENDS must come once, straight after the module's header"))
	}
	local := p.accept("LOCAL")
	if p.is("INSTANCE") {
		return p.instance(&Instance{Local: local})
	}
	p.current.expectsDefinition = true
	return p.definition(local)
}

func (p *parser) declaration() Unit {
	return &Declaration{Keyword: p.next().Text, Names: commaList(p, p.param)}
}

// x | F(_, ...) | -. _ | _ + _ | _ ^+
func (p *parser) param() Param {
	switch {
	case p.peek(0).fixity() == prefix:
		name := p.next().Name
		p.expect("_")
		return Param{name, 1}
	case p.accept("_"):
		if p.peek(0).fixity() == postfix {
			return Param{p.next().Name, 1}
		}
		if p.peek(0).fixity() != infix {
			panic(p.expected("an infix or postfix operator"))
		}
		name := p.next().Name
		p.expect("_")
		return Param{name, 2}
	}
	param := Param{Name: p.ownName()}
	if p.accept("(") {
		param.Arity = len(commaList(p, func() bool { p.expect("_"); return true }))
		p.expect(")")
	}
	return param
}

// atDefinition reports whether the left side of a definition is next.
func (p *parser) atDefinition() bool {
	switch first, second := p.peek(0), p.peek(1); {
	case first.fixity() == prefix, second.fixity() == postfix:
		return p.peek(2).Is("==")
	case first.Kind != WordToken:
		return false
	case second.Is("("), second.Is("["):
		return p.peek(p.pastBrackets(1)).Is("==")
	case second.fixity() == infix:
		return p.peek(3).Is("==")
	default:
		return second.Is("==")
	}
}

// Name == e | Name(Param, ...) == e | Name[Bound, ...] == e | a + b == e | -. a == e | a ^+ == e | ... == INSTANCE
func (p *parser) definition(local bool) Unit {
	isStatement := p.current.expectsDefinition
	p.current.expectsDefinition = false
	d := &Definition{Local: local}
	start := p.peek(0).Span
	var bounds []Bound
	switch first, second := p.peek(0), p.peek(1); {
	case first.fixity() == prefix && p.atDefinition():
		d.Name, d.Params = p.next().Name, []Param{{Name: p.name()}}
	case first.Kind != WordToken:
		panic(p.expected("a definition or a declaration"))
	case second.fixity() != plain && p.atDefinition():
		d.Params, d.Name = []Param{{Name: p.name()}}, p.next().Name
		if second.fixity() == infix {
			d.Params = append(d.Params, Param{Name: p.name()})
		}
	default:
		d.Name = p.name()
		if p.accept("(") {
			d.Params = commaList(p, p.param)
			p.expect(")")
		} else if p.accept("[") {
			bounds = p.bounded()
			p.expect("]")
		}
	}
	p.expectDefines(d.Name)
	if p.is("INSTANCE") && bounds == nil {
		return p.instance(&Instance{Name: d.Name, Params: d.Params, Local: local})
	}
	if isStatement {
		p.current.defining = d
	}
	d.Body = p.expr()
	d.Span = p.since(start)
	if bounds != nil {
		d.IsFunction, d.Body = true, p.finish(start, &Expr{Kind: Function, Bounds: bounds, Args: []*Expr{d.Body}})
	}
	return d
}

func (p *parser) expectDefines(name Name) {
	if !p.is("=") && !p.is(":=") {
		p.expect("==")
		return
	}
	fault := source.Errorf(p.peek(0).Span, `expected "==", found %s (a name is defined with ==)`, p.peek(0).Describe())
	fault.Cause = source.NameCause(name.Text) // if this is no definition after all, the name is defined twice
	p.slip(fault)
	p.next()
}

// INSTANCE Name [WITH x <- e, ...]
func (p *parser) instance(in *Instance) Unit {
	p.expect("INSTANCE")
	in.Module = p.name()
	if !p.accept("WITH") {
		return in
	}
	for {
		if t := p.peek(0); t.Kind != WordToken && t.fixity() == plain {
			panic(p.expected("a constant or a variable to substitute for"))
		}
		with := Substitution{Name: p.next().Name}
		p.expect("<-")
		if p.atOperatorName() {
			with.Value = p.operatorName()
		} else {
			with.Value = p.argument()
		}
		in.With = append(in.With, with)
		if !p.is(",") || !p.peek(2).Is("<-") {
			return in
		}
		p.next()
	}
}

// atOperatorName reports whether an operator is next that stands alone at the end of a WITH item.
func (p *parser) atOperatorName() bool {
	t, after := p.peek(0), p.peek(1)
	if t.fixity() == plain {
		return false
	}
	if t.fixity() != prefix && !t.Is("-") && !t.Is(`/\`) && !t.Is(`\/`) {
		return true
	}
	p.at++
	defer func() { p.at-- }()
	return p.atDefinition() || after.Is(footer) || after.Is(rule) || after.Is("IN") || after.Is("ASSUME")
}

// (ASSUME | AXIOM | THEOREM) [Name ==] Statement [Proof]
func (p *parser) fact() Unit {
	keyword := p.next()
	f := &Fact{Assumption: keyword.Is("ASSUME")}
	if p.peek(1).Is("==") {
		f.Name = p.name()
		p.next()
	}
	f.Body = p.statement()
	if keyword.Is("THEOREM") {
		first := p.at
		p.proof()
		p.dropSince(first)
	}
	return f
}
