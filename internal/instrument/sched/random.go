package sched

import "sync/atomic"

// random is a SplitMix64 generator. The standard library's generators are instrumented.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	return mix(uint64(*r))
}

func (r *random) below(n int) int { return int(r.next() % uint64(n)) }

func (r *random) oneIn(n int) bool { return r.below(n) == 0 }

// permutation returns the numbers below n in a random order.
func (r *random) permutation(n int) []int {
	order := make([]int, n)
	for i := range order {
		j := r.below(i + 1)
		order[i] = order[j]
		order[j] = i
	}
	return order
}

// mix spreads each bit of x over the whole result.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// combine hashes two numbers into one.
func combine(a, b uint64) uint64 { return mix(mix(a+1) + b) }

// Random returns the next random number of the current task. Each task has numbers of its own,
// so that it draws the same ones when a schedule is shrunk.
func Random() uint64 { return here().current.random.next() }

var seedsOutside atomic.Uint64

// HashSeed is maphash.MakeSeed. Any goroutine may call it: a seed that a package makes
// while it is initialised must also be the same in every process.
func HashSeed() uint64 {
	if Controlled() {
		return Random()
	}
	return mix(seedsOutside.Add(1))
}

// Hash stands in for the hash of hash/maphash, whose keys the runtime draws anew for each process.
func Hash(text string, seed uint64) uint64 {
	hash := combine(seed, uint64(len(text)))
	for len(text) > 0 {
		size := min(8, len(text))
		var word uint64
		for i := range size {
			word = word<<8 | uint64(text[i])
		}
		hash = mix(hash ^ word)
		text = text[size:]
	}
	return hash
}
