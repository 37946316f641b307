package value

import (
	"unsafe"

	"github.com/lockstep/lockstep/model/internal/flat"
)

// tree is a list of items, as an AVL tree with a few items in each leaf. Trees are interned
// and never change, so one that is made from another shares all but a path with it.
//
// One list has many trees, depending on how it was built. They all have one hash.
type tree ID

const noTree tree = 0

// A tree's node is a box, whose form is formTree plus its height. Its
// words are these, and then a leaf's items or a branch's two trees.
const (
	treeSize = iota
	treeHashLow
	treeHashHigh
	treeWords
)

const largestLeaf = 32

// hashBase is the base of a polynomial in the items, whose value for two lists end to end follows from its value for each.
const hashBase = 0x9E3779B97F4A7C15

func (s *Store) word(t tree, i uintptr) ID {
	return *(*ID)(unsafe.Add(unsafe.Pointer(s.node(ID(t))), 4*(headerWords+i)))
}

func (s *Store) size(t tree) int { return int(s.word(t, treeSize)) }

func (s *Store) height(t tree) int { return int(s.form(ID(t)) - formTree) }

func (s *Store) isLeaf(t tree) bool { return s.form(ID(t)) == formTree }

func (s *Store) leafItems(t tree) []ID { return s.node(ID(t)).items()[treeWords:] }

func (s *Store) halves(t tree) (left, right tree) {
	return tree(s.word(t, treeWords)), tree(s.word(t, treeWords+1))
}

func (s *Store) treeHash(t tree) uint64 {
	return uint64(s.word(t, treeHashHigh))<<32 | uint64(s.word(t, treeHashLow))
}

func (h *Heap) newTree(height, size int, hash uint64, parts ...ID) tree {
	var space [treeWords + largestLeaf]ID
	words := append(space[:0], ID(size), ID(hash), ID(hash>>32))
	return tree(h.box(formTree+form(height), append(words, parts...)...))
}

func (h *Heap) leaf(items []ID) tree {
	var hash uint64
	for _, item := range items {
		hash = hash*hashBase + flat.Mix(0, uint64(item))
	}
	return h.newTree(0, len(items), hash, items...)
}

// branch is join for trees whose heights differ by at most one.
func (h *Heap) branch(left, right tree) tree {
	size := h.size(left) + h.size(right)
	if size > maxLength {
		panic(Halt{errTooLong})
	}
	hash := h.treeHash(left)*power(hashBase, h.size(right)) + h.treeHash(right)
	return h.newTree(1+max(h.height(left), h.height(right)), size, hash, ID(left), ID(right))
}

func power(base uint64, exponent int) uint64 {
	result := uint64(1)
	for ; exponent > 0; exponent >>= 1 {
		if exponent&1 == 1 {
			result *= base
		}
		base *= base
	}
	return result
}

// join puts two trees end to end.
func (h *Heap) join(left, right tree) tree {
	switch {
	case left == noTree:
		return right
	case right == noTree:
		return left
	case h.height(left) > h.height(right)+1:
		outer, inner := h.halves(left)
		if h.height(inner) > h.height(outer) {
			first, second := h.halves(inner)
			return h.join(h.branch(outer, first), h.join(second, right))
		}
		return h.join(outer, h.join(inner, right))
	case h.height(right) > h.height(left)+1:
		inner, outer := h.halves(right)
		if h.height(inner) > h.height(outer) {
			first, second := h.halves(inner)
			return h.join(h.join(left, first), h.branch(second, outer))
		}
		return h.join(h.join(left, inner), outer)
	}
	return h.branch(left, right)
}

// plant makes a tree of a list. It cuts at round positions, so that lists which differ in few places share most of their trees.
func (h *Heap) plant(items []ID) tree {
	switch {
	case len(items) == 0:
		return noTree
	case len(items) <= h.leafSize:
		return h.leaf(items)
	}
	cut := h.leafSize
	for 2*cut < len(items) {
		cut *= 2
	}
	return h.join(h.plant(items[:cut]), h.plant(items[cut:]))
}

// spliceTree puts items in the place of those from index from up to, but not including, to.
func (h *Heap) spliceTree(t tree, from, to int, items []ID) tree {
	switch {
	case from == to && len(items) == 0:
		return t
	case to-from == h.size(t):
		return h.plant(items)
	case h.isLeaf(t):
		return h.spliceLeaf(t, from, to, items)
	}
	left, right := h.halves(t)
	middle := h.size(left)
	switch {
	case to <= middle:
		return h.join(h.spliceTree(left, from, to, items), right)
	case from >= middle:
		return h.join(left, h.spliceTree(right, from-middle, to-middle, items))
	}
	return h.join(h.spliceTree(left, from, middle, items), h.spliceTree(right, 0, to-middle, nil))
}

func (h *Heap) spliceLeaf(t tree, from, to int, items []ID) tree {
	mark := h.Mark()
	h.pushSpliced(h.leafItems(t), from, to, items)
	all := h.Pop(mark)
	if len(all) <= h.leafSize || to == h.size(t) {
		return h.plant(all)
	}
	// A leaf that grows in its middle is likely to do so again, so both halves get room.
	return h.join(h.plant(all[:len(all)/2]), h.plant(all[len(all)/2:]))
}

func (h *Heap) pushSpliced(old []ID, from, to int, items []ID) {
	h.PushAll(old[:from])
	h.PushAll(items)
	h.PushAll(old[to:])
}

func (s *Store) treeItem(t tree, i int) ID {
	for !s.isLeaf(t) {
		left, right := s.halves(t)
		t = left
		if middle := s.size(left); i >= middle {
			t = right
			i -= middle
		}
	}
	return s.leafItems(t)[i]
}

// appendRange appends the items from index from up to, but not including, to. Either may lie outside the tree.
func (s *Store) appendRange(items []ID, t tree, from, to int) []ID {
	switch {
	case to <= 0 || from >= s.size(t):
		return items
	case s.isLeaf(t):
		return append(items, s.leafItems(t)[max(from, 0):min(to, s.size(t))]...)
	}
	left, right := s.halves(t)
	items = s.appendRange(items, left, from, to)
	return s.appendRange(items, right, from-s.size(left), to-s.size(left))
}

// searchTree is search for a tree.
func (h *Heap) searchTree(t tree, x ID) (int, bool) {
	before := 0
	for !h.isLeaf(t) {
		left, right := h.halves(t)
		t = left
		if h.Compare(h.treeItem(right, 0), x) <= 0 {
			t = right
			before += h.size(left)
		}
	}
	i, found := h.search(h.leafItems(t), x)
	return before + i, found
}

// agreeing compares count items of a from index i with those of b from
// index j, and returns how many are equal before the first that is not.
func (s *Store) agreeing(a tree, i int, b tree, j, count int) int {
	switch {
	case a == b && i == j:
		return count
	case s.height(a) < s.height(b):
		return s.agreeing(b, j, a, i, count)
	case s.isLeaf(a):
		x, y := s.leafItems(a)[i:], s.leafItems(b)[j:]
		same := 0
		for same < count && x[same] == y[same] {
			same++
		}
		return same
	}
	left, right := s.halves(a)
	inLeft := s.size(left) - i
	if inLeft <= 0 {
		return s.agreeing(right, -inLeft, b, j, count)
	}
	same := s.agreeing(left, i, b, j, min(count, inLeft))
	if same == count || same < inLeft {
		return same
	}
	return same + s.agreeing(right, 0, b, j+same, count-same)
}

// fold works something out for each leaf, and combines the results. It remembers those of
// all subtrees under key, so a tree costs only what it does not share with earlier ones.
func (h *Heap) fold(key ID, t tree, ofLeaf func(items []ID) ID, combine func(t tree, left, right ID) ID) ID {
	return h.pairs.Remember(key, ID(t), func() ID {
		if h.isLeaf(t) {
			return ofLeaf(h.leafItems(t))
		}
		left, right := h.halves(t)
		return combine(t, h.fold(key, left, ofLeaf, combine), h.fold(key, right, ofLeaf, combine))
	})
}
