package flat

import "math/bits"

// Mix folds a word into a hash.
func Mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word^0xA0761D6478BD642F, 0xE7037ED1A0B428DB)
	return high ^ low
}

// Hash hashes a list of words. Tables compare contents too, so a collision only costs time.
func Hash[T ~uint32](seed uint64, words []T) uint64 {
	hash := Mix(seed, uint64(len(words))<<40)
	for ; len(words) >= 4; words = words[4:] {
		high, low := bits.Mul64(hash^(uint64(words[0])|uint64(words[1])<<32), 0x8EBC6AF09C88C6E3^(uint64(words[2])|uint64(words[3])<<32))
		hash = high ^ low
	}
	if len(words) >= 2 {
		hash, words = Mix(hash, uint64(words[0])|uint64(words[1])<<32), words[2:]
	}
	if len(words) == 1 {
		return Mix(hash, uint64(words[0]))
	}
	return Mix(hash, 0)
}

// Place puts an entry into an open-addressed table, at or after the slot that
// its upper half selects, and returns where it went.
func Place(table []uint64, entry uint64) uint32 {
	mask := uint32(len(table) - 1)
	slot := uint32(entry>>32) & mask
	for table[slot] != 0 {
		slot = (slot + 1) & mask
	}
	table[slot] = entry
	return slot
}
