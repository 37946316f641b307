package eval

import (
	"slices"
	"unicode/utf16"

	"github.com/lockstep/lockstep/model/internal/value"
)

func sequenceNatives() map[string]native {
	return map[string]native{
		"Sequences!Seq": {symbolicArgs: 1, symbolicResult: true, run: func(c *nativeCall, a operands) value.ID {
			return c.Sequences(a[0])
		}},
		"Sequences!Len":       onHeap(2, length),
		"Sequences!Head":      onHeap(2, head),
		"Sequences!Tail":      onHeap(0, tail),
		"Sequences!Append":    onHeap2(0, appendItem),
		`Sequences!\o`:        onHeap2(0, concatenate),
		"Sequences!SubSeq":    {run: func(c *nativeCall, a operands) value.ID { return subSeq(c.Heap, a[0], c.AsInt(a[1]), c.AsInt(a[2])) }},
		"Sequences!SelectSeq": {run: selectSeq},
		"FiniteSets!IsFiniteSet": {symbolicArgs: 1, boolean: true, run: func(c *nativeCall, a operands) value.ID {
			return value.Bool(c.IsFinite(a[0]))
		}},
		"FiniteSets!Cardinality": {cost: 2, compile: func(e *Evaluator, t *term, _ form) code {
			return e.unary(t, e.compile(t.args[0], symbolic), cardinality)
		}},
	}
}

func cardinality(h *value.Heap, set value.ID) value.ID {
	if !set.IsListed() {
		return h.Int(h.Cardinality(set))
	}
	return value.Index(len(h.Counted(set)))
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
	return len(h.Sequence(s))
}

func length(h *value.Heap, s value.ID) value.ID { return value.Index(sequenceLength(h, s)) }

func head(h *value.Heap, s value.ID) value.ID {
	items := h.Sequence(s)
	if len(items) == 0 {
		value.Failf("the empty sequence has no Head")
	}
	return items[0]
}

func tail(h *value.Heap, s value.ID) value.ID {
	n := sequenceLength(h, s)
	if n == 0 {
		value.Failf("the empty sequence has no Tail")
	}
	return subSeq(h, s, 2, int64(n))
}

func appendItem(h *value.Heap, s, item value.ID) value.ID {
	mark := h.Mark()
	h.PushAll(h.Sequence(s))
	h.Push(item)
	return h.PopTuple(mark)
}

func concatenate(h *value.Heap, a, b value.ID) value.ID {
	if a.IsString() {
		return h.String(h.AsString(a) + h.AsString(b))
	}
	mark := h.Mark()
	h.PushAll(h.Sequence(a))
	h.PushAll(h.Sequence(b))
	return h.PopTuple(mark)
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
	return h.Tuple(h.Items(s)[from-1 : to]...)
}

func selectSeq(c *nativeCall, a operands) value.ID {
	mark := c.Mark()
	for _, item := range c.Sequence(a[0]) {
		if c.holds(1, item, value.None) {
			c.Push(item)
		}
	}
	return c.PopTuple(mark)
}
