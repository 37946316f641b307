package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
)

// Bindings is the part of a next-state relation whose steps have one name, compiled
// so that it knows which members the \E inside that action have picked. A search never pays for that.
type Bindings struct {
	*Relation
	Any    bool       // the action has such a \E
	picked []Argument // outermost first
}

// Bindings compiles an action of a next-state relation. The evaluator must not be tuned, or it would unroll the quantifiers.
func (r *Relation) Bindings(action string) *Bindings {
	b := &Bindings{Relation: r.Only(action)}
	r.owner.bindings = b
	defer func() { r.owner.bindings = nil }()
	b.search = b.compile()
	return b
}

// Picked returns the bound variables of the step that is being yielded. Of two with one name, the first counts.
func (b *Bindings) Picked() []Argument {
	var distinct []Argument
	for _, arg := range b.picked {
		if !slices.ContainsFunc(distinct, func(other Argument) bool { return other.Name == arg.Name }) {
			distinct = append(distinct, arg)
		}
	}
	return distinct
}

// noting makes the body of the quantifier t keep its member in picked while it runs.
func (b *Bindings) noting(t *term, body code) code {
	b.Any = true
	e := b.owner
	bound := t.expr.Bounds[t.bound]
	slot := e.cells[t.cell]
	return closure(func() value.ID {
		outer := len(b.picked)
		defer func() { b.picked = b.picked[:outer] }()
		for i, local := range bound.Locals {
			member := *slot
			if bound.Tuple {
				member = e.Items(member)[i]
			}
			b.picked = append(b.picked, Argument{Name: local.Name, Value: member})
		}
		return body.get()
	})
}
