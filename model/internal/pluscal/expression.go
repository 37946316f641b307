package pluscal

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// expression is a TLA+ expression, kept as tokens so that it is written out as its author laid it out.
type expression struct {
	atoms []atom
	root  source.Span // of its outermost operator
	// assignable is set if it is a name with any subscripts and fields.
	assignable bool
}

// atom is a token, or the macro argument that replaces it.
type atom struct {
	*syntax.Token
	argument   *expression
	startsLine bool
	isField    bool // names a record's field, and so no variable or macro parameter
	isMember   bool // follows the ! of an instance, and so names no variable
	binds      bool // is where a quantifier, a LET or the like introduces a name
	isBound    bool // is such a name, there or where it is used
}

func newExpression(tokens []syntax.Token) *expression {
	e := &expression{atoms: make([]atom, len(tokens))}
	e.atoms[0].Token = &tokens[0]
	for i := 1; i < len(tokens); i++ {
		before, t := &tokens[i-1], &tokens[i]
		opensField := before.Is("[") || before.Is(",")
		closesField := i+1 < len(tokens) && (tokens[i+1].Is("|->") || tokens[i+1].Is(":"))
		e.atoms[i] = atom{
			Token:      t,
			startsLine: strings.ContainsAny(t.Span.File.Text[before.Span.End:t.Span.Start], "\r\n"),
			isField:    before.Is(".") || opensField && closesField,
			isMember:   before.Is("!"),
		}
	}
	return e
}

func (a atom) isName() bool { return a.argument == nil && a.Kind == syntax.WordToken && !a.isField }

func (a atom) width() int { return utf8.RuneCountInString(a.Span.Text()) }

// mentions reports whether the expression has a name that matches.
func (e *expression) mentions(matches func(name string) bool) bool {
	return slices.ContainsFunc(e.atoms, func(a atom) bool {
		if a.argument != nil {
			return a.argument.mentions(matches)
		}
		return a.isName() && matches(a.Text)
	})
}

// spells reports whether the expression is exactly these tokens.
func (e *expression) spells(tokens ...string) bool {
	return slices.EqualFunc(e.atoms, tokens, func(a atom, token string) bool {
		if a.argument != nil {
			return a.argument.spells(token)
		}
		return a.Span.Text() == token
	})
}

func (e *expression) isMultiline() bool {
	return slices.ContainsFunc(e.atoms, func(a atom) bool { return a.startsLine })
}

// tightOperators need no parentheses to the right of =. Others bind tightly too, such as \cup, but the
// Java translator does not leave them bare.
var tightOperators = strings.Fields(`~ [] ENABLED UNCHANGED SUBSET UNION DOMAIN ' ^+ ^* ^# @@ \ .. ... !! $ $$ ??
	+ ++ (+) \oplus % %% | \X - -- (-) \ominus / // (/) * ** & && \o (.) \odot \otimes ^ ^^`)

// needsParentheses reports whether the expression gets parentheses to the right of = or \in.
// The Java translator goes by the first line alone. After that, they are added only where the meaning depends on it.
func (e *expression) needsParentheses() bool {
	depth, firstLine := 0, true
	for _, a := range e.atoms {
		firstLine = firstLine && !a.startsLine
		switch {
		case a.Kind != syntax.SymbolToken:
		case slices.Contains([]string{"(", "[", "{", "<<"}, a.Text):
			depth++
		case slices.Contains([]string{")", "]", "]_", "}", ">>", ">>_"}, a.Text):
			depth--
		case depth > 0:
		case firstLine && a.seemsLoose(), a.Span == e.root && a.IsLoose():
			return true
		}
	}
	return false
}

func (a atom) seemsLoose() bool {
	if a.IsOperator() {
		return !slices.Contains(tightOperators, a.Span.Text())
	}
	return slices.Contains([]string{"==", "->", `\A`, `\E`}, a.Text)
}

// replacer returns what to write for a name, or nil to leave it as it is.
type replacer func(name string) layout

// shift records that a token which the author wrote in one column is written in another.
type shift struct{ from, to int }

// layout writes the expression with names replaced. A replacement moves what follows it on its line, and
// the columns of bullets have meaning. So each line is indented relative to the token that it stood under.
func (e *expression) layout(replace replacer) layout {
	return func(p *page) {
		leftmost := e.atoms[0].Column()
		for _, a := range e.atoms {
			if a.startsLine {
				leftmost = min(leftmost, a.Column())
			}
		}
		// above holds the earlier lines that a later one can stand under, least indented first.
		above := [][]shift{{{from: leftmost, to: p.column}}}
		var line []shift
		multiline := e.isMultiline()
		for i, a := range e.atoms {
			switch {
			case i == 0:
				p.padTo(p.column + a.Column() - leftmost)
			case a.startsLine:
				above = append(above, line)
				line = nil
				for above[len(above)-1][0].from > a.Column() {
					above = above[:len(above)-1]
				}
				p.newLine(columnUnder(above[len(above)-1], a.Column()))
			default:
				before := e.atoms[i-1]
				p.padTo(p.column + a.Column() - before.Column() - before.width())
				if multiline { // a short macro argument must not pull a bullet left of the lines below
					p.padTo(columnUnder(line, a.Column()))
				}
			}
			line = append(line, shift{from: a.Column(), to: p.column})
			from(a.Span, a.layout(replace))(p)
		}
	}
}

// columnUnder returns where a column of the author's has gone, given where the tokens of a line have.
func columnUnder(line []shift, column int) int {
	after := sort.Search(len(line), func(i int) bool { return line[i].from > column })
	anchor := line[after-1]
	return anchor.to + column - anchor.from
}

func (a atom) layout(replace replacer) layout {
	if a.isBound {
		replace = nil
	}
	switch {
	case a.argument != nil && len(a.argument.atoms) == 1:
		return a.argument.layout(replace)
	case a.argument != nil:
		return parenthesised(a.argument.layout(replace))
	case a.isName() && !a.isMember && replace != nil:
		if replacement := replace(a.Text); replacement != nil {
			return replacement
		}
	}
	return text(a.Span.Text())
}

// operand is layout for the right of = or \in.
func (e *expression) operand(replace replacer) layout {
	if e.needsParentheses() {
		return parenthesised(e.layout(replace))
	}
	return e.layout(replace)
}
