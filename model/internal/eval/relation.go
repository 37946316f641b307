package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Relation yields the states that satisfy an initial predicate or follow by an action.
type Relation struct {
	owner   *Evaluator
	term    *term
	at      source.Span
	who     string      // names the formula in errors, unless its steps have labels
	actions []Signature // nil if steps have no labels
	only    string
	divided *Divided // nil unless it is the whole of one
	wanted  []Argument
	mine    func() bool // see Shared
	search  code
	yield   func() bool
}

// Argument is the value wanted for an action's parameter.
type Argument struct {
	Name  string
	Value value.ID
}

// Each calls yield with the evaluator's Next set to each state, until yield returns false.
func (r *Relation) Each(yield func() bool) {
	clear(r.owner.Next)
	r.resume(yield)
}

// Span returns where the formula stands.
func (r *Relation) Span() source.Span { return r.at }

// resume is Each for the states that agree with what Next already holds.
func (r *Relation) resume(yield func() bool) {
	if r.search.isNil() {
		r.search = r.compile()
	}
	r.yield = yield
	r.search.get()
}

func (r *Relation) compile() code {
	e := r.owner
	found := closure(func() value.ID {
		if slices.Contains(e.Next, value.None) || e.AnyOpaque(e.Next) {
			r.checkState()
		}
		return value.Bool(!r.yield())
	})
	if r.mine != nil {
		return r.compileShared(found)
	}
	var n *naming
	if r.actions != nil {
		n = &naming{relation: r, root: r.term.op == opNamed, routes: r.divided != nil}
	}
	return alternatives(e.branches(nil, r.term, r.at, n, found))
}

func (r *Relation) checkState() {
	e, at, who := r.owner, r.at, r.who
	if r.actions != nil {
		at, who = e.label.at, r.actions[e.label.action].Name
	}
	for i, id := range e.Next {
		name := e.nextName(e.cellInfo[i].partner)
		if id == value.None {
			failAt(at, "%s gives %s no value", who, name)
		}
		if !e.IsPlain(id) {
			failAt(at, "%s gives %s a value that cannot be listed: %s", who, name, e.Show(id))
		}
	}
}

// Only returns the part of a next-state relation whose steps have one name.
func (r *Relation) Only(action string) *Relation {
	return &Relation{owner: r.owner, term: r.term, at: r.at, actions: r.actions, only: action}
}

// Want makes a relation from Only skip calls with other arguments, where it can tell in advance.
func (r *Relation) Want(args []Argument) { r.wanted = args }

// explanation follows a search to the conjunct that fails furthest in.
type explanation struct {
	depth, deepest int
	at             source.Span
}

// explained compiles one conjunct so that reaching it is noted.
func (e *Evaluator) explained(part conjunct, then code) []branch {
	x, inner := e.explanation, alternatives(e.branches(nil, part.term, part.at, part.naming, then))
	return []branch{{rest: closure(func() value.ID {
		if x.depth++; x.depth > x.deepest {
			x.deepest, x.at = x.depth, part.at
		}
		result := inner.get()
		x.depth--
		return result
	})}}
}

// Explain returns the conjunct that stops the relation from reaching a state
// that agrees with the variables already set in the evaluator's Next.
func (r *Relation) Explain() source.Span {
	e, x := r.owner, &explanation{at: r.at}
	traced := r.Only(r.only)
	traced.wanted = r.wanted
	e.explanation = x
	defer func() { e.explanation = nil }()
	traced.resume(func() bool { return true })
	return x.at
}
