package eval

import (
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

// outline is the value of TLCGet("spec"): for each part of the model, the set of its members' names.
func (p *planner) outline() tla.Value {
	formulaName := func(f *Formula) string { return f.Name }
	return tla.Record(map[string]tla.Value{
		"variables":         namedRecords(p.run.Program.Variables, func(name string) string { return name }),
		"actions":           namedRecords(p.plan.Actions, func(s Signature) string { return s.Name }),
		"invariants":        namedRecords(p.plan.StateChecks, formulaName),
		"impliedinits":      namedRecords(p.plan.InitChecks, formulaName),
		"impliedactions":    namedRecords(p.plan.StepChecks, formulaName),
		"impliedtemporals":  namedRecords(p.plan.ListedLiveness(), func(l Liveness) string { return l.Name }),
		"constraints":       namedRecords(p.plan.Constraints, formulaName),
		"actionconstraints": namedRecords(p.plan.ActionConstraints, formulaName),
	})
}

// namedRecords describes each member by the record of an action, as TLC does.
func namedRecords[T any](members []T, nameOf func(T) string) tla.Value {
	record := func(member T) tla.Value { return tla.Action{Name: nameOf(member)}.About(nil) }
	return tla.Set(lists.Map(members, record)...)
}
