package history

import "slices"

// deadEnds remembers the orders that could not be completed, by what decides how an order can go on.
// It has no pointers, since a hard history leaves millions of them for the collector to pass over.
type deadEnds struct {
	buckets []int // each starts a chain of entries
	entries []deadEnd
	words   []uint64 // of the entries' bitsets
	used    span     // of the latest entry, which the next is likely to share
}

type deadEnd struct {
	states      setID
	due         int32
	ahead, used span
	next        int // entries are numbered from 1; 0 ends the chain
}

// span is where a bitset is among the words: its start above its length.
type span uint64

const spanLengthBits = 26 // enough for every int32

func (d *deadEnds) bitset(s span) bitset {
	return d.words[s>>spanLengthBits:][:s%(1<<spanLengthBits)]
}

func (d *deadEnds) store(b bitset) span {
	d.words = append(d.words, b...)
	return span(len(d.words)-len(b))<<spanLengthBits | span(len(b))
}

func (d *deadEnds) bucket(states setID, due int32, ahead bitset) *int {
	hash := mix(uint64(states)<<32 | uint64(due))
	for _, word := range ahead {
		hash = mix(hash ^ word)
	}
	return &d.buckets[hash&uint64(len(d.buckets)-1)]
}

// isAt reports whether o has the same states and certain operations as an entry.
func (d *deadEnds) isAt(e *deadEnd, o *order) bool {
	end := o.end()
	return e.states == end.states && e.due == end.due && slices.Equal(d.bitset(e.ahead), o.ahead)
}

// cover reports whether a dead end got as far as o with only some of o's uncertain
// operations. That order still had the others to spare, so it could do all that o can.
func (d *deadEnds) cover(o *order) bool {
	if len(d.entries) == 0 {
		return false
	}
	for i := *d.bucket(o.end().states, o.end().due, o.ahead); i != 0; i = d.entries[i-1].next {
		if e := &d.entries[i-1]; d.isAt(e, o) && d.bitset(e.used).within(o.used) {
			return true
		}
	}
	return false
}

// add remembers an order in place of those that it covers.
func (d *deadEnds) add(o *order) {
	if len(d.entries) == len(d.buckets) {
		d.grow()
	}
	if !slices.Equal(d.bitset(d.used), o.used) {
		d.used = d.store(o.used)
	}
	bucket := d.bucket(o.end().states, o.end().due, o.ahead)
	for link := bucket; *link != 0; {
		if e := &d.entries[*link-1]; d.isAt(e, o) && o.used.within(d.bitset(e.used)) {
			*link = e.next
		} else {
			link = &e.next
		}
	}
	d.entries = append(d.entries, deadEnd{states: o.end().states, due: o.end().due, ahead: d.store(o.ahead), used: d.used, next: *bucket})
	*bucket = len(d.entries)
}

// grow makes room for as many entries again as are still in a chain.
func (d *deadEnds) grow() {
	count := 0
	for _, i := range d.buckets {
		for ; i != 0; i = d.entries[i-1].next {
			count++
		}
	}
	const fewestBuckets = 64
	size := fewestBuckets
	for size < 2*count {
		size *= 2
	}
	old := *d
	d.buckets = make([]int, size)
	d.entries = make([]deadEnd, 0, size)
	for _, i := range old.buckets {
		for ; i != 0; i = old.entries[i-1].next {
			e := old.entries[i-1]
			bucket := d.bucket(e.states, e.due, d.bitset(e.ahead))
			e.next = *bucket
			d.entries = append(d.entries, e)
			*bucket = len(d.entries)
		}
	}
}
