package value

// pairCache remembers recent results of operations on two IDs. The first is a
// value or one of the scalars below, which name an operation on the second.
type pairCache struct {
	entries []pairEntry
	misses  int
}

type pairEntry struct{ a, b, result ID }

const (
	pairPlain = boolTag + iota
	pairListed
)

const maxPairs = 1 << 18

func (c *pairCache) slot(a, b ID) *pairEntry {
	return &c.entries[int((uint64(a)<<32|uint64(b))*0x9E3779B97F4A7C15>>40)&(len(c.entries)-1)]
}

func (c *pairCache) get(a, b ID) ID {
	if len(c.entries) > 0 {
		if entry := c.slot(a, b); entry.a == a && entry.b == b {
			return entry.result
		}
	}
	return None
}

func (c *pairCache) put(a, b, result ID) ID {
	if c.misses++; c.misses > len(c.entries) && len(c.entries) < maxPairs {
		c.entries, c.misses = make([]pairEntry, max(256, 4*len(c.entries))), 0
	}
	*c.slot(a, b) = pairEntry{a, b, result}
	return result
}

func (c *pairCache) remember(a, b ID, compute func() ID) ID {
	if result := c.get(a, b); result != None {
		return result
	}
	return c.put(a, b, compute())
}
