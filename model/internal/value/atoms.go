package value

import (
	"cmp"
	"strings"
	"sync"
)

// atoms names the model values and the strings.
type atoms struct {
	mu             sync.RWMutex
	models, quoted names
}

type names struct {
	tag    ID
	ids    map[string]ID
	texts  []string
	ranked ID // IDs below this one sort by ID
}

func (a *atoms) init(modelValues, words []string) {
	a.models.init(modelTag+1, modelValues)
	a.quoted.init(stringTag, words)
}

func (n *names) init(tag ID, texts []string) {
	n.tag, n.ids = tag, make(map[string]ID, len(texts))
	for _, text := range texts {
		n.add(text)
	}
	n.ranked = tag + ID(len(n.texts))
}

func (n *names) add(text string) ID {
	id, known := n.ids[text]
	if !known {
		id = n.tag + ID(len(n.texts))
		n.ids[text], n.texts = id, append(n.texts, text)
	}
	return id
}

func (s *Store) atom(n *names, text string) ID {
	s.atoms.mu.RLock()
	id, known := n.ids[text]
	s.atoms.mu.RUnlock()
	if known {
		return id
	}
	const overhead = 64
	s.budget.Charge(len(text) + overhead)
	s.Poll()
	s.atoms.mu.Lock()
	defer s.atoms.mu.Unlock()
	return n.add(text)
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
