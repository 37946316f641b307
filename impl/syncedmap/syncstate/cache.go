package syncstate

// maxHeldBytes bounds the deltas kept while hydration keeps failing. Any may be
// dropped but the latest, which shows that a hydrate is needed.
const maxHeldBytes = 64 << 20

// An Event tells [Config.OnApply] that a key's cached value changed.
type Event[V any] struct {
	Key     string
	Value   V // zero when Deleted
	Deleted bool
}

// An edit is a decoded change.
type edit[V any] struct {
	key      string
	entry    entry[V]
	revision int64
}

// An update is a decoded delta. It spans the revisions of all its changes, but
// has edits only for the keys that this map sees.
type update[V any] struct {
	first, last int64
	edits       []edit[V]
	bytes       int
}

// A cache is the replica's side of the protocol, with no locks, clock or I/O.
type cache[V any] struct {
	entries   map[string]entry[V]
	revision  int64            // every change up to here is in entries
	ahead     map[string]int64 // keys that show an own write later than revision
	held      []update[V]      // arrived beyond a gap
	heldBytes int
	seen      int64 // the highest revision known to be committed

	recording bool
	events    []Event[V]
}

// behind reports whether a delta has shown a gap that only a hydrate can fill.
func (c *cache[V]) behind() bool { return len(c.held) > 0 }

func (c *cache[V]) put(key string, e entry[V]) {
	c.record(key, c.entries[key], e)
	store(c.entries, key, e)
}

func store[V any](entries map[string]entry[V], key string, e entry[V]) {
	if e.present() {
		entries[key] = e
	} else {
		delete(entries, key)
	}
}

func (c *cache[V]) record(key string, before, after entry[V]) {
	if c.recording && before.sum != after.sum {
		c.events = append(c.events, Event[V]{Key: key, Value: after.value, Deleted: !after.present()})
	}
}

// overlay shows a committed write of this replica before its delta arrives.
func (c *cache[V]) overlay(e edit[V]) {
	c.seen = max(c.seen, e.revision)
	if e.revision > max(c.revision, c.ahead[e.key]) {
		c.ahead[e.key] = e.revision
		c.put(e.key, e.entry)
	}
}

// receive takes a delta from the bus.
func (c *cache[V]) receive(u update[V]) {
	c.seen = max(c.seen, u.last)
	if u.last <= c.revision {
		return
	}
	// Only the next revision may be applied: the cache claims every change up
	// to its revision, and discards snapshots on the strength of that claim.
	if u.first > c.revision+1 {
		c.hold(u)
		return
	}
	for _, e := range u.edits {
		if e.revision >= c.ahead[e.key] {
			delete(c.ahead, e.key)
			c.put(e.key, e.entry)
		}
	}
	c.revision = u.last
}

func (c *cache[V]) hold(u update[V]) {
	if c.heldBytes > maxHeldBytes {
		c.held, c.heldBytes = nil, 0
	}
	c.held = append(c.held, u)
	c.heldBytes += u.bytes
}

// install takes a snapshot, and then the deltas that waited for one.
func (c *cache[V]) install(rows map[string]entry[V], revision int64) {
	if revision >= c.revision {
		c.replace(rows, revision)
	}
	held := c.held
	c.held, c.heldBytes = nil, 0
	for _, u := range held {
		c.receive(u)
	}
}

func (c *cache[V]) replace(rows map[string]entry[V], revision int64) {
	for key, written := range c.ahead {
		if written > revision {
			store(rows, key, c.entries[key])
		} else {
			delete(c.ahead, key)
		}
	}
	if c.recording {
		c.recordDifferences(rows)
	}
	c.entries, c.revision = rows, revision
	c.seen = max(c.seen, revision)
}

func (c *cache[V]) recordDifferences(rows map[string]entry[V]) {
	for key, before := range c.entries {
		c.record(key, before, rows[key])
	}
	for key, after := range rows {
		if !c.entries[key].present() {
			c.record(key, entry[V]{}, after)
		}
	}
}

// forgetRevisions makes the next snapshot count, whatever its revision.
func (c *cache[V]) forgetRevisions() {
	*c = cache[V]{entries: c.entries, ahead: map[string]int64{}, recording: c.recording, events: c.events}
}
