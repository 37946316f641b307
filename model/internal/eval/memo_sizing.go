package eval

import (
	"math/bits"
	"time"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

const (
	firstMemoSize = 4
	trialMemoSize = 1 << 10 // a table grows to this size on trust
	maxMemoSize   = 1 << 20
	maxMemoBytes  = 64 << 20 // for each evaluator
	firstRest     = 1 << 14
	longestRest   = 1 << 22
)

// sizing decides how large a cache should be, from its hit rate and from how
// long a miss takes. It affects only speed: a cache never changes a result.
type sizing struct {
	steady   bool
	window   int     // misses from one review to the next
	missCost float64 // nanoseconds, a moving average
	lastRest int
	before   float64 // the share of misses before the last growth, or 0
	patience int     // reviews until growing is tried again
	setbacks int
}

func (s *sizing) sample(elapsed time.Duration) {
	const clock, weight = 25, 0.125
	cost := max(float64(elapsed)-clock, 1)
	if s.missCost == 0 {
		s.missCost = min(cost, 1000)
	}
	// A thread that was descheduled must not count for much.
	s.missCost += weight * (min(cost, 8*s.missCost) - s.missCost)
}

// lookUpCost is the nanoseconds that a look-up takes, which depend on the processor cache that the table fits.
func (m *memo) lookUpCost(size int) float64 {
	cost := 2 * float64(len(m.key))
	switch bytes := 4 * size * (len(m.key) + 1); {
	case bytes <= 16<<10:
		return cost + 2
	case bytes <= 256<<10:
		return cost + 8
	case bytes <= 1<<20:
		return cost + 20
	}
	return cost + 45
}

func (m *memo) review() {
	size := len(m.table) / (len(m.key) + 1)
	missing, before := float64(m.window)/float64(m.window+m.hits), m.before
	m.before, m.patience = 0, m.patience-1
	if before > 0 && (before-missing)*m.missCost < m.lookUpCost(size)-m.lookUpCost(size/4) && !m.steady {
		m.setbacks++
		m.patience = 4 << min(m.setbacks, 20)
		m.resize(size / 4)
		return
	}
	affordable := size < maxMemoSize && m.owner.memoBytes < maxMemoBytes && m.fitsLimit()
	promising := missing < 0.9 && missing*m.missCost > 2*(m.lookUpCost(4*size)-m.lookUpCost(size))
	switch {
	case affordable && size < trialMemoSize:
		m.resize(4 * size)
	case affordable && m.patience <= 0 && (promising || missing*m.missCost > 20*m.lookUpCost(4*size)):
		m.before = missing
		m.owner.grownMemos = append(m.owner.grownMemos, m)
		m.resize(4 * size)
	case (1-missing)*m.missCost < m.lookUpCost(size) && !m.steady:
		m.lastRest = min(max(4*m.lastRest, firstRest), longestRest)
		m.resting, m.hits, m.left = m.lastRest, 0, m.window
	default:
		m.hits, m.left = 0, m.window
	}
}

// fitsLimit reports whether the evaluator's caches would be within the run's limit, if this one grew.
func (m *memo) fitsLimit() bool {
	const bytesGained = 3 * 4 // for each word that it has now
	limit := m.owner.run.CacheBytes
	return limit == 0 || m.owner.memoBytes+bytesGained*len(m.table) <= limit
}

// ShrinkCaches gives back the memory of the large caches.
func (e *Evaluator) ShrinkCaches() {
	for _, m := range e.grownMemos {
		m.before = 0
		m.resize(trialMemoSize)
	}
	e.grownMemos = nil
}

func (m *memo) resize(size int) {
	old, budget, width := m.table, m.owner.run.Budget, len(m.key)+1
	m.table, m.shift = flat.Make[value.ID](budget, size*width), uint8(64-bits.TrailingZeros(uint(size)))
	m.hits, m.left, m.window = 0, size, size
	m.owner.memoBytes += 4 * (len(m.table) - len(old))
	budget.Charge(-4 * len(old))
	for ; len(old) > 0; old = old[width:] {
		if old[0] == value.None {
			continue
		}
		var hash uint64
		for i, id := range old[1:width] {
			hash += uint64(id) * factors[i&7]
		}
		copy(m.row(hash), old[:width])
	}
}
