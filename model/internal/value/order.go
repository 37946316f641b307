package value

import "slices"

// Parts that cannot be listed are sorted by their IDs, which differ from one worker or use
// to the next. A set has an order only if no such part decides which member comes first.

// HasOrder reports whether a set is sure to have an order, without listing it.
func (h *Heap) HasOrder(set ID) bool {
	return !h.mayHaveOpaqueMembers(set) || set.IsListed() && h.IsTidy(set)
}

func (h *Heap) mayHaveOpaqueMembers(set ID) bool {
	if h.MayHoldOpaque() && h.IsSymbolic(set) {
		return slices.ContainsFunc(h.operands(set), h.mayHaveOpaqueMembers)
	}
	return set.IsListed() && h.IsOpaque(set)
}

// RequireOrder refuses a set that has no order.
func (h *Heap) RequireOrder(set ID) {
	if !h.HasOrder(set) && !h.HasOrder(h.Listed(set)) {
		Refusef("cannot put the members of %s in order, as parts of them cannot be listed", h.Show(set))
	}
}

// Ordered is Counted for an operation that depends on the order of the members too.
func (h *Heap) Ordered(set ID) []ID {
	members := h.Counted(set)
	h.RequireOrder(set)
	return members
}
