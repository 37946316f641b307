package eval

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// assignment is x' = e. It tests x' if that already has a value.
type assignment struct {
	target *value.ID
	source code
	site   int32
	strict bool // whether values of different kinds are a fault, as they are for = but not for UNCHANGED
}

func (e *Evaluator) isAssignment(c conjunct) bool {
	if c.op != ir.Equal && c.op != opSame || c.naming != nil {
		return false
	}
	_, isVariable := e.nextCell(c.args[0])
	return isVariable
}

const mostAssignments = 64 // in one step: each has a bit of a word

// assign compiles a run of assignments as one step.
func (e *Evaluator) assign(parts []conjunct, then code) code {
	if len(parts) > mostAssignments {
		parts, then = parts[:mostAssignments], e.assign(parts[mostAssignments:], then)
	}
	list := make([]assignment, len(parts))
	for i, part := range parts {
		cell, _ := e.nextCell(part.args[0])
		list[i] = assignment{e.cells[cell], e.value(part.args[1]), e.siteAt(part.at), part.op == ir.Equal && e.explanation == nil}
	}
	general := e.assignOrCompare(list, then)
	if targetsRepeat(list) {
		return general
	}
	// Nearly always, none of the variables has a value yet.
	return closure(func() value.ID {
		var held value.ID
		for i := range list {
			held |= *list[i].target
		}
		if held != value.None {
			return general.run()
		}
		for i := range list {
			*list[i].target = list[i].source.get()
		}
		result := then.get()
		for i := range list {
			*list[i].target = value.None
		}
		return result
	})
}

func targetsRepeat(list []assignment) bool {
	for i, a := range list {
		if slices.ContainsFunc(list[:i], func(earlier assignment) bool { return earlier.target == a.target }) {
			return true
		}
	}
	return false
}

func (e *Evaluator) assignOrCompare(list []assignment, then code) code {
	return closure(func() value.ID {
		var assigned uint64
		result := value.None
		for i := range list {
			a := &list[i]
			if id := a.source.get(); *a.target == value.None {
				*a.target = id
				assigned |= 1 << (i & (mostAssignments - 1))
			} else if *a.target != id {
				e.at = a.site // they differ, but saying so may fail
				if a.strict {
					e.Equal(*a.target, id)
				} else {
					e.Same(*a.target, id)
				}
				result = value.False
				break
			}
		}
		if result == value.None {
			result = then.get()
		}
		for ; assigned != 0; assigned &= assigned - 1 {
			*list[bits.TrailingZeros64(assigned)].target = value.None
		}
		return result
	})
}

// assignment compiles x' = e, x' \in S and x' \subseteq S. It returns no code if the left side is no variable.
func (e *Evaluator) assignment(t *term, at source.Span, then code) code {
	if !e.readsNext(t.args[0]) {
		return code{}
	}
	left, p := e.underlying(t.args[0]), place{expr: t.expr}
	if left.op == ir.If && t.op != opSame {
		// A constant condition is folded away, and one that is not must mean the same.
		return e.compileChoice(left, func(arm *term) code {
			return e.whenReached(func() code { return alternatives(e.branches(nil, e.node(t.op, p, arm, t.args[1]), at, nil, then)) })
		})
	}
	cell, isVariable := e.nextCell(left)
	if !isVariable {
		return code{}
	}
	set := t.args[1]
	switch t.op {
	case ir.Equal, opSame:
		return e.assign([]conjunct{{t, at, nil}}, then)
	case ir.Subseteq:
		set = e.node(ir.Powerset, p, set)
	}
	over := e.node(ir.Exists, p, set)
	over.cell = cell
	return e.assignOrTest(cell, e.loop(over, value.True, then), t, at, then)
}

// assignTruth compiles x' and ~x', which have to be Booleans.
func (e *Evaluator) assignTruth(t *term, cell int32, truth value.ID, at source.Span, then code) code {
	assigned := e.with(cell, then)
	return e.assignOrTest(cell, closure(func() value.ID { return assigned(truth) }), t, at, then)
}

// assignOrTest runs assign if a cell has no value yet, and otherwise takes t as a condition.
func (e *Evaluator) assignOrTest(cell int32, assign code, t *term, at source.Span, then code) code {
	target, test := e.cells[cell], alternatives(e.guarded(nil, t, at, then))
	return closure(func() value.ID {
		if *target == value.None {
			return assign.get()
		}
		return test.get()
	})
}
