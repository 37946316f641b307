package value

import (
	"fmt"

	"github.com/lockstep/lockstep/model/internal/flat"
)

// A set or a function is long if it has more items than its store keeps flat. Its node then has
// a tree in place of its items, so a change to a few of them takes little time and memory.
// Which values are long depends on their length alone, and so no value has both forms.

// maxLength keeps every position a small integer.
const maxLength = intBias - 1

// errTooLong halts a run. As a fault it would come with a trace, whose values are far too large to write out.
var errTooLong = fmt.Errorf("a sequence, a set or a function can have at most %d items", maxLength)

func (n *header) isLong() bool { return n.length < 0 }

func (n *header) size() int { return int(max(n.length, -n.length)) }

// IsLong reports whether a listed set or a function is kept as a tree.
func (s *Store) IsLong(id ID) bool { return s.node(id).isLong() }

// Length returns the number of a listed set's members or a function's results.
func (s *Store) Length(id ID) int { return s.node(id).size() }

func (s *Store) root(long ID) tree { return tree(s.word(tree(long), 0)) }

// dwarfs reports whether a is long, and b so much shorter that a tree is better changed once for each of b's items than made anew.
func (s *Store) dwarfs(a, b ID) bool { return s.IsLong(a) && s.Length(b)*s.leafSize <= s.Length(a) }

// internTree is intern for items that are in a tree. The first tree that a value is given is the one that it keeps.
func (h *Heap) internTree(tag, about ID, t tree) ID {
	if t == noTree {
		return h.intern(tag, about, nil)
	}
	if h.size(t) <= h.flatItems {
		mark := h.Mark()
		h.stack = h.appendRange(h.stack, t, 0, h.size(t))
		return h.intern(tag, about, h.Pop(mark))
	}
	hash := flat.Mix(flat.Mix(uint64(tag)<<4^uint64(about), uint64(h.size(t))), h.treeHash(t))
	return h.insert(hash, tag, about, -int32(h.size(t)), []ID{ID(t)})
}

// hasTree reports whether a long value has the items of a tree of its size.
func (s *Store) hasTree(long ID, t tree) bool {
	return s.agreeing(s.root(long), 0, t, 0, s.size(t)) == s.size(t)
}

// splice returns a value of the same kind as id, with items in the place of those
// from index from up to, but not including, to. The items must not be on the heap's stack.
func (h *Heap) splice(id, about ID, from, to int, items ...ID) ID {
	tag := id &^ addressMask
	if h.IsLong(id) {
		return h.internTree(tag, about, h.spliceTree(h.root(id), from, to, items))
	}
	mark := h.Mark()
	h.pushSpliced(h.node(id).items(), from, to, items)
	return h.intern(tag, about, h.Pop(mark))
}

// ItemAt is Items(id)[i], without the cost of listing a long value.
func (h *Heap) ItemAt(id ID, i int) ID {
	n := h.node(id)
	if !n.isLong() {
		return n.items()[i]
	}
	if items := h.copyIfOftenRead(id); items != nil {
		return items[i]
	}
	return h.treeItem(h.root(id), i)
}

// ends returns the first and the last item of a value that has some.
func (s *Store) ends(id ID) (first, last ID) {
	n := s.node(id)
	if n.isLong() {
		return s.treeItem(s.root(id), 0), s.treeItem(s.root(id), n.size()-1)
	}
	return n.items()[0], n.items()[n.length-1]
}

// searchSet is search for a listed set.
func (h *Heap) searchSet(set, x ID) (int, bool) {
	if h.IsLong(set) {
		return h.searchTree(h.root(set), x)
	}
	return h.search(h.Items(set), x)
}

// position is Position for a listed set.
func (h *Heap) position(set, x ID) int {
	if n := h.node(set); !n.isLong() {
		return h.Position(n.items(), x)
	}
	if members := h.copyIfOftenRead(set); members != nil {
		return h.Position(members, x)
	}
	if i, found := h.searchTree(h.root(set), x); found {
		return i
	}
	return -1
}

// firstLongDifference is firstDifference for two long values.
func (s *Store) firstLongDifference(a, b ID) (ID, ID) {
	i := s.agreeing(s.root(a), 0, s.root(b), 0, s.Length(a))
	return s.treeItem(s.root(a), i), s.treeItem(s.root(b), i)
}

// EachNewItem calls visit with the items of a value and their indexes, in order. It names each
// stretch of a long value to isNew first, by an ID that no value has, and skips it if that says no.
func (h *Heap) EachNewItem(id ID, isNew func(stretch ID) bool, visit func(i int, item ID)) {
	visitAll := func(items []ID, before int) {
		for i, item := range items {
			visit(before+i, item)
		}
	}
	if !h.IsLong(id) {
		visitAll(h.Items(id), 0)
		return
	}
	var walk func(t tree, before int)
	walk = func(t tree, before int) {
		switch {
		case !isNew(ID(t)):
		case h.isLeaf(t):
			visitAll(h.leafItems(t), before)
		default:
			left, right := h.halves(t)
			walk(left, before)
			walk(right, before+h.size(left))
		}
	}
	walk(h.root(id), 0)
}
