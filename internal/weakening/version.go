package weakening

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model"
)

// version is one configuration, before or after the change.
type version struct {
	*model.Model
	config model.Configuration
}

// limits lists the formulas that say which behaviours are searched, by the configuration's keyword.
func (v version) limits() map[string][]string {
	given := func(name string) []string {
		if name == "" {
			return nil
		}
		return []string{name}
	}
	config := v.config
	return map[string][]string{
		"SPECIFICATION": given(config.Specification), "INIT": given(config.Init), "NEXT": given(config.Next),
		"CONSTRAINT": config.Constraints, "ACTION_CONSTRAINT": config.ActionConstraints, "VIEW": given(config.View), "SYMMETRY": given(config.Symmetry),
	}
}

// promises lists all that a search checks.
func (v version) promises() []string {
	return append(behaviour.Properties(v.Model), v.config.Postconditions...)
}

func (v version) defines(name string) bool {
	_, err := v.Definition(name)
	return err == nil
}

// runs reports whether an operator of the root module is a part of the next-state relation.
func (v version) runs(name string) bool {
	return name == v.config.Next || v.uses(cmp.Or(v.config.Specification, v.config.Next), name)
}

// uses reports whether a formula depends on a constant or an operator of the root module.
func (v version) uses(formula, name string) bool {
	definition, err := v.Definition(formula)
	return err == nil && slices.Contains(definition.Uses, name)
}

// isBoundedBy reports whether a constant has a say in which behaviours are searched.
func (v version) isBoundedBy(constant string) bool {
	formulas := slices.Concat(v.config.Behaviour(), v.config.Constraints, v.config.ActionConstraints)
	return slices.ContainsFunc(formulas, func(formula string) bool { return v.uses(formula, constant) })
}

// saysTheSame reports whether both versions define a name alike, but for what the opaque names stand for.
func saysTheSame(was, now version, name string, opaque []string) bool {
	before, errBefore := was.Definition(name, opaque...)
	after, errAfter := now.Definition(name, opaque...)
	return errBefore == nil && errAfter == nil && before.Digest == after.Digest
}

// protocol lists the definitions that change with the protocol. vars is among them
// only while it still lists its variables, since [P]_vars would else excuse more steps.
func protocol(was, now version) []string {
	names := slices.DeleteFunc(append(behaviour.Actions(was.Model), "Next"), func(name string) bool {
		return !was.runs(name) || !now.runs(name) // a property's own helper may have such a name
	})
	before, errBefore := was.Definition("vars")
	after, errAfter := now.Definition("vars")
	removed := lists.Without(was.Variables(), now.Variables())
	if errBefore == nil && errAfter == nil && len(lists.Without(before.Reads, append(removed, after.TupleOf...))) == 0 {
		names = append(names, "vars")
	}
	return names
}

// loosenedConstants lists the constants that grew without making the model larger, as an invariant's own limit does.
func loosenedConstants(was, now version) (names []string) {
	current := now.Constants()
	for name, old := range was.Constants() {
		value := current[name]
		grew := covers(value, old) && !value.Equal(old)
		if grew && (!was.isBoundedBy(name) || !now.isBoundedBy(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
