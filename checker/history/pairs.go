package history

import "math/bits"

// pairMap maps pairs of numbers to numbers. A search spends much of its time in such
// maps, and Go's own take three times as long to fill. The zero pairMap is empty.
type pairMap struct {
	slots []pairSlot
	count int
}

type pairSlot struct {
	a, b  uint32
	value uint32 // one more than the pair's value, or 0 in a free slot
}

func mix(word uint64) uint64 {
	high, low := bits.Mul64(word^0x2545F4914F6CDD1D, 0x9E3779B97F4A7C15)
	return high ^ low
}

// slot returns the slot that has a pair, or else the free one for it.
func (m *pairMap) slot(a, b uint32) *pairSlot {
	mask := uint64(len(m.slots) - 1)
	for i := mix(uint64(a)<<32 | uint64(b)); ; i++ {
		if slot := &m.slots[i&mask]; slot.value == 0 || slot.a == a && slot.b == b {
			return slot
		}
	}
}

func (m *pairMap) get(a, b uint32) (value uint32, known bool) {
	if m.count == 0 {
		return 0, false
	}
	stored := m.slot(a, b).value
	return stored - 1, stored != 0
}

// add is for a pair that the map lacks.
func (m *pairMap) add(a, b, value uint32) {
	m.count++
	if 3*m.count > 2*len(m.slots) {
		old := m.slots
		m.slots = make([]pairSlot, max(2*len(old), 256))
		for _, slot := range old {
			if slot.value != 0 {
				*m.slot(slot.a, slot.b) = slot
			}
		}
	}
	*m.slot(a, b) = pairSlot{a, b, value + 1}
}
