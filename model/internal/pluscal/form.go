package pluscal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/syntax"
)

// formWriter writes syntax trees so that those with one meaning get one text.
type formWriter struct {
	strings.Builder
	terminating *syntax.Expr // the body of Terminating, or nil
}

func (w *formWriter) word(s string) { fmt.Fprintf(w, "%d:%s", len(s), s) }

// unit writes a unit and returns what to call it.
func (w *formWriter) unit(unit syntax.Unit) syntax.Name {
	switch u := unit.(type) {
	case *syntax.Definition:
		w.word(u.Name.Text)
		w.params(u.Params)
		fmt.Fprint(w, u.IsFunction, u.Local)
		if u.Name.Text == "vars" && u.Body.Kind == syntax.Tuple {
			w.unordered(u.Body.Args)
		} else {
			w.expr(u.Body)
		}
		return u.Name
	case *syntax.Declaration:
		w.params(u.Names)
		return u.Names[0].Name
	case *syntax.Fact:
		w.expr(u.Body)
		return syntax.Name{Text: "an assumption or theorem", Span: u.Body.Span}
	case *syntax.Instance:
		w.word(u.Name.Text)
		w.params(u.Params)
		for _, with := range u.With {
			w.word(with.Name.Text)
			w.expr(with.Value)
		}
		w.word(u.Module.Text)
		return syntax.Name{Text: "INSTANCE " + u.Module.Text, Span: u.Module.Span}
	case *syntax.Module:
		for _, inner := range u.Units {
			w.unit(inner)
		}
		return u.Name
	}
	return syntax.Name{}
}

func (w *formWriter) params(params []syntax.Param) {
	for _, p := range params {
		w.word(fmt.Sprint(p.Text, " ", p.Arity))
	}
}

func (w *formWriter) unordered(list []*syntax.Expr) {
	var forms []string
	for _, e := range list {
		var inner formWriter
		inner.expr(e)
		forms = append(forms, inner.String())
	}
	slices.Sort(forms)
	w.word(strings.Join(forms, ""))
}

func (w *formWriter) exprs(list []*syntax.Expr) {
	w.WriteString("[")
	for _, e := range list {
		w.expr(e)
	}
	w.WriteString("]")
}

func (w *formWriter) expr(e *syntax.Expr) {
	e = w.unwrap(e)
	w.WriteString("(")
	defer w.WriteString(")")
	switch {
	case e == nil:
	case isJunction(e, syntax.Conjunction) || keptBy(e) != nil:
		w.conjunction(e)
	case isJunction(e, syntax.Disjunction):
		w.WriteString("or")
		w.exprs(w.flatten(nil, e, syntax.Disjunction))
	case e.Kind == syntax.String && strings.HasPrefix(e.Name.Text, assertionMessage):
		w.WriteString("message")
	default:
		w.node(e)
	}
}

func (w *formWriter) conjunction(e *syntax.Expr) {
	var kept, others []*syntax.Expr
	for _, conjunct := range w.flatten(nil, e, syntax.Conjunction) {
		if variables := keptBy(conjunct); variables != nil {
			kept = append(kept, variables...)
		} else {
			others = append(others, conjunct)
		}
	}
	w.WriteString("and")
	w.exprs(others)
	w.unordered(kept)
}

func (w *formWriter) node(e *syntax.Expr) {
	fmt.Fprintf(w, "%d %d ", e.Kind, e.Int)
	w.word(e.Name.Text)
	w.exprs(e.Args)
	for _, s := range e.Selectors {
		w.word(s.Text)
		w.exprs(s.Args)
	}
	for _, b := range e.Bounds {
		for _, name := range b.Names {
			w.word(name.Text)
		}
		fmt.Fprint(w, b.Tuple)
		w.expr(b.Set)
	}
	for _, field := range e.Fields {
		w.word(field.Text)
	}
	for _, u := range e.Updates {
		w.exprs(u.Path)
		w.expr(u.Value)
	}
	for _, unit := range e.Units {
		w.unit(unit)
	}
}

// unwrap looks through a list of one item, and through the name Terminating.
func (w *formWriter) unwrap(e *syntax.Expr) *syntax.Expr {
	if e != nil && e.IsName() && e.Name.Text == "Terminating" && w.terminating != nil {
		e = w.terminating
		w.terminating = nil // once, so that a definition in terms of itself ends
	}
	for e != nil && (e.Kind == syntax.Conjunction || e.Kind == syntax.Disjunction) && len(e.Args) == 1 {
		e = e.Args[0]
	}
	return e
}

// flatten appends the operands of nested conjunctions, or of nested disjunctions.
func (w *formWriter) flatten(list []*syntax.Expr, e *syntax.Expr, kind syntax.Kind) []*syntax.Expr {
	e = w.unwrap(e)
	if !isJunction(e, kind) {
		return append(list, e)
	}
	for _, arg := range e.Args {
		list = w.flatten(list, arg, kind)
	}
	return list
}

// isJunction reports whether e is a conjunction or a disjunction, as kind says, with bullets or without.
func isJunction(e *syntax.Expr, kind syntax.Kind) bool {
	if kind == syntax.Conjunction {
		return e.Kind == kind || applies(e, `/\`, 2)
	}
	return e.Kind == kind || applies(e, `\/`, 2)
}

func applies(e *syntax.Expr, operator string, arity int) bool {
	return e.Kind == syntax.Use && e.Name.Text == operator && len(e.Args) == arity
}

// keptBy returns what a formula such as x' = x or UNCHANGED <<x, y>> leaves as it is, or nil for any other.
func keptBy(e *syntax.Expr) []*syntax.Expr {
	switch {
	case applies(e, "UNCHANGED", 1) && e.Args[0].Kind == syntax.Tuple:
		return e.Args[0].Args
	case applies(e, "UNCHANGED", 1):
		return e.Args
	case applies(e, "=", 2) && applies(e.Args[0], "'", 1):
		primed, value := e.Args[0].Args[0], e.Args[1]
		if primed.IsName() && value.IsName() && primed.Name.Text == value.Name.Text {
			return e.Args[1:]
		}
	}
	return nil
}
