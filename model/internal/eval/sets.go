package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// mayBeSymbolic reports whether a term's two forms can differ.
func mayBeSymbolic(t *term) bool {
	switch t.op {
	case ir.Union, ir.Intersect, ir.Difference, ir.Powerset, ir.BigUnion, ir.Product, ir.Strings,
		ir.Filter, ir.RecordSet, ir.FunctionSet, opCall:
		return true
	case ir.If, ir.Case:
		return t.hasParts || slices.ContainsFunc(arms(t.args), func(arm *term) bool { return mayBeSymbolic(arm.bare()) })
	case ir.Apply, ir.Domain:
		return t.args[0].hasParts
	case ir.Native:
		return t.native().SymbolicResult
	}
	return false
}

// inForm makes code that may give a symbolic set give the form f.
func (e *Evaluator) inForm(t *term, f form, set code) code {
	if f == symbolic {
		return set
	}
	site := e.site(t)
	return closure(func() value.ID {
		id := set.get()
		if id.IsListed() {
			return id
		}
		e.at = site
		return e.Settle(id)
	})
}

func (e *Evaluator) unary(t *term, a code, operation func(*value.Heap, value.ID) value.ID) code {
	site := e.site(t)
	return closure(func() value.ID {
		x := a.get()
		e.at = site
		return operation(e.Heap, x)
	})
}

func (e *Evaluator) binary(t *term, a, b code, operation func(*value.Heap, value.ID, value.ID) value.ID) code {
	site := e.site(t)
	return closure(func() value.ID {
		x, y := a.get(), b.get()
		e.at = site
		return operation(e.Heap, x, y)
	})
}

// collect pushes the parts' values and has finish pop them.
func (e *Evaluator) collect(t *term, parts []code, finish func(h *value.Heap, mark int) value.ID) code {
	site := e.site(t)
	return closure(func() value.ID {
		mark := e.Mark()
		for _, part := range parts {
			e.Push(part.get())
		}
		e.at = site
		return finish(e.Heap, mark)
	})
}

func (e *Evaluator) compileSet(t *term, f form) code {
	set := func(i int) code { return e.compile(t.args[i], symbolic) }
	switch t.op {
	case ir.SetOf:
		return e.collect(t, e.values(t.args), (*value.Heap).PopSet)
	case ir.Map:
		return e.gather(e.pushImages(t), (*value.Heap).PopSet)
	case ir.Filter:
		return e.compileFilter(t, f)
	case ir.Subseteq:
		return e.binary(t, set(0), set(1), func(h *value.Heap, a, b value.ID) value.ID { return value.Bool(h.Subseteq(a, b)) })
	}
	return e.inForm(t, f, e.compileSetOperation(t, set))
}

func (e *Evaluator) compileSetOperation(t *term, set func(int) code) code {
	only := func(i int) *term { // the member of a set written as {x}
		if arg := t.args[i]; arg.op == ir.SetOf && len(arg.args) == 1 {
			return arg.args[0]
		}
		return nil
	}
	switch t.op {
	case ir.Union:
		if member := only(1); member != nil {
			return e.binary(t, set(0), e.value(member), (*value.Heap).Insert)
		}
		return e.binary(t, set(0), set(1), (*value.Heap).Union)
	case ir.Difference:
		if member := only(1); member != nil {
			return e.binary(t, set(0), e.value(member), (*value.Heap).Remove)
		}
		return e.binary(t, set(0), set(1), (*value.Heap).Difference)
	case ir.Intersect:
		return e.binary(t, set(0), set(1), (*value.Heap).Intersect)
	case ir.Powerset:
		return e.unary(t, set(0), (*value.Heap).Powerset)
	case ir.BigUnion:
		return e.compileBigUnion(t)
	case ir.FunctionSet:
		return e.binary(t, set(0), set(1), (*value.Heap).Functions)
	case ir.Strings:
		return closure(e.Strings)
	}
	domain, factors := value.None, t.args
	if t.op == ir.RecordSet {
		domain, factors = e.sortFields(t)
	}
	parts := make([]code, len(factors))
	for i, factor := range factors {
		parts[i] = e.compile(factor, symbolic)
	}
	return e.collect(t, parts, func(h *value.Heap, mark int) value.ID { return h.PopProduct(mark, domain) })
}

// compileBigUnion joins the sets of UNION {a, b} and UNION {f(x) : x \in S} without listing them first.
func (e *Evaluator) compileBigUnion(t *term) code {
	switch sets := t.args[0]; sets.op {
	case ir.SetOf:
		parts := make([]code, len(sets.args))
		for i, part := range sets.args {
			parts[i] = e.compile(part, symbolic)
		}
		return e.collect(t, parts, (*value.Heap).PopUnion)
	case ir.Map:
		return e.collect(t, nil, e.after(e.pushMapped(sets, symbolic), (*value.Heap).PopUnion))
	}
	return e.unary(t, e.value(t.args[0]), (*value.Heap).BigUnion)
}

// after runs push before finish.
func (e *Evaluator) after(push code, finish func(*value.Heap, int) value.ID) func(*value.Heap, int) value.ID {
	return func(h *value.Heap, mark int) value.ID {
		site := e.at
		push.get()
		e.at = site
		return finish(h, mark)
	}
}

// gather runs push and has finish pop what it pushed.
func (e *Evaluator) gather(push code, finish func(*value.Heap, int) value.ID) code {
	return closure(func() value.ID {
		mark := e.Mark()
		push.get()
		return finish(e.Heap, mark)
	})
}

func (e *Evaluator) pushImages(t *term) code { return e.pushMapped(t, settled) }

// pushMapped pushes the body of {e : x \in S, y \in T} for each binding.
func (e *Evaluator) pushMapped(t *term, f form) code {
	if t.bound < len(t.expr.Bounds)-1 {
		return e.loop(t, value.True, e.pushMapped(t.args[1], f))
	}
	image := e.compile(t.args[1], f)
	return e.loop(t, value.True, closure(func() value.ID {
		e.Push(image.get())
		return value.False
	}))
}

func (e *Evaluator) compileFilter(t *term, f form) code {
	slot, keeps := e.cells[t.cell], e.body(t)
	push := closure(func() value.ID {
		if keeps.get() == value.True {
			e.Push(*slot)
		}
		return value.False
	})
	if !canDelay(t) {
		return e.gather(e.loop(t, value.True, push), (*value.Heap).PopSorted)
	}
	var members value.ID
	base, site, s := e.compile(t.args[0], symbolic), e.site(t), e.speculation(t.args[1]).forRecursion()
	s.closed, s.sure = false, false // the members differ from run to run
	listed := e.gather(e.loopOver(t, code{cell: &members}, value.True, push), (*value.Heap).PopSorted)
	condition, capture := e.closureOf(t, keeps)
	return closure(func() value.ID {
		set := e.TryToList(base.get(), e.tuning.ListedEagerly)
		e.at = site
		e.Expect(set, value.KindSet)
		members = set
		var result value.ID
		switch {
		case f == settled && set.IsListed():
			return listed.get()
		case f == settled && e.CanEnumerate(set):
			e.RequireThrift(set)
			return listed.get()
		case f == settled:
			return e.Settle(e.Filter(set, condition, capture()))
		case set.IsListed() && s.try(func() { result = listed.get() }):
			return result
		}
		return e.Filter(set, condition, capture())
	})
}

// canDelay reports whether a binder's body gives the same value later, once the cells that it reads are put back.
func canDelay(t *term) bool { return t.args[1].traits&(impure&^isPrinting) == 0 }

// closureOf lets a value carry a binder's body. Its capture returns the present values of the cells that the body reads.
func (e *Evaluator) closureOf(t *term, body code) (id value.ID, capture func() []value.ID) {
	cells := e.addresses(withoutCells(t.args[1].reads, func(cell int32) bool { return cell == t.cell }))
	fitted := e.fitting(t, body)
	var captured []value.ID
	call := e.with(t.cell, closure(func() value.ID { return e.runWith(cells, captured, fitted) }))
	id = e.NewClosure(func(argument value.ID, values []value.ID) value.ID {
		e.descend(t.span())
		captured = values
		result := call(argument)
		e.depth--
		return result
	})
	return id, func() []value.ID { return snapshot(cells) }
}
