package pluscal

import (
	"fmt"
	"slices"
)

// defaultValue is the constant that a variable starts with if its declaration gives no value.
const defaultValue = "defaultInitValue"

// initialPredicate returns the body of Init.
func (g *generator) initialPredicate() layout {
	var lines []layout
	section := func(title string, c scope, variables []*variable) {
		if len(variables) > 0 {
			lines = append(lines, text("(* "+title+" *)"))
		}
		for _, v := range variables {
			lines = append(lines, row(text(`/\ `), from(v.Span, c.initially(v))))
		}
	}
	section("Global variables", g.scopeOf(&routine{}), g.globals)
	for _, r := range g.procedures {
		section("Procedure "+r.unique, g.scopeOf(r), slices.Concat(r.params, r.locals))
	}
	for _, r := range g.processes {
		section("Process "+r.unique, g.scopeOf(r), r.locals)
	}
	if g.stack != nil {
		lines = append(lines, row(text(`/\ stack = `), g.forEachProcess(text("<< >>"))))
	}
	if g.pc != nil {
		lines = append(lines, row(text(`/\ pc = `), g.forEachProcess(g.firstLabel())))
	}
	return stacked(lines...)
}

func (c scope) initialValue(v *variable, changed changes) layout {
	if v.initial == nil {
		return text(defaultValue)
	}
	return c.newValue(v, v.initial, c.reader(changed))
}

func (c scope) initially(v *variable) layout {
	relation := text(v.unique + " = ")
	if v.member {
		relation = text(v.unique + ` \in `)
	}
	value := c.initialValue(v, nil)
	switch {
	case !v.perProcess:
		return row(relation, value)
	case c.routine.kind == procedure:
		return row(relation, c.forEachProcess(value))
	case v.member:
		return row(relation, c.choices(v, value))
	}
	return row(relation, function(c.routine.identity.layout(nil), value))
}

// choices returns the set of functions that give each process of a set a member of its own initial set.
func (c scope) choices(v *variable, set layout) layout {
	processes := c.routine.identity.layout(nil)
	functions := func(images layout) layout { return row(text("["), processes, text(" -> "), images, text("]")) }
	differsByProcess := v.initial.mentions(func(name string) bool {
		other := c.variable(name)
		return name == "self" || other != nil && other.perProcess
	})
	if !differsByProcess {
		return functions(set)
	}
	choice := v.unique + "_choice"
	all := functions(row(text("UNION {"), parenthesised(set), text(` : self \in `), processes, text("}")))
	fits := row(text(`\A self \in `), processes, text(" : "+choice+`[self] \in `), parenthesised(set))
	return stacked(row(text("{"+choice+` \in `), all, text(" :")), indented(3, row(fits, text("}"))))
}

func function(processes, value layout) layout {
	return row(text(`[self \in `), processes, text(" |-> "), value, text("]"))
}

// forEachProcess returns the value of a variable that all processes have.
func (g *generator) forEachProcess(value layout) layout {
	if g.main != nil {
		return value
	}
	return function(text("ProcSet"), value)
}

func (g *generator) firstLabel() layout {
	bodies := g.bodies()
	if len(bodies) == 1 {
		return quoted(bodies[0].body[0].label.unique)
	}
	var arms []layout
	for i, r := range bodies {
		opening, relation := "  [] self", " = "
		if i == 0 {
			opening = "CASE self"
		}
		if r.isSet {
			relation = ` \in `
		}
		guard := from(r.Span, row(text(relation), r.identity.layout(nil)))
		arms = append(arms, row(text(opening), guard, text(" -> "), quoted(r.body[0].label.unique)))
	}
	return stacked(arms...)
}

// distinctIdentifiers returns a conjunct for Init that fails if two processes share an identifier. They would
// share an entry of pc, so the later one would never run. An ASSUME would not do: an identifier may depend on a
// variable, and a module that is only instantiated has its assumptions ignored.
func (g *generator) distinctIdentifiers() layout {
	const check = `\A pcal_other \in DOMAIN pcal_ids \ {"%[1]s"} : LET pcal_shared == pcal_ids.%[1]s \cap pcal_ids[pcal_other] IN ` +
		`pcal_TLC!Assert(pcal_shared = {}, <<"process %[1]s has the same identifier as process", pcal_other, pcal_shared>>)`
	var fields, checks []layout
	for _, r := range slices.Backward(g.processes) { // the error points at the one that would not run
		fields = append(fields, row(text(r.Text+" |-> "), r.identifiers()))
		checks = append(checks, from(r.Span, text(fmt.Sprintf(check, r.Text))))
	}
	return row(text(`/\ `), stacked(
		text("LET pcal_TLC == INSTANCE TLC"),
		indented(4, definition("pcal_ids", row(text("["), stackedWith(",", fields), text("]")))),
		row(text("IN "), conjunction(checks)),
	))
}
