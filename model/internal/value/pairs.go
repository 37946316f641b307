package value

import "github.com/lockstep/lockstep/model/internal/flat"

// PairCache remembers recent results of operations on two IDs. The zero value is empty.
type PairCache struct {
	entries []pairEntry
	misses  int
}

type pairEntry struct{ a, b, result ID }

// In a heap's own cache the first ID is a value, or one of these, which name an operation on the second.
const (
	pairPlain = boolTag + iota
	pairListed
	pairTidy
	pairCountable
	pairSetSketch
	pairListSketch
)

const maxPairs = 1 << 18

func (c *PairCache) slot(a, b ID) *pairEntry {
	return &c.entries[int((uint64(a)<<32|uint64(b))*0x9E3779B97F4A7C15>>40)&(len(c.entries)-1)]
}

func (c *PairCache) get(a, b ID) ID {
	if len(c.entries) > 0 {
		if entry := c.slot(a, b); entry.a == a && entry.b == b {
			return entry.result
		}
	}
	return None
}

func (c *PairCache) put(a, b, result ID) ID {
	if c.misses++; c.misses > len(c.entries) && len(c.entries) < maxPairs {
		c.entries, c.misses = make([]pairEntry, max(256, 4*len(c.entries))), 0
		flat.Touch(c.entries)
	}
	*c.slot(a, b) = pairEntry{a, b, result}
	return result
}

// Remember returns the result for a and b, computing it if it is not at hand.
func (c *PairCache) Remember(a, b ID, compute func() ID) ID {
	if result := c.get(a, b); result != None {
		return result
	}
	return c.put(a, b, compute())
}
