package syntax

import (
	"github.com/lockstep/lockstep/model/internal/source"
)

// Limits on how deeply constructs nest, and on the height that chains such as a + b + ... may add.
const (
	MaxNesting = 1000
	MaxChain   = 20000
)

// Parse parses the first module of a file. Text above its header and below its footer is ignored.
// It reports all faults. Unless they are in the header, it also returns the rest of the module.
func Parse(file *source.File) (*Module, error) {
	offset := firstModule(file.Text)
	if offset < 0 {
		return nil, source.Errorf(source.Span{File: file}, "no module here: expected a line such as ---- MODULE Name ----")
	}
	return ParseAt(file, offset)
}

// ParseAt parses the module whose header is at an offset.
func ParseAt(file *source.File, offset int) (module *Module, err error) {
	tokens := scanPastFaults(file, offset)
	defer Catch(&err)
	p := parser{tokens: tokens, faults: &source.Errors{}}
	module = p.module()
	module.Dropped = p.dropped
	for i := range tokens {
		switch t := &tokens[i]; t.Kind {
		case WordToken:
			module.Identifiers = append(module.Identifiers, t.Text)
		case StringToken:
			module.Strings = append(module.Strings, t.Text)
		}
	}
	return module, p.faults.Err()
}

type parser struct {
	tokens []Token
	at     int
	depth  int
	// fence is the column of the innermost list's bullets. Its item ends at a token that is not to their right.
	fence int32

	faults  *source.Errors // nil if the first fault is the end
	current statement
	dropped []source.Span // see Module.Dropped
	// isPrinted is set for text that a program wrote, where hints would be out of place.
	isPrinted bool
	// lostTheEnd is set if the file ends in a statement with a fault, which may be a misspelt footer.
	lostTheEnd bool
}

func (p *parser) peek(ahead int) *Token { return &p.tokens[min(p.at+ahead, len(p.tokens)-1)] }
func (p *parser) is(symbol string) bool { return p.tokens[p.at].Is(symbol) }
func (p *parser) fenced() bool          { return p.tokens[p.at].column <= p.fence }

// continues reports whether the symbol is next and belongs to the current list item.
func (p *parser) continues(symbol string) bool { return p.is(symbol) && !p.fenced() }

func (p *parser) next() *Token {
	t := &p.tokens[p.at]
	if t.Kind != EndToken {
		p.at++
	}
	return t
}

func (p *parser) accept(symbol string) bool {
	found := p.is(symbol)
	if found {
		p.at++
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		panic(p.expected(`"` + symbol + `"`))
	}
}

func (p *parser) expected(what string) *source.Error {
	t := p.peek(0)
	if t.fault != nil {
		return t.fault
	}
	return source.Errorf(t.Span, "expected %s, found %s%s", what, t.Describe(), inParentheses(p.hint(what)))
}

func (p *parser) name() Name {
	if p.peek(0).Kind != WordToken {
		panic(p.expected("a name"))
	}
	return p.next().Name
}

// since extends a span to the last token read.
func (p *parser) since(start source.Span) source.Span {
	start.End = p.tokens[p.at-1].Span.End
	return start
}

// dropSince notes that the tokens read from an index on, if any, are in no unit.
func (p *parser) dropSince(first int) {
	if p.at > first {
		p.dropped = append(p.dropped, p.since(p.tokens[first].Span))
	}
}

func (p *parser) enter() {
	if p.depth++; p.depth > MaxNesting {
		panic(source.Errorf(p.peek(0).Span, "nested more than %d levels deep", MaxNesting))
	}
}

func (p *parser) leave() { p.depth-- }

// commaList parses item, item, ...
func commaList[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// pastBrackets returns how far ahead the token after a bracketed group is, given how far its opening is.
func (p *parser) pastBrackets(ahead int) int {
	for depth := 0; ; ahead++ {
		switch t := p.peek(ahead); {
		case t.Is("("), t.Is("["):
			depth++
		case t.Is(")"), t.Is("]"), t.Is("]_"):
			if depth--; depth == 0 {
				return ahead + 1
			}
		case t.Kind == EndToken:
			return ahead
		}
	}
}
