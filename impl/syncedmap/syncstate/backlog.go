package syncstate

// changeOverhead is roughly what a waiting change costs beside its key and value.
const changeOverhead = 128

// A change is an event on its way to OnApply.
type change[V any] struct {
	key     string
	entry   entry[V]
	existed bool // the key had a value before
}

func (c change[V]) bytes() int { return changeOverhead + len(c.key) + c.entry.size }

// fleeting reports whether a merged change deletes a key that OnApply never saw.
func (c change[V]) fleeting() bool { return !c.existed && !c.entry.present() }

// A backlog holds changes in order up to a limit in bytes, and beyond that only
// the latest of each key. Those share their values with the cache, so memory
// grows with the number of keys, never with the number of changes.
type backlog[V any] struct {
	limit int

	queue         []change[V]
	overflow      orderedMap[change[V]] // all later than the queue's
	bytes         int                   // of both
	fleetingBytes int
	merged        uint64 // changes that a later one replaced
}

func (b *backlog[V]) len() int { return len(b.queue) + b.overflow.len() }

func (b *backlog[V]) push(c change[V]) {
	if b.overflow.len() == 0 && b.bytes+c.bytes() <= b.limit {
		b.queue = append(b.queue, c)
		b.count(c, +1)
		return
	}
	if earlier, found := b.overflow.get(c.key); found {
		c.existed = earlier.existed
		b.count(earlier, -1)
		b.merged++
	}
	// Keys that come and go have no bound, so their deletes get one.
	if c.fleeting() && b.fleetingBytes+c.bytes() > b.limit {
		b.overflow.delete(c.key)
		b.merged++
		return
	}
	b.overflow.set(c.key, c)
	b.count(c, +1)
}

func (b *backlog[V]) pop() (c change[V], found bool) {
	if len(b.queue) > 0 {
		c = b.queue[0]
		b.queue[0] = change[V]{} // so that its value can be collected
		b.queue = b.queue[1:]
	} else {
		c, found = b.overflow.first()
		if !found {
			b.queue = nil
			return c, false
		}
		b.overflow.delete(c.key)
	}
	b.count(c, -1)
	return c, true
}

func (b *backlog[V]) count(c change[V], sign int) {
	b.bytes += sign * c.bytes()
	if c.fleeting() {
		b.fleetingBytes += sign * c.bytes()
	}
}
