package syntax

import (
	"strings"

	"github.com/lockstep/lockstep/model/internal/source"
)

// finish gives a node its span, which ends at the last token read.
func (p *parser) finish(start source.Span, e *Expr) *Expr {
	e.Span = p.since(start)
	for _, arg := range e.Args {
		e.height = max(e.height, arg.height+1)
	}
	if e.height > MaxChain {
		panic(source.Errorf(p.tokens[p.at-1].Span, "more than %d operators in a row", MaxChain))
	}
	return e
}

func (p *parser) node(start source.Span, kind Kind, args ...*Expr) *Expr {
	return p.finish(start, &Expr{Kind: kind, Args: args})
}

func (p *parser) use(start source.Span, name Name, args ...*Expr) *Expr {
	return p.finish(start, &Expr{Kind: Use, Name: name, Args: args})
}

func (p *parser) expr() *Expr { return p.operandOf(nil) }

// operandOf parses the right operand of an operator, or a whole expression if that is nil.
func (p *parser) operandOf(left *lexeme) *Expr {
	p.enter()
	defer p.leave()
	first, start := p.at, p.peek(0).Span
	e := p.unary()
	if e.Kind == Label && !e.parenthesised && left != nil && splits(e.Args[0], left) {
		panic(source.Errorf(e.Span, "this label changes how the expression is read: add parentheses"))
	}
	for p.peek(0).fixity() == infix && !p.fenced() || p.slippedOperator() {
		t := p.peek(0)
		if op := t.lexeme; left != nil && op.low <= left.high {
			if left.low > op.high || left == op && op.associative {
				break
			}
			panic(p.ambiguity(left, first))
		}
		p.next()
		if !t.Is(`\X`) {
			e = p.use(start, t.Name, e, p.operandOf(t.lexeme))
			continue
		}
		factors := []*Expr{e, p.operandOf(t.lexeme)}
		for p.continues(`\X`) {
			p.next()
			factors = append(factors, p.operandOf(t.lexeme))
		}
		e = p.node(start, Product, factors...)
	}
	return e
}

// splits reports whether, without its label, an operand would lose its first part to the operator on its left.
func splits(labelled *Expr, left *lexeme) bool {
	op := lexicon()[labelled.Name.Text]
	return labelled.Kind == Use && !labelled.parenthesised && op != nil && op.fixity == infix && op.high < left.low
}

func (p *parser) unary() *Expr {
	t := p.peek(0)
	bullet := t.Is(`/\`) || t.Is(`\/`)
	switch {
	case p.fenced() && (!bullet || t.column == p.fence):
		panic(p.expected("an expression"))
	case bullet:
		return p.junction()
	case p.accept("-"):
		return p.use(t.Span, Name{"-.", t.Span}, p.operandOf(lexicon()["-."]))
	case t.fixity() == prefix:
		p.next()
		return p.use(t.Span, t.Name, p.operandOf(t.lexeme))
	}
	e := p.primary()
	for !p.fenced() {
		if p.peek(0).fixity() == postfix {
			e = p.use(t.Span, p.next().Name, e)
		} else if index := p.index(); index != nil {
			e = p.node(t.Span, Apply, e, index)
		} else {
			break
		}
	}
	return e
}

// index parses .field or [e, ...], and returns nil if neither is next.
func (p *parser) index() *Expr {
	start := p.peek(0).Span
	switch {
	case p.accept("."):
		field := p.field()
		return &Expr{Kind: String, Name: field, Span: field.Span}
	case p.accept("["):
		args := commaList(p, p.expr)
		p.expect("]")
		if len(args) == 1 {
			return args[0]
		}
		return p.node(start, Tuple, args...)
	}
	return nil
}

// field parses a field's name, which may be a keyword.
func (p *parser) field() Name {
	if t := p.peek(0); t.Kind == SymbolToken && isLetter(t.Text[0]) {
		return Name{p.next().Span.Text(), t.Span}
	}
	return p.ownName()
}

// junction parses a list whose bullets stand in one column.
func (p *parser) junction() *Expr {
	bullet, outer := p.peek(0), p.fence
	p.fence = bullet.column
	var items []*Expr
	for p.is(bullet.Text) && p.peek(0).column == bullet.column {
		p.next()
		items = append(items, p.item(bullet))
	}
	p.fence = outer
	if bullet.Is(`/\`) {
		return p.node(bullet.Span, Conjunction, items...)
	}
	return p.node(bullet.Span, Disjunction, items...)
}

func (p *parser) primary() *Expr {
	t := p.peek(0)
	switch t.Kind {
	case WordToken:
		p.refuseDefinition("an expression")
		return p.nameOrLabel()
	case StepToken:
		return p.reference(false)
	case StringToken:
		return &Expr{Kind: String, Name: p.next().Name, Span: t.Span}
	case NumberToken:
		return p.number()
	case SymbolToken:
		if t.fixity() != plain && p.peek(1).Is("(") {
			return p.reference(false)
		}
		p.next()
		if e := p.construct(t); e != nil {
			return e
		}
		p.at--
	}
	panic(p.expected("an expression"))
}

func (p *parser) number() *Expr {
	t := p.next()
	if strings.Contains(t.Text, ".") {
		return &Expr{Kind: Unsupported, Name: Name{Text: "the real number " + t.Text}, Span: t.Span}
	}
	n, err := t.Integer("")
	if err != nil {
		panic(err)
	}
	return &Expr{Kind: Number, Int: n, Span: t.Span}
}

// Reference | Name[(Name, ...)] :: Expr
func (p *parser) nameOrLabel() *Expr {
	e := p.reference(false)
	if len(e.Selectors) > 0 || !p.accept("::") {
		return e
	}
	return p.finish(e.Span, &Expr{Kind: Label, Name: e.Name, Args: append([]*Expr{p.expr()}, e.Args...)})
}

// Name[(Argument, ...)] (! Selector)...
//
// In the subscript of WF_ and SF_, the last parentheses hold the action and are left unread.
func (p *parser) reference(beforeAction bool) *Expr {
	arguments := func() []*Expr {
		if !p.continues("(") {
			return nil
		}
		if beforeAction {
			if after := p.peek(p.pastBrackets(0)); !after.Is("(") && !after.Is("!") {
				return nil
			}
		}
		p.next()
		args := commaList(p, p.argument)
		p.expect(")")
		return args
	}
	e := &Expr{Kind: Use, Name: p.next().Name, Args: arguments()}
	for p.continues("!") && !p.atBangEquals() {
		p.next()
		p.refuseDefinition(`a name after "!"`)
		t := p.peek(0)
		selector := Selector{Name: Name{Span: t.Span}}
		switch {
		case t.Kind == WordToken, t.fixity() != plain:
			selector.Name, selector.Args = p.next().Name, arguments()
		case t.Kind == NumberToken, t.Is("<<"), t.Is(">>"), t.Is(":"), t.Is("@"):
			selector.Name = p.next().Name
		default:
			if selector.Args = arguments(); selector.Args == nil {
				panic(p.expected(`a name after "!"`))
			}
		}
		e.Selectors = append(e.Selectors, selector)
	}
	return p.finish(e.Name.Span, e)
}

// argument parses an expression, or an operator that is passed to another.
func (p *parser) argument() *Expr {
	if p.peek(0).fixity() != plain && (p.peek(1).Is(",") || p.peek(1).Is(")")) {
		return p.operatorName()
	}
	return p.expr()
}

func (p *parser) operatorName() *Expr {
	t := p.next()
	return p.use(t.Span, t.Name)
}
