package value

// IsSequence reports whether id is a function on 1..n.
func (h *Heap) IsSequence(id ID) bool { return id.IsFunction() && h.node(id).about == None }

// SequenceLength is Len. It fails unless id is a sequence.
func (h *Heap) SequenceLength(id ID) int {
	if !h.IsSequence(id) {
		h.RefuseRule(id)
		Failf("expected a sequence, but found %s", h.Show(id))
	}
	return h.Length(id)
}

// Sequence returns a sequence's items. Do not modify them.
func (h *Heap) Sequence(id ID) []ID {
	h.SequenceLength(id)
	return h.Items(id)
}

// Append returns a sequence with one more item at its end.
func (h *Heap) Append(s, item ID) ID {
	end := h.SequenceLength(s)
	return h.splice(s, None, end, end, item)
}

// Concatenate is \o for two sequences.
func (h *Heap) Concatenate(a, b ID) ID {
	end := h.SequenceLength(a)
	h.SequenceLength(b)
	switch {
	case !h.IsLong(b):
		return h.splice(a, None, end, end, h.Items(b)...)
	case !h.IsLong(a):
		return h.splice(b, None, 0, 0, h.Items(a)...)
	}
	return h.internTree(functionTag, None, h.join(h.root(a), h.root(b)))
}

// Slice returns a sequence's items from index from up to, but not including, to.
func (h *Heap) Slice(s ID, from, to int) ID {
	switch {
	case from == to:
		return h.EmptyTuple
	case !h.IsLong(s):
		return h.Tuple(h.Items(s)[from:to]...)
	case to-from <= h.flatItems:
		mark := h.Mark()
		h.stack = h.appendRange(h.stack, h.root(s), from, to)
		return h.PopTuple(mark)
	}
	front := h.spliceTree(h.root(s), to, h.Length(s), nil)
	return h.internTree(functionTag, None, h.spliceTree(front, 0, from, nil))
}

// positions returns 1..count, listed.
func (h *Heap) positions(count int) ID {
	return h.pairs.Remember(pairListed, Index(count), func() ID {
		known := h.Length(h.mostPositions)
		if count <= known {
			return h.splice(h.mostPositions, None, count, known)
		}
		more := make([]ID, count-known)
		for i := range more {
			more[i] = Index(known + i + 1)
		}
		h.mostPositions = h.splice(h.mostPositions, None, known, known, more...)
		return h.mostPositions
	})
}
