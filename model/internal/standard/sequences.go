package standard

import (
	"slices"
	"unicode/utf16"

	"github.com/lockstep/lockstep/model/internal/value"
)

func sequenceOperators() map[string]Operator {
	return map[string]Operator{
		"Sequences!Seq": {SymbolicArgs: 1, SymbolicResult: true, Run: func(c *Call, a Operands) value.ID {
			return c.Sequences(a[0])
		}},
		"Sequences!Len":       {Cost: 2, Unary: length},
		"Sequences!Head":      {Cost: 2, Unary: head},
		"Sequences!Tail":      {Unary: tail},
		"Sequences!Append":    {Binary: (*value.Heap).Append},
		`Sequences!\o`:        {Binary: concatenate},
		"Sequences!SubSeq":    {Run: func(c *Call, a Operands) value.ID { return subSeq(c.Heap, a[0], c.AsInt(a[1]), c.AsInt(a[2])) }},
		"Sequences!SelectSeq": {Run: selectSeq},
		"FiniteSets!IsFiniteSet": {SymbolicArgs: 1, Boolean: true, Run: func(c *Call, a Operands) value.ID {
			return value.Bool(c.IsFinite(a[0]))
		}},
		"FiniteSets!Cardinality": {Cost: 2, SymbolicArgs: 1, Unary: cardinality},
	}
}

func cardinality(h *value.Heap, set value.ID) value.ID {
	if !set.IsListed() {
		return h.Int(h.Cardinality(set))
	}
	return value.Index(h.Count(set))
}

// characters splits a string as TLC does, into UTF-16 units.
func characters(h *value.Heap, s value.ID) []uint16 { return utf16.Encode([]rune(h.AsString(s))) }

// fromCharacters is the inverse of characters. A string cannot hold half of a character that takes two units.
func fromCharacters(h *value.Heap, units []uint16) value.ID {
	text := utf16.Decode(units)
	if !slices.Equal(utf16.Encode(text), units) {
		value.Refusef("this would cut a character in two")
	}
	return h.String(string(text))
}

func sequenceLength(h *value.Heap, s value.ID) int {
	if s.IsString() {
		return len(characters(h, s))
	}
	return h.SequenceLength(s)
}

func length(h *value.Heap, s value.ID) value.ID { return value.Index(sequenceLength(h, s)) }

func head(h *value.Heap, s value.ID) value.ID {
	if h.SequenceLength(s) == 0 {
		value.Failf("the empty sequence has no Head")
	}
	return h.ItemAt(s, 0)
}

func tail(h *value.Heap, s value.ID) value.ID {
	n := sequenceLength(h, s)
	if n == 0 {
		value.Failf("the empty sequence has no Tail")
	}
	return subSeq(h, s, 2, int64(n))
}

func concatenate(h *value.Heap, a, b value.ID) value.ID {
	if a.IsString() {
		return h.String(h.AsString(a) + h.AsString(b))
	}
	return h.Concatenate(a, b)
}

func subSeq(h *value.Heap, s value.ID, from, to int64) value.ID {
	if n := sequenceLength(h, s); from > to {
		from, to = 1, 0
	} else if from < 1 || to > int64(n) {
		value.Failf("SubSeq from %d to %d reaches outside %s", from, to, h.Show(s))
	}
	if s.IsString() {
		return fromCharacters(h, characters(h, s)[from-1:to])
	}
	return h.Slice(s, int(from-1), int(to))
}

func selectSeq(c *Call, a Operands) value.ID {
	mark := c.Mark()
	for _, item := range c.Sequence(a[0]) {
		if c.holds(1, item, value.None) {
			c.Push(item)
		}
	}
	return c.PopTuple(mark)
}
