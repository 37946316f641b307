package pluscal

import (
	"errors"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

var keywords = strings.Fields(`assert await begin call define do either else elsif end fair goto if macro or
	print procedure process return skip then variable variables when while with`)

// parser reads both syntaxes. They differ in how they enclose a block: { ... } or begin ... end.
type parser struct {
	tokens []syntax.Token
	at     int
	// unreadable is why the tokens end before the comment does, or nil.
	unreadable error
	braces     bool
	depth      int

	macros   map[string]*macro
	inMacro  bool
	expanded int // statements and tokens that macro calls have made
}

// parse reads the algorithm whose header, such as --algorithm, is at a place.
func parse(header source.Span) *algorithm {
	p := &parser{macros: map[string]*macro{}}
	p.tokens, p.unreadable = syntax.ScanEmbedded(header.File, int(header.End))
	a := &algorithm{at: header, fair: strings.HasPrefix(header.Text(), "--fair")}
	p.algorithm(a)
	p.afterEnd(a)
	return a
}

func (p *parser) peek(ahead int) *syntax.Token { return &p.tokens[min(p.at+ahead, len(p.tokens)-1)] }

func (p *parser) next() *syntax.Token {
	t := p.peek(0)
	p.at++
	return t
}

// is reports whether one of some keywords or symbols is next.
func (p *parser) is(choices ...string) bool {
	t := p.peek(0)
	return t.Kind != syntax.StringToken && slices.Contains(choices, t.Text)
}

func (p *parser) accept(choices ...string) bool {
	found := p.is(choices...)
	if found {
		p.at++
	}
	return found
}

func (p *parser) expect(sequence ...string) {
	for _, wanted := range sequence {
		if !p.accept(wanted) {
			p.expected(`"` + strings.Join(sequence, " ") + `"`)
		}
	}
}

func (p *parser) expected(what string) {
	t := p.peek(0)
	p.requireMore(t.Span, what)
	fail(t.Span, "expected %s, found %s", what, t.Describe())
}

// requireMore explains an error at a place, if that is where the tokens end.
func (p *parser) requireMore(at source.Span, what string) {
	if at != p.tokens[len(p.tokens)-1].Span {
		return
	}
	if p.unreadable != nil {
		panic(p.unreadable)
	}
	fail(at, "expected %s, but the algorithm's comment ends here", what)
}

func (p *parser) atName() bool { return p.peek(0).Kind == syntax.WordToken && !p.is(keywords...) }

func (p *parser) name() *syntax.Token {
	if !p.atName() {
		p.expected("a name")
	}
	return p.next()
}

// expression reads as much as the TLA+ parser takes for an expression.
func (p *parser) expression() *expression {
	if p.is(keywords...) {
		p.expected("an expression")
	}
	tree, length, err := syntax.ParsePrefix(p.tokens[p.at:])
	if fault, failed := errors.AsType[*source.Error](err); failed {
		p.requireMore(fault.Span, "the rest of an expression")
		panic(fault)
	}
	e := newExpression(p.tokens[p.at : p.at+length])
	e.root = tree.Name.Span
	e.markBoundNames(tree)
	for tree.Kind == syntax.Apply {
		tree = tree.Args[0]
	}
	e.assignable = tree.IsName() && p.atName()
	p.at += length
	return e
}

// parenthesised reads ( item, ... ), which may be empty.
func (p *parser) parenthesised(item func()) {
	p.expect("(")
	if p.accept(")") {
		return
	}
	item()
	for p.accept(",") {
		item()
	}
	p.expect(")")
}

// Name [{] [Variables] [Definitions] Macro... Procedure... (Process... | Body) (} | end algorithm)
func (p *parser) algorithm(a *algorithm) {
	if kind := p.peek(0).Kind; kind != syntax.WordToken && kind != syntax.NumberToken {
		p.expected("the algorithm's name")
	}
	p.next()
	p.braces = p.accept("{")
	a.globals = p.variables()
	if p.accept("define") {
		a.definitions = p.definitions()
	}
	for p.is("macro", "procedure") {
		if p.accept("macro") {
			p.macro()
		} else {
			a.procedures = append(a.procedures, p.procedure())
		}
	}
	if p.is("fair") && (p.peek(1).Is("{") || p.peek(1).Text == "begin") { // version 1.5's --fair algorithm
		p.next()
		a.fair = true
	}
	for p.is("fair", "process") {
		a.processes = append(a.processes, p.process())
	}
	p.refuseLatePart()
	if len(a.processes) == 0 {
		a.main = &routine{kind: mainBody, body: p.body("algorithm")}
		a.main.Span = a.at
	}
	if p.braces {
		p.expect("}")
	} else if a.main == nil {
		p.expect("end", "algorithm")
	}
}

// afterEnd looks at the rest of the comment, which is ignored. Prose is at home there. More algorithm
// gets a note, or an error if it has an end of its own, since the first end is then a slip.
func (p *parser) afterEnd(a *algorithm) {
	for p.is(";", "}") {
		p.next()
	}
	first := p.peek(0)
	if !p.atAlgorithmText() {
		return
	}
	for depth := 0; p.peek(0).Kind != syntax.EndToken; p.next() {
		switch {
		case p.is("{"):
			depth++
		case p.is("}") && depth > 0:
			depth--
		case p.is("}"), p.is("end") && p.peek(1).Text == "algorithm":
			fail(first.Span, `the algorithm has ended before this: there is one "}" or "end algorithm" too many above`)
		}
	}
	a.notes = append(a.notes, first.Span.String()+": this looks like PlusCal, but the algorithm has ended, so it is NOT translated")
}

// atAlgorithmText reports whether a declaration or a statement seems to be next, and not a sentence.
func (p *parser) atAlgorithmText() bool {
	if p.is("fair", "process", "procedure", "macro") {
		return true
	}
	continuesStatement := slices.ContainsFunc([]string{":", ":=", "[", ".", "("}, p.peek(1).Is)
	if !p.is(keywords...) && !p.is("{") && (!p.atName() || !continuesStatement) {
		return false
	}
	return slices.ContainsFunc(p.tokens[p.at:], func(t syntax.Token) bool { return t.Is(":=") || t.Is(";") || t.Is("}") })
}

func (p *parser) refuseLatePart() {
	if t := p.peek(0); p.is("variable", "variables", "define", "macro", "procedure") {
		fail(t.Span, "%s is out of place: the order is variables, define, macros, procedures, processes", t.Describe())
	}
}

// [(variable | variables) Variable (, | ;) ...]
func (p *parser) variables() (list []*variable) {
	if !p.accept("variable", "variables") {
		return nil
	}
	list = append(list, p.variable())
	for p.accept(",", ";") && p.atName() {
		list = append(list, p.variable())
	}
	if p.atName() {
		p.expected(`"," or ";"`)
	}
	return list
}

// Name [(= | \in) Expression]
func (p *parser) variable() *variable {
	v := &variable{symbol: newSymbol(p.name())}
	if p.is("=", `\in`, ":=") {
		v.member, v.initial = p.binding()
	}
	return v
}

// (= | \in) Expression
func (p *parser) binding() (member bool, value *expression) {
	member = p.is(`\in`)
	if !p.accept("=", `\in`) {
		p.expected(`"=" or "\in"`)
	}
	return member, p.expression()
}

// { Definitions } | Definitions end define
//
// The definitions are only copied here. They are parsed with the whole translation.
func (p *parser) definitions() *expression {
	closing := []string{"end", "define"}
	if p.braces {
		p.expect("{")
		closing = []string{"}"}
	}
	start := p.at
	for depth := 0; ; p.next() {
		if p.braces && depth == 0 && p.is("}") || !p.braces && p.is("end") && p.peek(1).Text == "define" {
			break
		}
		switch {
		case p.is("{"):
			depth++
		case p.is("}"):
			depth--
		case p.peek(0).Kind == syntax.EndToken, p.is(";"):
			p.expected(`a definition or "` + strings.Join(closing, " ") + `"`)
		}
	}
	tokens := p.tokens[start:p.at]
	p.expect(closing...)
	p.accept(";")
	if len(tokens) == 0 {
		return nil
	}
	return newExpression(tokens)
}

// procedure Name ( Variable, ... ) [Variables] Body
func (p *parser) procedure() *routine {
	r := &routine{kind: procedure}
	keyword := p.next()
	r.symbol = newSymbol(p.name())
	r.place = keyword
	p.parenthesised(func() { r.params = append(r.params, p.variable()) })
	r.locals = p.variables()
	for _, v := range slices.Concat(r.params, r.locals) {
		if v.member {
			fail(v.Span, `a procedure's variable starts with one value: use =, not \in`)
		}
	}
	r.body = p.body("procedure")
	return r
}

// [fair [+]] process [(] Name (= | \in) Expression [)] [Variables] Body
func (p *parser) process() *routine {
	r := &routine{kind: process}
	if p.accept("fair") {
		r.fairness = weak
		if p.accept("+") {
			r.fairness = strong
		}
	}
	keyword := p.peek(0)
	p.expect("process")
	enclosed := p.accept("(")
	r.symbol = newSymbol(p.name())
	r.place = keyword
	r.isSet, r.identity = p.binding()
	if enclosed {
		p.expect(")")
	}
	r.locals = p.variables()
	r.body = p.body("process")
	return r
}

// { Statements } [;] | begin Statements end Keyword [;]
func (p *parser) body(keyword string) (list []*statement) {
	if p.braces {
		list = p.compound()
	} else {
		p.expect("begin")
		list = p.statements()
		p.expect("end", keyword)
	}
	p.accept(";")
	return list
}
