package value

import "math/rand/v2"

// Draw returns a random member of a set, without listing a set of functions or subsets.
func (h *Heap) Draw(set ID, random *rand.Rand) ID {
	size := h.Size(set)
	if size > 0 && size < infinite && !set.IsListed() {
		parts, mark := h.Items(set), h.Mark()
		switch h.form(set) {
		case formRange:
			return h.Int(h.AsInt(parts[0]) + random.Int64N(int64(min(size, huge))))
		case formPowerset:
			h.RequireOrder(parts[0])
			for _, member := range h.Members(parts[0]) {
				if random.IntN(2) == 0 {
					h.Push(member)
				}
			}
			return h.PopSorted(mark)
		case formFunctions:
			h.RequireOrder(parts[0])
			for range h.Members(parts[0]) {
				h.Push(h.Draw(parts[1], random))
			}
			return h.PopFunction(mark, h.Listed(parts[0]))
		case formProduct:
			for _, factor := range parts[1:] {
				h.Push(h.Draw(factor, random))
			}
			return h.intern(functionTag, parts[0], h.Pop(mark))
		}
	}
	h.RequireOrder(set)
	members := h.Members(set)
	if len(members) == 0 {
		Failf("cannot draw a member of the empty set")
	}
	return members[random.IntN(len(members))]
}
