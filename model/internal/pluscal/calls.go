package pluscal

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// A procedure's variables are ordinary variables of the spec. A call pushes a frame with their old
// values, and the label to return to, on the variable stack. A return pops it and puts them back.

func (g *generator) procedure(name syntax.Name) *routine {
	r := g.procedureByName[name.Text]
	if r == nil {
		fail(name.Span, "there is no procedure %s%s", name.Text, suggest.Hint(name.Text, slices.Sorted(maps.Keys(g.procedureByName))))
	}
	return r
}

// callees returns the procedures that a routine calls, directly or not, in the order in which they are met.
func (g *generator) callees(r *routine) (list []*routine) {
	seen := map[*routine]bool{}
	for queue := []*routine{r}; len(queue) > 0; queue = queue[1:] {
		walk(queue[0].body, func(s *statement) {
			if s.kind != callStatement {
				return
			}
			if callee := g.procedure(s.name); !seen[callee] {
				seen[callee] = true
				list = append(list, callee)
				queue = append(queue, callee)
			}
		})
	}
	return list
}

// isReentrant reports whether a procedure can be called while an earlier call of it waits to go on.
func (g *generator) isReentrant(r *routine) (reentrant bool) {
	walk(r.body, func(s *statement) {
		if s.kind == callStatement && !s.isTailCall() && !reentrant {
			callee := g.procedure(s.name)
			reentrant = callee == r || slices.Contains(g.callees(callee), r)
		}
	})
	return reentrant
}

// saved returns a field of the top frame.
func (c scope) saved(field string, changed changes) layout {
	return row(text("Head("), c.own(c.stack, changed[c.stack]), text(")."+field))
}

func (c scope) popped(changed changes) layout {
	return row(text("Tail"), parenthesised(c.own(c.stack, changed[c.stack])))
}

func (c scope) requireProcedure(ret *statement) {
	if c.routine.kind != procedure {
		fail(ret.start.Span, `return is only for procedures: "goto Done" ends the %s`, c.routine.kind)
	}
}

func (c scope) returnToCaller(s *statement, changed changes) []layout {
	c.requireProcedure(s)
	conjuncts := []layout{c.set(c.pc, c.saved("pc", changed), changed)}
	for _, v := range slices.Concat(c.routine.locals, c.routine.params) {
		conjuncts = append(conjuncts, c.set(v, c.saved(v.unique, changed), changed))
	}
	return append(conjuncts, c.set(c.stack, c.popped(changed), changed))
}

func (c scope) call(s *statement, changed changes) (conjuncts []layout) {
	callee := c.procedure(s.name)
	requireArguments(s.name, len(callee.params), len(s.args))
	updates := c.stackUpdates(s, callee, changed)
	for i, param := range callee.params {
		updates = append(updates, update{variable: param, value: c.newValue(param, s.args[i], c.reader(changed)), at: s.name.Span})
	}
	if len(updates) > 0 {
		conjuncts = append(conjuncts, c.assign(updates, changed))
	}
	inCallee := c
	inCallee.routine = callee
	inCallee.selfIsBound = false
	for _, v := range callee.locals {
		conjuncts = append(conjuncts, c.set(v, inCallee.initialValue(v, changed), changed))
	}
	return append(conjuncts, c.set(c.pc, quoted(callee.body[0].label.unique), changed))
}

// stackUpdates pushes the callee's frame. A call before a return replaces the caller's frame instead.
func (c scope) stackUpdates(s *statement, callee *routine, changed changes) []update {
	push := func(returnTo, below layout) update {
		value := stacked(c.frame(callee, returnTo, changed), row(text(`\o `), below))
		return update{variable: c.stack, value: value, at: s.name.Span}
	}
	if !s.isTailCall() {
		return []update{push(quoted(c.destination(s.then.name)), c.own(c.stack, false))}
	}
	c.requireProcedure(s.then)
	if callee == c.routine { // the frame already holds what the last return needs
		return nil
	}
	if len(c.routine.params) > 0 && c.isReentrant(c.routine) {
		c.warnings = append(c.warnings, fmt.Sprintf("%s: a call straight before a return does not restore the parameters of %s, "+
			"as in the Java translator, so an outer call of %[2]s goes on with the inner one's; a label on the return avoids that", s.start.Span, c.routine.Text))
	}
	updates := []update{push(c.saved("pc", changed), c.popped(changed))}
	for _, v := range c.routine.locals {
		updates = append(updates, update{variable: v, value: c.saved(v.unique, changed), at: s.name.Span})
	}
	return updates
}

func (c scope) frame(callee *routine, returnTo layout, changed changes) layout {
	field := func(name string, value layout) layout { return row(text(fmt.Sprintf("%-9s |->  ", name)), value) }
	fields := []layout{field("procedure", quoted(callee.unique)), field("pc", returnTo)}
	for _, v := range slices.Concat(callee.locals, callee.params) {
		fields = append(fields, field(v.unique, c.own(v, changed[v])))
	}
	return row(text("<< [ "), stackedWith(",", fields), text(" ] >>"))
}
