package syntax

import (
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/source"
)

// valueLexicon has only what printed values are made of. It has no keywords, so any word can be a field's name.
var valueLexicon = sync.OnceValue(func() map[string]*lexeme {
	table := map[string]*lexeme{}
	for text := range strings.FieldsSeq("( ) [ ] { } << >> , |-> :> .. - !") {
		table[text] = lexicon()[text]
	}
	// A function may have more points than MaxChain. Read as a Product, they make one flat list.
	points := *lexicon()["@@"]
	points.text = `\X`
	table["@@"] = &points
	return table
})

// ParseValue parses the printed value that a file starts with, and returns the offset
// of what follows, which need not be TLA+. A question mark counts as a name.
func ParseValue(file *source.File) (value *Expr, end int, err error) {
	defer Catch(&err)
	s := scanner{file: file, text: file.Text, lexicon: valueLexicon()}
	p := parser{tokens: s.valueTokens(), isPrinted: true}
	value = p.expr()
	if p.peek(0).Kind != EndToken {
		return nil, 0, p.expected("the end of the value")
	}
	return value, s.at, nil
}

// valueTokens scans until every bracket is closed and no operator lacks an operand.
func (s *scanner) valueTokens() []Token {
	var tokens []Token
	open := 0
	for s.skipSpace() {
		start := s.at
		t := token(WordToken, "?")
		if s.peek(0) == '?' {
			s.at++
		} else {
			t = s.token()
		}
		t.Span = s.span(start)
		t.column = 1 // a value has no bulleted lists
		tokens = append(tokens, t)
		switch {
		case t.Is("("), t.Is("["), t.Is("{"), t.Is("<<"):
			open++
		case t.Is(")"), t.Is("]"), t.Is("}"), t.Is(">>"):
			open--
		}
		startsInterval := strings.HasPrefix(strings.TrimLeft(s.text[s.at:], " "), "..")
		if open <= 0 && !t.IsOperator() && !startsInterval {
			break
		}
	}
	return append(tokens, Token{Name: Name{Span: s.span(s.at)}})
}
