package pluscal

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// scope translates the statements and expressions of one routine.
type scope struct {
	*generator
	routine *routine
	// self is the process that runs them: the identifier of a single process, or else the name self.
	self layout
	// single is that identifier, or nil.
	single *expression
	// selfIsBound is set inside a with statement that binds the name self.
	selfIsBound bool
}

func (g *generator) scopeOf(r *routine) scope {
	if r.kind == process && !r.isSet {
		return scope{generator: g, routine: r, self: r.identity.layout(nil), single: r.identity}
	}
	return scope{generator: g, routine: r, self: text("self")}
}

// changes holds the variables that a step has assigned so far. What follows reads them primed.
type changes map[*variable]bool

// variable returns the variable that a name stands for, or nil.
func (c scope) variable(name string) *variable {
	if v := c.routine.variables[name]; v != nil {
		return v
	}
	return c.byName[name]
}

// reader returns how names are read at this point of a step.
func (c scope) reader(changed changes) replacer {
	changed = maps.Clone(changed) // the text is written later
	return func(name string) layout {
		v := c.variable(name)
		switch {
		case name == "self" && c.single != nil && !c.selfIsBound:
			return atom{argument: c.single}.layout(nil)
		case v == nil:
			return nil
		case v == c.pc || v == c.stack: // authors write pc[self] themselves
			return v.whole(changed[v])
		}
		return c.own(v, changed[v])
	}
}

func (v *variable) whole(primed bool) layout {
	if primed {
		return text(v.unique + "'")
	}
	return text(v.unique)
}

// own returns a variable's value for the running process.
func (c scope) own(v *variable, primed bool) layout {
	if v.perProcess {
		return row(v.whole(primed), text("["), c.self, text("]"))
	}
	return v.whole(primed)
}

// action translates a step.
func (c scope) action(s step) layout {
	changed := changes{}
	var conjuncts []layout
	if c.pc != nil {
		conjuncts = append(conjuncts, row(c.own(c.pc, false), text(" = "), quoted(s.label.unique)))
	}
	conjuncts = append(conjuncts, c.statements(s.body, changed)...)
	unchanged := slices.DeleteFunc(slices.Clone(c.variables), func(v *variable) bool { return changed[v] })
	return allOf(append(conjuncts, keep(unchanged, " ")...))
}

// keep returns the conjunct, if any, that leaves variables as they are. The padding goes inside the tuple.
func keep(variables []*variable, padding string) []layout {
	switch len(variables) {
	case 0:
		return nil
	case 1:
		return []layout{keepOne(variables[0].unique)}
	}
	return []layout{row(text("UNCHANGED <<"+padding), commaList(uniqueNames(variables), padding+">>"))}
}

// keepOne writes a short name twice, and a long one once.
func keepOne(name string) layout {
	const short = 5
	if len(name) > short {
		return text("UNCHANGED " + name)
	}
	return text(name + "' = " + name)
}

func (c scope) statements(list []*statement, changed changes) (conjuncts []layout) {
	for _, s := range list {
		for _, conjunct := range c.statement(s, changed) {
			if s.start != nil {
				conjunct = from(s.start.Span, conjunct)
			}
			conjuncts = append(conjuncts, conjunct)
		}
	}
	return conjuncts
}

func (c scope) statement(s *statement, changed changes) []layout {
	var value layout
	if s.value != nil {
		value = s.value.layout(c.reader(changed))
	}
	switch s.kind {
	case assignStatement:
		return []layout{c.assign(c.updates(s.assignments, changed), changed)}
	case ifStatement:
		branches := c.branches(s, changed, " ")
		return []layout{stacked(
			row(text("IF "), value),
			indented(3, row(text("THEN "), branches[0])),
			indented(3, row(text("ELSE "), branches[1])),
		)}
	case eitherStatement:
		return []layout{disjunction(c.branches(s, changed, ""))}
	case withStatement:
		return []layout{c.with(s, value, changed)}
	case awaitStatement:
		return []layout{value}
	case printStatement:
		return []layout{row(text("PrintT"), parenthesised(value))}
	case assertStatement:
		return []layout{assertion(s, value)}
	case gotoStatement:
		return c.jump(s.name, changed)
	case callStatement:
		return c.call(s, changed)
	case returnStatement:
		return c.returnToCaller(s, changed)
	default:
		return []layout{text("TRUE")}
	}
}

// branches translates the branches of an if or either. Each keeps the variables that only others assign.
func (c scope) branches(s *statement, changed changes, padding string) []layout {
	before := maps.Clone(changed)
	conjuncts := make([][]layout, len(s.branches))
	inBranch := make([]changes, len(s.branches))
	for i, branch := range s.branches {
		inBranch[i] = maps.Clone(before)
		conjuncts[i] = c.statements(branch, inBranch[i])
		if len(conjuncts[i]) == 0 {
			conjuncts[i] = []layout{text("TRUE")}
		}
		maps.Copy(changed, inBranch[i])
	}
	var list []layout
	for i := range s.branches {
		unchanged := slices.DeleteFunc(slices.Clone(c.variables), func(v *variable) bool { return !changed[v] || inBranch[i][v] })
		list = append(list, conjunction(append(conjuncts[i], keep(unchanged, padding)...)))
	}
	return list
}

func (c scope) with(s *statement, value layout, changed changes) layout {
	c.requireUnused(s.name)
	c.selfIsBound = c.selfIsBound || s.name.Text == "self"
	name := from(s.name.Span, text(s.name.Text))
	head := row(text("LET "), name, text(" == "), value, text(" IN"))
	if s.member {
		head = row(text(`\E `), name, text(` \in `), value, text(":"))
	}
	return stacked(head, indented(2, allOf(c.statements(s.branches[0], changed))))
}

// assertionMessage starts the message of every assert statement.
const assertionMessage = "Failure of assertion at "

func assertion(s *statement, condition layout) layout {
	place := func(t *syntax.Token) string {
		line, _ := t.Span.Position()
		return fmt.Sprintf("line %d, column %d", line, t.Column())
	}
	message := assertionMessage + place(s.start)
	if s.macroCall != nil {
		message += " of macro called at " + place(s.macroCall)
	}
	return row(text("Assert"), parenthesised(stackedWith(",", []layout{condition, quoted(message + ".")})))
}

func (c scope) jump(target syntax.Name, changed changes) []layout {
	if c.pc == nil {
		return nil
	}
	return []layout{c.set(c.pc, quoted(c.destination(target)), changed)}
}

// destination returns the value of pc for a label as it is written.
func (c scope) destination(target syntax.Name) string {
	if l := c.routine.labels[target.Text]; l != nil {
		return l.unique
	}
	isWritten := target.Span.File != nil // only the translator may jump to noReturn
	if isWritten && target.Text != done {
		hint := suggest.Hint(target.Text, slices.Sorted(maps.Keys(c.routine.labels)))
		fail(target.Span, "this %s has no label %s%s", c.routine.kind, target.Text, hint)
	}
	return target.Text
}
