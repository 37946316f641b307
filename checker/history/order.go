package history

import (
	"math/bits"
	"slices"
)

// order is a sequence of operations that the spec allows. It grows and shrinks at its end.
type order struct {
	places
	// ahead has the slots of the certain operations that it holds beyond the one that is due.
	ahead bitset
	used  bitset // the ranks of the uncertain operations that it holds
}

// place is an order as it is after one of its operations.
type place struct {
	last   itemID
	states setID
	due    int32 // it holds the certain operations of lower rank, but not this one
}

// places has the empty order, and then one entry for each operation.
type places []place

func (p places) end() place { return p[len(p)-1] }

// add appends an operation, which leads to states. certain lists the certain ones by rank.
func (o *order) add(op *item, states setID, certain []completion) {
	due := o.end().due
	switch {
	case !op.certain:
		o.used.add(op.rank)
	case op.rank != due:
		o.ahead.add(op.slot)
	default:
		for due++; int(due) < len(certain) && o.ahead.has(certain[due].slot); due++ {
			o.ahead.remove(certain[due].slot)
		}
	}
	o.places = append(o.places, place{last: op.id, states: states, due: due})
}

// takeBack undoes the last add, which was given op.
func (o *order) takeBack(op *item, certain []completion) {
	due := o.end().due
	o.places = o.places[:len(o.places)-1]
	switch {
	case !op.certain:
		o.used.remove(op.rank)
	case op.rank != o.end().due:
		o.ahead.remove(op.slot)
	default:
		for _, passed := range certain[op.rank+1 : due] {
			o.ahead.add(passed.slot)
		}
	}
}

// bitset is a set of small numbers. Its last word is never empty.
type bitset []uint64

func (b bitset) has(i int32) bool { return int(i/64) < len(b) && b[i/64]>>(i%64)&1 != 0 }

func (b *bitset) add(i int32) {
	for len(*b) <= int(i/64) {
		*b = append(*b, 0)
	}
	(*b)[i/64] |= 1 << (i % 64)
}

func (b *bitset) remove(i int32) {
	(*b)[i/64] &^= 1 << (i % 64)
	for len(*b) > 0 && (*b)[len(*b)-1] == 0 {
		*b = (*b)[:len(*b)-1]
	}
}

// leastMissing returns the least number that the set lacks.
func (b bitset) leastMissing() int32 {
	i := slices.IndexFunc(b, func(word uint64) bool { return ^word != 0 })
	if i < 0 {
		return int32(64 * len(b))
	}
	return int32(64*i + bits.TrailingZeros64(^b[i]))
}

func (b bitset) within(other bitset) bool {
	if len(b) > len(other) {
		return false
	}
	for i, word := range b {
		if word&^other[i] != 0 {
			return false
		}
	}
	return true
}
