// Package config parses TLC's configuration files.
package config

import (
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// Config is a parsed configuration. A name that it does not give has empty text.
type Config struct {
	Spec, Init, Next, Symmetry, View, Alias syntax.Name
	// Periodic and Reward tune a run of TLC and have no bearing on what holds.
	Periodic, Reward syntax.Name

	Invariants, Properties, Constraints, ActionConstraints, Postconditions, Possible []syntax.Name

	Assignments   []Assignment
	CheckDeadlock bool
}

// Assignment is `Name = Value`, `Name(Args) = Value` or `Name <- Replacement`.
type Assignment struct {
	Name        syntax.Name
	Module      syntax.Name // of `Name <- [Module] ...` and `Name = [Module] ...`
	Args        []*ir.Expr
	Value       *ir.Expr // nil for a replacement
	Replacement syntax.Name
}

var keywords = []string{
	"SPECIFICATION", "INIT", "NEXT", "SYMMETRY", "VIEW", "ALIAS", "CHECK_DEADLOCK", "CONSTANT", "CONSTANTS",
	"INVARIANT", "INVARIANTS", "PROPERTY", "PROPERTIES", "CONSTRAINT", "CONSTRAINTS", "ACTION_CONSTRAINT",
	"ACTION_CONSTRAINTS", "POSTCONDITION", "POSTCONDITIONS", "_POSSIBLE", "_PERIODIC", "_RL_REWARD",
}

type parser struct {
	tokens []syntax.Token
}

// Parse parses a file. At an offset above 0, the configuration is a section of a .tla file and ends at a line of ====.
func Parse(file *source.File, offset int) (config *Config, err error) {
	tokens, err := syntax.Scan(file, offset)
	if err != nil {
		return nil, err
	}
	if last := len(tokens) - 2; offset > 0 && last >= 0 && tokens[last].Is("====") {
		tokens = slices.Delete(tokens, last, last+1)
	}
	defer syntax.Catch(&err)
	p, c := parser{tokens}, &Config{CheckDeadlock: true}
	singles := map[string]*syntax.Name{
		"SPECIFICATION": &c.Spec, "INIT": &c.Init, "NEXT": &c.Next, "SYMMETRY": &c.Symmetry, "VIEW": &c.View,
		"ALIAS": &c.Alias, "_PERIODIC": &c.Periodic, "_RL_REWARD": &c.Reward, "CHECK_DEADLOCK": {},
	}
	lists := map[string]*[]syntax.Name{
		"INVARIANT": &c.Invariants, "INVARIANTS": &c.Invariants, "PROPERTY": &c.Properties, "PROPERTIES": &c.Properties,
		"CONSTRAINT": &c.Constraints, "CONSTRAINTS": &c.Constraints, "_POSSIBLE": &c.Possible,
		"ACTION_CONSTRAINT": &c.ActionConstraints, "ACTION_CONSTRAINTS": &c.ActionConstraints,
		"POSTCONDITION": &c.Postconditions, "POSTCONDITIONS": &c.Postconditions,
	}
	for !p.atEnd() {
		if !p.atKeyword() {
			panic(p.expected("a keyword such as SPECIFICATION or INVARIANT", suggest.Hint(p.peek().Text, keywords)))
		}
		keyword := p.next()
		if single := singles[keyword.Text]; single != nil {
			if single.Text != "" {
				return nil, source.Errorf(keyword.Span, "%s is given twice", keyword.Text)
			}
			*single = p.name()
			continue
		}
		for !p.atEnd() && !p.atKeyword() {
			if list := lists[keyword.Text]; list != nil {
				*list = append(*list, p.name())
			} else {
				c.Assignments = append(c.Assignments, p.assignment())
			}
			p.accept(",")
		}
	}
	if deadlock := singles["CHECK_DEADLOCK"]; deadlock.Text == "FALSE" {
		c.CheckDeadlock = false
	} else if deadlock.Text != "" && deadlock.Text != "TRUE" {
		return nil, source.Errorf(deadlock.Span, "CHECK_DEADLOCK takes TRUE or FALSE, not %s", deadlock.Text)
	}
	return c, nil
}

// ParseValue parses a file that holds just one value.
func ParseValue(file *source.File) (value *ir.Expr, err error) {
	tokens, err := syntax.Scan(file, 0)
	if err != nil {
		return nil, err
	}
	defer syntax.Catch(&err)
	p := parser{tokens}
	value = p.value(0)
	if p.peek().Kind != syntax.EndToken {
		return nil, p.expected("the end of the value", "")
	}
	return value, nil
}

func (p *parser) peek() *syntax.Token { return &p.tokens[0] }
func (p *parser) atEnd() bool         { return p.peek().Kind == syntax.EndToken }

func (p *parser) ahead(n int) *syntax.Token { return &p.tokens[min(n, len(p.tokens)-1)] }

func (p *parser) atKeyword() bool {
	return p.peek().Kind != syntax.StringToken && slices.Contains(keywords, p.peek().Text)
}

// atWord accepts TLA+'s keywords too: they are free for use as model values.
func (p *parser) atWord() bool {
	t := p.peek()
	return t.Kind == syntax.WordToken || t.Kind == syntax.SymbolToken && 'A' <= t.Text[0] && t.Text[0] <= 'Z'
}

func (p *parser) next() *syntax.Token {
	t := p.peek()
	p.tokens = p.tokens[1:]
	return t
}

func (p *parser) accept(symbol string) bool {
	found := p.peek().Is(symbol)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		panic(p.expected(`"`+symbol+`"`, ""))
	}
}

func (p *parser) expected(what, hint string) *source.Error {
	return source.Errorf(p.peek().Span, "expected %s, found %s%s", what, p.peek().Describe(), hint)
}

// Name | Name!Name...
func (p *parser) name() syntax.Name {
	var name syntax.Name
	for name.Span = p.peek().Span; ; name.Text += "!" {
		if p.atKeyword() || !p.atWord() && !p.peek().IsOperator() {
			panic(p.expected("a name", ""))
		}
		part := p.next()
		name.Text, name.Span.End = name.Text+part.Text, part.Span.End
		if !p.accept("!") {
			return name
		}
	}
}

func (p *parser) assignment() Assignment {
	a := Assignment{Name: p.name()}
	if p.accept("<-") {
		a.Module, a.Replacement = p.module(), p.name()
		return a
	}
	if p.accept("(") {
		a.Args = p.values(")", 0)
	}
	if p.peek().Is("==") {
		panic(source.Errorf(p.peek().Span, "a configuration holds no definitions: give %s a value with =, or define one in the spec and use <-", a.Name.Text))
	}
	if p.peek().Span.Text() == "=<" {
		panic(source.Errorf(p.peek().Span, "=< is one symbol: put a space between = and a tuple"))
	}
	if !p.accept("=") {
		if hint := suggest.Hint(a.Name.Text, keywords); hint != "" {
			panic(source.Errorf(a.Name.Span, "%s is neither a keyword nor followed by = or <-%s", a.Name.Text, hint))
		}
		panic(p.expected(`"=" or "<-" after `+a.Name.Text, ""))
	}
	a.Module, a.Value = p.module(), p.value(0)
	return a
}

// atModule tells [Module] from a value that starts with a bracket.
func (p *parser) atModule() bool { return p.peek().Is("[") && p.ahead(2).Is("]") }

func (p *parser) module() (name syntax.Name) {
	if p.atModule() {
		p.next()
		name = p.name()
		p.expect("]")
	}
	return name
}
