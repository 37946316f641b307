package flat

// Bit reports whether bit i of a list of words is set.
func Bit(words []uint64, i int) bool { return words[i>>6]>>(i&63)&1 != 0 }

// SetBit sets bit i of a list of words.
func SetBit(words []uint64, i int) { words[i>>6] |= 1 << (i & 63) }
