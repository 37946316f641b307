package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// A function on an infinite set cannot be built, but can be applied. Where one
// is part of another value, the keys are carried inwards to its constructor.

// isEndless reports whether a set is made from one that is plainly infinite.
func isEndless(set *term) bool {
	switch set.op {
	case ir.Product, ir.Union:
		return slices.ContainsFunc(set.args, isEndless)
	case ir.Difference, ir.Filter:
		return isEndless(set.args[0])
	}
	return set.op == ir.Strings || set.isNative("Naturals!Nat") || set.isNative("Integers!Int") || set.isNative("Sequences!Seq")
}

// selector gives f[keys[0]][keys[1]]... for some f and a fixed number of keys.
type selector func(keys []value.ID) value.ID

// olds holds, for the slot of each EXCEPT clause under way, the way to the value that it replaces.
type olds map[int32]func(depth int) selector

func (e *Evaluator) selector(f *term, depth int, site int32, replaced olds) selector {
	f = f.bare()
	if old := replaced[f.cell]; f.op == opCell && old != nil {
		return old(depth)
	}
	switch {
	case f.op == ir.Apply:
		return e.prefixed(f.args[0], f.args[1], depth, site, replaced)
	case depth == 0:
	case f.op == ir.Function:
		var rest []value.ID
		inner := e.selector(f.args[1], depth-1, site, replaced)
		at := e.applying(f, site, closure(func() value.ID { return inner(rest) }))
		return func(keys []value.ID) value.ID {
			rest = keys[1:]
			return at(keys[0])
		}
	case f.op == ir.Record:
		return e.fieldSelector(f, depth, site, replaced)
	case f.op == ir.Except:
		return e.exceptSelector(f, depth, site, replaced)
	}
	whole := e.value(f)
	return func(keys []value.ID) value.ID {
		result := whole.get()
		e.at = site
		for _, key := range keys {
			result = e.Apply(result, key)
		}
		return result
	}
}

// prefixed is the selector of f[key].
func (e *Evaluator) prefixed(f, key *term, depth int, site int32, replaced olds) selector {
	first, inner := e.value(key), e.selector(f, depth+1, site, replaced)
	return func(keys []value.ID) value.ID { return inner(append([]value.ID{first.get()}, keys...)) }
}

// applying runs body with a constructor's variable bound to a key, which has to be in its domain.
func (e *Evaluator) applying(f *term, site int32, body code) func(key value.ID) value.ID {
	has, bound := e.membership(f.args[0], site), e.with(f.cell, e.fitting(f, body))
	return func(key value.ID) value.ID {
		if !has(key) {
			e.at = site
			value.Failf("%s is not in the domain of the function", e.Show(key))
		}
		return bound(key)
	}
}

func (e *Evaluator) fieldSelector(record *term, depth int, site int32, replaced olds) selector {
	fields := map[value.ID]selector{}
	for i, name := range record.expr.Fields {
		fields[e.String(name)] = e.selector(record.args[i], depth-1, site, replaced)
	}
	return func(keys []value.ID) value.ID {
		field := fields[keys[0]]
		if field == nil {
			e.at = site
			value.Failf("the record has no field %s", e.Show(keys[0]))
		}
		return field(keys[1:])
	}
}

func (e *Evaluator) exceptSelector(f *term, depth int, site int32, replaced olds) selector {
	base, change, key := f.args[0], f.args[1].bare(), f.args[2]
	old := func(depth int) selector { return e.prefixed(base, key, depth, site, replaced) }
	var changed selector
	if depth > 1 && change.op == ir.Except && change.args[0].op == opCell && change.args[0].cell == f.cell && !usesCell(change.args[1:], f.cell) {
		// The clause's path goes on into the old value, which may be a function that cannot be built.
		changed = e.selector(change, depth-1, site, olds{f.cell: old})
	} else {
		var rest []value.ID
		inner, oldValue := e.selector(change, depth-1, site, nil), old(0)
		bound := e.with(f.cell, closure(func() value.ID { return inner(rest) }))
		changed = func(keys []value.ID) value.ID {
			if !usesCell(f.args[1:2], f.cell) {
				return inner(keys)
			}
			previous := oldValue(nil)
			rest = keys
			return bound(previous)
		}
	}
	unchanged, changedKey := e.selector(base, depth, site, replaced), e.value(key)
	return func(keys []value.ID) value.ID {
		if keys[0] == changedKey.get() {
			return changed(keys[1:])
		}
		return unchanged(keys)
	}
}

func usesCell(terms []*term, cell int32) bool {
	return slices.ContainsFunc(terms, func(t *term) bool { return slices.Contains(t.reads, cell) })
}
