package syntax

import "github.com/lockstep/lockstep/model/internal/source"

// Typed is what a person types at a prompt. At most one field is set, and none for a comment.
type Typed struct {
	Extends []Name
	Units   []Unit // definitions, as in a LET
	Expr    *Expr
}

// ParseTyped parses a whole file as EXTENDS Name, ... or as definitions or as one expression.
func ParseTyped(file *source.File) (typed Typed, err error) {
	tokens, err := Scan(file, 0)
	if err != nil {
		return typed, err
	}
	defer Catch(&err)
	p := parser{tokens: tokens}
	for p.is("RECURSIVE") || p.atDefinition() {
		if p.is("RECURSIVE") {
			typed.Units = append(typed.Units, p.declaration())
		} else {
			typed.Units = append(typed.Units, p.definition(false))
		}
	}
	switch {
	case typed.Units != nil, p.peek(0).Kind == EndToken:
	case p.accept("EXTENDS"):
		typed.Extends = commaList(&p, p.name)
	default:
		typed.Expr = p.expr()
	}
	if p.peek(0).Kind != EndToken {
		panic(p.expected("an operator or the end of the input"))
	}
	return typed, nil
}
