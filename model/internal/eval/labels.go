package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Signature is an action's name and the names of its parameters.
type Signature struct {
	Name   string
	Params []string
	Def    *ir.Def // nil for a part of the next-state relation that has no name
}

// naming is where the search for a step's name stands. A step is named after
// the last operator that the next-state relation reaches through \/ and \E.
// Until one is reached, the search also goes through IF, CASE, and a conjunction
// that has only one action besides UNCHANGED.
type naming struct {
	relation *Relation
	call     *term // nil above the first operator
	root     bool  // call is the next-state relation itself
	routes   bool  // the relation is divided, and more than one action may lie ahead
}

func (n *naming) entering(named *term) *naming {
	if n == nil {
		return nil
	}
	return &naming{n.relation, named, n.call == nil && n.root, n.routes}
}

// within returns the naming for the parts of t.
func (n *naming) within(t *term) *naming {
	if t.op == opNamed {
		return n.entering(t)
	}
	return n
}

func (e *Evaluator) isMainConjunct(t *term) bool {
	return t.bare().op != ir.Unchanged && (t.op == opNamed || t.traits&namesAction != 0 || e.readsNext(t))
}

// splits reports whether the parts of t have names of their own.
func (e *Evaluator) splits(t *term, n *naming) bool {
	open := n.call == nil || n.root
	switch t.op {
	case opNamed:
		return true
	case opActive:
		return e.splits(t.args[0], n)
	case ir.Or, ir.Exists:
		return t.traits&namesAction != 0
	case ir.If, ir.Case:
		return open && t.traits&namesAction != 0
	case ir.And:
		main := slices.DeleteFunc(slices.Clone(t.args), func(arg *term) bool { return !e.isMainConjunct(arg) })
		return open && len(main) == 1 && main[0].traits&namesAction != 0
	}
	return false
}

func (n *naming) signature() Signature {
	if n.call == nil {
		return Signature{Name: "Next"}
	}
	def := n.call.call.def
	s := Signature{Name: def.Name, Def: def}
	for _, param := range def.Params {
		if param.Arity == 0 {
			s.Params = append(s.Params, param.Name)
		}
	}
	return s
}

// signatures lists the actions that t reaches, each once.
func (e *Evaluator) signatures(list []Signature, t *term, n *naming) []Signature {
	if !e.splits(t, n) {
		s := n.signature()
		if t.isFalse() && (n.call == nil || n.root) || slices.ContainsFunc(list, s.equal) {
			return list
		}
		return append(list, s)
	}
	for _, part := range e.namedParts(t) {
		list = e.signatures(list, part, n.within(t))
	}
	return list
}

// namedParts returns the parts of a term that splits, without its conditions.
func (e *Evaluator) namedParts(t *term) (parts []*term) {
	for i, arg := range t.args {
		switch {
		case t.op == opNamed, t.op == ir.Or, t.op == opActive, t.op == ir.Exists && i == 1, t.op == ir.And && e.isMainConjunct(arg),
			(t.op == ir.If || t.op == ir.Case) && isArm(i, t.args):
			parts = append(parts, arg)
		}
	}
	return parts
}

// keepNames reports whether a quantifier's instances name each step as it does.
// They may not, where a member decides an IF that hid a call of an action.
func (e *Evaluator) keepNames(instances []*term, quantifier *term, n *naming) bool {
	if n == nil {
		return true
	}
	names, calls := e.signatures(nil, quantifier, n), e.countCalls(callCounts{}, quantifier, n)
	return !slices.ContainsFunc(instances, func(instance *term) bool {
		for pair, count := range e.countCalls(callCounts{}, instance, n) {
			if count > calls[pair] {
				return true
			}
		}
		return len(e.signatures(names, instance, n)) > len(names)
	})
}

// callCounts counts the calls that name steps, by the caller and the action that it calls.
type callCounts map[[2]*ir.Def]int

// countCalls adds those of t.
func (e *Evaluator) countCalls(calls callCounts, t *term, n *naming) callCounts {
	if !e.splits(t, n) {
		return calls
	}
	if t.op == opNamed {
		calls[[2]*ir.Def{n.signature().Def, t.call.def}]++
	}
	for _, part := range e.namedParts(t) {
		e.countCalls(calls, part, n.within(t))
	}
	return calls
}

func (s Signature) equal(other Signature) bool {
	return s.Name == other.Name && slices.Equal(s.Params, other.Params)
}

// label is one place where the next-state relation calls an action.
type label struct {
	action int // indexes Plan.Actions
	args   []*term
	codes  []code
	at     source.Span
	active *activation // keeps the values of its unrepeatable arguments
}

// labelled compiles a part of the relation whose steps all have one name.
func (e *Evaluator) labelled(list []branch, t *term, at source.Span, n *naming, then code) []branch {
	r, s := n.relation, n.signature()
	l := &label{action: slices.IndexFunc(r.actions, s.equal), at: at}
	switch {
	case l.action < 0 && !t.isFalse():
		failAt(at, "internal error: the action %s is missing from the plan", s.Name)
	case l.action < 0, r.only != "" && r.only != s.Name:
		return list
	}
	if n.call != nil {
		l.args = slices.DeleteFunc(slices.Clone(n.call.call.args), func(arg *term) bool { return arg.op == ir.Operator })
	}
	mark := closure(func() value.ID {
		e.label = l
		l.active = e.active
		return then.get()
	})
	if e.explanation != nil {
		return append(list, branch{guard: e.wanted(r, l, s), rest: alternatives(e.conjunction(nil, e.conjuncts(nil, t, at, nil), mark))})
	}
	if r.only != "" {
		return append(list, branch{guard: e.wanted(r, l, s), rest: alternatives(e.branches(nil, t, at, nil, mark))})
	}
	return e.branches(list, t, at, nil, mark)
}

// wanted tests a call's arguments against those that the relation's user asked for.
// It lets through one that cannot be evaluated yet.
func (e *Evaluator) wanted(r *Relation, l *label, s Signature) code {
	return closure(func() value.ID {
		l.active = e.active
		for _, want := range r.wanted {
			i := slices.Index(s.Params, want.Name)
			if i < 0 {
				return value.False
			}
			if id := e.argument(l, i); id != want.Value && id != value.None {
				return value.False
			}
		}
		return value.True
	})
}

// argument evaluates an action's argument, or gives None if that fails.
func (e *Evaluator) argument(l *label, i int) (id value.ID) {
	if l.args[i].traits&unrepeatable != 0 { // evaluating it again might not give what the step used
		return l.active.valueOf(l.args[i])
	}
	if l.codes == nil {
		l.codes = e.values(l.args)
	}
	if arg := l.codes[i]; arg.cell != nil {
		return *arg.cell
	}
	_ = e.attempt(func() { id = l.codes[i].get() }) // the action may never use it
	return id
}

// Action returns the index in Plan.Actions of the step that is being yielded.
func (e *Evaluator) Action() int { return e.label.action }

// AppendArguments appends the arguments of the step that is being yielded.
func (e *Evaluator) AppendArguments(ids []value.ID) []value.ID {
	for i := range e.label.args {
		ids = append(ids, e.argument(e.label, i))
	}
	return ids
}
