package history

import (
	"math"
	"slices"
)

// item is what a search needs to know of an operation. The items of a search lie side by side, and have no pointers.
type item struct {
	id         itemID
	start      int32 // the index of its call in the history
	transition transitionID
	certain    bool
	rank       int32 // among the certain operations by end, or among the others by start
	slot       int32 // if it is certain, a number that no certain operation that overlaps it has
	twin       int32 // if not, the rank of the latest earlier such operation with the same transition, or noTwin

	// An item that the order lacks is in one of two rings, in the order of the calls. One that is taken
	// out keeps its own links, so items can be put back in the reverse order of their removal.
	previous, next itemID
}

const noTwin = -1

// itemID is an index of items.
type itemID int32

// The first two items head the rings. The operations follow, in the order of their calls.
const (
	certainRing itemID = iota
	uncertainRing
	firstItem
)

func ringOf(certain bool) itemID {
	if certain {
		return certainRing
	}
	return uncertainRing
}

// completion is the end of a certain operation.
type completion struct {
	end  int32 // its index in the history
	item itemID
	slot int32
}

// items holds the operations of a search.
type items []item

func newItems(operations int) items {
	all := make(items, firstItem, int(firstItem)+operations)
	for _, ring := range []itemID{certainRing, uncertainRing} {
		// No completion comes after this start, so a walk along a ring stops at its head.
		all[ring] = item{id: ring, certain: ring == certainRing, start: math.MaxInt32, previous: ring, next: ring}
	}
	return all
}

// add appends an item to the list and to its ring.
func (all *items) add(op item) {
	op.id = itemID(len(*all))
	op.next = ringOf(op.certain)
	op.previous = (*all)[op.next].previous
	*all = append(*all, op)
	all.putBack(&op)
}

// allWaiting returns a copy in which every item is in its ring.
func (all items) allWaiting() items {
	fresh := newItems(len(all))
	for _, op := range all[firstItem:] {
		fresh.add(op)
	}
	return fresh
}

func (all items) remove(op *item) {
	all[op.previous].next = op.next
	all[op.next].previous = op.previous
}

func (all items) putBack(op *item) {
	all[op.previous].next = op.id
	all[op.next].previous = op.id
}

// rankCertain gives the certain items their ranks and slots, and lists their completions by rank.
func (all items) rankCertain(operations []*operation) []completion {
	keys := make([]uint64, 0, len(operations)) // these sort several times as fast as structs
	for i, op := range operations {
		if op.certain {
			keys = append(keys, uint64(op.end)<<32|uint64(firstItem+itemID(i)))
		}
	}
	slices.Sort(keys)
	completions := make([]completion, len(keys))
	var taken bitset
	called := &all[all[certainRing].next]
	for rank, key := range keys {
		end, op := int32(key>>32), &all[uint32(key)]
		for ; called.start < end; called = &all[called.next] {
			called.slot = taken.leastMissing()
			taken.add(called.slot)
		}
		taken.remove(op.slot)
		op.rank = int32(rank)
		completions[rank] = completion{end: end, item: op.id, slot: op.slot}
	}
	return completions
}
