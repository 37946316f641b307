package temporal

import (
	"iter"
	"slices"

	"github.com/lockstep/lockstep/model/internal/flat"
)

// holds evaluates a propositional term.
func (g *Graph) holds(p *term, e edge) bool {
	switch p.kind {
	case stateLiteral:
		return flat.Bit(g.StateAtoms(e.from), p.atom) != p.negated
	case stepLiteral:
		return flat.Bit(g.stepAtoms(e), p.atom) != p.negated
	}
	decisive := p.kind == anyOf
	for _, arg := range p.args {
		if g.holds(arg, e) == decisive {
			return decisive
		}
	}
	return !decisive
}

// literals is a set of atoms and of negated atoms, of states or of steps.
type literals struct{ plain, negated []uint64 }

func newLiterals(words int) literals { return literals{make([]uint64, words), make([]uint64, words)} }

func (l literals) side(p *term) []uint64 {
	if p.negated {
		return l.negated
	}
	return l.plain
}

func (l literals) addAll(atoms []uint64) {
	for i, word := range atoms {
		l.plain[i] |= word
		l.negated[i] |= ^word
	}
}

func (l literals) anyTrue(atoms []uint64) bool {
	for i, word := range atoms {
		if word&l.plain[i]|^word&l.negated[i] != 0 {
			return true
		}
	}
	return false
}

// matcher picks the edges on which any of some propositional terms holds.
type matcher struct {
	graph               *Graph
	terms               []*term
	state, step         literals
	stateRest, stepRest []*term
	readsSteps          bool
}

func newMatcher(g *Graph, terms []*term) *matcher {
	m := &matcher{graph: g, terms: terms, state: newLiterals(g.stateWords), step: newLiterals(g.stepWords)}
	for _, p := range terms {
		switch {
		case p.kind == stateLiteral:
			flat.SetBit(m.state.side(p), p.atom)
		case p.kind == stepLiteral:
			flat.SetBit(m.step.side(p), p.atom)
		case p.is(ofState):
			m.stateRest = append(m.stateRest, p)
		default:
			m.stepRest = append(m.stepRest, p)
		}
		m.readsSteps = m.readsSteps || !p.is(ofState)
	}
	return m
}

// matchesState reports whether every edge from s matches, whatever its step.
func (m *matcher) matchesState(s uint32) bool {
	return m.state.anyTrue(m.graph.StateAtoms(s)) || m.anyHolds(m.stateRest, edge{from: s})
}

func (m *matcher) matchesStep(e edge) bool {
	return m.readsSteps && m.stepMatches(e)
}

func (m *matcher) stepMatches(e edge) bool {
	return m.step.anyTrue(m.graph.stepAtoms(e)) || m.anyHolds(m.stepRest, e)
}

func (m *matcher) matches(e edge) bool { return m.matchesState(e.from) || m.matchesStep(e) }

func (m *matcher) anyHolds(terms []*term, e edge) bool {
	for _, p := range terms {
		if m.graph.holds(p, e) {
			return true
		}
	}
	return false
}

// edgeSet tells which propositional terms hold somewhere in a set of edges.
type edgeSet struct {
	graph       *Graph
	edges       iter.Seq[edge]
	size        int
	state, step literals
	scanned     map[*term]bool
}

func newEdgeSet(g *Graph, edges iter.Seq[edge]) *edgeSet {
	return &edgeSet{graph: g, edges: edges, state: newLiterals(g.stateWords), step: newLiterals(g.stepWords), scanned: map[*term]bool{}}
}

// reset must be followed by add for each of the edges.
func (e *edgeSet) reset() {
	e.size = 0
	clear(e.state.plain)
	clear(e.state.negated)
	clear(e.step.plain)
	clear(e.step.negated)
	clear(e.scanned)
}

func (e *edgeSet) add(member edge) {
	e.size++
	e.state.addAll(e.graph.StateAtoms(member.from))
	e.step.addAll(e.graph.stepAtoms(member))
}

func (e *edgeSet) has(p *term) bool {
	switch p.kind {
	case stateLiteral:
		return flat.Bit(e.state.side(p), p.atom)
	case stepLiteral:
		return flat.Bit(e.step.side(p), p.atom)
	case anyOf:
		return slices.ContainsFunc(p.args, e.has)
	}
	for _, arg := range p.args {
		if !e.has(arg) {
			return false
		}
	}
	return e.size == 1 || e.scan(p)
}

// scan looks for one edge on which all of a conjunction holds.
func (e *edgeSet) scan(p *term) bool {
	found, known := e.scanned[p]
	if known {
		return found
	}
	for member := range e.edges {
		if found = e.graph.holds(p, member); found {
			break
		}
	}
	e.scanned[p] = found
	return found
}
