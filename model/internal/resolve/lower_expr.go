package resolve

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// maxDepth bounds an expression's height with all the definitions that it uses written out.
const maxDepth = 5 * syntax.MaxChain

var forms = [...]ir.Op{
	syntax.Number: ir.Int, syntax.String: ir.String, syntax.Conjunction: ir.And, syntax.Disjunction: ir.Or,
	syntax.Product: ir.Product, syntax.If: ir.If, syntax.Case: ir.Case, syntax.Forall: ir.Forall,
	syntax.Exists: ir.Exists, syntax.Choose: ir.Choose, syntax.SetOf: ir.SetOf, syntax.Filter: ir.Filter,
	syntax.Map: ir.Map, syntax.Tuple: ir.Tuple, syntax.Record: ir.Record, syntax.RecordSet: ir.RecordSet,
	syntax.Function: ir.Function, syntax.FunctionSet: ir.FunctionSet, syntax.Apply: ir.Apply,
	syntax.Except: ir.Except, syntax.BoxAction: ir.BoxAction, syntax.AngleAction: ir.AngleAction,
	syntax.WeakFair: ir.WeakFair, syntax.StrongFair: ir.StrongFair,
}

func (c *context) expr(e *syntax.Expr) *ir.Expr {
	if c.depth++; c.depth > maxDepth {
		panic(source.Errorf(e.Span, "definitions are nested more than %d levels deep", maxDepth))
	}
	defer func() { c.depth-- }()
	switch e.Kind {
	case syntax.Use:
		return c.apply(c.references[e], e.Span, nil)
	case syntax.Unsupported, syntax.Hide, syntax.Lambda:
		return invalid(e.Span, e.Name.Text)
	case syntax.Label:
		return c.expr(e.Args[0])
	case syntax.Let:
		c.enterLet(c.lets[e])
		return c.letBody(e.Args[0], c.lets[e])
	}
	out := &ir.Expr{Op: forms[e.Kind], Span: e.Span, Int: e.Int, Bounds: c.bounds(e.Bounds), Args: c.exprs(e.Args)}
	if e.Kind == syntax.String {
		out.Text = e.Name.Text
	}
	out.Within = c.frame.within()
	for _, field := range e.Fields {
		out.Fields = append(out.Fields, field.Text)
	}
	for i := range e.Updates {
		u := &e.Updates[i]
		out.Updates = append(out.Updates, ir.Update{Path: c.exprs(u.Path), At: c.declare(c.ats[u])[0], Value: c.expr(u.Value)})
	}
	return out
}

// letBody lowers what follows IN, and notes on it the definitions without parameters that it uses.
func (c *context) letBody(e *syntax.Expr, definitions []*symbol) *ir.Expr {
	body := *c.expr(e)
	var used []*ir.Def
	for _, s := range definitions {
		if def := c.nested[s]; def != nil && def.Entry != nil {
			used = append(used, def)
		}
	}
	body.Lets = slices.Concat(used, body.Lets)
	return &body
}

func (c *context) exprs(list []*syntax.Expr) []*ir.Expr {
	return c.arguments(list, func(int) int { return 0 })
}

func (c *context) bounds(bounds []syntax.Bound) (out []ir.Bound) {
	for _, b := range bounds {
		var set *ir.Expr
		if b.Set != nil {
			set = c.expr(b.Set)
		}
		var locals []*ir.Local
		for i := range b.Names {
			locals = append(locals, c.declare(c.binders[&b.Names[i]])...)
		}
		if b.Tuple {
			out = append(out, ir.Bound{Locals: locals, Tuple: true, Set: set})
			continue
		}
		for _, l := range locals {
			out = append(out, ir.Bound{Locals: []*ir.Local{l}, Set: set})
		}
	}
	return out
}
