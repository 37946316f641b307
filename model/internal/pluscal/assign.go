package pluscal

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/internal/source"
)

// update gives a new value to a variable, or to the part of it that a path selects.
type update struct {
	variable *variable
	path     []layout
	value    layout
	at       source.Span
}

func (c scope) updates(assignments []assignment, changed changes) (list []update) {
	read := c.reader(changed)
	for _, a := range assignments {
		v := c.variable(a.target.Text)
		if v == nil {
			known := slices.Concat(slices.Collect(maps.Keys(c.routine.variables)), uniqueNames(c.variables))
			slices.Sort(known)
			fail(a.target.Span, "%s is not a variable of the algorithm%s", a.target.Text, suggest.Hint(a.target.Text, known))
		}
		if v == c.pc {
			fail(a.target.Span, "pc cannot be assigned: use goto")
		}
		u := update{variable: v, value: a.value.layout(read), at: a.target.Span}
		for _, part := range a.path {
			u.path = append(u.path, part.layout(read))
		}
		if len(u.path) == 0 {
			u.value = c.newValue(v, a.value, read)
		}
		list = append(list, u)
	}
	return list
}

// newValue returns an expression as it stands where it becomes the whole of a variable's value.
func (c scope) newValue(v *variable, e *expression, read replacer) layout {
	if v.perProcess { // inside EXCEPT
		return e.layout(read)
	}
	return e.operand(read)
}

func (c scope) set(v *variable, value layout, changed changes) layout {
	return c.assign([]update{{variable: v, value: value, at: c.routine.Span}}, changed)
}

// assign makes updates all at once, with a conjunct for each variable in the order of their names.
func (c scope) assign(updates []update, changed changes) layout {
	byVariable := map[string][]update{}
	for _, u := range updates {
		name := u.variable.unique
		earlier := byVariable[name]
		if changed[u.variable] || len(earlier) > 0 && (len(u.path) == 0 || len(earlier[0].path) == 0) {
			fail(u.at, "%s is assigned twice in one step", u.variable.Text)
		}
		byVariable[name] = append(earlier, u)
	}
	var conjuncts []layout
	for _, name := range slices.Sorted(maps.Keys(byVariable)) {
		group := byVariable[name]
		changed[group[0].variable] = true
		conjuncts = append(conjuncts, row(text(name+"' = "), c.updated(group)))
	}
	return allOf(conjuncts)
}

// updated returns the value that the updates of one variable give it.
func (c scope) updated(group []update) layout {
	v := group[0].variable
	if !v.perProcess && len(group[0].path) == 0 {
		return group[0].value
	}
	var clauses []layout
	for _, u := range group {
		selector := text("!")
		if v.perProcess {
			selector = row(text("!["), c.self, text("]"))
		}
		clauses = append(clauses, row(selector, row(u.path...), text(" = "), u.value))
	}
	return row(text("["+v.unique+" EXCEPT "), stackedWith(",", clauses), text("]"))
}
