package value

// copies holds flat copies of the long values that a heap has read most lately.
// A copy that is dropped stays valid for whoever still has it.
type copies struct {
	known   map[ID]flatCopy
	words   int // that they take
	longest int
	charged int // the most words so far
}

type flatCopy struct {
	items []ID // nil until it is worth making
	reads int
}

// flatCopy returns a long value's items.
func (h *Heap) flatCopy(long ID) []ID {
	if items := h.copies.known[long].items; items != nil {
		return items
	}
	items := h.appendRange(make([]ID, 0, h.Length(long)), h.root(long), 0, h.Length(long))
	h.keepCopy(long, flatCopy{items: items})
	return items
}

// copyIfOftenRead counts a look-up in a long value. It returns nil until the look-ups have cost about as much as a copy.
func (h *Heap) copyIfOftenRead(long ID) []ID {
	const fewestReads, itemsForARead = 8, 128
	known := h.copies.known[long]
	switch {
	case known.items != nil:
		return known.items
	case known.reads > fewestReads+h.Length(long)/itemsForARead:
		return h.flatCopy(long)
	}
	h.keepCopy(long, flatCopy{reads: known.reads + 1})
	return nil
}

func (h *Heap) keepCopy(long ID, entry flatCopy) {
	const spareWords, entryWords, longestCopies = 1 << 16, 16, 4
	c := &h.copies
	c.longest = max(c.longest, len(entry.items))
	if c.known == nil || c.words > spareWords+longestCopies*c.longest {
		c.known = map[ID]flatCopy{}
		c.words = 0
	}
	before := len(c.known)
	c.known[long] = entry
	c.words += len(entry.items) + entryWords*(len(c.known)-before)
	if c.words > c.charged {
		h.budget.Charge(4 * (c.words - c.charged))
		c.charged = c.words
	}
}

// Cursor makes a run of look-ups in one long function about as quick as in a flat one. The zero value is ready for use.
type Cursor struct {
	function      ID
	keys, results []ID // a sequence has no keys
	next          int  // the index after the last look-up
}

// ApplyLong is Apply for a long function.
func (h *Heap) ApplyLong(c *Cursor, f, key ID) ID {
	if f != c.function {
		return h.moveCursor(c, f, key)
	}
	i := c.next
	switch {
	case c.keys == nil:
		i = int(key - Index(1))
	case i >= len(c.keys) || c.keys[i] != key:
		i = h.Position(c.keys, key)
	}
	if i < 0 || i >= len(c.results) {
		return h.Apply(f, key) // which fails
	}
	c.next = i + 1
	return c.results[i]
}

func (h *Heap) moveCursor(c *Cursor, f, key ID) ID {
	i := h.MustLocate(f, key)
	results := h.copyIfOftenRead(f)
	if results == nil {
		return h.treeItem(h.root(f), i)
	}
	*c = Cursor{function: f, results: results, next: i + 1}
	if domain := h.StoredDomain(f); domain != None {
		c.keys = h.Items(domain)
	}
	return results[i]
}
