package syntax

import (
	"strconv"

	"github.com/lockstep/lockstep/model/internal/source"
)

// TokenKind classifies a token.
type TokenKind uint8

// The kinds of token.
const (
	EndToken    TokenKind = iota
	WordToken             // an identifier
	SymbolToken           // a keyword, punctuation or an operator, in its canonical spelling
	NumberToken           // as written
	StringToken           // without quotes and escapes
	StepToken             // the name of a proof step
	BadToken              // text that is no token
)

// Token is one token.
type Token struct {
	Name
	Kind   TokenKind
	column int32
	lexeme *lexeme
	fault  *source.Error // of a BadToken
}

// Is reports whether the token is the given keyword, punctuation mark or operator.
func (t *Token) Is(symbol string) bool { return t.Kind == SymbolToken && t.Text == symbol }

// Describe names the token for an error message.
func (t *Token) Describe() string {
	switch t.Kind {
	case EndToken:
		return "the end of the file"
	case StringToken:
		return t.Span.Text()
	}
	return `"` + t.Span.Text() + `"`
}

// Integer returns the value of a number, in any base, with the given sign ("" or "-").
func (t *Token) Integer(sign string) (int64, error) {
	digits, base := t.Text, 10
	if digits[0] == '\\' {
		digits, base = digits[2:], baseOf(digits[1])
	}
	n, err := strconv.ParseInt(sign+digits, base, 64)
	if err != nil {
		return 0, source.Errorf(t.Span, "%s is not an integer that fits in 64 bits", t.Text)
	}
	return n, nil
}

func (t *Token) fixity() fixity {
	if t.lexeme == nil {
		return plain
	}
	return t.lexeme.fixity
}

// IsOperator reports whether the token is a prefix, infix or postfix operator.
func (t *Token) IsOperator() bool { return t.fixity() != plain }
