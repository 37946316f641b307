package value

import "slices"

// PopSet ends a list as the set of its items.
func (h *Heap) PopSet(mark int) ID {
	set := h.intern(setTag, 0, h.sortUnique(h.Since(mark)))
	h.Pop(mark)
	return set
}

// PopSorted ends a list that is already in order, without repeats, as a set.
func (h *Heap) PopSorted(mark int) ID {
	if mark == len(h.stack) {
		return h.EmptySet
	}
	return h.intern(setTag, 0, h.Pop(mark))
}

// Set returns the set of members.
func (h *Heap) Set(members ...ID) ID {
	mark := h.Mark()
	h.PushAll(members)
	return h.PopSet(mark)
}

// Members lists a set. Do not modify the result.
func (h *Heap) Members(set ID) []ID { return h.Items(h.Listed(set)) }

// Insert returns set \cup {x}.
func (h *Heap) Insert(set, x ID) ID {
	if !set.IsListed() {
		return h.Union(set, h.Set(x))
	}
	if h.position(set, x) >= 0 {
		return set
	}
	i, _ := h.searchSet(set, x)
	return h.splice(set, None, i, i, x)
}

// Remove returns set \ {x}.
func (h *Heap) Remove(set, x ID) ID {
	if !set.IsListed() {
		return h.Difference(set, h.Set(x))
	}
	h.RequireApart(set, x)
	i := h.position(set, x)
	if i < 0 {
		return set
	}
	return h.splice(set, None, i, i+1)
}

// Union returns a \cup b, which is symbolic if either is.
func (h *Heap) Union(a, b ID) ID {
	if !a.IsListed() || !b.IsListed() {
		return h.symbolicOf(formUnion, a, b)
	}
	if h.Length(a) < h.Length(b) {
		a, b = b, a
	}
	if h.IsLong(a) {
		if union, isDone := h.longUnion(a, b); isDone {
			return union
		}
	}
	x, y := h.Items(a), h.Items(b)
	mark, whole := h.Mark(), len(x)
	for _, member := range y {
		i, found := h.search(x, member)
		if !found {
			h.stack = append(append(h.stack, x[:i]...), member)
			x = x[i:]
		}
	}
	if len(x) == whole && h.Mark() == mark {
		return a
	}
	h.PushAll(x)
	return h.PopSorted(mark)
}

// Intersect returns a \cap b, which is symbolic if both are.
func (h *Heap) Intersect(a, b ID) ID {
	switch {
	case a.IsListed():
		return h.keep(a, b, true)
	case b.IsListed():
		return h.keep(b, a, true)
	}
	return h.symbolicOf(formIntersect, a, b)
}

// Difference returns a \ b, which is symbolic if a is.
func (h *Heap) Difference(a, b ID) ID {
	if a.IsListed() {
		return h.keep(a, b, false)
	}
	return h.symbolicOf(formDifference, a, b)
}

func (h *Heap) keep(listed, other ID, inside bool) ID {
	h.Expect(other, KindSet)
	if h.IsLong(listed) && other.IsListed() {
		if kept, isDone := h.longKeep(listed, other, inside); isDone {
			return kept
		}
	}
	return h.keepEach(listed, other, inside)
}

func (h *Heap) keepEach(listed, other ID, inside bool) ID {
	mark, members := h.Mark(), h.Items(listed)
	for _, member := range members {
		if h.Contains(other, member) == inside {
			h.Push(member)
		}
	}
	if h.Mark()-mark == len(members) {
		h.Pop(mark)
		return listed
	}
	return h.PopSorted(mark)
}

// BigUnion is TLA+'s UNION.
func (h *Heap) BigUnion(sets ID) ID {
	mark := h.Mark()
	h.PushAll(h.Members(sets))
	return h.PopUnion(mark)
}

// PopUnion ends a list of sets as their union.
func (h *Heap) PopUnion(start int) ID {
	const fewParts = 8 // up to which a long set is better added to than sorted again
	parts := h.Since(start)
	defer h.Pop(start)
	needsUnion := func(part ID) bool { return !part.IsListed() || len(parts) <= fewParts && h.IsLong(part) }
	if slices.ContainsFunc(parts, needsUnion) {
		union := h.EmptySet
		for _, part := range parts {
			union = h.Union(union, part)
		}
		return union
	}
	mark := h.Mark()
	for _, part := range parts {
		h.PushAll(h.Items(part))
	}
	return h.PopSet(mark)
}
