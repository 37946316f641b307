package syntax

import (
	"strings"

	"github.com/lockstep/lockstep/model/internal/source"
)

// ScanEmbedded returns the tokens of a PlusCal algorithm, from an offset to the end of the comment
// that holds it. The last one is an EndToken. The symbols ; := and || are punctuation there.
//
// Prose may follow an algorithm, so the tokens before an error are returned with it.
func ScanEmbedded(file *source.File, offset int) ([]Token, error) {
	s := scanner{file: file, text: file.Text, at: offset, lexicon: lexicon()}
	s.counted = strings.LastIndexByte(s.text[:offset], '\n') + 1
	tokens, err := s.embedded()
	return append(tokens, Token{Name: Name{Span: s.span(s.at)}}), err
}

func (s *scanner) embedded() (tokens []Token, err error) {
	defer Catch(&err)
	for s.skipSpace() && !s.atCommentEnd() {
		start := s.at
		t := token(SymbolToken, ";")
		if s.peek(0) == ';' {
			s.at++
		} else {
			t = s.token()
		}
		if t.Is(":=") || t.Is("||") {
			t.lexeme = nil
		}
		t.Span = s.span(start)
		t.column = s.columnAt(start)
		tokens = append(tokens, t)
	}
	return tokens, nil
}

// atCommentEnd reports whether *) is next, with any number of stars.
func (s *scanner) atCommentEnd() bool {
	return s.peek(0) == '*' && strings.HasPrefix(strings.TrimLeft(s.text[s.at:], "*"), ")")
}

// ParsePrefix parses the expression that the tokens start with, and returns how many of them it takes.
// The last token must be an EndToken.
func ParsePrefix(tokens []Token) (e *Expr, length int, err error) {
	defer Catch(&err)
	p := parser{tokens: tokens}
	e = p.expr()
	return e, p.at, nil
}

// Column returns the column that decides which bullets line up. It counts from 1.
func (t *Token) Column() int { return int(t.column) }

// IsLoose reports whether the token is an infix operator that binds no tighter than =.
func (t *Token) IsLoose() bool { return t.fixity() == infix && t.lexeme.low <= lexicon()["="].high }
