package symmetry

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
)

// permutation gives each point's image.
type permutation struct {
	images [maxPoints]uint8
	moved  pointSet // the images of the other points are not read
}

func swap(a, b int) (p permutation) {
	p.images[a], p.images[b] = uint8(b), uint8(a)
	p.moved = only(a) | only(b)
	return p
}

func (p *permutation) image(point int) int {
	if p.moved&only(point) == 0 {
		return point
	}
	return int(p.images[point])
}

// renamer is Heap.Permute for groups so large that a permutation seldom comes twice. It stores
// none, and remembers a result by the images of only those points that are in the value.
type renamer struct {
	summaries
	names   []value.ID // of the points
	renamed []renamedValue
}

type renamedValue struct {
	images     uint64
	id, result value.ID
}

const imageBits = 6

func (r *renamer) rename(id value.ID, p *permutation) value.ID {
	points := r.of(id).points
	switch {
	case points&p.moved == 0:
		return id
	case id.IsModelValue():
		return r.names[p.images[points.first()]]
	case points.size()*imageBits > 64:
		return r.renameParts(id, p)
	}
	var images uint64
	for left := points; left != 0; left = left.rest() {
		images = images<<imageBits | uint64(p.image(left.first()))
	}
	if len(r.renamed) != len(r.recent) {
		r.renamed = make([]renamedValue, len(r.recent))
	}
	slot := &r.renamed[int(combine(images, uint64(id))>>40)&(len(r.renamed)-1)]
	if slot.id != id || slot.images != images {
		*slot = renamedValue{images, id, r.renameParts(id, p)}
	}
	return slot.result
}

func (r *renamer) renameParts(id value.ID, p *permutation) value.ID {
	h := r.heap
	domain, items := h.Shape(id)
	mark := h.Mark()
	if id.IsListed() {
		return r.renameSet(id, p)
	}
	if domain == value.None || r.of(domain).points&p.moved == 0 {
		for _, item := range items {
			h.Push(r.rename(item, p))
		}
	} else {
		keys := h.Items(domain)
		domain = r.renameSet(domain, p)
		h.PushAll(items)
		for i, key := range keys {
			position := h.Position(h.Items(domain), r.rename(key, p))
			result := r.rename(items[i], p)
			h.Since(mark)[position] = result
		}
	}
	if old, _ := h.Shape(id); domain == old && slices.Equal(h.Since(mark), items) {
		h.Pop(mark)
		return id
	}
	if domain == value.None {
		return h.PopTuple(mark)
	}
	return h.PopFunction(mark, domain)
}

// renameSet sorts and stores nothing if the set keeps its members, as domains mostly do.
func (r *renamer) renameSet(set value.ID, p *permutation) value.ID {
	h := r.heap
	members, mark := h.Items(set), h.Mark()
	same := true
	for _, member := range members {
		image := r.rename(member, p)
		same = same && (image == member || h.Position(members, image) >= 0)
		h.Push(image)
	}
	if same {
		h.Pop(mark)
		return set
	}
	return h.PopSet(mark)
}
