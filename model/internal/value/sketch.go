package value

import "slices"

// A sketch is a value with each scalar replaced by one that stands for its kind. A set of
// many members has a sketch of few, and shows at a glance that a value can be compared with them all.

// sketch returns a value's sketch, which its node keeps once it is known.
func (h *Heap) sketch(id ID) ID {
	switch {
	case id.IsScalar():
		return id&^scalarMask | 1
	case id.isBoxed() && h.form(id) == formInt:
		return h.sketch(Index(0))
	case id.isBoxed():
		return h.Any()
	}
	n := h.node(id)
	if known := n.sketch.Load(); known != 0 {
		return ID(known)
	}
	var sketch ID
	switch {
	case id.IsFunction() && n.isLong():
		results := h.fold(pairListSketch, h.root(id), h.sketchLeaf, h.joinSketches)
		sketch = h.internTree(functionTag, n.about, tree(results))
	case id.IsFunction():
		sketch = h.intern(functionTag, n.about, h.Pop(h.pushSketches(n.items())))
	case n.isLong():
		sketch = h.fold(pairSetSketch, h.root(id), h.sketchMembers, h.uniteSketches)
	default:
		sketch = h.sketchMembers(n.items())
	}
	n.sketch.Store(uint32(sketch))
	return sketch
}

func (h *Heap) pushSketches(items []ID) (mark int) {
	mark = h.Mark()
	for _, item := range items {
		h.Push(h.sketch(item))
	}
	return mark
}

func (h *Heap) sketchLeaf(items []ID) ID { return ID(h.leaf(h.Pop(h.pushSketches(items)))) }

func (h *Heap) joinSketches(_ tree, left, right ID) ID { return ID(h.branch(tree(left), tree(right))) }

func (h *Heap) sketchMembers(members []ID) ID { return h.popSketchedSet(h.pushSketches(members)) }

func (h *Heap) uniteSketches(_ tree, left, right ID) ID {
	mark := h.Mark()
	h.PushAll(h.Items(left))
	h.PushAll(h.Items(right))
	return h.popSketchedSet(mark)
}

func (h *Heap) popSketchedSet(mark int) ID {
	// Sketches are never shown, so any order serves.
	slices.Sort(h.Since(mark))
	return h.intern(setTag, sketchedSet, slices.Compact(h.Pop(mark)))
}

// sketchedSet keeps the sketches of sets apart from true sets, which are in another order.
const sketchedSet = True

// isComparableWithMembers reports whether x is sure to be equal to or apart from each member of a listed set.
func (h *Heap) isComparableWithMembers(set, x ID) bool {
	members, member := h.sketch(set), h.sketch(x)
	return h.fitting.Remember(members, member, func() ID { return Bool(!h.clashesWithAny(h.Items(members), member)) }) == True
}

func (h *Heap) clashesWithAny(sketches []ID, other ID) bool {
	return slices.ContainsFunc(sketches, func(sketch ID) bool { return h.clash(sketch, other) })
}

// clash reports whether there may be values with these sketches that cannot be compared.
func (h *Heap) clash(a, b ID) bool {
	switch {
	case a.IsModelValue(), b.IsModelValue():
		return false
	case !StoredAlike(a, b):
		return !a.IsScalar() || a != b
	}
	return h.clashing.Remember(a, b, func() ID { return Bool(h.partsClash(a, b)) }) == True
}

func (h *Heap) partsClash(a, b ID) bool {
	switch {
	case a.IsListed():
		return slices.ContainsFunc(h.Items(a), func(member ID) bool { return h.clashesWithAny(h.Items(b), member) })
	case h.Domain(a) != h.Domain(b):
		return !h.apart(h.Domain(a), h.Domain(b))
	}
	return !slices.EqualFunc(h.Items(a), h.Items(b), func(x, y ID) bool { return !h.clash(x, y) })
}
