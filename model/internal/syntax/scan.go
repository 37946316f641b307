package syntax

import (
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/model/internal/source"
)

const (
	rule   = "----"
	footer = "===="
	// noBreakSpace comes with text that is copied from a web page.
	noBreakSpace = "\u00a0"
	// tabWidth decides which bullets line up when some are indented with tabs. It is SANY's.
	tabWidth = 8
)

type scanner struct {
	file    *source.File
	text    string
	at      int
	lexicon map[string]*lexeme
	column  int32 // of the byte at counted, from 0
	counted int
}

// Scan returns the tokens from an offset to the line that closes the module
// there, or to the end of the file. The last one is an EndToken.
func Scan(file *source.File, offset int) ([]Token, error) {
	tokens := scanPastFaults(file, offset)
	for i := range tokens {
		if fault := tokens[i].fault; fault != nil {
			return nil, fault
		}
	}
	return tokens, nil
}

// scanPastFaults is Scan with a BadToken for each fault.
func scanPastFaults(file *source.File, offset int) (tokens []Token) {
	s := scanner{file: file, text: file.Text, at: offset, lexicon: lexicon()}
	s.counted = strings.LastIndexByte(s.text[:offset], '\n') + 1
	tokens = make([]Token, 0, min(len(s.text)/8, 1<<14)+8)
	for open := 0; ; {
		t := s.nextOrBad()
		if t.Kind == EndToken {
			break
		}
		t.column = s.columnAt(int(t.Span.Start))
		if t.Is("MODULE") && len(tokens) > 0 && tokens[len(tokens)-1].Is(rule) {
			open++
		}
		tokens = append(tokens, t)
		if t.Is(footer) {
			if open--; open <= 0 {
				break
			}
		}
	}
	return append(tokens, Token{Name: Name{Span: s.span(s.at)}})
}

func (s *scanner) nextOrBad() (t Token) {
	fault := Attempt(func() {
		if s.skipSpace() {
			start := s.at
			t = s.token()
			t.Span = s.span(start)
		}
	})
	if fault != nil {
		return Token{Kind: BadToken, Name: Name{Span: fault.Span}, fault: fault}
	}
	return t
}

// Catch, when deferred, turns a panic with a *source.Error or a *source.Errors into that error.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *source.Error:
		*err = cause
	case *source.Errors:
		*err = cause
	default:
		panic(cause)
	}
}

func (s *scanner) span(start int) source.Span {
	return source.Span{File: s.file, Start: int32(start), End: int32(s.at)}
}

func (s *scanner) columnAt(offset int) int32 {
	for _, c := range []byte(s.text[s.counted:offset]) {
		switch {
		case c == '\n' || c == '\r':
			s.column = 0
		case c == '\t':
			s.column += tabWidth - s.column%tabWidth
		case utf8.RuneStart(c):
			s.column++
		}
	}
	s.counted = offset
	return s.column + 1
}

func (s *scanner) peek(ahead int) byte {
	if s.at+ahead < len(s.text) {
		return s.text[s.at+ahead]
	}
	return 0
}

func (s *scanner) skip(matches func(byte) bool) {
	for s.at < len(s.text) && matches(s.text[s.at]) {
		s.at++
	}
}

// skipSpace moves past space and comments, and reports whether a token follows.
func (s *scanner) skipSpace() bool {
	for s.at < len(s.text) {
		switch c := s.text[s.at]; {
		case c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\f':
			s.at++
		case c == noBreakSpace[0] && s.peek(1) == noBreakSpace[1]:
			s.at += len(noBreakSpace)
		case c == '\\' && s.peek(1) == '*':
			s.skip(func(c byte) bool { return c != '\n' && c != '\r' })
		case c == '(' && s.peek(1) == '*':
			s.skipComment()
		default:
			return true
		}
	}
	return false
}

func (s *scanner) skipComment() {
	length := commentLength(s.text[s.at:])
	if length < 0 {
		start := s.at
		s.at = len(s.text)
		panic(source.Errorf(s.span(start), "this comment is never closed with *)"))
	}
	s.at += length
}

// commentLength returns the length of the (* comment *) that text starts with, or -1 if it is never closed.
func commentLength(text string) int {
	depth := 0
	for at := 0; at+1 < len(text); at++ {
		switch text[at : at+2] {
		case "(*":
			depth++
			at++
		case "*)":
			depth--
			at++
			if depth == 0 {
				return at + 1
			}
		}
	}
	return -1
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' }

func baseOf(letter byte) int {
	switch letter | 0x20 {
	case 'b':
		return 2
	case 'o':
		return 8
	case 'h':
		return 16
	}
	return 0
}

func token(kind TokenKind, text string) Token { return Token{Kind: kind, Name: Name{Text: text}} }

func (l *lexeme) token() Token { return Token{Kind: SymbolToken, Name: Name{Text: l.text}, lexeme: l} }

func (s *scanner) token() Token {
	start, rest := s.at, s.text[s.at:]
	switch c := rest[0]; {
	case isWordByte(c):
		return s.word()
	case c == '.' && isDigit(s.peek(1)) && !isWordByte(s.text[max(start, 1)-1]):
		s.at++
		s.skip(isDigit)
		return token(NumberToken, s.text[start:s.at])
	case strings.HasPrefix(rest, "!!!"): // the operator !! of an instance
		s.at++
		return s.lexicon["!"].token()
	case c == '"':
		return s.quoted()
	case strings.HasPrefix(rest, rule), strings.HasPrefix(rest, footer):
		s.skip(func(next byte) bool { return next == c })
		return token(SymbolToken, rest[:len(rule)])
	case c == '\\' && isLetter(s.peek(1)):
		if t, ok := s.backslashWord(); ok {
			return t
		}
	case c == '<' && s.step():
		return token(StepToken, s.text[start:s.at])
	}
	return s.symbol()
}

func (s *scanner) word() Token {
	start := s.at
	if rest := s.text[start:]; strings.HasPrefix(rest, "WF_") || strings.HasPrefix(rest, "SF_") {
		s.at += len("WF_")
		return token(SymbolToken, s.text[start:s.at])
	}
	s.skip(isDigit)
	if !isWordByte(s.peek(0)) {
		if s.peek(0) == '.' && isDigit(s.peek(1)) {
			s.at++
			s.skip(isDigit)
		}
		return token(NumberToken, s.text[start:s.at])
	}
	s.skip(isWordByte)
	text := s.text[start:s.at]
	if text[0] < 'a' {
		if keyword := s.lexicon[text]; keyword != nil {
			return keyword.token()
		}
	}
	return token(WordToken, text)
}

// backslashWord scans \in and its kin, or a number such as \h1F. It declines S\T.
func (s *scanner) backslashWord() (Token, bool) {
	start, base := s.at, baseOf(s.peek(1))
	if next := s.peek(2); base == 16 && 'a' <= next|0x20 && next|0x20 <= 'f' || base != 0 && isDigit(next) {
		s.at++
		s.skip(isWordByte)
		return token(NumberToken, s.text[start:s.at]), true
	}
	for end := min(start+len(`\sqsubseteq`), len(s.text)); end > start+1; end-- {
		if found := s.lexicon[s.text[start:end]]; found != nil {
			s.at = end
			return found.token(), true
		}
	}
	return Token{}, false
}

// step moves past a proof step's name, such as <2>3a. or <*>, if one is next.
func (s *scanner) step() bool {
	n := 1
	for isDigit(s.peek(n)) {
		n++
	}
	if n == 1 && (s.peek(1) == '*' || s.peek(1) == '+') {
		n++
	}
	if n == 1 || s.peek(n) != '>' || s.peek(n+1) == '>' {
		return false
	}
	s.at += n + 1
	s.skip(isWordByte)
	s.skip(func(c byte) bool { return c == '.' })
	return true
}

func (s *scanner) symbol() Token {
	const longest = len("∀∀")
	start, limit := s.at, 4
	if s.peek(0) >= utf8.RuneSelf {
		limit = longest
	}
	end := start + 1
	for end < min(start+limit, len(s.text)) && s.text[end] > ' ' {
		end++
	}
	for ; end > start; end-- {
		if found := s.lexicon[s.text[start:end]]; found != nil {
			s.at = end
			return found.token()
		}
	}
	r, size := utf8.DecodeRuneInString(s.text[start:])
	s.at += size
	switch r {
	case 'ℕ':
		return token(WordToken, "Nat")
	case 'ℤ':
		return token(WordToken, "Int")
	case 'ℝ':
		return token(WordToken, "Real")
	}
	panic(source.Errorf(s.span(start), "unexpected character %q", r))
}

func (s *scanner) quoted() Token {
	const escapes, meanings = `"\tnfr`, "\"\\\t\n\f\r"
	start := s.at
	var text strings.Builder
	for s.at++; s.at < len(s.text) && s.peek(0) != '\n' && s.peek(0) != '\r'; s.at++ {
		c := s.peek(0)
		switch c {
		case '"':
			s.at++
			return token(StringToken, text.String())
		case '\\':
			if s.peek(1) == '*' { // SANY keeps the start of a comment as it is
				break
			}
			i := strings.IndexByte(escapes, s.peek(1))
			if i < 0 {
				fault := source.Errorf(s.span(s.at), `unknown escape in a string: use \", \\, \t, \n, \f or \r`)
				s.skip(func(c byte) bool { return c != '\n' && c != '\r' }) // or its closing quote would open another
				panic(fault)
			}
			c = meanings[i]
			s.at++
		}
		text.WriteByte(c)
	}
	panic(source.Errorf(s.span(start), "this string is not closed on its line"))
}
