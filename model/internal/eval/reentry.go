package eval

import "github.com/lockstep/lockstep/model/internal/value"

// Terms are shared, so a recursion may enter a binder that it is already inside, and bind the same cell again.
// That is safe while the inner binding lasts only as long as the binder's own body runs. But two kinds of
// code are carried into a binder from outside, and may read its outer value: the keys of a selection,
// and the rest of an action. This file keeps that value for them.

// withKeysEvaluated compiles a selection from the binder f, with its keys evaluated before f binds anything.
func (e *Evaluator) withKeysEvaluated(f *term, s selection, compile func(selection) code) code {
	if f.traits&recurses == 0 || len(s.keys) < 2 { // the first key is always evaluated outside
		return compile(s)
	}
	keys := e.values(s.keys)
	slots := make([]*value.ID, len(keys))
	s.keys = make([]*term, len(keys))
	for i := range keys {
		s.keys[i] = e.newSlot()
		slots[i] = e.cells[s.keys[i].cell]
	}
	body := compile(s)
	return closure(func() value.ID {
		ids := make([]value.ID, len(keys))
		for i, key := range keys {
			ids[i] = key.get()
		}
		return e.runWith(slots, ids, body)
	})
}

// withOuterBinding compiles the binder t as a part of an action. What follows it, then, runs with t's cell as it was before.
func (e *Evaluator) withOuterBinding(t *term, then code, compile func(then code) code) code {
	if t.traits&recurses == 0 || then.cell != nil { // the action ends here
		return compile(then)
	}
	outer := e.newSlot().cell
	resume := e.with(t.cell, then)
	body := compile(closure(func() value.ID { return resume(*e.cells[outer]) }))
	enter := e.with(outer, body)
	return closure(func() value.ID { return enter(*e.cells[t.cell]) })
}
