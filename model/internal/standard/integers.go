package standard

import (
	"math"

	"github.com/lockstep/lockstep/model/internal/value"
)

func integerOperators() map[string]Operator {
	infiniteSet := func(set func(*value.Heap) value.ID) Operator {
		return Operator{SymbolicResult: true, Run: func(c *Call, _ Operands) value.ID { return set(c.Heap) }}
	}
	return map[string]Operator{
		"Naturals!Nat":  infiniteSet((*value.Heap).Nat),
		"Integers!Int":  infiniteSet((*value.Heap).Integers),
		"TLC!Any":       infiniteSet((*value.Heap).Any),
		"Naturals!+":    arithmetic(1, add),
		"Naturals!-":    arithmetic(1, subtract),
		"Naturals!*":    arithmetic(2, multiply),
		"Naturals!^":    arithmetic(2, power),
		"Naturals!%":    arithmetic(2, remainder),
		`Naturals!\div`: arithmetic(2, divide),
		"Naturals!<":    comparison(func(a, b int64) bool { return a < b }),
		"Naturals!>":    comparison(func(a, b int64) bool { return a > b }),
		"Naturals!>=":   comparison(func(a, b int64) bool { return a >= b }),
		"Naturals!<=":   comparison(func(a, b int64) bool { return a <= b }),
		"Integers!-.":   {Cost: 1, Unary: negative},
		NameRange:       {SymbolicResult: true, Run: func(c *Call, a Operands) value.ID { return c.Range(a[0], a[1]) }},
	}
}

func arithmetic(cost int32, operation func(a, b int64) int64) Operator {
	return Operator{Cost: cost, Binary: func(h *value.Heap, a, b value.ID) value.ID {
		return h.Int(operation(h.AsInt(a), h.AsInt(b)))
	}}
}

func comparison(holds func(a, b int64) bool) Operator {
	return Operator{Cost: 1, Boolean: true, Binary: func(h *value.Heap, a, b value.ID) value.ID {
		return value.Bool(holds(h.AsInt(a), h.AsInt(b)))
	}}
}

func negative(h *value.Heap, a value.ID) value.ID { return h.Int(multiply(h.AsInt(a), -1)) }

func overflow(a int64, operator string, b int64) {
	value.Refusef("%d %s %d overflows 64-bit integers", a, operator, b)
}

func add(a, b int64) int64 {
	if b > 0 && a > math.MaxInt64-b || b < 0 && a < math.MinInt64-b {
		overflow(a, "+", b)
	}
	return a + b
}

func subtract(a, b int64) int64 { return add(a, multiply(-1, b)) }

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
