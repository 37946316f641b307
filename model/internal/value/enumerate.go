package value

// Limits on listing a set, stated in docs/check.md.
const (
	// MaxListed is the size of the largest symbolic set that is stored member by member.
	MaxListed = 1 << 22
	// MaxEnumerated is the size of the largest set that is stepped through, ranges apart.
	MaxEnumerated = 100_000_000
	// FewMembers is the size up to which a set is listed where only that can tell whether a value is in it.
	FewMembers = 1 << 14
	maxRange   = 1 << 32
)

// Settle returns the one ID that stands for a value inside other values: a
// symbolic set is listed, unless it is too large.
func (h *Heap) Settle(id ID) ID {
	if !h.IsSymbolic(id) {
		return id
	}
	if listed := h.pairs.get(pairListed, id); listed != None {
		return listed
	}
	size, exact := h.bound(id)
	switch {
	case size > MaxListed:
		h.symbolic.Store(true)
		return id
	case exact:
		h.requireWithin(h.Thrift.Described, id, size)
	default:
		h.requireWithin(h.Thrift.Computed, id, size)
	}
	return h.mustList(id)
}

// Thrift limits the size of what is listed only in case it is needed. The zero value sets no limit.
type Thrift struct {
	// Described is for a set such as SUBSET S or 1..N, which costs nothing to use as it is.
	Described float64
	// Computed is for other sets, and for functions, which cost something at each use if they are not listed.
	Computed float64
}

// RequireThrift refuses to compute something for each member of a set, if that is past the present limit.
func (h *Heap) RequireThrift(set ID) {
	size, _ := h.bound(set)
	h.requireWithin(h.Thrift.Computed, set, size)
}

func (h *Heap) requireWithin(limit float64, set ID, size float64) {
	if limit > 0 && size >= limit {
		Refusef("%s is too large to list in case it is needed", h.Show(set))
	}
}

// ListUpTo lists a symbolic set if it is sure to have at most limit members.
// It returns any other value as it is.
func (h *Heap) ListUpTo(id ID, limit float64) ID {
	if !h.IsSymbolic(id) {
		return id
	}
	if listed := h.pairs.get(pairListed, id); listed != None {
		return listed
	}
	if size, _ := h.bound(id); size > limit {
		return id
	}
	return h.mustList(id)
}

// TryToList is ListUpTo for a set whose members may not be needed, so it leaves one symbolic if finding them fails.
func (h *Heap) TryToList(id ID, limit int) ID {
	if !h.IsSymbolic(id) {
		return id
	}
	if listed := h.pairs.get(pairListed, id); listed != None {
		return listed
	}
	return h.attemptToList(id, limit)
}

func (h *Heap) attemptToList(set ID, limit int) ID {
	_ = h.attempt(func() { set = h.ListUpTo(set, float64(limit)) }) // it fails again if they are needed
	return set
}

func (h *Heap) mustList(set ID) ID {
	h.Expect(set, KindSet)
	return h.pairs.Remember(pairListed, set, func() ID {
		if size, exact := h.bound(set); exact && size > MaxEnumerated {
			h.refuse(set, size)
		}
		if h.form(set) == formUnion {
			parts := h.Items(set)
			return h.Union(h.Listed(parts[0]), h.Listed(parts[1]))
		}
		if parts := h.Items(set); h.form(set) == formRange && parts[0] == Index(1) && parts[1].IsSmallInt() {
			return h.positions(int(parts[1].SmallInt()))
		}
		mark := h.Mark()
		h.Each(set, func(member ID) bool { h.Push(member); return true })
		return h.PopSorted(mark)
	})
}

// Listed lists a set, or fails.
func (h *Heap) Listed(set ID) ID {
	if set.IsListed() {
		return set
	}
	return h.mustList(set)
}

func (h *Heap) refuse(set ID, size float64) {
	if size == infinite {
		Refusef("cannot enumerate the infinite set %s", h.Show(set))
	}
	Refusef("cannot enumerate %s: it has %.3g members, and the limit is %d", h.Show(set), size, MaxEnumerated)
}

// Each yields a set's members in order until yield returns false, and reports whether it got through.
func (h *Heap) Each(set ID, yield func(ID) bool) bool {
	size, exact := h.bound(set)
	if size == 0 {
		return true
	}
	if set.IsListed() || h.form(set) == formUnion {
		for _, member := range h.Members(set) {
			if !yield(member) {
				return false
			}
		}
		return true
	}
	f, parts := h.form(set), h.Items(set)
	if exact && size > MaxEnumerated && (f != formRange || size > maxRange) {
		h.refuse(set, size)
	}
	switch f {
	case formRange:
		for i := range int64(size) {
			if h.Poll(); !yield(h.Int(h.AsInt(parts[0]) + i)) {
				return false
			}
		}
		return true
	case formSequences:
		if !h.Each(parts[0], func(ID) bool { return false }) {
			h.refuse(set, infinite)
		}
		return yield(h.EmptyTuple)
	case formPowerset:
		return h.eachSubset(set, h.Members(parts[0]), yield)
	case formFunctions:
		factors := make([]ID, len(h.Counted(parts[0])))
		for i := range factors {
			factors[i] = parts[1]
		}
		return h.eachChoice(set, h.shapeOf(h.Listed(parts[0])), factors, yield)
	case formProduct:
		return h.eachChoice(set, parts[0], parts[1:], yield)
	case formIntersect:
		a, _ := h.bound(parts[0])
		if b, _ := h.bound(parts[1]); b < a {
			parts = []ID{parts[1], parts[0]}
		}
		return h.Each(parts[0], func(x ID) bool { return !h.Contains(parts[1], x) || yield(x) })
	case formDifference:
		return h.Each(parts[0], func(x ID) bool { return h.Contains(parts[1], x) || yield(x) })
	}
	return h.Each(parts[0], func(x ID) bool { return !h.passes(parts, x) || yield(x) })
}

func (h *Heap) eachSubset(set ID, members []ID, yield func(ID) bool) bool {
	if size, _ := h.bound(h.Powerset(h.Set(members...))); size > MaxEnumerated {
		h.refuse(set, size)
	}
	for size := range len(members) + 1 {
		if !h.EachCombination(members, size, yield) {
			return false
		}
	}
	return true
}

// EachCombination yields, in order, the sets of size of the sorted members.
func (h *Heap) EachCombination(members []ID, size int, yield func(ID) bool) bool {
	chosen := make([]ID, size)
	var fill func(at, from int) bool
	fill = func(at, from int) bool {
		if at == size {
			h.Poll()
			return yield(h.intern(setTag, 0, chosen))
		}
		for i := from; i <= len(members)-(size-at); i++ {
			if chosen[at] = members[i]; !fill(at+1, i+1) {
				return false
			}
		}
		return true
	}
	return fill(0, 0)
}

func (h *Heap) eachChoice(set, domain ID, factors []ID, yield func(ID) bool) bool {
	options, size := make([][]ID, len(factors)), 1.0
	for i, factor := range factors {
		options[i] = h.Members(factor)
		size *= float64(len(options[i]))
	}
	if size > MaxEnumerated {
		h.refuse(set, size)
	}
	chosen := make([]ID, len(factors))
	var fill func(at int) bool
	fill = func(at int) bool {
		if at == len(chosen) {
			h.Poll()
			return yield(h.intern(functionTag, domain, chosen))
		}
		for _, option := range options[at] {
			if chosen[at] = option; !fill(at + 1) {
				return false
			}
		}
		return true
	}
	return fill(0)
}
