package syntax

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/source"
)

// foreign says what TLA+ has in the place of other languages' operators.
var foreign = map[string]string{
	"&&": `"and" is written /\`, "&": `"and" is written /\`, "and": `"and" is written /\`,
	"||": `"or" is written \/`, "|": `"or" is written \/`, "or": `"or" is written \/`,
	"not": `"not" is written ~`,
	":=":  `a variable's next value is given as x' = e, and a definition as Name == e`,
	"//":  `a comment starts with \*, and integers are divided with \div`,
	"**":  `a power is written ^`,
}

// smallKeywords are keywords in lower case, less those that make likely names.
var smallKeywords = strings.Fields(`if then else let in case choose except subset unchanged lambda
	extends variable variables constant constants assume recursive theorem`)

// ForeignHint returns what to write for an operator of another language, to end an error message with, or "".
func ForeignHint(operator string) string { return inParentheses(foreign[operator]) }

func inParentheses(hint string) string {
	if hint == "" {
		return ""
	}
	return " (" + hint + ")"
}

// hint guesses why the next token is not what is wanted, or returns "".
func (p *parser) hint(wanted string) string {
	if p.isPrinted {
		return ""
	}
	t, before := p.peek(0), &p.tokens[max(p.at-1, 0)]
	for _, word := range []*Token{before, t} {
		if word.Kind != WordToken {
			continue
		}
		if slices.Contains(smallKeywords, word.Text) {
			return capitalsHint(strings.ToUpper(word.Text), wanted)
		}
		if hint := foreign[word.Text]; hint != "" {
			return hint
		}
	}
	wantsOperand := wanted == "an expression"
	switch {
	case wanted == `"ELSE"` && (p.fenced() || p.atStatement()):
		return "every IF needs an ELSE"
	case p.fenced() && t.Kind != EndToken && !t.Is(footer):
		return `a list item ends at the first token that is not to the right of its /\ or \/`
	case t.Is("!") && wantsOperand:
		return foreign["not"]
	case t.Is("'") && wantsOperand:
		return `a string stands in double quotes`
	case t.Is("<>") && !wantsOperand:
		return `"not equal" is written # or /=`
	case t.Is("]") && strings.HasPrefix(wanted, `"->"`):
		return `a record is written [a |-> 1], a tuple <<1, 2>> and a set {1, 2}`
	case t.Is("//"), t.Is(":="):
		return foreign[t.Text]
	case t.Is("/") && p.peek(1).Is("*"), before.Is("/") && t.Is("*"), t.Is("#") && p.startsLine():
		return `a comment starts with \*, or stands between (* and *)`
	case t.Kind == WordToken && strings.HasPrefix(wanted, "an operator or") && p.startsLine():
		return `is a /\ or a \/ missing before it?`
	}
	return ""
}

func capitalsHint(keyword, wanted string) string {
	if keyword == "IN" && !strings.HasPrefix(wanted, `"IN"`) {
		return `membership is written \in, and a LET ends with IN`
	}
	return "keywords are written in capitals: " + keyword
}

// slippedOperator reads == or != as the comparison that was meant, and reports whether either was next.
func (p *parser) slippedOperator() bool {
	t := p.peek(0)
	meant := "="
	switch {
	case p.fenced():
		return false
	case t.Is("==") && p.peek(1).Is("=") && p.startsLine():
		panic(source.Errorf(t.Span, "the line that closes a module needs four = or more"))
	case t.Is("=="):
		p.slip(source.Errorf(t.Span, `"==" only defines a name: to compare, or to give a variable its value, write =`))
		p.current.doubted = true // a LET may be missing
	case p.atBangEquals():
		p.slip(source.Errorf(t.Span, `TLA+ has no "!=": write # or /=`))
		p.next()
		meant = "#"
	default:
		return false
	}
	t = p.peek(0)
	t.Text = meant
	t.lexeme = lexicon()[meant]
	return true
}

func (p *parser) atBangEquals() bool { return p.is("!") && p.peek(1).Is("=") }

// ambiguity reports that the next operator clashes with one before it. An operator
// such as && between them binds tighter than was meant, and is the likelier mistake.
func (p *parser) ambiguity(left *lexeme, from int) *source.Error {
	for i := from; i < p.at; i++ {
		if t := &p.tokens[i]; t.fixity() == infix && strings.Trim(t.Text, "&|") == "" {
			fault := source.Errorf(t.Span, "%s is no logical operator of TLA+%s", t.Text, ForeignHint(t.Text))
			fault.Cause = source.NameCause(t.Text)
			return fault
		}
	}
	t := p.peek(0)
	return source.Errorf(t.Span, "%s after %s is ambiguous: add parentheses", t.Text, left.text)
}

// atSlippedDefinition reports whether a line starts with Name = where a LET's next definition may.
func (p *parser) atSlippedDefinition() bool {
	return p.peek(0).Kind == WordToken && p.peek(1).Is("=") && p.startsLine() && p.isBeforeIn()
}

// isBeforeIn reports whether the present statement has an IN further on.
func (p *parser) isBeforeIn() bool {
	for i := p.at; p.tokens[i].column > p.current.column; i++ {
		if p.tokens[i].Is("IN") {
			return true
		}
	}
	return false
}
