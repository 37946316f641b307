package pluscal

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/syntax"
)

// maxNesting is how deeply statements may nest. Each elsif is a level.
const maxNesting = 200

func (p *parser) enter() {
	p.depth++
	if p.depth > maxNesting {
		fail(p.peek(0).Span, "statements are nested more than %d levels deep", maxNesting)
	}
}

func (p *parser) leave() { p.depth-- }

func (p *parser) atBlockEnd() bool {
	return p.is("}", "end", "else", "elsif", "or") || p.peek(0).Kind == syntax.EndToken
}

// Statement...
func (p *parser) statements() []*statement {
	list := p.labelled()
	for !p.atBlockEnd() {
		for _, s := range p.labelled() {
			last := list[len(list)-1]
			followsCall := last.kind == callStatement && last.then == nil && s.label == nil
			if followsCall && (s.kind == returnStatement || s.kind == gotoStatement) {
				last.then = s
			} else {
				list = append(list, s)
			}
		}
	}
	return list
}

// { Statement... }
func (p *parser) compound() []*statement {
	p.expect("{")
	list := p.statements()
	p.expect("}")
	return list
}

// branch reads what an if, either, while or with governs.
func (p *parser) branch() []*statement {
	if p.braces {
		return p.labelled()
	}
	return p.statements()
}

// [Name : [+ | -]] Statement
//
// A block or a macro call gives several statements, of which the first gets the label.
func (p *parser) labelled() []*statement {
	p.enter()
	defer p.leave()
	if !p.atName() || !p.peek(1).Is(":") {
		return p.statement()
	}
	l := &label{symbol: newSymbol(p.next())}
	if p.inMacro {
		fail(l.Span, "a macro cannot have a label in it")
	}
	p.expect(":")
	if p.is("+", "-") {
		l.modifier = p.next().Text
	}
	if p.atName() && p.peek(1).Is(":") {
		fail(p.peek(0).Span, "this statement already has the label %s", l.Text)
	}
	list := p.statement()
	if inner := list[0].label; inner != nil {
		fail(inner.Span, "this statement already has the label %s", l.Text)
	}
	l.place = list[0].place()
	list[0].label = l
	return list
}

func (p *parser) statement() []*statement {
	if p.braces && p.is("{") {
		list := p.compound()
		p.accept(";")
		return list
	}
	if p.atName() && p.peek(1).Is("(") {
		list := p.macroCall()
		p.semicolon()
		return list
	}
	s := &statement{start: p.peek(0)}
	switch {
	case p.accept("if"):
		p.ifBranches(s)
	case p.accept("either"):
		p.eitherBranches(s)
	case p.accept("while"):
		s.kind = whileStatement
		s.value = p.condition("do")
		s.branches = append(s.branches, p.branch())
	case p.accept("with"):
		p.withBindings(s, p.accept("("))
	default:
		p.simple(s)
		p.semicolon()
		return []*statement{s}
	}
	if !p.braces {
		p.expect("end", s.start.Text)
		p.semicolon()
	}
	return []*statement{s}
}

// semicolon ends a statement. The last one of a block needs none.
func (p *parser) semicolon() {
	if !p.accept(";") && !p.atBlockEnd() {
		p.expected(`";"`)
	}
}

// ( Expression ) | Expression Keyword
func (p *parser) condition(keyword string) *expression {
	if p.braces {
		p.expect("(")
		keyword = ")"
	}
	e := p.expression()
	p.expect(keyword)
	return e
}

// Condition Branch [elsif Condition Branch]... [else Branch]
func (p *parser) ifBranches(s *statement) {
	s.kind = ifStatement
	s.value = p.condition("then")
	s.branches = [][]*statement{p.branch(), nil}
	switch {
	case p.accept("else"):
		s.branches[1] = p.branch()
	case !p.braces && p.is("elsif"):
		p.enter()
		defer p.leave()
		inner := &statement{start: p.next()}
		p.ifBranches(inner)
		s.branches[1] = []*statement{inner}
	}
}

// Branch or Branch [or Branch]...
func (p *parser) eitherBranches(s *statement) {
	s.kind = eitherStatement
	s.branches = append(s.branches, p.branch())
	if !p.is("or") {
		p.expected(`"or"`)
	}
	for p.accept("or") {
		s.branches = append(s.branches, p.branch())
	}
}

// [(] Name (= | \in) Expression (, | ;) ... [)] [do] Branch
//
// Each name after the first becomes a with statement inside the one before.
func (p *parser) withBindings(s *statement, enclosed bool) {
	p.enter()
	defer p.leave()
	s.kind = withStatement
	s.name = p.name().Name
	s.member, s.value = p.binding()
	if p.accept(",", ";") && p.atName() {
		inner := &statement{start: p.peek(0)}
		p.withBindings(inner, enclosed)
		s.branches = [][]*statement{{inner}}
		return
	}
	if enclosed {
		p.expect(")")
	}
	if !p.braces {
		p.expect("do")
	}
	s.branches = append(s.branches, p.branch())
}

// simple reads a statement that has none inside it.
func (p *parser) simple(s *statement) {
	switch {
	case p.accept("await", "when"):
		s.kind, s.value = awaitStatement, p.expression()
	case p.accept("print"):
		s.kind, s.value = printStatement, p.expression()
	case p.accept("assert"):
		s.kind, s.value = assertStatement, p.expression()
	case p.accept("skip"):
		s.kind = skipStatement
	case p.accept("return"):
		s.kind = returnStatement
	case p.accept("goto"):
		s.kind, s.name = gotoStatement, p.gotoTarget()
	case p.accept("call"):
		s.kind, s.name = callStatement, p.name().Name
		s.args = p.arguments()
	case p.atName():
		s.kind = assignStatement
		s.assignments = append(s.assignments, p.assignment())
		for p.accept("||") {
			s.assignments = append(s.assignments, p.assignment())
		}
	default:
		p.expected("a statement")
	}
}

// Name | "Done"
func (p *parser) gotoTarget() syntax.Name {
	if t := p.peek(0); t.Kind == syntax.StringToken && t.Text == done {
		return p.next().Name
	}
	return p.name().Name
}

func (p *parser) arguments() (args []*expression) {
	p.parenthesised(func() { args = append(args, p.expression()) })
	return args
}

// Name [[Expression, ...] | .Name]... := Expression
func (p *parser) assignment() assignment {
	left := p.expression()
	if !left.assignable {
		if i := slices.IndexFunc(left.atoms, func(a atom) bool { return a.Is("=") }); i >= 0 && !p.is(":=") {
			fail(left.atoms[i].Span, `expected ":=", found "="`)
		}
		fail(left.atoms[0].Span, "only a variable, or a part of one, can be assigned")
	}
	p.expect(":=")
	target, path := left.asTarget()
	return assignment{target: target, path: path, value: p.expression()}
}

// asTarget splits an assignable expression into its variable and the rest.
func (e *expression) asTarget() (syntax.Name, []*expression) {
	name := e.atoms[0].Name
	if len(e.atoms) == 1 {
		return name, nil
	}
	return name, []*expression{{atoms: e.atoms[1:]}}
}
