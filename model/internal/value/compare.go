package value

import (
	"cmp"
	"slices"
)

// Compare orders all values as TLC orders those that it can compare.
func (h *Heap) Compare(a, b ID) int {
	for a != b {
		if a >= setTag && (a^b)>>30 == 0 {
			x, y := h.node(a), h.node(b)
			if x.length != y.length {
				return cmp.Compare(x.length, y.length)
			}
			if x.about != y.about {
				a, b = h.Domain(a), h.Domain(b)
			} else {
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

// Equal is TLA+'s =. It fails where the answer is undefined, as for 1 = "a".
func (h *Heap) Equal(a, b ID) bool {
	if a == b {
		return true
	}
	if !Alike(a, b) || a >= setTag && h.symbolic.Load() {
		h.checkComparable(a, b)
	}
	return false
}

func (h *Heap) checkComparable(a, b ID) {
	if a.IsModelValue() || b.IsModelValue() {
		return
	}
	if h.Kind(a) != h.Kind(b) {
		Failf("cannot compare %s with %s", h.Show(a), h.Show(b))
	}
	if h.IsPlain(a) && h.IsPlain(b) {
		return
	}
	if h.Kind(a) == KindSet {
		if x, y := h.Size(a), h.Size(b); x != y && x != Unknown && y != Unknown && min(x, y) < huge {
			return
		}
	}
	Failf("cannot tell whether %s equals %s, as they cannot be listed", h.Show(a), h.Show(b))
}

// MayBeSymbolic is a quick test that is true whenever IsPlain is false, for a settled value.
func (s *Store) MayBeSymbolic(id ID) bool { return !id.IsScalar() && s.symbolic.Load() }

// IsPlain reports whether no part of id is a set that cannot be listed.
func (h *Heap) IsPlain(id ID) bool {
	switch {
	case id.IsScalar():
		return true
	case id.isBoxed():
		return h.form(id) == formInt
	case !h.symbolic.Load():
		return true
	}
	return h.pairs.Remember(pairPlain, id, func() ID {
		domain, items := h.Shape(id)
		return Bool(h.IsPlain(domain) && !slices.ContainsFunc(items, func(item ID) bool { return !h.IsPlain(item) }))
	}) == True
}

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

// scanned is the size up to which a search by ID beats a search by content.
const scanned = 48

// Position returns the index of x in sorted members, or -1.
func (h *Heap) Position(members []ID, x ID) int {
	if len(members) > 0 {
		// Ranges and sets of model values are usually runs of IDs.
		if i := uint(x - members[0]); i < uint(len(members)) && members[i] == x {
			return int(i)
		}
	}
	if len(members) <= scanned {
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
