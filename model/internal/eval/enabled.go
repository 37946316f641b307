package eval

import "github.com/lockstep/lockstep/model/internal/value"

// unassigning runs a search for values of some next cells, whatever they held before.
func (e *Evaluator) unassigning(next []int32, search code) code {
	cells, none := e.addresses(next), make([]value.ID, len(next))
	return closure(func() value.ID {
		for _, cell := range cells {
			if *cell != value.None {
				return e.runWith(cells, none, search)
			}
		}
		return e.runUnassigned(cells, search)
	})
}

// runUnassigned runs a search on cells that have no values, as is usual for ENABLED. It is
// quicker than runWith, as a search that ends leaves them so. Only a fault leaves anything to undo.
func (e *Evaluator) runUnassigned(cells []*value.ID, search code) (result value.ID) {
	length := len(e.trail)
	defer func() {
		if result != value.None {
			return
		}
		e.unwind(length)
		for _, cell := range cells {
			*cell = value.None
		}
	}()
	return search.get()
}

// advancing runs inner with the next values of some variables as their present ones.
func (e *Evaluator) advancing(current []int32, inner code) code {
	var next []*value.ID
	for _, cell := range current {
		next = append(next, e.cells[e.cellInfo[cell].partner])
	}
	cells := e.addresses(current)
	return closure(func() value.ID { return e.runWith(cells, snapshot(next), inner) })
}

func (e *Evaluator) compileEnabled(t *term) code {
	action, explanation := t.args[0], e.explanation
	e.explanation = nil
	search := e.unassigning(e.cellsWith(nextRole, action.reads), e.action(action, nil, e.value(e.constant(value.True))))
	e.explanation = explanation
	if !t.mode.primed {
		return search
	}
	if action.traits&isStateful != 0 {
		search = e.oneLevelOn(search)
	}
	return e.advancing(e.cellsWith(currentRole, action.reads), search)
}

// oneLevelOn runs inner with the level of the next state as TLCGet("level").
func (e *Evaluator) oneLevelOn(inner code) code {
	return closure(func() value.ID {
		level := e.Level
		defer func() { e.Level = level }()
		if level > 0 { // the initial predicate is built primed
			e.Level++
		}
		return inner.get()
	})
}

// compose compiles A \cdot B: each state that A leads to is where B starts.
func (e *Evaluator) compose(t *term, then code) code {
	needed := e.cellsWith(currentRole, t.args[1].reads)
	between := mergeCells(e.cellsWith(nextRole, t.args[0].reads), e.primeCells(needed))
	current, next := e.addresses(needed), e.addresses(between)
	var start, target []value.ID // what those cells held before A
	afterSecond := closure(func() value.ID { return e.runWith(current, start, then) })
	second := e.action(t.args[1], nil, afterSecond)
	afterFirst := closure(func() value.ID { return e.runWith(next, target, second) })
	first := e.unassigning(between, e.action(t.args[0], nil, e.advancing(needed, afterFirst)))
	return closure(func() value.ID {
		oldStart, oldTarget := start, target
		defer func() { start, target = oldStart, oldTarget }()
		start, target = snapshot(current), snapshot(next)
		return first.get()
	})
}

// compileComposition takes A \cdot B as a condition on a step. It must not find values for what is still unassigned.
func (e *Evaluator) compileComposition(t *term) code {
	next, search := e.cellsWith(nextRole, t.reads), e.compose(t, e.value(e.constant(value.True)))
	return closure(func() value.ID {
		if cell := e.firstUnassigned(next); cell >= 0 {
			e.unassigned(t.span(), cell)
		}
		return search.get()
	})
}
