package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
)

// summary makes a term that reads and does all that a call might, without building its body.
func (e *Evaluator) summary(op ir.Op, p place, c *call) *term {
	f := e.factsOf(c.def)
	locals := slices.Concat(c.def.Params[:len(c.args)], f.free)
	inputs := e.inputsOf(c)
	t := e.node(op, p, inputs...)
	t.args, t.call = nil, c
	for _, def := range f.mapped {
		t.maps = mergeCells(t.maps, []int32{e.shadow(def)})
	}

	// An input that is an action makes this one, unless it stands only under ENABLED.
	var next []int32
	t.traits = t.traits&^(isAction|primesMapped) | f.traits
	for i, input := range inputs {
		if slices.Contains(f.outsideEnabled, locals[i]) {
			next = mergeCells(next, e.cellsWith(nextRole, input.reads))
			t.traits |= input.traits & (isAction | primesMapped)
		}
	}
	unprimed := mergeCells(e.cellsWithout(nextRole, t.reads), f.variables)
	if p.primed || t.traits&isAction != 0 {
		next = mergeCells(next, e.primeCells(unprimed))
		if len(t.maps) > 0 {
			t.traits |= primesMapped
		}
	}
	if t.traits&primesMapped != 0 {
		next = mergeCells(next, e.primeCells(e.shadowsOf(p.next, t.maps)))
	}
	t.reads = next
	if !p.primed {
		t.reads = mergeCells(mergeCells(next, unprimed), e.shadowsOf(p.now, t.maps))
	}
	return t
}

// inputsOf returns a call's arguments, and then the locals that its definition takes from around it.
func (e *Evaluator) inputsOf(c *call) []*term {
	inputs := slices.Clone(c.args)
	for _, local := range e.factsOf(c.def).free {
		inputs = append(inputs, c.env.lookup(local))
	}
	return inputs
}
