package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// selection is f[keys[0]][keys[1]]..., or its domain, for a function f that is not built.
// The keys are carried inwards to f's constructors, so no other part of f is evaluated.
type selection struct {
	keys   []*term
	form   form
	domain bool
	site   int32
}

func (s selection) rest() selection {
	s.keys = s.keys[1:]
	return s
}

func (s selection) after(keys ...*term) selection {
	s.keys = slices.Concat(keys, s.keys)
	return s
}

// madeOfParts reports whether a new term is a function, or may be one, that a selection can enter.
func madeOfParts(op ir.Op, args []*term) bool {
	switch op {
	case ir.Function, ir.Record, ir.Tuple, ir.Except, opCall:
		return true
	case ir.Apply, opNamed, opMapped:
		return args[0].hasParts
	case ir.If, ir.Case:
		return slices.ContainsFunc(arms(args), func(arm *term) bool { return arm.hasParts })
	}
	return false
}

// canSelect reports whether parts of f can be evaluated alone. As in TLC, all that has effects
// in a record or a tuple is evaluated, for the sake of such idioms as <<PrintT(x), x>>[2].
func canSelect(f *term) bool { return f.hasParts && (f.traits&impure == 0 || isConstructed(f.bare())) }

// isConstructed reports whether f is a function constructor, perhaps with changes.
func isConstructed(f *term) bool {
	for f.op == ir.Except {
		f = f.args[0].bare()
	}
	return f.op == ir.Function
}

func (e *Evaluator) selected(f *term, s selection) code {
	f = f.bare()
	switch {
	case len(s.keys) == 0 && !s.domain:
		return e.compile(f, s.form)
	case !canSelect(f):
		return e.selectedFromWhole(f, s)
	}
	switch f.op {
	case ir.Apply:
		return e.selected(f.args[0], s.after(f.args[1]))
	case ir.If, ir.Case:
		return e.compileChoice(f, func(arm *term) code { return e.selectedLater(arm, s) })
	case ir.Function:
		if len(s.keys) == 0 {
			return e.expectingSet(e.compile(f.args[0], s.form), e.site(f))
		}
		return e.withKeysEvaluated(f, s, func(s selection) code {
			return e.applying(f, s.keys[0], s.site, e.selected(f.args[1], s.rest()))
		})
	case ir.Except:
		return e.withKeysEvaluated(f, s, func(s selection) code { return e.selectedFromExcept(f, s) })
	case opCall:
		return e.selectedFromCall(f, s)
	}
	return e.selectedFromList(f, s)
}

func (e *Evaluator) expectingSet(set code, site int32) code {
	return closure(func() value.ID {
		id := set.get()
		e.at = site
		e.Expect(id, value.KindSet)
		return id
	})
}

// selectedLater is for a branch. Terms share their operands, so compiling every branch could take exponential time.
func (e *Evaluator) selectedLater(f *term, s selection) code {
	return e.whenReached(func() code { return e.selected(f, s) })
}

func (e *Evaluator) selectedFromWhole(f *term, s selection) code {
	result := e.value(f)
	for _, key := range s.keys {
		result = e.lookUp(result, key, s.site)
	}
	if s.domain {
		return e.domainOf(result, s.site)
	}
	return result
}

// applying runs body with a constructor's variable bound to a key, which has to be in its domain.
func (e *Evaluator) applying(f, key *term, site int32, body code) code {
	argument, has, bound := e.value(key), e.membership(f.args[0], site), e.with(f.cell, e.fitting(f, body))
	return closure(func() value.ID {
		x := argument.get()
		if answer := has(x); answer != value.Yes {
			e.RefuseIfUnlisted(answer)
			e.failOutside(x, site)
		}
		return bound(x)
	})
}

func (e *Evaluator) failOutside(key value.ID, site int32) {
	e.at = site
	value.Failf("%s is not in the domain of the function", e.Show(key))
}

// selectedFromList selects from a record or a tuple.
func (e *Evaluator) selectedFromList(f *term, s selection) code {
	domain, items := e.Listed(e.Range(value.Index(1), value.Index(len(f.args)))), f.args
	if f.op == ir.Record {
		domain, items = e.sortFields(f)
	}
	if len(s.keys) == 0 {
		return e.value(e.constant(domain))
	}
	if key := s.keys[0]; key.isConstant() && slices.Contains(e.Items(domain), key.id) {
		return e.selected(items[slices.Index(e.Items(domain), key.id)], s.rest())
	}
	key, results := e.value(s.keys[0]), make([]code, len(items))
	for i, item := range items {
		results[i] = e.selectedLater(item, s.rest())
	}
	return closure(func() value.ID {
		x := key.get()
		i := e.Position(e.Items(domain), x)
		if i < 0 {
			e.failOutside(x, s.site)
		}
		return results[i].get()
	})
}

func (e *Evaluator) selectedFromExcept(f *term, s selection) code {
	base := f.args[0]
	if len(s.keys) == 0 {
		return e.selected(base, s)
	}
	key := e.newSlot() // it is needed more than once
	wanted, changedKey := e.value(s.keys[0]), e.value(f.args[2])
	unchanged := e.selectedLater(base, s.rest().after(key))
	changed := e.whenReached(func() code { return e.selectedFromClause(f, key, s) })
	choose := e.with(key.cell, closure(func() value.ID {
		x, y := *e.cells[key.cell], changedKey.get()
		e.at = s.site
		if e.Equal(x, y) {
			return changed.get()
		}
		return unchanged.get()
	}))
	return closure(func() value.ID { return choose(wanted.get()) })
}

// selectedFromClause is for the key that an EXCEPT changes.
func (e *Evaluator) selectedFromClause(f, key *term, s selection) code {
	base, clause := f.args[0], f.args[1]
	if continuesPath(clause, f.cell) {
		clause = e.changing(clause, e.node(ir.Apply, place{f.expr, f.env, f.mode}, base, key))
		return e.selected(clause, s.rest())
	}
	if slices.Contains(clause.reads, f.cell) {
		old := e.selected(base, selection{keys: []*term{key}, site: s.site})
		changed := e.with(f.cell, e.selected(clause, s.rest()))
		return closure(func() value.ID { return changed(old.get()) })
	}
	has, x := e.domainMembership(base, s.site), e.value(key)
	changed := e.selected(clause, s.rest())
	return closure(func() value.ID {
		if answer := has(x.get()); answer != value.Yes {
			e.RefuseIfUnlisted(answer)
			e.failOutside(x.get(), s.site)
		}
		return changed.get()
	})
}

// continuesPath reports whether a clause uses the old value only to change a part of it, as ![a][b] does.
func continuesPath(clause *term, old int32) bool {
	readsOld := func(t *term) bool { return slices.Contains(t.reads, old) }
	return clause.op == ir.Except && clause.args[0].op == opCell && readsOld(clause.args[0]) && !slices.ContainsFunc(clause.args[1:], readsOld)
}

// selectedFromCall passes the keys to a procedure where it can, so that each point is cached.
func (e *Evaluator) selectedFromCall(f *term, s selection) code {
	if s.domain {
		return e.deferred(f, func(body *term) code { return e.selected(body, s) })
	}
	return e.compile(e.appliedCall(place{f.expr, f.env, f.mode}, f, s.keys...), s.form)
}
