package eval

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Divided is a next-state relation that is evaluated for one action at a time.
// It is compiled once for all of them, as a spec may have thousands.
type Divided struct {
	whole  Relation
	chosen int // indexes Plan.Actions
}

// Divide returns the same steps, by their actions.
func (r *Relation) Divide() *Divided {
	d := &Divided{}
	d.whole = Relation{owner: r.owner, term: r.term, at: r.at, actions: r.actions, divided: d}
	return d
}

// Each is Relation.Each for one of Plan.Actions. Unlike Only, it evaluates nothing that leads to other actions alone.
func (d *Divided) Each(action int, yield func() bool) {
	d.chosen = action
	d.whole.Each(yield)
}

// route says which actions a branch of a divided relation leads to.
type route struct {
	divided *Divided
	actions []int
}

// routedBranches is branches where the steps may belong to several actions. It gives each new branch a route.
func (e *Evaluator) routedBranches(list []branch, t *term, at source.Span, n *naming, then code) []branch {
	if (t.op == ir.Or || t.op == opNamed) && e.splits(t, n) {
		return e.branchesByForm(list, t, at, n, then) // its parts get their own routes
	}
	way := &route{divided: n.relation.divided}
	for _, s := range e.signatures(nil, t, n) {
		way.actions = append(way.actions, slices.IndexFunc(n.relation.actions, s.equal))
	}
	inner := *n
	inner.routes = len(way.actions) > 1
	for _, b := range e.branchesByForm(nil, t, at, &inner, then) {
		b.route = cmp.Or(b.route, way)
		list = append(list, b)
	}
	return list
}

// chosenAlternatives is alternatives for only the branches that lead to the chosen action.
func (d *Divided) chosenAlternatives(branches []branch) code {
	byAction := map[int][]branch{}
	for _, b := range branches {
		for _, action := range b.route.actions {
			byAction[action] = append(byAction[action], branch{guard: b.guard, rest: b.rest})
		}
	}
	// The table has only the span of actions that occur, or a relation's tables would grow with the square of their number.
	var table []code
	first := len(d.whole.actions)
	for action := range byAction {
		first = min(first, action)
	}
	for action := first; len(byAction) > 0; action++ {
		table = append(table, alternatives(byAction[action]))
		delete(byAction, action)
	}
	return closure(func() value.ID {
		if i := uint(d.chosen - first); i < uint(len(table)) {
			return table[i].get()
		}
		return value.False
	})
}
