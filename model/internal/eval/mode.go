package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// mode says what the variables in an expression stand for. Arguments and definitions
// are built in the zero mode, and built again for each other mode that they are used in.
//
// Substitution does not distribute over ENABLED and \cdot. In an instance they ask for
// a state of the instance's own variables, whatever expressions those are mapped to.
// So there each such variable is a shadow: a pair of cells like those of any other variable.
type mode struct {
	primed bool
	// The variables of these instances, and of those around them, are shadows in the present state and in the next.
	now, next *ir.Instance
	// partial is set where the present state is one that an action found, so that a variable may have no value in it.
	partial bool
}

func (m mode) withPrime() mode {
	m.primed = true
	return m
}

// shadowed returns the instance whose variables are shadows where one stands without a further prime.
func (m mode) shadowed() *ir.Instance {
	if m.primed {
		return m.next
	}
	return m.now
}

// simplestFor drops what makes no difference to a term, so that modes share terms and their caches.
func (e *Evaluator) simplestFor(t *term, m mode) mode {
	// Under a prime nothing reads the present state.
	readsPresent := !m.primed && e.feelsPrime(t)
	if !readsPresent {
		m.partial = false
	}
	if !readsPresent || len(t.maps) == 0 {
		m.now = nil
	}
	readsMappedNext := len(t.maps) > 0 && (m.primed || t.traits&primesMapped != 0)
	if !readsMappedNext {
		m.next = nil
	}
	return m
}

// feelsPrime reports whether priming t can change its value.
func (e *Evaluator) feelsPrime(t *term) bool {
	return e.readsCurrent(t) || e.readsAny(t, oldRole) || len(t.maps) > 0 || t.traits&(isStateful|isSerial) != 0
}

// inMode takes a term that was built in the zero mode, and returns what it means in another.
func (e *Evaluator) inMode(t *term, m mode) *term {
	switch {
	case m == mode{}:
		return t
	case m.primed && e.readsNext(t):
		value.Failf("a primed expression is primed again")
	case m.primed && e.readsAny(t, oldRole):
		value.Refusef("@ cannot be primed here: write out what it stands for")
	case !e.feelsPrime(t), t.op == opCell && e.cellInfo[t.cell].role == oldRole:
		return t
	}
	m.primed = m.primed || t.mode.primed // it stands under a prime of its own
	m = e.simplestFor(t, m)
	if m == t.mode || t.op == opCell && e.readsNext(t) {
		return t
	}
	if t.op == opCell && m.primed {
		return e.cellTerms[e.cellInfo[t.cell].partner]
	}
	key := variant{t, m}
	if e.variants[key] == nil {
		e.variants[key] = e.rebuild(t, m)
	}
	return e.variants[key]
}

// alwaysHasValue reports whether t is a cell that needs no check when it is read.
func (e *Evaluator) alwaysHasValue(t *term) bool {
	return t.op == opCell && !t.mode.partial && !e.readsNext(t)
}

// variant is a term in another mode.
type variant struct {
	term *term
	mode mode
}

func (e *Evaluator) rebuild(t *term, m mode) *term {
	p := place{t.expr, t.env, m}
	switch {
	case t.op == opCell:
		return &term{op: opCell, cell: t.cell, reads: t.reads, mode: m}
	case t.op == opNeeded:
		return e.needed(p, e.inMode(t.args[0], m), t.keeper)
	case t.bound > 0:
		return e.buildBinder(p, t.bound)
	}
	return e.build(p)
}

// shadow returns the present cell of an instance's variable.
func (e *Evaluator) shadow(def *ir.Def) int32 {
	if e.shadows[def] == nil {
		cell := int32(len(e.cells))
		e.shadows[def] = e.addCell(new(value.ID), cellInfo{role: currentRole, partner: cell + 1, name: def.Name, instance: def.Maps})
		e.addCell(new(value.ID), cellInfo{role: nextRole, partner: cell, name: def.Name, instance: def.Maps})
	}
	return e.shadows[def].cell
}

// shadowsOf keeps the cells that belong to an instance or to one around it.
func (e *Evaluator) shadowsOf(within *ir.Instance, cells []int32) []int32 {
	return withoutCells(cells, func(cell int32) bool { return !within.IsIn(e.cellInfo[cell].instance) })
}

// mapped builds a variable of an instance: its shadow, or else the expression that it is mapped to.
func (e *Evaluator) mapped(p place, c *call) *term {
	cell := e.shadow(c.def)
	if p.shadowed().IsIn(c.def.Maps) {
		return e.inMode(e.cellTerms[cell], p.mode)
	}
	// The wrapper keeps a constant mapping from being folded, and so from being lost to other modes.
	t := e.node(opMapped, p, e.inline(c, p.mode))
	t.call = c
	t.maps = mergeCells(t.maps, []int32{cell})
	if p.primed {
		t.traits |= primesMapped
	}
	return t
}

// refuseNesting refuses a call that is given what it has made itself, through an operator or a recursion.
// Both levels would share one copy of the instance, so an ENABLED of the outer would bind the inner's variables too.
func (e *Evaluator) refuseNesting(p place, c *call) {
	isPrivate := func(cell int32) bool { return e.cellInfo[cell].instance.IsIn(p.expr.Enters) }
	for _, t := range e.inputsOf(c) {
		if slices.ContainsFunc(t.maps, isPrivate) {
			e.at = e.siteAt(p.expr.Span)
			value.Refusef("%s uses ENABLED, fairness or \\cdot in an instance, and is given a result of this same call: write each level as a call of its own", c.def.Name)
		}
	}
}
