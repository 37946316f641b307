package syntax

import "github.com/lockstep/lockstep/model/internal/source"

// construct parses the rest of the expression that a keyword or a bracket opens, or returns nil.
func (p *parser) construct(open *Token) *Expr {
	start := open.Span
	switch open.Text {
	case "@":
		return p.use(start, open.Name)
	case "(":
		e := p.expr()
		p.expect(")")
		e.parenthesised = true
		return e
	case "{":
		return p.braces(start)
	case "[":
		return p.brackets(start)
	case "<<":
		return p.angles(start)
	case "IF":
		condition := p.expr()
		p.expect("THEN")
		then := p.expr()
		p.expect("ELSE")
		return p.node(start, If, condition, then, p.expr())
	case "CASE":
		return p.cases(start)
	case "LET":
		return p.let(start)
	case "LAMBDA":
		return p.binder(open, Lambda, []Bound{{Names: commaList(p, p.name)}})
	case `\A`:
		return p.binder(open, Forall, p.bounds())
	case `\E`:
		return p.binder(open, Exists, p.bounds())
	case `\AA`, `\EE`:
		return p.binder(open, Hide, p.bounds())
	case "CHOOSE":
		bound := p.bound()
		if !bound.Tuple && len(bound.Names) > 1 {
			panic(source.Errorf(bound.Names[1].Span, "CHOOSE binds one name, or one tuple of names"))
		}
		return p.binder(open, Choose, []Bound{bound})
	case "WF_":
		return p.fairness(start, WeakFair)
	case "SF_":
		return p.fairness(start, StrongFair)
	}
	return nil
}

func (p *parser) binder(open *Token, kind Kind, bounds []Bound) *Expr {
	p.expect(":")
	return p.finish(open.Span, &Expr{Kind: kind, Name: open.Name, Bounds: bounds, Args: []*Expr{p.expr()}})
}

// (Name, ... | <<Name, ...>>) [\in Expr]
func (p *parser) bound() Bound {
	b := Bound{Tuple: p.accept("<<")}
	b.Names = commaList(p, p.name)
	if b.Tuple {
		p.expect(">>")
	}
	if p.accept(`\in`) {
		b.Set = p.expr()
	}
	return b
}

func (p *parser) bounds() []Bound { return commaList(p, p.bound) }

// bounded parses bounds that all need a set.
func (p *parser) bounded() []Bound {
	return commaList(p, func() Bound {
		b := p.bound()
		if b.Set == nil {
			panic(p.expected(`"\in"`))
		}
		return b
	})
}

// asBound reads `x \in S` or `<<x, y>> \in S` as a bound, once what follows has shown that it is one.
func asBound(e *Expr) (Bound, bool) {
	if e.Kind != Use || e.Name.Text != `\in` || e.parenthesised || len(e.Args) != 2 {
		return Bound{}, false
	}
	b, names := Bound{Set: e.Args[1]}, e.Args[:1]
	if names[0].Kind == Tuple {
		b.Tuple, names = true, names[0].Args
	}
	for _, name := range names {
		if !name.IsName() || name.parenthesised || name.Name.Text == "@" {
			return Bound{}, false
		}
		b.Names = append(b.Names, name.Name)
	}
	return b, len(names) > 0
}

// {} | {e, ...} | {Bound : e} | {e : Bound, ...}
func (p *parser) braces(start source.Span) *Expr {
	e := &Expr{Kind: SetOf}
	if !p.is("}") {
		e.Args = commaList(p, p.expr)
	}
	if len(e.Args) == 1 && p.accept(":") {
		if bound, ok := asBound(e.Args[0]); ok {
			e.Kind, e.Bounds, e.Args[0] = Filter, []Bound{bound}, p.expr()
		} else {
			e.Kind, e.Bounds = Map, p.bounded()
		}
	}
	p.expect("}")
	return p.finish(start, e)
}

// [f |-> e, ...] | [f : e, ...] | [Bound, ... |-> e] | [e -> e] | [e EXCEPT ...] | [e]_e
func (p *parser) brackets(start source.Span) *Expr {
	var e *Expr
	switch second := p.peek(1); {
	case second.Is("|->"):
		e = p.fields(Record, "|->")
	case second.Is(":"):
		e = p.fields(RecordSet, ":")
	case second.Is(","):
		e = p.function(p.bounded())
	default:
		first := p.expr()
		switch bound, isBound := asBound(first); {
		case p.accept("]_"):
			return p.node(start, BoxAction, first, p.primary())
		case p.accept("->"):
			e = &Expr{Kind: FunctionSet, Args: []*Expr{first, p.expr()}}
		case p.accept("EXCEPT"):
			e = &Expr{Kind: Except, Args: []*Expr{first}, Updates: commaList(p, p.update)}
		case isBound && p.accept(","):
			e = p.function(append([]Bound{bound}, p.bounded()...))
		case isBound:
			e = p.function([]Bound{bound})
		default:
			panic(p.expected(`"->", "EXCEPT" or "]_"`))
		}
	}
	p.expect("]")
	return p.finish(start, e)
}

func (p *parser) function(bounds []Bound) *Expr {
	p.expect("|->")
	return &Expr{Kind: Function, Bounds: bounds, Args: []*Expr{p.expr()}}
}

func (p *parser) fields(kind Kind, separator string) *Expr {
	e := &Expr{Kind: kind}
	seen := map[string]bool{}
	e.Args = commaList(p, func() *Expr {
		field := p.field()
		if seen[field.Text] {
			panic(source.Errorf(field.Span, "the field %s is given twice", field.Text))
		}
		seen[field.Text] = true
		e.Fields = append(e.Fields, field)
		p.expect(separator)
		return p.expr()
	})
	return e
}

// ! (.Name | [e, ...])... = e
func (p *parser) update() Update {
	p.expect("!")
	var u Update
	for index := p.index(); index != nil; index = p.index() {
		u.Path = append(u.Path, index)
	}
	if u.Path == nil {
		panic(p.expected(`"[" or "."`))
	}
	p.expect("=")
	u.Value = p.expr()
	return u
}

// <<e, ...>> | <<e>>_e
func (p *parser) angles(start source.Span) *Expr {
	var items []*Expr
	if !p.is(">>") {
		items = commaList(p, p.expr)
	}
	if len(items) == 1 && p.accept(">>_") {
		return p.node(start, AngleAction, items[0], p.primary())
	}
	p.expect(">>")
	return p.node(start, Tuple, items...)
}

// CASE e -> e [] ... [[] OTHER -> e]
func (p *parser) cases(start source.Span) *Expr {
	var arms []*Expr
	for {
		other := len(arms) > 0 && p.accept("OTHER")
		if !other {
			arms = append(arms, p.expr())
		}
		p.expect("->")
		arms = append(arms, p.expr())
		if other || !p.continues("[]") {
			return p.node(start, Case, arms...)
		}
		p.next()
	}
}

// LET (Definition | RECURSIVE Param, ...)... IN e
func (p *parser) let(start source.Span) *Expr {
	e := &Expr{Kind: Let}
	for len(e.Units) == 0 || !p.accept("IN") {
		switch {
		case p.is("RECURSIVE"):
			e.Units = append(e.Units, p.declaration())
		case len(e.Units) > 0 && !p.atDefinition() && !p.atSlippedDefinition():
			panic(p.expected(`"IN" or another definition`))
		default:
			e.Units = append(e.Units, p.definition(false))
		}
	}
	e.Args = []*Expr{p.expr()}
	return p.finish(start, e)
}

// (WF_ | SF_) Subscript (e)
func (p *parser) fairness(start source.Span, kind Kind) *Expr {
	p.enter()
	defer p.leave()
	var subscript *Expr
	if p.peek(0).Kind == WordToken {
		subscript = p.reference(true)
	} else {
		subscript = p.primary()
	}
	p.expect("(")
	action := p.expr()
	p.expect(")")
	return p.node(start, kind, action, subscript)
}
