package standard

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
)

func sequencesExtOperators() map[string]Operator {
	return map[string]Operator{
		"SequencesExt!SetToSeq":  pure("0", func(c *Call, a Operands) value.ID { return c.Tuple(c.Ordered(a[0])...) }),
		"SequencesExt!SetToSeqs": pure("0", setToSeqs),
		"SequencesExt!Contains":  predicate("00", func(c *Call, a Operands) bool { return c.Among(c.Sequence(a[0]), a[1]) }),
		"SequencesExt!FoldSeq":   pure("200", foldFunction),
		"SequencesExt!FoldLeft": pure("200", func(c *Call, a Operands) value.ID {
			result := a[1]
			for _, item := range c.Sequence(a[2]) {
				result = c.Operators[0](result, item)
			}
			return result
		}),
		"SequencesExt!FoldRight": pure("200", func(c *Call, a Operands) value.ID {
			result := a[2]
			for _, item := range slices.Backward(c.Sequence(a[1])) {
				result = c.Operators[0](item, result)
			}
			return result
		}),
		"SequencesExt!SelectInSeq":         pure("01", func(c *Call, a Operands) value.ID { return c.find(a[0], 1, 1, c.last(a[0]), false) }),
		"SequencesExt!SelectLastInSeq":     pure("01", func(c *Call, a Operands) value.ID { return c.find(a[0], 1, 1, c.last(a[0]), true) }),
		"SequencesExt!SelectInSubSeq":      pure("0001", func(c *Call, a Operands) value.ID { return c.find(a[0], 3, c.AsInt(a[1]), c.AsInt(a[2]), false) }),
		"SequencesExt!SelectLastInSubSeq":  pure("0001", func(c *Call, a Operands) value.ID { return c.find(a[0], 3, c.AsInt(a[1]), c.AsInt(a[2]), true) }),
		"SequencesExt!LongestCommonPrefix": pure("0", longestCommonPrefix),
		"SequencesExt!ReplaceFirstSubSeq":  pure("000", func(c *Call, a Operands) value.ID { return c.replaceSubSeqs(a, false) }),
		"SequencesExt!ReplaceAllSubSeqs":   pure("000", func(c *Call, a Operands) value.ID { return c.replaceSubSeqs(a, true) }),
	}
}

func (c *Call) last(sequence value.ID) int64 { return int64(c.SequenceLength(sequence)) }

func setToSeqs(c *Call, a Operands) value.ID {
	mark := c.Mark()
	eachOrder(c, c.Counted(a[0]), func(order []value.ID) { c.Push(c.Tuple(order...)) })
	return c.PopSet(mark)
}

// find returns the first or last position from..to whose item passes an operator, or 0.
func (c *Call) find(sequence value.ID, operator int, from, to int64, backward bool) value.ID {
	items := c.Sequence(subSeq(c.Heap, sequence, from, to))
	for i := range items {
		if backward {
			i = len(items) - 1 - i
		}
		if c.holds(operator, items[i], value.None) {
			return value.Index(int(from) + i)
		}
	}
	return value.Index(0)
}

// units returns the items of a sequence, or the characters of a string as integers, whichever like is.
func (c *Call) units(s, like value.ID) []value.ID {
	if !like.IsString() {
		return c.Sequence(s)
	}
	var units []value.ID
	for _, character := range characters(c.Heap, s) {
		units = append(units, value.Index(int(character)))
	}
	return units
}

// fromUnits is the inverse of units.
func (c *Call) fromUnits(units []value.ID, like value.ID) value.ID {
	if !like.IsString() {
		return c.Tuple(units...)
	}
	text := make([]uint16, len(units))
	for i, unit := range units {
		text[i] = uint16(unit.SmallInt())
	}
	return fromCharacters(c.Heap, text)
}

func longestCommonPrefix(c *Call, a Operands) value.ID {
	members := c.Members(a[0])
	if len(members) == 0 {
		value.Failf("the empty set has no longest common prefix")
	}
	prefix := c.units(members[0], members[0])
	for _, member := range members[1:] {
		other, shared := c.units(member, members[0]), 0
		for shared < min(len(prefix), len(other)) && c.Equal(prefix[shared], other[shared]) {
			shared++
		}
		prefix = prefix[:shared]
	}
	return c.fromUnits(prefix, members[0])
}

// replaceSubSeqs takes the replacement, the pattern and the whole. An empty pattern is found before each item.
func (c *Call) replaceSubSeqs(a Operands, all bool) value.ID {
	replacement := c.units(a[0], a[2])
	pattern := c.units(a[1], a[2])
	rest := c.units(a[2], a[2])
	if len(pattern)+len(rest) == 0 {
		return a[0]
	}
	var done []value.ID
	for searching := true; searching && len(rest) >= max(len(pattern), 1); {
		c.Poll()
		found := c.EqualItems(rest[:len(pattern)], pattern)
		if found {
			done = append(done, replacement...)
			rest = rest[len(pattern):]
			searching = all
		}
		if !found || len(pattern) == 0 {
			done = append(done, rest[0])
			rest = rest[1:]
		}
	}
	return c.fromUnits(append(done, rest...), a[2])
}
