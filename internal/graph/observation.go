package graph

import (
	"slices"

	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/model/tla"
)

// Observation is what the code shows. A zero value in it, at any depth, matches anything.
type Observation struct {
	State tla.State
	Held  []tla.Action
	// Matches, if not nil, compares in place of State's values.
	Matches func(variable string, model tla.Value) bool
}

func (g *Graph) fits(n *Node, o Observation) bool {
	return g.Agrees(n, o) && len(g.Unexpected(n, o)) == 0
}

// LeadsTo reports whether a step from a state has an outcome that fits an observation.
func (g *Graph) LeadsTo(from *Node, label string, o Observation) bool {
	return slices.ContainsFunc(g.Edges(from), func(e *Edge) bool { return e.Text == label && g.fits(e.To, o) })
}

// Agrees reports whether a state has the observed variables, whatever calls are held.
func (g *Graph) Agrees(n *Node, o Observation) bool {
	for i, value := range g.valuesOf(n) {
		if !o.agrees(g.Variables[i], *value) {
			return false
		}
	}
	return true
}

// isWhole reports whether an observation leaves nothing of a state unknown.
func (o Observation) isWhole(variables []string) bool {
	return !slices.ContainsFunc(variables, func(name string) bool { return o.State[name].HasGap() })
}

func (o Observation) agrees(variable string, model tla.Value) bool {
	observed, named := o.State[variable]
	if named && o.Matches != nil {
		return o.Matches(variable, model)
	}
	return diff.Covers(observed, model)
}

// Mismatches lists where an observation (New) differs from a state (Old).
func (g *Graph) Mismatches(n *Node, o Observation) []diff.Difference {
	var found []diff.Difference
	for i, value := range g.valuesOf(n) {
		if name := g.Variables[i]; !o.agrees(name, *value) {
			whole := diff.Difference{Path: name, Old: *value, New: o.State[name]}
			found = append(found, whole.Narrow()...)
		}
	}
	return found
}

// Unexpected lists the held calls that no step from a state would let through.
func (g *Graph) Unexpected(n *Node, o Observation) []tla.Action {
	var found []tla.Action
	for _, held := range o.Held {
		if !slices.ContainsFunc(g.Edges(n), func(e *Edge) bool { return g.Completes(e, held) }) {
			found = append(found, held)
		}
	}
	return found
}
