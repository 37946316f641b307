package search

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/lockstep/lockstep/model/internal/disk"
)

// A round that is cut short is lost, and a partition's offers are sifted in memory. So both the time and the size of a round are bounded.

// roundTime is how long a round should take at most: until a checkpoint is due, and well short of a time limit.
func roundTime(ctx context.Context, checkpointEvery time.Duration) time.Duration {
	if deadline, isSet := ctx.Deadline(); isSet {
		return min(checkpointEvery, time.Until(deadline)/2)
	}
	return checkpointEvery
}

// pace foretells how far a round gets. Only its first phase can end early, and the checks of a later one may take far longer.
type pace struct {
	PerSecond float64 // states, in the last round
	Largest   int     // round so far
}

func (p *pace) learn(states int, spent time.Duration) {
	p.PerSecond = float64(states) / max(spent, time.Microsecond).Seconds()
	p.Largest = max(p.Largest, states)
}

func (p *pace) statesIn(allowed time.Duration) int {
	// A small round says little about a large one.
	const growth = 8
	return int(min(p.PerSecond*allowed.Seconds(), growth*float64(p.Largest)))
}

// quota says when a round has taken on enough. The rest of its batches wait for the next.
type quota struct {
	allowed   time.Duration
	mostWords int // of one partition's offers

	mu    sync.Mutex
	words map[int]int // by partition
}

// newQuota is for partitions that are sifted in about so many bytes.
func newQuota(allowed time.Duration, sifterBytes int) *quota {
	const bytesPerWord = 32 // the offer itself, and what is made of it
	return &quota{allowed: allowed, mostWords: sifterBytes / bytesPerWord, words: map[int]int{}}
}

func noQuota() *quota { return newQuota(math.MaxInt64, math.MaxInt) }

// likelyCandidates is how many a round can have if they are spread evenly. A cluster learns too late that there were more.
func (q *quota) likelyCandidates(partitions int) int {
	return q.mostWords / disk.MostOfferWords * partitions
}

// isUsedUp counts a batch's offers. They may all go to one partition, as when many steps lead to one state.
func (q *quota) isUsedUp(offers []offer, spent time.Duration) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	isFull := false
	for _, offer := range offers {
		q.words[offer.Partition] += offer.Words
		isFull = isFull || q.words[offer.Partition] >= q.mostWords
	}
	return isFull || spent >= q.allowed
}
