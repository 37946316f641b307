package history

import (
	"encoding/binary"
	"slices"
)

// order is a sequence of operations that the spec allows. It is immutable.
type order struct {
	previous *order
	last     *operation
	states   setID

	due   int     // it holds the certain operations of lower rank, but not this one
	ahead []int32 // the ranks of the other certain operations that it holds, sorted
	used  bitset  // the ranks of the uncertain operations that it holds
}

func (o *order) holds(op *operation) bool {
	if op.certain {
		return op.rank < o.due || slices.Contains(o.ahead, int32(op.rank))
	}
	return o.used.has(op.rank)
}

// then returns o followed by op, which leads to states.
func (o *order) then(op *operation, states setID) order {
	next := order{previous: o, last: op, states: states, due: o.due, ahead: o.ahead, used: o.used}
	switch {
	case !op.certain:
		next.used = o.used.with(op.rank)
	case op.rank == o.due:
		next.due++
		for len(next.ahead) > 0 && int(next.ahead[0]) == next.due {
			next.due++
			next.ahead = next.ahead[1:]
		}
	default:
		at, _ := slices.BinarySearch(o.ahead, int32(op.rank))
		next.ahead = slices.Insert(slices.Clip(o.ahead), at, int32(op.rank))
	}
	return next
}

// appendKey appends what decides how the order can go on, apart from the uncertain operations that it has used.
func (o *order) appendKey(key []byte) []byte {
	key = binary.AppendUvarint(key, uint64(o.states))
	key = binary.AppendUvarint(key, uint64(o.due))
	for _, rank := range o.ahead {
		key = binary.AppendUvarint(key, uint64(int(rank)-o.due))
	}
	return key
}

// bitset is an immutable set of small numbers.
type bitset []uint64

func (b bitset) has(i int) bool { return i/64 < len(b) && b[i/64]>>(i%64)&1 != 0 }

func (b bitset) with(i int) bitset {
	grown := make(bitset, max(len(b), i/64+1))
	copy(grown, b)
	grown[i/64] |= 1 << (i % 64)
	return grown
}

func (b bitset) within(other bitset) bool {
	if len(b) > len(other) {
		return false // the last word is never empty
	}
	for i, word := range b {
		if word&^other[i] != 0 {
			return false
		}
	}
	return true
}
