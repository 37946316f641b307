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

// CommentAround returns the outermost (* comment *) that holds a place, and the offset of
// the header of the module that it is in. The offset is -1 if there is no such comment.
func CommentAround(at source.Span) (comment source.Span, module int, err error) {
	file := at.File
	for module = firstModule(file.Text); module >= 0; {
		tokens, err := Scan(file, module)
		if err != nil {
			return source.Span{}, -1, err
		}
		offset := module
		for _, t := range tokens {
			for _, comment := range commentsBetween(file, offset, int(t.Span.Start)) {
				if comment.Start <= at.Start && at.End <= comment.End {
					return comment, module, nil
				}
			}
			offset = int(t.Span.End)
		}
		next := FindHeader(file.Text[offset:], "MODULE", "")
		if next < 0 {
			break
		}
		module = offset + next
	}
	return source.Span{}, -1, nil
}

// commentsBetween returns the (* comments *) in the gap between two tokens.
func commentsBetween(file *source.File, start, end int) (comments []source.Span) {
	s := scanner{file: file, text: file.Text[:end], at: start}
	for s.at < end {
		switch from := s.at; s.peek(0) {
		case '\\':
			s.skip(func(c byte) bool { return c != '\n' && c != '\r' })
		case '(':
			s.skipComment()
			comments = append(comments, s.span(from))
		default:
			s.at++
		}
	}
	return comments
}
