package eval

import (
	"math"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

func (e *Evaluator) compileFunction(t *term) code {
	switch t.op {
	case ir.Tuple:
		return e.collect(t, e.values(t.args), (*value.Heap).PopTuple)
	case ir.Record:
		fields, parts := e.sortFields(t)
		return e.collect(t, e.values(parts), func(h *value.Heap, mark int) value.ID { return h.PopFunction(mark, fields) })
	case ir.Domain:
		if f := e.unfolded(t.args[0]); f.op == ir.Function {
			return e.value(f.args[0])
		}
		return e.unary(t, e.value(t.args[0]), (*value.Heap).Domain)
	case ir.Apply:
		return e.compileApply(t)
	case ir.Except:
		return e.compileExcept(t)
	}
	keys, slot, result, site := e.compile(t.args[0], symbolic), e.cells[t.cell], e.fitting(t, e.value(t.args[1])), e.site(t)
	return closure(func() value.ID {
		set := keys.get()
		e.at = site
		domain, mark, old := e.Listed(set), e.Mark(), *slot
		for _, key := range e.Items(domain) {
			*slot = key
			e.Push(result.get())
		}
		*slot = old
		return e.PopFunction(mark, domain)
	})
}

// sortFields returns the set of a record's field names, and its operands in that set's order.
func (e *Evaluator) sortFields(t *term) (value.ID, []*term) {
	names := make([]value.ID, len(t.args))
	for i, field := range t.expr.Fields {
		names[i] = e.String(field)
	}
	fields := e.Set(names...)
	sorted := make([]*term, len(e.Items(fields)))
	for i, name := range names {
		sorted[e.Position(e.Items(fields), name)] = t.args[i]
	}
	return fields, sorted
}

// fixedKey applies functions to one constant key. Those that meet at one place
// in a spec nearly always share a domain, so it remembers where the key was.
type fixedKey struct {
	function code
	domain   value.ID
	index    uint32
	key      value.ID
	site     int32
	owner    *Evaluator
}

func (k *fixedKey) relearn(f value.ID) value.ID {
	e := k.owner
	e.at = k.site
	k.index = uint32(e.MustLocate(f, k.key))
	domain, results := e.Shape(f)
	k.domain = domain
	return results[k.index]
}

func (e *Evaluator) newFixedKey(t *term) *fixedKey {
	return &fixedKey{function: e.value(t.args[0]), index: math.MaxUint32, key: t.args[1].id, site: e.site(t), owner: e}
}

// fixedLookup returns the look-up for a cell applied to a constant, or nil for any other term.
func (e *Evaluator) fixedLookup(t *term) *fixedKey {
	if t.op != ir.Apply || !t.args[1].isConstant() || t.args[0].op != opCell || e.readsNext(t) {
		return nil
	}
	return e.newFixedKey(t)
}

func (e *Evaluator) compileApply(t *term) code {
	if f := t.args[0].bare(); f.traits&endless != 0 {
		selected := e.selector(t, 0, e.site(t), nil)
		return closure(func() value.ID { return selected(nil) })
	}
	if f := t.args[0].bare(); !f.isClosed() || !e.isSmall(f) {
		if isConstructed(f) {
			key, at := e.value(t.args[1]), e.pointwise(f, t)
			return closure(func() value.ID { return at(key.get()) })
		}
	}
	if t.args[1].isConstant() {
		k := e.newFixedKey(t)
		return closure(func() value.ID {
			f := k.function.get()
			if result := e.Item(f, k.domain, k.index); result != value.None {
				return result
			}
			return k.relearn(f)
		})
	}
	function, key, site := e.value(t.args[0]), e.value(t.args[1]), e.site(t)
	var domain, first value.ID // of the last function: its keys are usually a run of IDs
	var keys []value.ID
	return closure(func() value.ID {
		f, x := function.get(), key.get()
		i := uint32(x - first)
		if result := e.Item(f, domain, i); result != value.None && first != value.None &&
			(domain == value.None || keys[i] == x) {
			return result
		}
		e.at = site
		result := e.Apply(f, x)
		if shape, _ := e.Shape(f); shape == value.None {
			domain, first = shape, value.Index(1)
		} else if shape != domain {
			keys = e.Items(shape)
			domain, first = shape, keys[0]
		}
		return result
	})
}

// isConstructed reports whether f is a function constructor, perhaps with changes.
func isConstructed(f *term) bool {
	for f.op == ir.Except {
		f = f.args[0].bare()
	}
	return f.op == ir.Function
}

// isSmall reports whether a constant function is cheap to build whole, and builds without a fault.
func (e *Evaluator) isSmall(f *term) bool {
	if f.op != ir.Function || f.cost > 10*costIntern || !f.args[0].isConstant() {
		return false
	}
	return e.attempt(func() { e.value(f).get() }) == nil
}

// pointwise evaluates a constructed function at one key, so its domain may be infinite.
func (e *Evaluator) pointwise(f, application *term) func(key value.ID) value.ID {
	if f.op == ir.Except {
		base, changed, result := e.pointwise(f.args[0].bare(), application), e.value(f.args[2]), e.with(f.cell, e.value(f.args[1]))
		return func(key value.ID) value.ID {
			if key == changed.get() {
				return result(base(key))
			}
			return base(key)
		}
	}
	return e.applying(f, e.site(application), e.value(f.args[1]))
}

func (e *Evaluator) compileExcept(t *term) code {
	function, result, key := e.value(t.args[0]), e.value(t.args[1]), e.value(t.args[2])
	slot, site := e.cells[t.cell], e.site(t)
	return closure(func() value.ID {
		f, x := function.get(), key.get()
		e.at = site
		i := e.Locate(f, x)
		if i < 0 {
			return f // by the definition of EXCEPT
		}
		old := *slot
		*slot = e.Items(f)[i]
		changed := result.get()
		*slot = old
		return e.Replace(f, i, changed)
	})
}
