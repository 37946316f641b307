package value

import "slices"

// Operations on a long set that cost about as much as they change. Each reports
// whether it could do the work so, and leaves the rest to the way for flat sets.

// outsiders returns the members of a that are not in b, if b is long and they are quick to find.
// That is so if a has few members, or if the two differ in few, as the copies of one set on several servers do.
func (h *Heap) outsiders(a, b ID) (members []ID, areFew bool) {
	if !h.IsLong(a) && h.dwarfs(b, a) {
		return slices.DeleteFunc(slices.Clone(h.Items(a)), func(x ID) bool { return h.position(b, x) >= 0 }), true
	}
	if !h.IsLong(a) || !h.IsLong(b) {
		return nil, false
	}
	x, y := h.root(a), h.root(b)
	i, j := 0, 0
	for range h.size(x)/h.leafSize + 1 {
		if both := min(h.size(x)-i, h.size(y)-j); both > 0 {
			same := h.agreeing(x, i, y, j, both)
			i += same
			j += same
		}
		switch {
		case i == h.size(x):
			return members, true
		case j == h.size(y) || h.Compare(h.treeItem(x, i), h.treeItem(y, j)) < 0:
			members = append(members, h.treeItem(x, i))
			i++
		default:
			j++
		}
	}
	return nil, false
}

// longUnion is Union for a long set and a listed one that is no longer.
func (h *Heap) longUnion(long, other ID) (union ID, isDone bool) {
	added, areFew := h.outsiders(other, long)
	for _, member := range added {
		long = h.Insert(long, member)
	}
	return long, areFew
}

// longKeep is keep for a long set and a listed one.
func (h *Heap) longKeep(long, other ID, inside bool) (kept ID, isDone bool) {
	if h.dwarfs(long, other) {
		if slices.ContainsFunc(h.Items(other), func(x ID) bool { return !h.apartFromRest(long, x) }) {
			return None, false // whether that is a fault depends on which members are in both
		}
		if inside {
			return h.keepEach(other, long, true), true
		}
		return h.without(long, h.Items(other)), true
	}
	outside, areFew := h.outsiders(long, other)
	if !areFew {
		return None, false
	}
	for _, member := range outside {
		h.RequireApart(other, member)
	}
	if inside {
		return h.without(long, outside), true
	}
	return h.intern(setTag, None, outside), true
}

func (h *Heap) without(set ID, members []ID) ID {
	for _, member := range members {
		if i := h.position(set, member); i >= 0 {
			set = h.splice(set, None, i, i+1)
		}
	}
	return set
}
