package eval

import (
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// CanShare reports whether workers can divide an initial predicate between them:
// it has no effects, and makes two choices of the form x \in S before others.
func (r *Relation) CanShare() bool {
	_, rest := r.cut()
	return r.term.traits&impure == 0 && len(rest) > 0
}

// cut splits the conjuncts after the second choice. It unrolls nothing, so all evaluators cut at one place.
func (r *Relation) cut() (choices, rest []conjunct) {
	e, tuned, seen := r.owner, r.owner.tuned, 0
	e.tuned = false
	parts := e.conjuncts(nil, r.term, r.at, nil)
	e.tuned = tuned
	for i, part := range parts {
		if part.op != ir.In {
			continue
		}
		if _, isChoice := e.nextCell(part.args[0]); isChoice {
			if seen++; seen == 2 {
				return parts[:i+1], parts[i+1:]
			}
		}
	}
	return parts, nil
}

// Shared returns the relation that goes on from each way of making the first choices only if mine says so.
func (r *Relation) Shared(mine func() bool) *Relation {
	return &Relation{owner: r.owner, term: r.term, at: r.at, who: r.who, mine: mine}
}

func (r *Relation) compileShared(then code) code {
	e := r.owner
	choices, rest := r.cut()
	gate := branch{guard: closure(func() value.ID { return value.Bool(r.mine()) }), rest: alternatives(e.conjunction(nil, rest, then))}
	return alternatives(e.conjunction(nil, choices, alternatives([]branch{gate})))
}
