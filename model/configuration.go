package model

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
)

// Configuration is what a model's configuration says, beside its invariants and properties.
// A name that it does not give is empty.
type Configuration struct {
	Specification, Init, Next string
	View, Symmetry            string

	Constraints, ActionConstraints, Postconditions []string

	CheckDeadlock bool
	// Assigned is what stands in the place of each constant or definition, as "= 3" or "<- Other".
	// An assignment inside a module, as in Op <- [M] Other, has the name M!Op.
	Assigned map[string]string
}

// Behaviour names the formulas that say what can happen: the SPECIFICATION, or INIT and NEXT.
func (c Configuration) Behaviour() []string {
	return slices.DeleteFunc([]string{c.Specification, c.Init, c.Next}, func(name string) bool { return name == "" })
}

// Configuration returns what the configuration says.
func (m *Model) Configuration() Configuration {
	p := m.program
	assigned := map[string]string{}
	for name, assignment := range p.Assigned {
		assigned[name] = assignment.Text
	}
	return Configuration{
		Specification: nameOf(p.Spec), Init: nameOf(p.Init), Next: nameOf(p.Next),
		View: nameOf(p.View), Symmetry: nameOf(p.Symmetry),
		Constraints: names(p.Constraints), ActionConstraints: names(p.ActionConstraints), Postconditions: names(p.Postconditions),
		CheckDeadlock: p.CheckDeadlock, Assigned: assigned,
	}
}

func nameOf(formula *ir.Named) string {
	if formula == nil {
		return ""
	}
	return formula.Name
}
