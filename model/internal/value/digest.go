package value

import (
	"encoding/binary"
	"math/bits"
)

// digest stands for a list of words in a Hash. That of two lists end to end follows from the digest of
// each, so a long value's is the same for all its trees, and costs only what is new in a tree.
//
// It is the value at four points, modulo a prime of 61 bits, of the polynomial that has the words as its
// coefficients. Two lists of n words agree at a random point with a chance of at most n in 2^61, so
// for 100 million items they agree at all four with a chance of less than one in 2^128.
type digest [len(points)]struct {
	sum   uint64
	shift uint64 // the point, to the power of the list's length
}

const prime = 1<<61 - 1

// points come from the digits of pi. Stored files depend on them.
var points = [...]uint64{0x043F6A8885A308D3, 0x13198A2E03707344, 0x04093822299F31D0, 0x082EFA98EC4E6C89}

// multiplyAdd returns a*b + c modulo the prime, which all three are below.
func multiplyAdd(a, b, c uint64) uint64 {
	high, low := bits.Mul64(a, b)
	sum := (high<<3 | low>>61) + low&prime + c
	sum = sum>>61 + sum&prime
	if sum >= prime {
		sum -= prime
	}
	return sum
}

// digestOf takes words of four bytes.
func digestOf(words []byte) (d digest) {
	for i := range d {
		d[i].shift = 1
	}
	for ; len(words) > 0; words = words[4:] {
		word := uint64(binary.LittleEndian.Uint32(words))
		for i, point := range points {
			d[i].sum = multiplyAdd(d[i].sum, point, word)
			d[i].shift = multiplyAdd(d[i].shift, point, 0)
		}
	}
	return d
}

func (d digest) followedBy(next digest) digest {
	for i := range d {
		d[i].sum = multiplyAdd(d[i].sum, next[i].shift, next[i].sum)
		d[i].shift = multiplyAdd(d[i].shift, next[i].shift, 0)
	}
	return d
}

// appendDigest adds what tells the items of a long value.
func (p *Packer) appendDigest(long ID) {
	for _, at := range p.digest(p.heap.root(long)) {
		p.bytes = binary.LittleEndian.AppendUint64(p.bytes, at.sum)
	}
	p.bytes = binary.LittleEndian.AppendUint32(p.bytes, uint32(p.heap.Length(long)))
}

func (p *Packer) digest(t tree) digest {
	d, isKnown := p.digests[t]
	if isKnown {
		return d
	}
	if p.heap.isLeaf(t) {
		start := len(p.bytes)
		for _, item := range p.heap.leafItems(t) {
			p.appendContent(item)
		}
		d = digestOf(p.bytes[start:])
		p.bytes = p.bytes[:start]
	} else {
		left, right := p.heap.halves(t)
		d = p.digest(left).followedBy(p.digest(right))
	}
	const entryBytes = 128
	p.heap.budget.Charge(entryBytes)
	p.digests[t] = d
	return d
}
