package eval

import (
	"math/bits"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

const (
	maxKeyCells     = 8
	firstMemoSize   = 4
	trialMemoSize   = 1 << 12 // a table grows to this size on trust
	maxMemoSize     = 1 << 20
	maxMemoBytes    = 96 << 20 // for each evaluator
	firstRestLength = 1 << 15
)

// worthCaching weighs a term's cost against a look-up. A term that reads all
// that the cached term around it reads would only miss when that one does.
func (e *Evaluator) worthCaching(t *term) bool {
	switch {
	case t.op == opScoped:
		return true
	case t.traits&impure != 0, t.op == opRecursive && e.canCall(t.call):
		return false
	case int(t.cost) < 5+2*len(t.reads):
		return false
	case t.uses > 1:
		return true
	}
	return len(t.reads) <= maxKeyCells && (!e.scope.cached || !coversCells(t.reads, e.scope.reads))
}

// memo caches a term's results on the values of its cells, in a direct-mapped
// table. The table grows while it pays, and shrinks to one row while it does not.
type memo struct {
	table  []value.ID // rows of a result and its key
	shift  uint8
	steady bool // keep the table, however it does
	hits   int
	left   int // misses until the next review
	rest   int
	cells  []*value.ID
	inner  code
	owner  *Evaluator
}

const (
	factor0 = 0x9E3779B97F4A7C15
	factor1 = 0xC2B2AE3D27D4EB4F
	factor2 = 0xD6E8FEB86659FD93
)

func (e *Evaluator) memoize(reads []int32, inner code, steady bool) code {
	m := &memo{inner: inner, owner: e, steady: steady, rest: firstRestLength}
	for _, cell := range reads {
		m.cells = append(m.cells, e.cells[cell])
	}
	m.resize(firstMemoSize)
	switch len(reads) {
	case 1:
		return closure(m.lookup1())
	case 2:
		return closure(m.lookup2())
	case 3:
		return closure(m.lookup3())
	}
	return closure(m.lookup)
}

//go:noinline
func (m *memo) lookup1() func() value.ID {
	p := m.cells[0]
	return func() value.ID {
		a := *p
		row := (*[2]value.ID)(m.table[2*(uint64(a)*factor0>>1>>(m.shift&63)):])
		if row[1] == a && row[0] != value.None {
			m.hits++
			return row[0]
		}
		return m.miss()
	}
}

//go:noinline
func (m *memo) lookup2() func() value.ID {
	p, q := m.cells[0], m.cells[1]
	return func() value.ID {
		a, b := *p, *q
		row := (*[3]value.ID)(m.table[3*((uint64(a)*factor0+uint64(b)*factor1)>>1>>(m.shift&63)):])
		if row[1] == a && row[2] == b && row[0] != value.None {
			m.hits++
			return row[0]
		}
		return m.miss()
	}
}

//go:noinline
func (m *memo) lookup3() func() value.ID {
	p, q, r := m.cells[0], m.cells[1], m.cells[2]
	return func() value.ID {
		a, b, c := *p, *q, *r
		row := (*[4]value.ID)(m.table[4*((uint64(a)*factor0+uint64(b)*factor1+uint64(c)*factor2)>>1>>(m.shift&63)):])
		if row[1] == a && row[2] == b && row[3] == c && row[0] != value.None {
			m.hits++
			return row[0]
		}
		return m.miss()
	}
}

func (m *memo) lookup() value.ID {
	row := m.row()
	for i, cell := range m.cells {
		if row[i+1] != *cell {
			return m.miss()
		}
	}
	if row[0] == value.None {
		return m.miss()
	}
	m.hits++
	return row[0]
}

var factors = [8]uint64{
	factor0, factor1, factor2, 0xA0761D6478BD642F, 0xE7037ED1A0B428DB, 0x8EBC6AF09C88C6E3, 0x589965CC75374CC3, 0x1D8E4E27C47D124F,
}

// row finds the row for the cells' present values, as the unrolled look-ups do.
func (m *memo) row() []value.ID {
	if m.shift == 63 {
		return m.table
	}
	var hash uint64
	for i, cell := range m.cells {
		hash += uint64(*cell) * factors[i&7]
	}
	return m.table[uint64(len(m.cells)+1)*(hash>>1>>(m.shift&63)):]
}

func (m *memo) miss() value.ID {
	result := m.inner.get()
	if m.left--; m.left <= 0 {
		m.review()
	}
	row := m.row()
	row[0] = result
	for i, cell := range m.cells {
		row[i+1] = *cell
	}
	return result
}

func (m *memo) review() {
	size := len(m.table) / (len(m.cells) + 1)
	misses, affordable := max(size, firstMemoSize), size < maxMemoSize && m.owner.memoBytes < maxMemoBytes
	switch {
	case size == 1:
		m.resize(trialMemoSize)
	case affordable && (size < trialMemoSize || m.steady || m.hits*2 > misses):
		m.resize(4 * size)
	case m.hits*4 < misses && !m.steady:
		m.resize(1)
		m.left, m.rest = m.rest, 4*m.rest
	default:
		m.hits, m.left = 0, misses
	}
}

func (m *memo) resize(size int) {
	old, budget := m.table, m.owner.run.Budget
	width := len(m.cells) + 1
	m.table, m.shift = flat.Make[value.ID](budget, size*width), uint8(63-bits.TrailingZeros(uint(size)))
	m.hits, m.left = 0, size
	m.owner.memoBytes += 4 * (len(m.table) - len(old))
	budget.Charge(-4 * len(old))
	for ; size > 1 && len(old) > 0; old = old[width:] {
		if old[0] == value.None {
			continue
		}
		var hash uint64
		for i, id := range old[1:width] {
			hash += uint64(id) * factors[i&7]
		}
		copy(m.table[uint64(width)*(hash>>1>>m.shift):], old[:width])
	}
}
