package value

// shapeOf returns what a function stores for a listed domain: None for 1..n.
func (h *Heap) shapeOf(domain ID) ID {
	n := h.Length(domain)
	if n == 0 {
		return None
	}
	if first, last := h.ends(domain); first == Index(1) && last == Index(n) {
		return None
	}
	return domain
}

// PopTuple ends a list as the sequence of its items.
func (h *Heap) PopTuple(mark int) ID { return h.intern(functionTag, None, h.Pop(mark)) }

// PopFunction ends a list as the results of a function on a listed domain, in that domain's order.
func (h *Heap) PopFunction(mark int, domain ID) ID {
	return h.intern(functionTag, h.shapeOf(domain), h.Pop(mark))
}

// PopPairs ends a list of alternating keys and results, in any order, as a
// function. Of two results for one key, the first counts.
func (h *Heap) PopPairs(mark int) ID {
	end := h.Mark()
	for i := mark; i < end; i += 2 {
		h.Push(h.stack[i])
	}
	domain := h.PopSet(end)
	keys := h.Items(domain)
	h.PushAll(keys)
	for i := end - 2; i >= mark; i -= 2 {
		position := h.Position(keys, h.stack[i])
		h.stack[end+position] = h.stack[i+1]
	}
	f := h.PopFunction(end, domain)
	h.Pop(mark)
	return f
}

// Tuple returns the sequence of items.
func (h *Heap) Tuple(items ...ID) ID { return h.intern(functionTag, None, items) }

// Domain is TLA+'s DOMAIN. The result is listed.
func (h *Heap) Domain(f ID) ID {
	if !f.IsFunction() {
		h.Expect(f, KindFunction)
	}
	if domain := h.StoredDomain(f); domain != None {
		return domain
	}
	return h.positions(h.Length(f))
}

// DomainOfAny is Domain for rules too, whose domains are symbolic.
func (h *Heap) DomainOfAny(f ID) ID {
	if h.IsRule(f) {
		return h.ruleDomain(f)
	}
	return h.Domain(f)
}

// Locate returns the index of f[key] among f's results, or -1.
func (h *Heap) Locate(f, key ID) int {
	if !f.IsFunction() {
		h.Expect(f, KindFunction)
	}
	n := h.node(f)
	if n.about != None {
		if n.isLong() {
			return h.position(n.about, key)
		}
		return h.Position(h.node(n.about).items(), key)
	}
	if i := uint32(key - Index(1)); i < uint32(n.size()) {
		return int(i)
	}
	return -1
}

// MustLocate is Locate for a key that has to be there.
func (h *Heap) MustLocate(f, key ID) int {
	if !f.IsFunction() {
		h.RefuseRule(f)
		Failf("cannot apply %s to %s: it is not a function", h.Show(f), h.Show(key))
	}
	i := h.Locate(f, key)
	if i < 0 {
		h.RefuseIfUnlisted(h.InDomain(f, key))
		h.failOutside(f, key)
	}
	return i
}

func (h *Heap) failOutside(f, key ID) {
	Failf("%s is not in the domain of %s", h.Show(key), h.Show(f))
}

// Apply returns f[key].
func (h *Heap) Apply(f, key ID) ID {
	if h.IsRule(f) {
		return h.applyRule(f, key)
	}
	return h.ItemAt(f, h.MustLocate(f, key))
}

// Replace returns f with its i-th result changed.
func (h *Heap) Replace(f ID, i int, result ID) ID {
	n := h.node(f)
	if n.isLong() {
		return h.splice(f, n.about, i, i+1, result)
	}
	results := n.items()
	if results[i] == result {
		return f
	}
	mark := h.Mark()
	h.PushAll(results)
	h.stack[mark+i] = result
	return h.intern(functionTag, n.about, h.Pop(mark))
}

// Merge is TLC's f @@ g.
func (h *Heap) Merge(f, g ID) ID {
	added := h.Difference(h.Domain(g), h.Domain(f))
	if added == h.EmptySet {
		return f
	}
	domain := h.Union(h.Domain(f), added)
	switch {
	case h.dwarfs(f, g):
		return h.mergeInto(f, g, domain, false)
	case h.dwarfs(g, f):
		return h.mergeInto(g, f, domain, true)
	}
	firstKeys, first := h.Items(h.Domain(f)), h.Items(f)
	secondKeys, second := h.Items(h.Domain(g)), h.Items(g)
	mark := h.Mark()
	for _, key := range h.Items(domain) {
		var result ID
		if len(secondKeys) > 0 && secondKeys[0] == key {
			result, secondKeys, second = second[0], secondKeys[1:], second[1:]
		}
		if len(firstKeys) > 0 && firstKeys[0] == key {
			result, firstKeys, first = first[0], firstKeys[1:], first[1:]
		}
		h.Push(result)
	}
	return h.PopFunction(mark, domain)
}

// mergeInto is Merge for a long function and one with few points. Their keys together are domain.
func (h *Heap) mergeInto(long, few, domain ID, fewComeFirst bool) ID {
	results := h.root(long)
	for i, key := range h.Items(h.Domain(few)) {
		at := h.position(domain, key)
		result := h.Items(few)[i : i+1]
		if h.Locate(long, key) < 0 {
			results = h.spliceTree(results, at, at, result)
		} else if fewComeFirst {
			results = h.spliceTree(results, at, at+1, result)
		}
	}
	return h.internTree(functionTag, h.shapeOf(domain), results)
}
