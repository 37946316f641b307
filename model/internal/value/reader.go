package value

import "encoding/binary"

// Table is what a Packer wrote. Reading changes it, and ties it to one store.
type Table []ID

// Shelf is the number under which a table is kept for good. Later tables may refer to
// its trees, and so a log that grows from one table to the next is written about once.
type Shelf int

// NoShelf is for a table that may not last.
const NoShelf Shelf = -1

// home is where a tree is written out.
type home struct {
	shelf Shelf
	ref   ID
}

func (at home) text() string {
	text := binary.LittleEndian.AppendUint64(nil, uint64(at.shelf))
	return string(binary.LittleEndian.AppendUint32(text, uint32(at.ref)))
}

func parseHome(text []byte) home {
	return home{Shelf(binary.LittleEndian.Uint64(text)), ID(binary.LittleEndian.Uint32(text[8:]))}
}

// Reader interns the values of tables in one heap. Its store must order strings and
// model values as the packer's did, and keep as many items flat.
type Reader struct {
	heap *Heap
	open func(Shelf) Table

	homes map[tree]home
	trees map[home]tree
}

// NewReader returns a reader that gets the table on a shelf from open.
func NewReader(heap *Heap, open func(Shelf) Table) *Reader {
	return &Reader{heap: heap, open: open, homes: map[tree]home{}, trees: map[home]tree{}}
}

// Forget is for when the shelves may have other tables than they had.
func (r *Reader) Forget() {
	clear(r.homes)
	clear(r.trees)
}

// Read interns the value that a word refers to, in a table that is on a shelf or on NoShelf.
func (r *Reader) Read(t Table, shelf Shelf, ref ID) ID {
	if !ref.isBoxed() {
		return ref
	}
	entry := t[ref&addressMask:]
	sort := entry[entrySort]
	if sort == sortRead {
		return entry[entryLength] // which now holds the ID
	}
	id := r.intern(t, shelf, entry)
	entry[entrySort] = sortRead
	entry[entryLength] = id
	if shelf != NoShelf && (sort == sortLeaf || sort == sortBranch) {
		r.remember(tree(id), home{shelf, ref})
	}
	return id
}

func (r *Reader) remember(t tree, at home) {
	const entryBytes = 96
	if r.trees[at] == noTree {
		r.heap.budget.Charge(entryBytes)
	}
	r.homes[t] = at
	r.trees[at] = t
}

func (r *Reader) intern(t Table, shelf Shelf, entry []ID) ID {
	h := r.heap
	sort, length := entry[entrySort], entry[entryLength]
	if sort < sortSet {
		return r.internText(sort, bytesOf(entry[entryWords:])[:length])
	}
	items := entry[entryWords:][:length]
	for i, ref := range items {
		items[i] = r.Read(t, shelf, ref)
	}
	domain := r.Read(t, shelf, entry[entryDomain])
	switch sort {
	case sortSet:
		return h.intern(setTag, None, items)
	case sortFunction:
		return h.intern(functionTag, domain, items)
	case sortLongSet:
		return h.internTree(setTag, None, tree(items[0]))
	case sortLongFunction:
		return h.internTree(functionTag, domain, tree(items[0]))
	case sortLeaf:
		return ID(h.leaf(items))
	}
	return ID(h.branch(tree(items[0]), tree(items[1])))
}

func (r *Reader) internText(sort ID, text []byte) ID {
	h := r.heap
	switch sort {
	case sortModelValue:
		return h.ModelValue(string(text))
	case sortString:
		return h.String(string(text))
	case sortDecimal:
		return h.box(formDecimal, h.String(string(text)))
	case sortHome:
		return r.fetch(parseHome(text))
	}
	return h.Int(int64(binary.LittleEndian.Uint64(text)))
}

func (r *Reader) fetch(at home) ID {
	if t := r.trees[at]; t != noTree {
		return ID(t)
	}
	return r.Read(r.open(at.shelf), at.shelf, at.ref)
}
