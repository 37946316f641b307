package value

import "slices"

// TLA+ does not say whether 1 = "a". So two values with different IDs are either
// apart, which means that they surely differ, or they cannot be compared.
//
//   - A model value is apart from everything else.
//   - Other values of different kinds cannot be compared.
//   - Functions are apart if their domains are, or if they share a domain and are apart at any point of it.
//   - Sets are apart if one has more members, or a member that is apart from all of the other's.

// Equal is TLA+'s =. It fails for values that cannot be compared.
func (h *Heap) Equal(a, b ID) bool {
	if a == b {
		return true
	}
	if !h.apart(a, b) {
		h.failToCompare(a, b)
	}
	return false
}

// Same is the test of UNCHANGED. It fails only for what cannot be listed, as that has many IDs.
func (h *Heap) Same(a, b ID) bool {
	if a != b && (h.IsOpaque(a) || h.IsOpaque(b)) {
		return h.Equal(a, b)
	}
	return a == b
}

// EqualItems is Equal for two sequences of one length that are not stored.
func (h *Heap) EqualItems(a, b []ID) bool {
	return !h.apartAnywhere(a, b) && slices.EqualFunc(a, b, h.Equal)
}

func (h *Heap) failToCompare(a, b ID) {
	switch {
	case h.IsRule(a), h.IsRule(b): // the other may be a function too
	case h.Kind(a) != h.Kind(b), h.Kind(a) == KindDecimal:
		Failf("cannot compare %s with %s", h.Show(a), h.Show(b))
	case h.IsPlain(a) && h.IsPlain(b):
		Failf("cannot compare %s with %s: they differ only in parts that are of different kinds", h.Show(a), h.Show(b))
	}
	Refusef("cannot tell whether %s equals %s, as they cannot be listed", h.Show(a), h.Show(b))
}

func (h *Heap) apart(a, b ID) bool {
	switch {
	case a == b:
		return false
	case h.apartAtOnce(a, b):
		return true
	case h.Kind(a) != h.Kind(b):
		return false
	}
	switch h.Kind(a) {
	case KindDecimal:
		return h.approximate(a) != h.approximate(b)
	case KindSet:
		return h.setsApart(a, b)
	case KindFunction:
		return h.functionsApart(a, b)
	}
	return false
}

// apartAtOnce reports whether two different values are apart at the very place that decides
// their order. Most are. Unlike apart, it carries over from a < b and b < c to a and c.
func (h *Heap) apartAtOnce(a, b ID) bool {
	for StoredAlike(a, b) {
		x, y := h.node(a), h.node(b)
		switch {
		case x.length == 0, y.length == 0:
			return true
		case a.IsListed() && (!h.IsTidy(a) || !h.IsTidy(b)):
			return false
		case x.about != y.about:
			a, b = h.Domain(a), h.Domain(b)
		case x.length != y.length:
			return true
		case h.IsOpaque(x.about) && !h.IsTidy(x.about):
			return false // their domain has no order, so no point of it comes first
		case x.isLong():
			a, b = h.firstLongDifference(a, b)
		default:
			a, b = firstDifference(x.items(), y.items())
		}
	}
	return a.IsScalar() && Alike(a, b) || a.IsModelValue() || b.IsModelValue() || h.Kind(a) == KindInt && h.Kind(b) == KindInt
}

// IsTidy reports whether each member of a listed set is apart at once from the next, and so from all others.
func (h *Heap) IsTidy(set ID) bool {
	if h.Length(set) < 2 {
		return true
	}
	if first, last := h.ends(set); first.IsScalar() && Alike(first, last) {
		return true
	}
	if h.IsLong(set) {
		return h.fold(pairTidy, h.root(set), h.areTidy, h.areHalvesTidy) == True
	}
	return h.pairs.Remember(pairTidy, set, func() ID { return h.areTidy(h.Items(set)) }) == True
}

func (h *Heap) areTidy(members []ID) ID {
	for i := 1; i < len(members); i++ {
		if !h.apartAtOnce(members[i-1], members[i]) {
			return False
		}
	}
	return True
}

func (h *Heap) areHalvesTidy(t tree, leftIsTidy, rightIsTidy ID) ID {
	left, right := h.halves(t)
	return Bool(leftIsTidy == True && rightIsTidy == True && h.apartAtOnce(h.treeItem(left, h.size(left)-1), h.treeItem(right, 0)))
}

func (h *Heap) functionsApart(f, g ID) bool {
	if h.Domain(f) != h.Domain(g) {
		return h.apart(h.Domain(f), h.Domain(g))
	}
	return h.apartAnywhere(h.Items(f), h.Items(g))
}

func (h *Heap) apartAnywhere(items, others []ID) bool {
	for i, item := range items {
		if h.apart(item, others[i]) {
			return true
		}
	}
	return false
}

func (h *Heap) setsApart(a, b ID) bool {
	if h.hasOutsider(a, b) || h.hasOutsider(b, a) {
		return true
	}
	size, otherSize := h.Size(a), h.Size(b)
	larger := a
	if otherSize > size {
		larger = b
	}
	sizesDiffer := size != otherSize && min(size, otherSize) != Unknown && min(size, otherSize) < huge
	return sizesDiffer && h.isCountable(larger)
}

// hasOutsider reports whether a listed set has a member that is surely not in another set.
func (h *Heap) hasOutsider(set, other ID) bool {
	return set.IsListed() && slices.ContainsFunc(h.Items(set), func(member ID) bool { return h.Membership(other, member) == No })
}

// isCountable reports whether the members of a set, or of the listed sets that it
// is made from, are all apart. If not, it may have fewer members than it seems to.
// It leaves two that are not in h.doubt.
func (h *Heap) isCountable(set ID) bool {
	if !set.IsListed() {
		return !slices.ContainsFunc(h.operands(set), func(part ID) bool { return !h.isCountable(part) })
	}
	if h.IsTidy(set) || h.pairs.get(pairCountable, set) == True {
		return true
	}
	members := h.Items(set)
	for i, member := range members {
		if !h.apartFromOthers(members[:i], member) {
			return false
		}
	}
	h.pairs.put(pairCountable, set, True)
	return true
}

// Counted lists a set for an operation that depends on how many members it has.
func (h *Heap) Counted(set ID) []ID { return h.Items(h.countable(set)) }

// Count is the length of Counted.
func (h *Heap) Count(set ID) int { return h.Length(h.countable(set)) }

func (h *Heap) countable(set ID) ID {
	listed := h.Listed(set)
	if !h.isCountable(listed) {
		h.failInDoubt()
	}
	return listed
}

// apartFromOthers reports whether x is apart from each member that is not x itself. It leaves one that is not in h.doubt.
func (h *Heap) apartFromOthers(members []ID, x ID) bool {
	for _, member := range members {
		if member != x && !h.apart(x, member) {
			h.doubt = doubt{value: x, other: member}
			if h.IsOpaque(x) || h.AnyOpaque(members) {
				h.unlisted++
			}
			return false
		}
	}
	return true
}

// RequireApart fails unless x is apart from each member of a listed set that is not x itself.
func (h *Heap) RequireApart(set, x ID) {
	if !h.apartFromRest(set, x) {
		h.failInDoubt()
	}
}

// apartFromRest is apartFromOthers for a listed set, whose order spares most of the comparisons.
func (h *Heap) apartFromRest(set, x ID) bool {
	size := h.Length(set)
	switch {
	case size == 0, x.IsModelValue():
		return true
	case x.IsScalar() && h.endsAreAlike(set, x):
		return true
	case h.isComparableWithMembers(set, x):
		return true
	case size > h.Scanned && h.IsTidy(set):
		i, found := h.searchSet(set, x)
		if found || (i == 0 || h.apartAtOnce(h.ItemAt(set, i-1), x)) && (i == size || h.apartAtOnce(x, h.ItemAt(set, i))) {
			return true
		}
	}
	return h.apartFromOthers(h.Items(set), x)
}

func (h *Heap) endsAreAlike(set, x ID) bool {
	first, last := h.ends(set)
	return Alike(x, first) && Alike(x, last)
}
