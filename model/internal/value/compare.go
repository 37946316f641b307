package value

import (
	"cmp"
	"slices"
	"strings"
)

// Compare orders all values as TLC orders those that it can compare.
func (h *Heap) Compare(a, b ID) int {
	for a != b {
		if StoredAlike(a, b) {
			x, y := h.node(a), h.node(b)
			if x.length != y.length {
				return cmp.Compare(x.size(), y.size())
			}
			switch {
			case x.about != y.about:
				a, b = h.Domain(a), h.Domain(b)
			case x.isLong():
				a, b = h.firstLongDifference(a, b)
			default:
				a, b = firstDifference(x.items(), y.items())
			}
			continue
		}
		if a.IsSmallInt() && b.IsSmallInt() {
			return cmp.Compare(a, b)
		}
		switch kind, other := h.Kind(a), h.Kind(b); {
		case kind != other:
			return cmp.Compare(kind, other)
		case kind == KindInt:
			return cmp.Compare(h.AsInt(a), h.AsInt(b))
		case kind == KindDecimal:
			return strings.Compare(h.decimalText(a), h.decimalText(b))
		case kind == KindString || kind == KindModelValue:
			return h.compareAtoms(a, b)
		}
		return cmp.Compare(a, b)
	}
	return 0
}

// firstDifference expects lists of one length that differ.
func firstDifference(x, y []ID) (ID, ID) {
	i := 0
	for x[i] == y[i] {
		i++
	}
	return x[i], y[i]
}

// IsOpaque is the opposite of IsPlain for a settled value, and is quick in a run that has no opaque values.
func (h *Heap) IsOpaque(id ID) bool { return h.symbolic.Load() && !h.IsPlain(id) }

// MayHoldOpaque reports whether the run has made an opaque value so far.
func (h *Heap) MayHoldOpaque() bool { return h.symbolic.Load() }

// AnyOpaque reports whether any of some settled values is opaque.
func (h *Heap) AnyOpaque(ids []ID) bool {
	return h.symbolic.Load() && slices.ContainsFunc(ids, h.IsOpaque)
}

// IsPlain reports whether no part of id is a set or a function that cannot be listed.
func (h *Heap) IsPlain(id ID) bool {
	switch {
	case id.IsScalar():
		return true
	case id.isBoxed():
		return h.form(id) < formRule
	case !h.symbolic.Load():
		return true
	}
	return h.pairs.Remember(pairPlain, id, func() ID {
		switch {
		case !h.IsPlain(h.StoredDomain(id)):
			return False
		case h.IsLong(id):
			return h.fold(pairPlain, h.root(id), h.arePlain, bothHold)
		}
		return h.arePlain(h.Items(id))
	}) == True
}

func (h *Heap) arePlain(items []ID) ID {
	return Bool(!slices.ContainsFunc(items, func(item ID) bool { return !h.IsPlain(item) }))
}

func bothHold(_ tree, left, right ID) ID { return Bool(left == True && right == True) }

// sortUnique sorts in place and drops repeats.
func (h *Heap) sortUnique(items []ID) []ID {
	const short = 12
	if len(items) > short {
		slices.SortFunc(items, h.Compare)
		return slices.Compact(items)
	}
	sorted := 0
	for _, item := range items {
		if slices.Contains(items[:sorted], item) {
			continue
		}
		i := sorted
		for ; i > 0 && h.Compare(items[i-1], item) > 0; i-- {
			items[i] = items[i-1]
		}
		items[i] = item
		sorted++
	}
	return items[:sorted]
}

// Position returns the index of x in sorted members, or -1.
func (h *Heap) Position(members []ID, x ID) int {
	if len(members) > 0 {
		// Ranges and sets of model values are usually runs of IDs.
		if i := uint(x - members[0]); i < uint(len(members)) && members[i] == x {
			return int(i)
		}
	}
	if len(members) <= h.Scanned {
		return slices.Index(members, x)
	}
	if i, found := h.search(members, x); found {
		return i
	}
	return -1
}

func (h *Heap) search(members []ID, x ID) (int, bool) {
	low, high := 0, len(members)
	for low < high {
		middle := int(uint(low+high) >> 1)
		switch c := h.Compare(members[middle], x); {
		case c == 0:
			return middle, true
		case c < 0:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}
