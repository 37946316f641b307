package syntax

import "slices"

// Expr | [Label ::] ASSUME Hypothesis, ... PROVE Expr
func (p *parser) statement() *Expr {
	start := p.peek(0).Span
	if p.peek(1).Is("::") && p.peek(2).Is("ASSUME") {
		p.at += 2
	}
	if p.is("[]") && p.peek(1).Is("ASSUME") {
		p.next()
	}
	if !p.accept("ASSUME") {
		return p.expr()
	}
	p.enter()
	defer p.leave()
	commaList(p, p.hypothesis)
	p.accept("[]")
	p.expect("PROVE")
	p.expr()
	return p.finish(start, &Expr{Kind: Unsupported, Name: Name{Text: "ASSUME ... PROVE"}})
}

// [NEW] [CONSTANT | VARIABLE | STATE | ACTION | TEMPORAL] Param [\in Expr] | Statement
func (p *parser) hypothesis() *Expr {
	declares := p.accept("NEW")
	t := p.peek(0)
	isLevel := t.Kind == WordToken && p.peek(1).Kind == WordToken && slices.Contains([]string{"STATE", "ACTION", "TEMPORAL"}, t.Text)
	if isLevel || t.Is("CONSTANT") || t.Is("VARIABLE") {
		declares = true
		p.next()
	}
	if !declares {
		return p.statement()
	}
	p.param()
	if p.accept(`\in`) {
		return p.expr()
	}
	return nil
}

// proof reads the steps of a proof in a row: their levels matter only to a prover.
func (p *parser) proof() {
	for {
		switch {
		case p.accept("PROOF"), p.accept("OBVIOUS"), p.accept("OMITTED"):
		case p.accept("BY"):
			p.citations()
		case p.peek(0).Kind == StepToken:
			p.next()
			p.step()
		default:
			return
		}
	}
}

func (p *parser) step() {
	switch {
	case p.accept("QED"):
	case p.accept("USE"), p.accept("HIDE"):
		p.citations()
	case p.accept("DEFINE"), p.atDefinition():
		for p.definition(false); p.atDefinition() && !p.is(footer); {
			p.definition(false)
		}
	case p.is("INSTANCE"):
		p.instance(&Instance{})
	case p.accept("HAVE"), p.accept("CASE"), p.accept("WITNESS"):
		commaList(p, p.expr)
	case p.accept("TAKE"):
		p.bounds()
	case p.accept("PICK"):
		p.bounds()
		p.expect(":")
		p.expr()
	default:
		p.accept("SUFFICES")
		p.statement()
	}
}

// [ONLY] [Fact, ...] [DEF Name, ...]
func (p *parser) citations() {
	cite := func(item func() *Expr) {
		commaList(p, func() *Expr {
			if p.accept("MODULE") {
				p.name()
				return nil
			}
			return item()
		})
	}
	p.accept("ONLY")
	if !p.is("DEF") {
		cite(p.expr)
	}
	if p.accept("DEF") {
		cite(func() *Expr {
			if p.peek(0).fixity() != plain {
				return p.operatorName()
			}
			return p.expr()
		})
	}
}
