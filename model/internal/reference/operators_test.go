package reference

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/tla"
)

// A generated expression that needs a larger set or number than these is given up.
const (
	largestSet    = 300
	largestNumber = 1 << 30
)

func keep[T any](list []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(x T) bool { return !wanted(x) })
}

func product(sets []tla.Value) [][]tla.Value {
	choices := [][]tla.Value{nil}
	for _, set := range sets {
		var longer [][]tla.Value
		for _, choice := range choices {
			for _, member := range set.Members() {
				longer = append(longer, append(slices.Clone(choice), member))
			}
		}
		choices = longer
		require(len(choices) <= largestSet)
	}
	return choices
}

func zip(keys, images []tla.Value) tla.Value {
	var pairs []tla.Pair
	for i, key := range keys {
		pairs = append(pairs, tla.Pair{Key: key, Value: images[i]})
	}
	return tla.Function(pairs...)
}

// functions returns the functions that map each key into its own set.
func functions(keys, sets []tla.Value) tla.Value {
	var all []tla.Value
	for _, images := range product(sets) {
		all = append(all, zip(keys, images))
	}
	return tla.Set(all...)
}

func replace(f tla.Value, path []tla.Value, change func(tla.Value) tla.Value) tla.Value {
	if len(path) == 0 {
		return change(f)
	}
	images := slices.Clone(f.Items())
	if i := slices.IndexFunc(f.Members(), path[0].Equal); i >= 0 {
		images[i] = replace(images[i], path[1:], change)
	}
	return zip(f.Members(), images)
}

// strict applies a form that needs the values of all its operands.
func strict(e *ir.Expr, args []tla.Value) tla.Value {
	var fields []tla.Value
	for _, field := range e.Fields {
		fields = append(fields, tla.String(field))
	}
	switch e.Op {
	case ir.Not:
		return tla.Bool(!args[0].Bool())
	case ir.Equal, ir.Equiv:
		return tla.Bool(equal(args[0], args[1]))
	case ir.In:
		return tla.Bool(contains(args[1], args[0]))
	case ir.Subseteq:
		return tla.Bool(isSubset(args[0], args[1]))
	case ir.Union:
		return tla.Set(slices.Concat(args[0].Members(), args[1].Members())...)
	case ir.Intersect:
		return tla.Set(keep(args[0].Members(), args[1].Has)...)
	case ir.Difference:
		return tla.Set(keep(args[0].Members(), func(x tla.Value) bool { return !contains(args[1], x) })...)
	case ir.Powerset:
		subsets := []tla.Value{tla.Set()}
		for _, member := range args[0].Members() {
			for _, subset := range subsets {
				subsets = append(subsets, tla.Set(append([]tla.Value{member}, subset.Members()...)...))
			}
			require(len(subsets) <= largestSet)
		}
		return tla.Set(subsets...)
	case ir.BigUnion:
		var members []tla.Value
		for _, set := range args[0].Members() {
			members = append(members, set.Members()...)
		}
		return tla.Set(members...)
	case ir.Domain:
		return tla.Set(args[0].Members()...)
	case ir.Product:
		return functions(tla.Seq(args...).Members(), args)
	case ir.Booleans:
		return tla.Set(tla.Bool(false), tla.Bool(true))
	case ir.SetOf:
		return tla.Set(args...)
	case ir.Tuple:
		return tla.Seq(args...)
	case ir.Record:
		return zip(fields, args)
	case ir.RecordSet:
		return functions(fields, args)
	case ir.FunctionSet:
		return functions(args[0].Members(), slices.Repeat(args[1:], args[0].Len()))
	case ir.Apply:
		require(args[0].Has(args[1]))
		return args[0].At(args[1])
	}
	panic(fmt.Sprintf("%s: the reference evaluator lacks this form", e.Span))
}

func native(name string, args []tla.Value) tla.Value {
	switch first := args[0]; name {
	case "FiniteSets!Cardinality":
		mustTell(isCountable(first))
		return tla.Int(first.Len())
	case "Sequences!Len":
		return tla.Int(first.Len())
	case "Sequences!Head":
		require(first.Len() > 0)
		return first.Items()[0]
	case "Sequences!Tail":
		require(first.Len() > 0)
		return tla.Seq(first.Items()[1:]...)
	case "Sequences!Append":
		return tla.Seq(slices.Concat(first.Items(), args[1:])...)
	case `Sequences!\o`:
		return tla.Seq(slices.Concat(first.Items(), args[1].Items())...)
	case "Sequences!SubSeq":
		from, to := args[1].Int(), args[2].Int()
		if from > to {
			return tla.Seq()
		}
		require(from >= 1 && to <= first.Len())
		return tla.Seq(first.Items()[from-1 : to]...)
	case "TLC!:>":
		return zip(args[:1], args[1:])
	case "TLC!@@":
		return zip(slices.Concat(first.Members(), args[1].Members()), slices.Concat(first.Items(), args[1].Items()))
	case "Integers!-.":
		return tla.Int(-first.Int())
	}
	return arithmetic(name, args[0].Int(), args[1].Int())
}

func arithmetic(name string, a, b int) tla.Value {
	require(max(a, -a, b, -b) < largestNumber)
	floor := func() int {
		require(b > 0)
		return int(math.Floor(float64(a) / float64(b)))
	}
	switch name {
	case "Naturals!+":
		return tla.Int(a + b)
	case "Naturals!-":
		return tla.Int(a - b)
	case "Naturals!*":
		return tla.Int(a * b)
	case `Naturals!\div`:
		return tla.Int(floor())
	case "Naturals!%":
		return tla.Int(a - b*floor())
	case "Naturals!<":
		return tla.Bool(a < b)
	case "Naturals!<=":
		return tla.Bool(a <= b)
	case "Naturals!>":
		return tla.Bool(a > b)
	case "Naturals!>=":
		return tla.Bool(a >= b)
	case "Naturals!..":
		require(b-a < largestSet)
		var members []tla.Value
		for n := a; n <= b; n++ {
			members = append(members, tla.Int(n))
		}
		return tla.Set(members...)
	}
	panic("the reference evaluator lacks " + name)
}
