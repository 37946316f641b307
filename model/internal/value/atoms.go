package value

import (
	"cmp"
	"hash/maphash"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/flat"
)

// atoms names the model values and the strings.
type atoms struct {
	mu             sync.RWMutex
	models, quoted names
}

type names struct {
	tag    ID
	table  []uint64 // a text's mark above 1 + its index; a map would read every text again as it grew
	texts  []string
	ranked ID // IDs below this one sort by ID
}

func (a *atoms) init(modelValues, words []string) {
	a.models.init(modelTag+1, modelValues)
	a.quoted.init(stringTag, words)
}

func (n *names) init(tag ID, texts []string) {
	const firstSlots = 64
	n.tag = tag
	n.table = make([]uint64, firstSlots)
	for _, text := range texts {
		n.add(text, markOf(text))
	}
	n.ranked = tag + ID(len(n.texts))
}

var textSeed = maphash.MakeSeed()

func markOf(text string) uint32 { return uint32(maphash.String(textSeed, text)) }

func (n *names) find(text string, mark uint32) (id ID, known bool) {
	mask := uint32(len(n.table) - 1)
	for slot := mark & mask; n.table[slot] != 0; slot = (slot + 1) & mask {
		entry := n.table[slot]
		if index := uint32(entry) - 1; uint32(entry>>32) == mark && n.texts[index] == text {
			return n.tag + ID(index), true
		}
	}
	return None, false
}

func (n *names) add(text string, mark uint32) ID {
	if id, known := n.find(text, mark); known {
		return id
	}
	n.texts = append(n.texts, text)
	if 2*len(n.texts) > len(n.table) {
		old := n.table
		n.table = make([]uint64, 2*len(old))
		for _, entry := range old {
			if entry != 0 {
				flat.Place(n.table, entry)
			}
		}
	}
	flat.Place(n.table, uint64(mark)<<32|uint64(len(n.texts)))
	return n.tag + ID(len(n.texts)-1)
}

func (s *Store) atom(n *names, text string) ID {
	mark := markOf(text)
	s.atoms.mu.RLock()
	id, known := n.find(text, mark)
	s.atoms.mu.RUnlock()
	if known {
		return id
	}
	const overhead = 64
	s.budget.Charge(len(text) + overhead)
	s.Poll()
	s.atoms.mu.Lock()
	defer s.atoms.mu.Unlock()
	return n.add(text, mark)
}

// String returns the string with this text.
func (s *Store) String(text string) ID { return s.atom(&s.atoms.quoted, text) }

// ModelValue returns the model value with this name.
func (s *Store) ModelValue(name string) ID { return s.atom(&s.atoms.models, name) }

func (s *Store) namesOf(id ID) *names {
	if id.IsString() {
		return &s.atoms.quoted
	}
	return &s.atoms.models
}

func (s *Store) text(id ID) string {
	n := s.namesOf(id)
	s.atoms.mu.RLock()
	defer s.atoms.mu.RUnlock()
	return n.texts[id-n.tag]
}

// AsString returns a string's text.
func (h *Heap) AsString(id ID) string {
	h.Expect(id, KindString)
	return h.text(id)
}

func (s *Store) compareAtoms(a, b ID) int {
	if min(a, b) < s.namesOf(a).ranked {
		return cmp.Compare(a, b)
	}
	return strings.Compare(s.text(a), s.text(b))
}
