package config

import (
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/standard"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// Integer | Integer..Integer | String | TRUE | FALSE | ModelValue | {Value, ...} | <<Value, ...>> | Record
func (p *parser) value(depth int) *ir.Expr {
	t := p.peek()
	e := &ir.Expr{Span: t.Span}
	switch {
	case depth > syntax.MaxNesting:
		panic(source.Errorf(t.Span, "nested more than %d levels deep", syntax.MaxNesting))
	case p.accept("{"):
		e.Op, e.Args = ir.SetOf, p.values("}", depth)
	case p.accept("<<"):
		e.Op, e.Args = ir.Tuple, p.values(">>", depth)
	case t.Is("[") && p.ahead(2).Is("|->"):
		e = p.record(depth)
	case t.Is("-") || t.Kind == syntax.NumberToken:
		e = p.integerOrRange()
	case t.Kind == syntax.StringToken:
		e.Op, e.Text = ir.String, p.next().Text
	case !p.atWord() || p.atKeyword():
		panic(p.expected("a number, a string, TRUE, FALSE, a model value, a range, a set, a tuple or a record", "; for any other value, define it in the spec and use <-"))
	case t.Text == "TRUE" || t.Text == "FALSE":
		e.Op = ir.Bool
		if p.next().Text == "TRUE" {
			e.Int = 1
		}
	default:
		e.Op, e.Text = ir.ModelValue, p.next().Span.Text()
	}
	if p.peek().Is("..") {
		panic(source.Errorf(p.peek().Span, "the ends of a range are numbers; for any other range, define it in the spec and use <-"))
	}
	return e
}

func (p *parser) values(closing string, depth int) (values []*ir.Expr) {
	p.list(closing, func() { values = append(values, p.value(depth+1)) })
	return values
}

// list reads items that are apart by commas, and then the closing symbol.
func (p *parser) list(closing string, item func()) {
	for first := true; !p.accept(closing); first = false {
		if !first && !p.accept(",") {
			panic(p.expected(`"," or "`+closing+`"`, ""))
		}
		item()
	}
}

// [Field |-> Value, ...]
func (p *parser) record(depth int) *ir.Expr {
	e := &ir.Expr{Op: ir.Record, Span: p.next().Span}
	seen := map[string]bool{}
	p.list("]", func() {
		if !p.atWord() {
			panic(p.expected("the name of a field", ""))
		}
		field := p.next().Span
		if seen[field.Text()] {
			panic(source.Errorf(field, "the field %s is given twice", field.Text()))
		}
		seen[field.Text()] = true
		p.expect("|->")
		e.Fields = append(e.Fields, field.Text())
		e.Args = append(e.Args, p.value(depth+1))
	})
	return e
}

func (p *parser) integerOrRange() *ir.Expr {
	low := p.integer()
	if !p.accept("..") {
		return low
	}
	high, whole := p.integer(), low.Span
	whole.End = high.Span.End
	return &ir.Expr{Op: ir.Native, Span: whole, Text: standard.NameRange, Args: []*ir.Expr{low, high}}
}

// [-]Number
func (p *parser) integer() *ir.Expr {
	at, sign := p.peek().Span, ""
	if p.accept("-") {
		sign = "-"
	}
	if p.peek().Kind != syntax.NumberToken {
		panic(p.expected("a number", ""))
	}
	at.End = p.peek().Span.End
	n, err := p.next().Integer(sign)
	if err != nil {
		panic(err)
	}
	return &ir.Expr{Op: ir.Int, Span: at, Int: n}
}
