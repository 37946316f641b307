package model

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/resolve"
)

// LoadBorrowing is Load, but the named formulas of the configuration are as another model defines
// them, and have the roles that they have there. Their variables are matched by name.
// It holds a changed spec to the properties of the spec before the change.
func LoadBorrowing(source Source, lender *Model, formulas []string) (*Model, error) {
	input := source.input()
	input.Omit = formulas
	p, err := resolve.Load(input)
	if err != nil {
		return nil, err
	}
	lent := lender.program
	b := borrower{formulas: formulas, from: lent.Variables, to: p.Variables, copies: map[*ir.Def]*ir.Def{}}
	p.Invariants = append(p.Invariants, b.list(lent.Invariants)...)
	p.Properties = append(p.Properties, b.list(lent.Properties)...)
	p.Constraints = append(p.Constraints, b.list(lent.Constraints)...)
	p.ActionConstraints = append(p.ActionConstraints, b.list(lent.ActionConstraints)...)
	p.Postconditions = append(p.Postconditions, b.list(lent.Postconditions)...)
	p.View = b.single(p.View, lent.View)
	p.Symmetry = b.single(p.Symmetry, lent.Symmetry)
	if b.lacking != "" {
		return nil, fmt.Errorf("%s has no variable %s", p.Module, b.lacking)
	}
	p.Words = appendNew(p.Words, lent.Words)
	p.ModelValues = appendNew(p.ModelValues, lent.ModelValues)
	return source.model(p), nil
}

func appendNew(list, more []string) []string { return distinct(slices.Concat(list, more)) }

// borrower copies formulas into a program that numbers its variables in another way.
type borrower struct {
	formulas []string
	from, to []string
	copies   map[*ir.Def]*ir.Def
	lacking  string // a variable that only the lender has
}

func (b *borrower) list(lent []ir.Named) (borrowed []ir.Named) {
	for _, formula := range lent {
		if slices.Contains(b.formulas, formula.Name) {
			borrowed = append(borrowed, ir.Named{Name: formula.Name, Expr: b.expr(formula.Expr)})
		}
	}
	return borrowed
}

func (b *borrower) single(own, lent *ir.Named) *ir.Named {
	if lent == nil || !slices.Contains(b.formulas, lent.Name) {
		return own
	}
	return &ir.Named{Name: lent.Name, Expr: b.expr(lent.Expr)}
}

func (b *borrower) def(def *ir.Def) *ir.Def {
	if def != nil && b.copies[def] == nil {
		copied := new(*def)
		b.copies[def] = copied // before the body, which may call it
		copied.Body = b.expr(def.Body)
	}
	return b.copies[def]
}

func (b *borrower) expr(e *ir.Expr) *ir.Expr {
	if e == nil {
		return nil
	}
	copied := new(*e)
	if e.Op == ir.Variable {
		copied.Int = int64(slices.Index(b.to, b.from[e.Int]))
		if copied.Int < 0 {
			b.lacking = b.from[e.Int]
		}
	}
	copied.Def = b.def(e.Def)
	copied.Lets = slices.Clone(e.Lets)
	for i, def := range e.Lets {
		copied.Lets[i] = b.def(def)
	}
	copied.Args = b.exprs(e.Args)
	copied.Bounds = slices.Clone(e.Bounds)
	for i, bound := range e.Bounds {
		copied.Bounds[i].Set = b.expr(bound.Set)
	}
	copied.Updates = slices.Clone(e.Updates)
	for i, update := range e.Updates {
		copied.Updates[i].Path = b.exprs(update.Path)
		copied.Updates[i].Value = b.expr(update.Value)
	}
	return copied
}

func (b *borrower) exprs(list []*ir.Expr) []*ir.Expr {
	copied := slices.Clone(list)
	for i, e := range list {
		copied[i] = b.expr(e)
	}
	return copied
}
