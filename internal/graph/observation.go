package graph

import (
	"slices"

	"github.com/lockstep/lockstep/model/tla"
)

// Observation is what the code shows. A zero value in it, at any depth, matches anything.
type Observation struct {
	State tla.State
	Held  []tla.Action
	// Matches, if not nil, compares in place of State's values.
	Matches func(variable string, model tla.Value) bool
}

// Difference is a part of a state, such as flag[n1], with its two values.
type Difference struct {
	Path     string
	Old, New tla.Value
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
	return !slices.ContainsFunc(variables, func(name string) bool { return hasGap(o.State[name]) })
}

func hasGap(v tla.Value) bool { return v.IsZero() || slices.ContainsFunc(v.Items(), hasGap) }

func (o Observation) agrees(variable string, model tla.Value) bool {
	observed, named := o.State[variable]
	if named && o.Matches != nil {
		return o.Matches(variable, model)
	}
	return covers(observed, model)
}

// Mismatches lists where an observation (New) differs from a state (Old).
func (g *Graph) Mismatches(n *Node, o Observation) []Difference {
	var found []Difference
	for i, value := range g.valuesOf(n) {
		if name := g.Variables[i]; !o.agrees(name, *value) {
			found = appendDifferences(found, name, *value, o.State[name])
		}
	}
	return found
}

// Unexpected lists the held calls that no step from a state would let through.
func (g *Graph) Unexpected(n *Node, o Observation) []tla.Action {
	var found []tla.Action
	for _, held := range o.Held {
		if !slices.ContainsFunc(g.Edges(n), func(e *Edge) bool { return completes(e.Action, held) }) {
			found = append(found, held)
		}
	}
	return found
}

// Changes lists the parts that differ between two states, of which either may be partial.
func Changes(variables []string, before, after tla.State) []Difference {
	var found []Difference
	for _, name := range variables {
		if !before[name].IsZero() && !covers(after[name], before[name]) {
			found = appendDifferences(found, name, before[name], after[name])
		}
	}
	return found
}

// Overlay returns base, with whatever an observation knows in place of its own.
func Overlay(base, observed tla.State) tla.State {
	merged := tla.State{}
	for name, value := range base {
		merged[name] = overlay(value, observed[name])
	}
	return merged
}

// Known reports whether a value says anything.
func Known(v tla.Value) bool {
	return !v.IsZero() && (len(v.Items()) == 0 || slices.ContainsFunc(v.Items(), Known))
}

func overlay(base, observed tla.Value) tla.Value {
	switch {
	case observed.IsZero():
		return base
	case observed.Kind() != tla.KindFunction:
		return observed
	}
	var pairs []tla.Pair
	for key, item := range observed.Pairs() {
		pairs = append(pairs, tla.Pair{Key: key, Value: overlay(base.At(key), item)})
	}
	return tla.Function(pairs...)
}

func covers(observed, model tla.Value) bool {
	if observed.Kind() != tla.KindFunction {
		return observed.IsZero() || observed.Equal(model)
	}
	return sameDomain(observed, model) && slices.EqualFunc(observed.Items(), model.Items(), covers)
}

func sameDomain(a, b tla.Value) bool {
	return a.Kind() == tla.KindFunction && b.Kind() == tla.KindFunction && slices.EqualFunc(a.Members(), b.Members(), tla.Value.Equal)
}

func appendDifferences(found []Difference, path string, before, after tla.Value) []Difference {
	had := len(found)
	if sameDomain(before, after) {
		for key, item := range before.Pairs() {
			if covers(after.At(key), item) {
				continue
			}
			selector := "[" + key.String() + "]"
			if before.IsRecord() {
				selector = "." + key.Text()
			}
			found = appendDifferences(found, path+selector, item, after.At(key))
		}
	}
	if len(found) == had {
		found = append(found, Difference{path, before, after})
	}
	return found
}

// completes reports whether an action has a partial one's name and arguments.
func completes(action, partial tla.Action) bool {
	return action.Name == partial.Name && !slices.ContainsFunc(partial.Args, func(arg tla.Arg) bool {
		return !covers(arg.Value, action.Arg(arg.Name))
	})
}
