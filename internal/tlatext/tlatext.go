// Package tlatext reads TLA+ values as TLC and tla.Value print them. It evaluates nothing.
package tlatext

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/model/tla"
)

const (
	maxDepth    = 100
	maxInterval = 1 << 20
)

// Parse reads a text that is one value. A question mark is the zero Value.
func Parse(text string) (tla.Value, error) {
	p := Parser{Text: text}
	value := p.Value()
	if p.rest() != "" {
		p.Fail("the end of the value")
	}
	return value, p.Err
}

// Parser reads values from within a longer text. After an error it takes nothing more.
type Parser struct {
	Text string
	At   int // the offset of what comes next
	Err  error

	depth int
}

// Fail records the first error, with its line.
func (p *Parser) Fail(expected string) {
	if p.Err != nil {
		return
	}
	p.Err = fmt.Errorf("the text is cut short: expected %s", expected)
	if found, _, _ := strings.Cut(strings.TrimSpace(p.Text[p.At:]), "\n"); found != "" {
		p.Err = fmt.Errorf("line %d: expected %s, found %.30q", 1+strings.Count(p.Text[:p.At], "\n"), expected, found)
	}
}

func (p *Parser) rest() string {
	p.At = len(p.Text) - len(strings.TrimLeft(p.Text[p.At:], " \t\r\n"))
	return p.Text[p.At:]
}

// Take consumes a token, or else nothing at all.
func (p *Parser) Take(token string) bool {
	if start := p.At; p.Err != nil || !strings.HasPrefix(p.rest(), token) {
		p.At = start
		return false
	}
	p.At += len(token)
	return true
}

// Expect consumes a token, or fails.
func (p *Parser) Expect(token string) {
	if !p.Take(token) {
		p.rest()
		p.Fail(token)
	}
}

// Word consumes a name or a number, which may be empty.
func (p *Parser) Word() string {
	rest := p.rest()
	n := len(rest) - len(strings.TrimLeftFunc(rest, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }))
	p.At += n
	return rest[:n]
}

// Value = "{" list "}" | "<<" list ">>" | "[" fields "]" | "(" points ")" | string | number [ ".." number ] | name
func (p *Parser) Value() tla.Value {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxDepth:
		p.Fail(fmt.Sprintf("a value nested at most %d deep", maxDepth))
		return tla.Value{}
	case p.Take("?"):
		return tla.Value{}
	case p.Take("{"):
		return tla.Set(p.List("}")...)
	case p.Take("<<"):
		return tla.Seq(p.List(">>")...)
	case p.Take("["):
		return p.function(func() tla.Value { return tla.String(p.Word()) }, "|->", ",", "]")
	case p.Take("("):
		return p.function(p.Value, ":>", "@@", ")")
	case p.Take(`"`):
		return p.quoted()
	}
	first := p.atom()
	if first.Kind() != tla.KindInt || !p.Take("..") {
		return first
	}
	last := p.atom()
	if last.Kind() != tla.KindInt || max(last.Int(), -first.Int()) >= math.MaxInt32 || last.Int()-first.Int() > maxInterval {
		p.Fail(fmt.Sprintf("an interval of at most %d integers", maxInterval))
	}
	var members []tla.Value
	for n := first.Int(); n <= last.Int() && p.Err == nil; n++ {
		members = append(members, tla.Int(n))
	}
	return tla.Set(members...)
}

func (p *Parser) atom() tla.Value {
	sign := ""
	if p.Take("-") {
		sign = "-"
	}
	word := p.Word()
	n, err := strconv.ParseInt(sign+word, 10, 64)
	switch {
	case err == nil:
		return tla.Int(n)
	case word == "" || sign != "":
		p.Fail("a value")
	case word == "TRUE" || word == "FALSE":
		return tla.Bool(word == "TRUE")
	case word == "Nat" || word == "Int" || word == "STRING":
		return tla.Symbolic(word)
	}
	return tla.ModelValue(word)
}

// List consumes values between commas, and the closing token.
func (p *Parser) List(closing string) (items []tla.Value) {
	if p.Take(closing) {
		return nil
	}
	for more := true; more; more = p.Take(",") {
		items = append(items, p.Value())
	}
	p.Expect(closing)
	return items
}

func (p *Parser) function(readKey func() tla.Value, arrow, separator, closing string) tla.Value {
	var pairs []tla.Pair
	for more := true; more; more = p.Take(separator) {
		key := readKey()
		p.Expect(arrow)
		pairs = append(pairs, tla.Pair{Key: key, Value: p.Value()})
	}
	p.Expect(closing)
	return tla.Function(pairs...)
}

var unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\f`, "\f")

func (p *Parser) quoted() tla.Value {
	start := p.At
	for ; p.At < len(p.Text) && p.Text[p.At] != '"'; p.At++ {
		if p.Text[p.At] == '\\' && p.At+1 < len(p.Text) {
			p.At++
		}
	}
	text := unescape.Replace(p.Text[start:p.At])
	p.Expect(`"`)
	return tla.String(text)
}
