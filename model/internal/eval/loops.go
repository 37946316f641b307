package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// loop binds t's variable to each member of its set in order and runs body,
// until that gives stop. It gives stop if it was stopped, and the opposite if not.
// Like all that bind a slot it restores the old value, which makes recursion safe, but see reentry.go.
func (e *Evaluator) loop(t *term, stop value.ID, body code) code {
	set := t.args[0].bare()
	if set.isRange() && !set.isClosed() {
		return e.rangeLoop(e.cells[t.cell], set, stop, e.fitting(t, body))
	}
	return e.loopOver(t, e.boundSet(t), stop, body)
}

// boundSet compiles a binder's set. A body that draws or uses registers gives each member a value
// by its turn, so the members need an order, which also shows that no two of them are the same.
func (e *Evaluator) boundSet(t *term) code {
	set, site := e.compile(t.args[0], symbolic), e.site(t)
	if t.traits&unrepeatable == 0 {
		return set
	}
	return closure(func() value.ID {
		id := set.get()
		e.at = site
		e.RequireOrder(id)
		return id
	})
}

// loopOver is loop for a set that is compiled already.
func (e *Evaluator) loopOver(t *term, members code, stop value.ID, body code) code {
	slot, site := e.cells[t.cell], e.site(t)
	body = e.fitting(t, body)
	return closure(func() value.ID {
		id := members.get()
		if !id.IsListed() {
			id = e.TryToList(id, e.tuning.ListedEagerly)
			if !id.IsListed() {
				e.at = site
				return e.streamLoop(slot, id, stop, body, site)
			}
		}
		e.Poll()
		length := e.setCell(slot, value.None)
		for _, member := range e.Items(id) {
			if *slot = member; body.get() == stop {
				e.unwind(length)
				return stop
			}
		}
		e.unwind(length)
		return negate(stop)
	})
}

// fitting makes a binder's body fail where its variable does not fit a bound such as <<x, y>> \in S.
func (e *Evaluator) fitting(t *term, body code) code {
	slot, bounds := e.cells[t.cell], t.expr.Bounds[t.bound:]
	if t.op != ir.Function {
		bounds = bounds[:min(len(bounds), 1)] // each of the others has a term of its own
	}
	if !slices.ContainsFunc(bounds, func(bound ir.Bound) bool { return bound.Tuple }) {
		return body
	}
	return closure(func() value.ID {
		if len(bounds) == 1 {
			e.mustFit(t, bounds[0], *slot)
		} else {
			for i, member := range e.Items(*slot) {
				e.mustFit(t, bounds[i], member)
			}
		}
		return body.get()
	})
}

func (e *Evaluator) fits(bound ir.Bound, member value.ID) bool {
	return !bound.Tuple || e.IsSequence(member) && len(e.Items(member)) == len(bound.Locals)
}

func (e *Evaluator) mustFit(t *term, bound ir.Bound, member value.ID) {
	if !e.fits(bound, member) {
		e.at = e.site(t)
		e.RefuseRule(member)
		failAt(t.span(), "%s does not fit a tuple of %d names", e.Show(member), len(bound.Locals))
	}
}

func (e *Evaluator) streamLoop(slot *value.ID, set, stop value.ID, body code, site int32) value.ID {
	length := e.setCell(slot, value.None)
	finished := e.Each(set, func(member value.ID) bool {
		*slot = member
		result := body.get()
		e.at = site
		return result != stop
	})
	e.unwind(length)
	if finished {
		return negate(stop)
	}
	return stop
}

func (e *Evaluator) rangeLoop(slot *value.ID, set *term, stop value.ID, body code) code {
	from, to, site := e.value(set.args[0]), e.value(set.args[1]), e.site(set)
	return closure(func() value.ID {
		low, high := from.get(), to.get()
		if !low.IsSmallInt() || !high.IsSmallInt() {
			e.at = site
			return e.streamLoop(slot, e.Range(low, high), stop, body, site)
		}
		e.Poll()
		length := e.setCell(slot, value.None)
		for member := low; member <= high; member++ {
			if *slot = member; body.get() == stop {
				e.unwind(length)
				return stop
			}
		}
		e.unwind(length)
		return negate(stop)
	})
}

func (e *Evaluator) body(t *term) code { return e.predicate(t.args[1], t.expr.Args[0].Span) }

func (e *Evaluator) compileQuantifier(t *term) code {
	stop := value.Bool(t.op == ir.Exists)
	if instances, ok := e.unroll(t, e.tuning.UnrolledValues); ok {
		parts := make([]code, len(instances))
		for i, instance := range instances {
			parts[i] = e.predicate(instance, t.expr.Args[0].Span)
		}
		return junction(stop, parts...)
	}
	return e.loop(t, stop, e.body(t))
}

// compileChoose takes the first member that fits. If the set may have no order, it
// tries every member, since there is a first only if those that fit have one.
func (e *Evaluator) compileChoose(t *term) code {
	var members value.ID
	var tryAll bool
	site := e.site(t)
	set, slot, fits := e.boundSet(t), e.cells[t.cell], e.body(t)
	search := e.loopOver(t, code{cell: &members}, value.True, closure(func() value.ID {
		goesOn := tryAll // the condition may enter this CHOOSE again
		result := fits.get()
		tryAll = goesOn
		if result == value.False {
			return value.False
		}
		e.Push(*slot)
		return value.Bool(!goesOn)
	}))
	return closure(func() value.ID {
		members = set.get()
		tryAll = !e.HasOrder(members)
		mark := e.Mark()
		search.get()
		fitting := e.Pop(mark)
		if len(fitting) == 0 {
			failAt(t.span(), "CHOOSE found no member of its set that satisfies its condition")
		}
		if len(fitting) == 1 {
			return fitting[0]
		}
		e.at = site
		candidates := e.Set(slices.Clone(fitting)...)
		e.RequireOrder(candidates)
		return e.Items(candidates)[0]
	})
}

// unroll builds a quantifier's body for each member of its set, if that is a small constant.
func (e *Evaluator) unroll(t *term, most int) ([]*term, bool) {
	if !e.tuned || !t.args[0].isClosed() || t.isClosed() || t.traits&(isRandom|isPrinting) != 0 || e.unrollWork > e.tuning.UnrollWork {
		return nil, false
	}
	var set value.ID
	if e.attempt(func() { set = e.ListUpTo(e.boundSet(t).get(), float64(most)) }) != nil || !set.IsListed() {
		return nil, false
	}
	members := e.Items(set)
	misfits := func(member value.ID) bool { return !e.fits(t.expr.Bounds[t.bound], member) }
	if len(members) > most || len(members)*int(t.args[1].size) > e.tuning.UnrolledTerms || slices.ContainsFunc(members, misfits) {
		return nil, false
	}
	before := e.built
	instances := e.instancesOf(t, members)
	e.unrollWork += e.built - before
	return instances, true
}

func (e *Evaluator) instancesOf(t *term, members []value.ID) []*term {
	instances := make([]*term, len(members))
	for i, member := range members {
		instances[i] = e.instance(t, member)
	}
	return instances
}
