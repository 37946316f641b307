package value

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/flat"
)

// Permute renames the model values in id by a permutation, which is a function on model values.
func (h *Heap) Permute(id, permutation ID) ID {
	if id.IsModelValue() {
		if i := h.Locate(permutation, id); i >= 0 {
			return h.Items(permutation)[i]
		}
	}
	if id < setTag {
		return id
	}
	if known := h.pairs.get(permutation, id); known != None {
		return known
	}
	return h.pairs.put(permutation, id, h.permuteParts(id, permutation))
}

func (h *Heap) permuteParts(id, permutation ID) ID {
	domain, items := h.Shape(id)
	mark := h.Mark()
	for _, item := range items {
		h.Push(h.Permute(item, permutation))
	}
	if domain == None && slices.Equal(h.Since(mark), items) {
		h.Pop(mark)
		return id
	}
	if id.IsListed() {
		return h.PopSet(mark)
	}
	if domain == None {
		return h.PopTuple(mark)
	}
	renamed, end := h.Permute(domain, permutation), h.Mark()
	h.PushAll(items)
	for i, key := range h.Items(domain) {
		position := h.Position(h.Items(renamed), h.Permute(key, permutation))
		h.stack[end+position] = h.stack[mark+i]
	}
	f := h.PopFunction(end, renamed)
	h.Pop(mark)
	return f
}

// Rank returns a hash of Permute(id, permutation), without sorting or storing that value.
func (h *Heap) Rank(id, permutation ID) ID {
	if id < setTag {
		return h.Permute(id, permutation)
	}
	domain, items := h.Shape(id)
	var sum uint64
	for i, item := range items {
		var key ID
		if domain != None {
			key = h.Permute(h.Items(domain)[i], permutation)
		} else if id.IsFunction() {
			key = Index(i)
		}
		sum += flat.Mix(uint64(key)<<32, uint64(h.Permute(item, permutation)))
	}
	return ID(sum >> 32)
}
