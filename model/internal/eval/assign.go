package eval

import (
	"math/bits"

	"github.com/lockstep/lockstep/model/internal/ir"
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
	_, isVariable := e.nextVariable(c.args[0])
	return isVariable
}

// assign compiles a run of assignments as one step.
func (e *Evaluator) assign(parts []conjunct, then code) code {
	const most = 64 // the bits of assigned
	if len(parts) > most {
		parts, then = parts[:most], e.assign(parts[most:], then)
	}
	list := make([]assignment, len(parts))
	for i, part := range parts {
		variable, _ := e.nextVariable(part.args[0])
		list[i] = assignment{&e.Next[variable], e.value(part.args[1]), e.siteAt(part.at), part.op == ir.Equal && e.explanation == nil}
	}
	return closure(func() value.ID {
		var assigned uint64
		result := value.None
		for i := range list {
			a := &list[i]
			e.at = a.site
			if id := a.source.get(); *a.target == value.None {
				*a.target, assigned = id, assigned|1<<(i&(most-1))
			} else if *a.target != id {
				if e.at = a.site; a.strict {
					e.Equal(*a.target, id)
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

// assignEach compiles x' \in S and x' \subseteq S.
func (e *Evaluator) assignEach(t *term, then code) code {
	variable, _ := e.nextVariable(t.args[0])
	set, p := t.args[1], place{expr: t.expr}
	if t.op == ir.Subseteq {
		set = e.node(ir.Powerset, p, set)
	}
	over := e.node(ir.Exists, p, set)
	over.cell = t.args[0].bare().cell
	target, each, test := &e.Next[variable], e.loop(over, value.True, then), alternatives(e.guarded(nil, t, t.span(), then))
	return closure(func() value.ID {
		if *target == value.None {
			return each.get()
		}
		return test.get()
	})
}
