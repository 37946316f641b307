package search

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

// stepMemory remembers the successors that each action has in the states that walks have been in.
// All walks start alike, and many end alike. If they seldom come to a state twice, it rests:
// it remembers and finds nothing for a while. The zero value remembers nothing.
type stepMemory struct {
	// words has a record for each state: its variables, and for each action where its list starts, or 0.
	// A list is its length, and then its successors.
	words   []value.ID
	records []uint32 // where they start, by hash; a later one takes the place of an earlier
	actions int

	lists        int // where the places of the lists of the state in hand start, or 0 while resting
	visits, hits int // since the last review
	resting      int // visits
}

func (m *stepMemory) init(budget *flat.Budget, words, actions int) {
	m.words = make([]value.ID, 1, words+1)
	budget.Charge(4 * words)
	const wordsForARecord = 16
	m.records = make([]uint32, words/wordsForARecord+1)
	m.actions = actions
}

// visit makes a state the one in hand.
func (m *stepMemory) visit(state []value.ID) {
	m.lists = 0
	if m.records == nil {
		return
	}
	if m.resting > 0 {
		m.resting--
		return
	}
	m.review()
	slot, found := m.find(state)
	if found {
		m.hits++
		m.lists = int(*slot) + len(state)
		return
	}
	if !m.hasRoom(len(state) + m.actions) {
		m.words = m.words[:1]
		clear(m.records)
		return
	}
	*slot = uint32(len(m.words))
	m.words = append(m.words, state...)
	m.lists = len(m.words)
	m.words = append(m.words, make([]value.ID, m.actions)...)
}

// find returns the place for a state's record, and whether it is there.
func (m *stepMemory) find(state []value.ID) (slot *uint32, found bool) {
	fraction := flat.Hash(0, state) >> 32 // of the records, in 32 bits
	slot = &m.records[fraction*uint64(len(m.records))>>32]
	return slot, *slot != 0 && slices.Equal(m.words[*slot:][:len(state)], state)
}

// knows reports whether a state is remembered as visited.
func (m *stepMemory) knows(state []value.ID) bool {
	if m.resting > 0 {
		return false
	}
	_, found := m.find(state)
	return found
}

func (m *stepMemory) hasRoom(words int) bool { return len(m.words)+words <= cap(m.words) }

// review starts a rest if too few of the latest visits were to known states.
func (m *stepMemory) review() {
	const (
		window        = 1 << 15 // visits between reviews
		visitsForAHit = 4       // with more, remembering does not pay
		rest          = 1 << 19 // visits
	)
	m.visits++
	if m.visits < window {
		return
	}
	if m.hits*visitsForAHit < m.visits {
		m.resting = rest
	}
	m.visits, m.hits = 0, 0
}

// recall returns an action's successors from the state in hand, end to end, if they are known.
func (m *stepMemory) recall(action int) (successors []value.ID, known bool) {
	if m.lists == 0 || m.words[m.lists+action] == 0 {
		return nil, false
	}
	list := m.words[m.words[m.lists+action]:]
	return list[1:][:list[0]], true
}

func (m *stepMemory) keep(action int, successors []value.ID) {
	if m.lists == 0 || !m.hasRoom(1+len(successors)) {
		return
	}
	m.words[m.lists+action] = value.ID(len(m.words))
	m.words = append(m.words, value.ID(len(successors)))
	m.words = append(m.words, successors...)
}
