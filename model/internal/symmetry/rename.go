package symmetry

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
)

// permutation gives each point's image.
type permutation struct {
	images [MaxPoints]uint8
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
	if int(id) < len(r.ofPoint) {
		if point := r.ofPoint[id].points & p.moved; point != 0 {
			return r.names[p.images[point.first()]]
		}
		return id
	}
	if id.IsScalar() {
		return id
	}
	points := r.of(id).points
	if points&p.moved == 0 {
		return id
	}
	if points.size()*imageBits > 64 {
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
	if id.IsListed() {
		return r.renameSet(id, p)
	}
	h := r.heap
	domain, items := h.Shape(id)
	mark := h.Mark()
	if domain == value.None || r.of(domain).points&p.moved == 0 {
		for _, item := range items {
			h.Push(r.rename(item, p))
		}
	} else if !r.pushRearranged(id, domain, p) {
		renamed := r.rename(domain, p)
		r.pushRearranged(id, renamed, p)
		return h.PopFunction(mark, renamed)
	}
	if slices.Equal(h.Since(mark), items) {
		h.Pop(mark)
		return id
	}
	if domain == value.None {
		return h.PopTuple(mark)
	}
	return h.PopFunction(mark, domain)
}

// pushRearranged pushes a function's renamed results, in the order that their renamed keys have in a domain.
// If one of those is not in the domain, it pushes nothing and returns false.
func (r *renamer) pushRearranged(f, domain value.ID, p *permutation) bool {
	h := r.heap
	oldDomain, items := h.Shape(f)
	newKeys, mark := h.Items(domain), h.Mark()
	h.PushAll(items)
	for i, key := range h.Items(oldDomain) {
		position := h.Position(newKeys, r.rename(key, p))
		if position < 0 {
			h.Pop(mark)
			return false
		}
		result := r.rename(items[i], p)
		h.Since(mark)[position] = result
	}
	return true
}

// renameSet sorts and stores nothing if the set keeps its members, as it does when twins are swapped.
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
