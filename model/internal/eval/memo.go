package eval

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/model/internal/value"
)

const maxKeyParts = 8

// worthCaching weighs a term's cost against a look-up. A term that reads all
// that the cached term around it reads would only miss when that one does.
func (e *Evaluator) worthCaching(t *term) bool {
	const perPart = 2
	lookUp := e.tuning.LookUpCost
	if t.traits&impure != 0 || t.op == opCall && e.canCall(t.call) || int(t.cost) < lookUp+perPart {
		return false
	}
	inputs, cost := e.inputs(t), lookUp
	for _, p := range inputs {
		cost += perPart + costApply*p.steps()
	}
	if int(t.cost) < cost || t.uses > 1 {
		return int(t.cost) >= cost
	}
	return len(inputs) <= e.tuning.KeyParts &&
		(!e.scope.cached || slices.ContainsFunc(e.scope.inputs, func(p *path) bool { return !slices.Contains(inputs, p) }))
}

// memo caches a term's results on the values of its inputs, in a direct-mapped table.
type memo struct {
	table   []value.ID // rows of a result and its key
	shift   uint8
	resting int // calls that bypass the table before it is tried again
	hits    int
	left    int // misses until the next review
	key     []code
	inner   code
	owner   *Evaluator
	sizing
}

const (
	factor0 = 0x9E3779B97F4A7C15
	factor1 = 0xC2B2AE3D27D4EB4F
	factor2 = 0xD6E8FEB86659FD93
)

var factors = [8]uint64{
	factor0, factor1, factor2, 0xA0761D6478BD642F, 0xE7037ED1A0B428DB, 0x8EBC6AF09C88C6E3, 0x589965CC75374CC3, 0x1D8E4E27C47D124F,
}

// memoize caches inner, the code of t. A steady cache is never bypassed.
func (e *Evaluator) memoize(t *term, inner code, steady bool) code {
	m := &memo{inner: inner, owner: e, sizing: sizing{steady: steady}}
	for _, p := range e.inputs(t) {
		m.key = append(m.key, e.compilePath(p))
	}
	m.resize(firstMemoSize)
	switch len(m.key) {
	case 1:
		return m.withOneKey(m.key[0])
	case 2:
		return m.withTwoKeys(m.key[0], m.key[1])
	}
	return m.withAnyKeys()
}

// withOneKey and its kin stay out of line, since Go inlines no calls in the closure of a function that it has inlined.
//
//go:noinline
func (m *memo) withOneKey(first code) code {
	return closure(func() value.ID {
		if m.resting > 0 {
			m.resting--
			return m.inner.get()
		}
		a := first.get()
		row := (*[2]value.ID)(m.table[2*(uint64(a)*factor0>>(m.shift&63)):])
		if row[1] == a && row[0] != value.None {
			m.hits++
			return row[0]
		}
		result := m.miss()
		*(*[2]value.ID)(m.table[2*(uint64(a)*factor0>>(m.shift&63)):]) = [2]value.ID{result, a}
		return result
	})
}

//go:noinline
func (m *memo) withTwoKeys(first, second code) code {
	return closure(func() value.ID {
		if m.resting > 0 {
			m.resting--
			return m.inner.get()
		}
		a, b := first.get(), second.get()
		hash := uint64(a)*factor0 + uint64(b)*factor1
		row := (*[3]value.ID)(m.table[3*(hash>>(m.shift&63)):])
		if row[1] == a && row[2] == b && row[0] != value.None {
			m.hits++
			return row[0]
		}
		result := m.miss()
		*(*[3]value.ID)(m.table[3*(hash>>(m.shift&63)):]) = [3]value.ID{result, a, b}
		return result
	})
}

//go:noinline
func (m *memo) withAnyKeys() code {
	return closure(func() value.ID {
		if m.resting > 0 {
			m.resting--
			return m.inner.get()
		}
		var buffer [maxKeyParts]value.ID
		var hash uint64
		key := buffer[:0]
		for i, part := range m.key {
			id := part.get()
			key = append(key, id)
			hash += uint64(id) * factors[i&7]
		}
		if row := m.row(hash); row[0] != value.None && slices.Equal(row[1:], key) {
			m.hits++
			return row[0]
		}
		result := m.miss()
		row := m.row(hash)
		row[0] = result
		copy(row[1:], key)
		return result
	})
}

func (m *memo) row(hash uint64) []value.ID {
	width := uint64(len(m.key) + 1)
	return m.table[width*(hash>>(m.shift&63)):][:width]
}

// miss evaluates the term, now and then against the clock. It may resize the table.
func (m *memo) miss() value.ID {
	const timedEvery = 64
	if m.left--; m.left%timedEvery != 0 {
		return m.inner.get()
	}
	start := time.Since(m.owner.run.Started)
	result := m.inner.get()
	if m.sample(time.Since(m.owner.run.Started) - start); m.left <= 0 {
		m.review()
	}
	return result
}
