package model

import (
	"errors"

	"github.com/lockstep/lockstep/model/internal/config"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
	"github.com/lockstep/lockstep/model/tla"
)

// maxInterval bounds the members of a printed interval, which CutValue lists.
const maxInterval = 1 << 20

// EditConfig returns a configuration's text without the sections under some keywords, such as INVARIANT.
// Each constant in values gets its new value, if its old one is TRUE, FALSE or a model value.
func EditConfig(text string, values map[string]string, without ...string) (string, error) {
	return config.Edit(&source.File{Path: "configuration", Text: text}, values, without)
}

// CutValue reads the value that text starts with, as TLC or [tla.Value.String] prints it, and returns
// the rest. It evaluates nothing. A question mark is the zero Value. After an error, rest starts at the fault.
func CutValue(text string) (value tla.Value, rest string, err error) {
	value, end, err := readValue(&source.File{Text: text})
	if fault, ok := errors.AsType[*source.Error](err); ok {
		return tla.Value{}, text[fault.Span.Start:], errors.New(fault.Message)
	}
	return value, text[end:], err
}

func readValue(file *source.File) (value tla.Value, end int, err error) {
	e, end, err := syntax.ParseValue(file)
	if err != nil {
		return tla.Value{}, 0, err
	}
	defer syntax.Catch(&err)
	return literal(e), end, nil
}

// literal returns the value that an expression spells out. It panics with a *source.Error if there is none.
func literal(e *syntax.Expr) tla.Value {
	switch {
	case e.Kind == syntax.Number:
		return tla.Int(e.Int)
	case e.Kind == syntax.String:
		return tla.String(e.Name.Text)
	case e.Kind == syntax.SetOf:
		return tla.Set(literals(e.Args)...)
	case e.Kind == syntax.Tuple:
		return tla.Seq(literals(e.Args)...)
	case e.Kind == syntax.Record:
		fields := map[string]tla.Value{}
		for i, field := range e.Fields {
			fields[field.Text] = literal(e.Args[i])
		}
		return tla.Record(fields)
	case e.Kind == syntax.Product: // points with @@ between them
		return function(e.Args...)
	case applies(e, ":>", 2):
		return function(e)
	case applies(e, "..", 2):
		return interval(e)
	case applies(e, "-.", 1) && e.Args[0].Kind == syntax.Number:
		return tla.Int(-e.Args[0].Int)
	case e.IsName():
		return named(e.Name.Text)
	}
	panic(source.Errorf(e.Span, "expected a value"))
}

func literals(list []*syntax.Expr) []tla.Value {
	values := make([]tla.Value, len(list))
	for i, e := range list {
		values[i] = literal(e)
	}
	return values
}

func applies(e *syntax.Expr, operator string, operands int) bool {
	return e.Kind == syntax.Use && e.Name.Text == operator && len(e.Args) == operands
}

func function(points ...*syntax.Expr) tla.Value {
	pairs := make([]tla.Pair, len(points))
	for i, point := range points {
		if !applies(point, ":>", 2) {
			panic(source.Errorf(point.Span, "expected a point of a function, such as a :> 1"))
		}
		pairs[i] = tla.Pair{Key: literal(point.Args[0]), Value: literal(point.Args[1])}
	}
	return tla.Function(pairs...)
}

func interval(e *syntax.Expr) tla.Value {
	first := literal(e.Args[0])
	last := literal(e.Args[1])
	if first.Kind() != tla.KindInt || last.Kind() != tla.KindInt {
		panic(source.Errorf(e.Span, "expected an interval of integers"))
	}
	if last.Int() < first.Int() {
		return tla.Set()
	}
	width := last.Int() - first.Int()
	if width < 0 || width >= maxInterval { // below 0 if it overflows
		panic(source.Errorf(e.Span, "expected an interval of at most %d integers", maxInterval))
	}
	members := make([]tla.Value, width+1)
	for i := range members {
		members[i] = tla.Int(first.Int() + i)
	}
	return tla.Set(members...)
}

func named(name string) tla.Value {
	switch name {
	case "?":
		return tla.Value{}
	case "TRUE", "FALSE":
		return tla.Bool(name == "TRUE")
	case "Nat", "Int", "STRING":
		return tla.Symbolic(name)
	}
	return tla.ModelValue(name)
}
