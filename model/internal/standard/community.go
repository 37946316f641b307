package standard

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
)

// The community modules' operators that are here either cannot be evaluated from
// their definitions, are far slower that way, or fold in another order than in TLC.

func communityOperators() map[string]Operator {
	// As in TLC, a negative number is taken in two's complement.
	bitwise := func(operation func(x, y int64) int64) Operator {
		return pure("00", func(c *Call, a Operands) value.ID { return c.Int(operation(c.AsInt(a[0]), c.AsInt(a[1]))) })
	}
	return map[string]Operator{
		"FiniteSetsExt!FoldSet": pure("200", func(c *Call, a Operands) value.ID { return c.foldItems(a[1], c.Ordered(a[2])) }),
		"FiniteSetsExt!Min":     pure("0", func(c *Call, a Operands) value.ID { return c.integers(a[0])[0] }),
		"FiniteSetsExt!Max":     pure("0", greatest),
		"FiniteSetsExt!kSubset": pure("00", kSubset),

		"Functions!FoldFunction":      pure("200", foldFunction),
		"Functions!FoldFunctionOnSet": pure("2000", foldFunctionOnSet),
		"Functions!AntiFunction":      pure("0", antiFunction),
		"Functions!IsInjective": predicate("0", func(c *Call, a Operands) bool {
			results := c.results(a[0])
			distinct := c.Set(results...)
			return len(c.Items(distinct)) == len(results) && len(c.Counted(distinct)) == len(results)
		}),
		"BagsExt!FoldBag": pure("200", foldBag),

		"Bitwise!&":      bitwise(func(x, y int64) int64 { return x & y }),
		"Bitwise!|":      bitwise(func(x, y int64) int64 { return x | y }),
		"Bitwise!^^":     bitwise(func(x, y int64) int64 { return x ^ y }),
		"Bitwise!shiftR": pure("00", func(c *Call, a Operands) value.ID { return c.Int(c.unsigned(a[0]) >> c.unsigned(a[1])) }),
		"Bitwise!Not": pure("0", func(c *Call, a Operands) value.ID {
			n := uint64(c.unsigned(a[0]))
			return c.Int(int64(n ^ (1<<bits.Len64(n) - 1)))
		}),
		"Combinatorics!choose":     pure("00", binomial),
		"DyadicRationals!Reduce":   pure("0", reduceFraction),
		"VectorClocks!CausalOrder": pure("0111", causalOrder),
		"Statistics!ChiSquare":     pure("000", chiSquare),
	}
}

// unsigned decodes an integer whose bits must not depend on the width of a word.
func (c *Call) unsigned(id value.ID) int64 {
	n := c.AsInt(id)
	if n < 0 {
		value.Refusef("expected a natural number, but found %d", n)
	}
	return n
}

// integers returns the members, in order, of a set that must hold integers and at least one.
func (c *Call) integers(set value.ID) []value.ID {
	members := c.Members(set)
	if len(members) == 0 {
		value.Failf("the empty set has no least or greatest member")
	}
	c.Expect(members[0], value.KindInt)
	c.Expect(members[len(members)-1], value.KindInt)
	return members
}

func greatest(c *Call, a Operands) value.ID {
	members := c.integers(a[0])
	return members[len(members)-1]
}

// foldItems gives the first operator each item in turn, and the result so far.
func (c *Call) foldItems(result value.ID, items []value.ID) value.ID {
	for _, item := range items {
		result = c.Operators[0](item, result)
	}
	return result
}

func foldFunction(c *Call, a Operands) value.ID { return c.foldItems(a[1], c.results(a[2])) }

func foldFunctionOnSet(c *Call, a Operands) value.ID {
	c.Expect(a[2], value.KindFunction)
	result := a[1]
	for _, key := range c.Ordered(a[3]) {
		result = c.Operators[0](c.Apply(a[2], key), result)
	}
	return result
}

func foldBag(c *Call, a Operands) value.ID {
	result, counts := a[1], c.results(a[2])
	for i, element := range c.Members(c.Domain(a[2])) {
		if c.count(counts[i]) == 0 {
			value.Failf("%s is not a bag: it has 0 copies of %s", c.Show(a[2]), c.Show(element))
		}
		for range c.count(counts[i]) {
			c.Poll()
			result = c.Operators[0](result, element)
		}
	}
	return result
}

func antiFunction(c *Call, a Operands) value.ID {
	results, keys := c.results(a[0]), c.Members(c.Domain(a[0]))
	c.Counted(c.Set(results...)) // fails if they cannot be told apart
	mark := c.Mark()
	for i, key := range keys {
		c.Push(results[i])
		c.Push(key)
	}
	return c.PopPairs(mark)
}

// pushBounded is Push for a set whose size is not known ahead.
func (c *Call) pushBounded(mark int, member value.ID) {
	c.Poll()
	if len(c.Since(mark)) >= value.MaxListed {
		value.Refusef("cannot list a set of more than %d members", value.MaxListed)
	}
	c.Push(member)
}

func kSubset(c *Call, a Operands) value.ID {
	size, members := c.AsInt(a[0]), c.Counted(a[1])
	mark := c.Mark()
	if size >= 0 && size <= int64(len(members)) {
		c.EachCombination(members, int(size), func(subset value.ID) bool {
			c.pushBounded(mark, subset)
			return true
		})
	}
	return c.PopSorted(mark)
}

func binomial(c *Call, a Operands) value.ID {
	n, k := int64(c.count(a[0])), int64(c.count(a[1]))
	if k > n {
		return value.Index(0)
	}
	result := int64(1)
	for i := range min(k, n-k) {
		result = multiply(result, n-i) / (i + 1)
	}
	return c.Int(result)
}

func reduceFraction(c *Call, a Operands) value.ID {
	numerator, denominator := c.AsInt(c.field(a[0], "num")), int64(c.count(c.field(a[0], "den")))
	divisor := denominator
	for rest := max(numerator, multiply(numerator, -1)); rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	if denominator == 0 {
		value.Failf("%s divides by 0", c.Show(a[0]))
	}
	mark := c.Mark()
	c.PushAll([]value.ID{c.String("num"), c.Int(numerator / divisor), c.String("den"), c.Int(denominator / divisor)})
	return c.PopPairs(mark)
}

// causalOrder sorts a log by the sums of its vector clocks, which grow along every causal chain.
func causalOrder(c *Call, a Operands) value.ID {
	entries, sums := slices.Clone(c.Sequence(a[0])), map[value.ID]int{}
	for _, entry := range entries {
		clock, sum := c.Operators[1](entry, value.None), 0
		for _, node := range c.Members(c.Operators[3](clock, value.None)) {
			sum += c.count(c.Apply(clock, node))
		}
		sums[entry] = sum
	}
	slices.SortStableFunc(entries, func(x, y value.ID) int { return sums[x] - sums[y] })
	return c.Tuple(entries...)
}
