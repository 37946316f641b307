package value

import "sync"

// A rule is a function whose domain is too large to list, such as [n \in Nat |-> 2 * n].
// It can be applied, changed and passed around, but neither compared nor stored in a state.

// Closure evaluates a set's condition or a rule's body, given what that read when the value was made.
type Closure func(argument ID, captured []ID) ID

type closures struct {
	mu   sync.RWMutex
	list []Closure
}

// NewClosure registers code for Filter or Rule. Values made with it are not plain, and must stay with the goroutine that made them.
func (s *Store) NewClosure(code Closure) ID {
	s.closures.mu.Lock()
	defer s.closures.mu.Unlock()
	s.closures.list = append(s.closures.list, code)
	return Index(len(s.closures.list) - 1)
}

// call runs the closure of a filter or a rule, whose parts are a set, the closure and what it captured.
func (s *Store) call(parts []ID, argument ID) ID {
	s.closures.mu.RLock()
	code := s.closures.list[parts[1].SmallInt()]
	s.closures.mu.RUnlock()
	return code(argument, parts[2:])
}

// Rule returns the function that a closure computes on a domain.
func (h *Heap) Rule(domain, closure ID, captured []ID) ID {
	h.symbolic.Store(true)
	return h.box(formRule, append([]ID{domain, closure}, captured...)...)
}

// IsRule reports whether id is a function that is not stored point by point.
func (h *Heap) IsRule(id ID) bool { return h.hasForm(id, formRule) || h.hasForm(id, formChangedRule) }

// RefuseRule is for an operation that needs a function's points. A rule has them, so that is no fault of the spec.
func (h *Heap) RefuseRule(id ID) {
	if h.IsRule(id) {
		Refusef("cannot list the function %s: its domain is too large", h.Show(id))
	}
}

// ChangeRule returns a rule with another result for a key of its domain.
func (h *Heap) ChangeRule(rule, key, result ID) ID { return h.box(formChangedRule, rule, key, result) }

func (h *Heap) ruleDomain(rule ID) ID {
	for h.form(rule) == formChangedRule {
		rule = h.Items(rule)[0]
	}
	return h.Items(rule)[0]
}

func (h *Heap) applyRule(rule, key ID) ID {
	if !h.Contains(h.ruleDomain(rule), key) {
		h.failOutside(rule, key)
	}
	for ; h.form(rule) == formChangedRule; rule = h.Items(rule)[0] {
		if change := h.Items(rule); h.Equal(change[1], key) {
			return change[2]
		}
	}
	return h.call(h.Items(rule), key)
}
