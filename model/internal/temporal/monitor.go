package temporal

import (
	"context"
	"encoding/binary"
	"slices"
)

// Demands is what a Monitor's formulas still ask of a behaviour. The zero value is the formulas themselves.
type Demands uint32

// Atoms says which atoms hold on one step. A state atom speaks of the state that the step leaves.
type Atoms struct{ State, Step func(atom int) bool }

// Monitor follows finite behaviours, and finds the step after which a formula can no longer hold.
//
// It rewrites each formula, a step at a time, into what the formula demands of the rest.
// No finite behaviour refutes <>F, so that counts as TRUE. What is left has only finitely
// many rewritings, which keeps the memory independent of a behaviour's length.
type Monitor struct {
	terms   *terms
	partial []bool
	demands [][]*term // by Demands: a term for each formula
	numbers map[string]Demands
}

// NewMonitor returns a monitor of some formulas. Its only error is ErrTooLarge.
func NewMonitor(formulas []*Formula) (*Monitor, error) {
	m := &Monitor{terms: newTerms(newLimits(context.Background(), 0)), numbers: map[string]Demands{}}
	var initial []*term
	for _, f := range formulas {
		whole := m.terms.translate(f, false)
		safety := m.safetyOf(whole)
		initial = append(initial, safety)
		m.partial = append(m.partial, safety != whole)
	}
	m.number(initial)
	return m, m.terms.err
}

// Partial reports whether a formula has a part that only an infinite behaviour can break.
func (m *Monitor) Partial(formula int) bool { return m.partial[formula] }

// Idle reports whether no finite behaviour can break any of the formulas.
func (m *Monitor) Idle() bool {
	return !slices.ContainsFunc(m.demands[0], func(t *term) bool { return !t.isEmpty(allOf) })
}

// Step returns what is demanded after a step, or else the index of the first formula that it breaks.
// If it breaks none, the index is -1. The only error is ErrTooLarge.
func (m *Monitor) Step(before Demands, atoms Atoms) (after Demands, broken int, err error) {
	m.terms.work = 0 // the limit is on one rewriting
	rest := make([]*term, len(m.demands[before]))
	for i, demand := range m.demands[before] {
		rest[i] = m.progress(demand, atoms)
		if m.terms.err != nil {
			return 0, -1, m.terms.err
		}
		if rest[i].isEmpty(anyOf) {
			return 0, i, nil
		}
	}
	if slices.Equal(rest, m.demands[before]) {
		return before, -1, nil
	}
	return m.number(rest), -1, nil
}

func (m *Monitor) number(demands []*term) Demands {
	var key []byte
	for _, t := range demands {
		key = binary.AppendUvarint(key, uint64(t.id))
	}
	number, known := m.numbers[string(key)]
	if !known {
		number = Demands(len(m.demands))
		m.numbers[string(key)] = number
		m.demands = append(m.demands, demands)
	}
	return number
}

// isEmpty tells TRUE, which is allOf nothing, and FALSE, which is anyOf nothing.
func (t *term) isEmpty(junction kind) bool { return t.kind == junction && len(t.args) == 0 }

func (m *Monitor) constant(truth bool) *term {
	if truth {
		return m.terms.junction(allOf, nil)
	}
	return m.terms.junction(anyOf, nil)
}

// safetyOf puts TRUE in the place of every eventuality.
func (m *Monitor) safetyOf(t *term) *term {
	switch {
	case t.is(propositional):
		return t
	case t.kind == always:
		return m.terms.modal(always, m.safetyOf(t.args[0]))
	case t.kind == allOf || t.kind == anyOf:
		return m.terms.joinEach(t.kind, t.args, m.safetyOf)
	}
	return m.constant(true)
}

// progress returns what t demands once a step has been taken.
func (m *Monitor) progress(t *term, atoms Atoms) *term {
	switch {
	case t.is(propositional):
		return m.constant(atoms.satisfy(t))
	case t.kind == always:
		return m.terms.join(allOf, m.progress(t.args[0], atoms), t)
	}
	// Predicates come first, as they may guard what could not be evaluated without them.
	decisive := m.constant(t.kind == anyOf)
	var rest []*term
	for _, arg := range t.args {
		if arg.is(propositional) && m.progress(arg, atoms) == decisive {
			return decisive
		}
	}
	for _, arg := range t.args {
		if !arg.is(propositional) {
			rest = append(rest, m.progress(arg, atoms))
		}
	}
	return m.terms.join(t.kind, rest...)
}

func (a Atoms) satisfy(t *term) bool {
	switch t.kind {
	case stateLiteral:
		return a.State(t.atom) != t.negated
	case stepLiteral:
		return a.Step(t.atom) != t.negated
	case anyOf:
		return slices.ContainsFunc(t.args, a.satisfy)
	}
	return !slices.ContainsFunc(t.args, func(arg *term) bool { return !a.satisfy(arg) })
}
