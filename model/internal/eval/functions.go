package eval

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

func (e *Evaluator) compileFunction(t *term, f form) code {
	switch t.op {
	case ir.Tuple:
		return e.collect(t, e.values(t.args), (*value.Heap).PopTuple)
	case ir.Record:
		return e.compileRecord(t)
	case ir.Domain:
		return e.compileDomain(t.args[0], f, e.site(t))
	case ir.Apply:
		return e.compileApply(t, f)
	case ir.Except:
		return e.compileExcept(t)
	}
	return e.compileConstructor(t)
}

func (e *Evaluator) compileRecord(t *term) code {
	if t.traits&isSerial == 0 {
		fields, parts := e.sortFields(t)
		return e.collect(t, e.values(parts), func(h *value.Heap, mark int) value.ID { return h.PopFunction(mark, fields) })
	}
	// Fields that use registers are evaluated in the order of the text.
	var pairs []*term
	for i, field := range t.expr.Fields {
		pairs = append(pairs, e.constant(e.String(field)), t.args[i])
	}
	return e.collect(t, e.values(pairs), (*value.Heap).PopPairs)
}

func (e *Evaluator) compileConstructor(t *term) code {
	keys, slot, site := e.boundSet(t), e.cells[t.cell], e.site(t)
	body := e.value(t.args[1])
	result := e.fitting(t, body)
	rule, capture := e.closureOf(t, body)
	return closure(func() value.ID {
		domain := keys.get()
		if !domain.IsListed() {
			e.at = site
			if !e.CanEnumerate(domain) && canDelay(t) {
				return e.Rule(domain, rule, capture())
			}
			e.RequireThrift(domain)
			domain = e.Listed(domain)
		}
		mark, length := e.Mark(), e.setCell(slot, value.None)
		for _, key := range e.Items(domain) {
			*slot = key
			e.Push(result.get())
		}
		e.unwind(length)
		return e.PopFunction(mark, domain)
	})
}

func (e *Evaluator) compileDomain(function *term, f form, site int32) code {
	function = e.unfolded(function)
	part := func() code { return e.selected(function, selection{form: f, domain: true, site: site}) }
	if !canSelect(function) || isConstructed(function) {
		return part()
	}
	return e.wholeOr(function, func(whole code) code { return e.domainOf(whole, site) }, part)
}

func (e *Evaluator) domainOf(function code, site int32) code {
	return closure(func() value.ID {
		f := function.get()
		e.at = site
		return e.DomainOfAny(f)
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
	if e.IsRule(f) {
		return e.Apply(f, k.key)
	}
	k.index = uint32(e.MustLocate(f, k.key))
	k.domain = e.StoredDomain(f)
	return e.ItemAt(f, int(k.index))
}

func (e *Evaluator) newFixedKey(function code, key value.ID, site int32) *fixedKey {
	return &fixedKey{function: function, index: math.MaxUint32, key: key, site: site, owner: e}
}

// fixedLookup returns the look-up for a cell applied to a constant, or nil for any other term.
func (e *Evaluator) fixedLookup(t *term) *fixedKey {
	if t.op != ir.Apply || !t.args[1].isConstant() || !e.alwaysHasValue(t.args[0].bare()) {
		return nil
	}
	return e.newFixedKey(e.value(t.args[0]), t.args[1].id, e.site(t))
}

func (e *Evaluator) compileApply(t *term, f form) code {
	function, key, site := t.args[0].bare(), t.args[1], e.site(t)
	part := func() code { return e.selected(function, selection{keys: []*term{key}, form: f, site: site}) }
	if !canSelect(function) || e.isQuickerInParts(function, key) {
		return part()
	}
	return e.wholeOr(function, func(whole code) code { return e.lookUp(whole, key, site) }, part)
}

// isQuickerInParts reports whether there is no use in building a function only to apply it.
func (e *Evaluator) isQuickerInParts(function, key *term) bool {
	switch function.op {
	case ir.Record, ir.Tuple:
		return key.isConstant()
	case ir.Apply:
		return e.isQuickerInParts(function.args[0].bare(), function.args[1])
	case opCall:
		// A table's rows often read their own earlier cells, and then no row can be built first.
		body := function.call.def.Body
		return len(function.call.keys) > 0 && body.Op == ir.Function && body.Args[0].Op == ir.Function
	}
	isSmallConstant := function.op == ir.Function && function.isClosed() && function.args[0].isConstant() && int(function.cost) <= e.tuning.TableCost
	return isConstructed(function) && !isSmallConstant
}

// lookUp applies a function's whole value to a key.
func (e *Evaluator) lookUp(function code, keyTerm *term, site int32) code {
	if keyTerm.isConstant() {
		k := e.newFixedKey(function, keyTerm.id, site)
		return closure(func() value.ID {
			f := k.function.get()
			if result := e.Item(f, k.domain, k.index); result != value.None {
				return result
			}
			return k.relearn(f)
		})
	}
	key := e.value(keyTerm)
	var domain, first value.ID // of the last function: its keys are usually a run of IDs
	var keys []value.ID
	var cursor value.Cursor
	return closure(func() value.ID {
		f, x := function.get(), key.get()
		i := uint32(x - first)
		if result := e.Item(f, domain, i); result != value.None && first != value.None &&
			(domain == value.None || keys[i] == x) {
			return result
		}
		e.at = site
		switch {
		case !f.IsFunction():
			return e.Apply(f, x)
		case e.IsLong(f):
			return e.ApplyLong(&cursor, f, x)
		}
		result := e.Apply(f, x)
		if shape := e.StoredDomain(f); shape == value.None {
			domain, first = shape, value.Index(1)
		} else if shape != domain {
			keys = e.Items(shape)
			domain, first = shape, keys[0]
		}
		return result
	})
}

func (e *Evaluator) compileExcept(t *term) code {
	function, result, key := e.value(t.args[0]), e.value(t.args[1]), e.value(t.args[2])
	slot, site := e.cells[t.cell], e.site(t)
	notStored := e.exceptNotStored(t, result, site)
	var comparableKeys value.ID // the last domain whose keys were all apart
	return closure(func() value.ID {
		f, x := function.get(), key.get()
		if !f.IsFunction() {
			return notStored(f, x)
		}
		i := e.Locate(f, x)
		if i < 0 {
			return notStored(f, x)
		}
		domain := e.StoredDomain(f)
		if domain != value.None && domain != comparableKeys {
			e.at = site
			e.RequireApart(domain, x)
			if e.IsTidy(domain) {
				comparableKeys = domain
			}
		}
		length := e.setCell(slot, e.ItemAt(f, i))
		changed := result.get()
		e.unwind(length)
		return e.Replace(f, i, changed)
	})
}

// exceptNotStored is the rest of EXCEPT: for a rule, and for a key outside the domain.
func (e *Evaluator) exceptNotStored(t *term, result code, site int32) func(f, key value.ID) value.ID {
	changed, readsOld, noted := e.with(t.cell, result), slices.Contains(t.args[1].reads, t.cell), false
	return func(f, key value.ID) value.ID {
		e.at = site
		if !e.Decide(e.InDomain(f, key)) {
			if !noted {
				noted = true
				e.run.note("%s: EXCEPT changed nothing, because %s was not in the function's domain", t.clause.Span, t.clause.Span.Text())
			}
			return f // by the definition of EXCEPT
		}
		old := value.None
		if readsOld {
			old = e.Apply(f, key)
		}
		return e.ChangeRule(f, key, changed(old))
	}
}
