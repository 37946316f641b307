package eval

import (
	"math"

	"github.com/lockstep/lockstep/model/internal/value"
)

const nameRange = "Naturals!.."

func integerNatives() map[string]native {
	infiniteSet := func(set func(*value.Heap) value.ID) native {
		return native{symbolicResult: true, run: func(c *nativeCall, _ operands) value.ID { return set(c.Heap) }}
	}
	return map[string]native{
		"Naturals!Nat":  infiniteSet((*value.Heap).Nat),
		"Integers!Int":  infiniteSet((*value.Heap).Integers),
		"TLC!Any":       infiniteSet((*value.Heap).Any),
		"Naturals!+":    sum(1),
		"Naturals!-":    sum(-1),
		"Naturals!*":    arithmetic(multiply),
		"Naturals!^":    arithmetic(power),
		"Naturals!%":    arithmetic(remainder),
		`Naturals!\div`: arithmetic(divide),
		"Naturals!<":    comparison(0, value.True),
		"Naturals!>":    comparison(1, value.True),
		"Naturals!>=":   comparison(0, value.False),
		"Naturals!<=":   comparison(1, value.False),
		"Integers!-.":   onHeap(1, func(h *value.Heap, a value.ID) value.ID { return h.Int(multiply(h.AsInt(a), -1)) }),
		nameRange:       {symbolicResult: true, run: func(c *nativeCall, a operands) value.ID { return c.Range(a[0], a[1]) }},
	}
}

func arithmetic(operation func(a, b int64) int64) native {
	return onHeap2(2, func(h *value.Heap, a, b value.ID) value.ID { return h.Int(operation(h.AsInt(a), h.AsInt(b))) })
}

// sum is a + sign * b.
func sum(sign int64) native {
	return native{cost: 1, compile: func(e *Evaluator, t *term, _ form) code {
		a, b, site := e.value(t.args[0]), e.value(t.args[1]), e.site(t)
		return closure(func() value.ID {
			x, y := a.get(), b.get()
			if x.IsSmallInt() && y.IsSmallInt() {
				return e.Int(x.SmallInt() + sign*y.SmallInt())
			}
			e.at = site
			return e.Int(add(e.AsInt(x), multiply(sign, e.AsInt(y))))
		})
	}}
}

// comparison gives ifLess where the operand at first is less than the other, and its negation elsewhere.
func comparison(first int, ifLess value.ID) native {
	return native{cost: 1, boolean: true, compile: func(e *Evaluator, t *term, _ form) code {
		a, b, site := e.value(t.args[0]), e.value(t.args[1]), e.site(t)
		return closure(func() value.ID {
			x, y := a.get(), b.get() // in the order of the text, as they may have effects
			if first == 1 {
				x, y = y, x
			}
			less := x < y
			if !x.IsSmallInt() || !y.IsSmallInt() {
				e.at = site
				less = e.AsInt(x) < e.AsInt(y)
			}
			if less {
				return ifLess
			}
			return negate(ifLess)
		})
	}}
}

func overflow(a int64, operator string, b int64) {
	value.Refusef("%d %s %d overflows 64-bit integers", a, operator, b)
}

func add(a, b int64) int64 {
	if b > 0 && a > math.MaxInt64-b || b < 0 && a < math.MinInt64-b {
		overflow(a, "+", b)
	}
	return a + b
}

func multiply(a, b int64) int64 {
	product := a * b
	if a != 0 && (product/a != b || a == -1 && b == math.MinInt64) {
		overflow(a, "*", b)
	}
	return product
}

func power(base, exponent int64) int64 {
	if exponent < 0 || base == 0 && exponent == 0 {
		value.Failf("%d ^ %d is undefined", base, exponent)
	}
	result := int64(1)
	for ; exponent > 0; exponent >>= 1 {
		if exponent&1 == 1 {
			result = multiply(result, base)
		}
		if exponent > 1 {
			base = multiply(base, base)
		}
	}
	return result
}

// divide rounds down, where Go's / rounds towards zero.
func divide(a, b int64) int64 {
	switch {
	case b == 0:
		value.Failf(`%d \div 0 is undefined`, a)
	case b == -1:
		return multiply(a, -1)
	case a%b != 0 && (a < 0) != (b < 0):
		return a/b - 1
	}
	return a / b
}

func remainder(a, b int64) int64 {
	if b <= 0 {
		value.Failf("%d %% %d is undefined: the second operand must be positive", a, b)
	}
	if r := a % b; r >= 0 {
		return r
	}
	return a%b + b
}
