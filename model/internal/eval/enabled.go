package eval

import "github.com/lockstep/lockstep/model/internal/value"

func (e *Evaluator) addresses(cells []int32) []*value.ID {
	list := make([]*value.ID, len(cells))
	for i, cell := range cells {
		list[i] = e.cells[cell]
	}
	return list
}

// snapshot returns what some cells hold, and setAll puts it back until the trail is unwound.
func snapshot(cells []*value.ID) []value.ID {
	ids := make([]value.ID, len(cells))
	for i, cell := range cells {
		ids[i] = *cell
	}
	return ids
}

func (e *Evaluator) setAll(cells []*value.ID, ids []value.ID) {
	for i, cell := range cells {
		e.set(cell, ids[i])
	}
}

// unassigning runs a search for values of some next cells, whatever they held before.
func (e *Evaluator) unassigning(next []int32, search code) code {
	cells := e.addresses(next)
	return closure(func() value.ID {
		length := len(e.trail)
		for _, cell := range cells {
			e.set(cell, value.None)
		}
		result := search.get()
		e.unwind(length)
		return result
	})
}

// advancing runs inner with the next values of some variables as their present ones.
func (e *Evaluator) advancing(current []int32, inner code) code {
	return closure(func() value.ID {
		length := len(e.trail)
		for _, cell := range current {
			e.set(e.cells[cell], *e.cells[e.cellInfo[cell].partner])
		}
		result := inner.get()
		e.unwind(length)
		return result
	})
}

func (e *Evaluator) compileEnabled(t *term) code {
	action, explanation := t.args[0], e.explanation
	e.explanation = nil
	search := e.unassigning(e.only(nextRole, action.reads), e.action(action, nil, e.value(e.constant(value.True))))
	e.explanation = explanation
	if !t.mode.primed {
		return search
	}
	return e.advancing(e.only(currentRole, action.reads), search)
}

// compose compiles A \cdot B: each state that A leads to is where B starts.
func (e *Evaluator) compose(t *term, then code) code {
	needed := e.only(currentRole, t.args[1].reads)
	between := mergeCells(e.only(nextRole, t.args[0].reads), e.primeCells(needed))
	current, next := e.addresses(needed), e.addresses(between)
	var start, target []value.ID // what those cells held before A
	restoring := func(cells []*value.ID, ids *[]value.ID, inner code) code {
		return closure(func() value.ID {
			length := len(e.trail)
			e.setAll(cells, *ids)
			result := inner.get()
			e.unwind(length)
			return result
		})
	}
	second := restoring(next, &target, e.action(t.args[1], nil, restoring(current, &start, then)))
	first := e.unassigning(between, e.action(t.args[0], nil, e.advancing(needed, second)))
	return closure(func() value.ID {
		oldStart, oldTarget := start, target
		defer func() { start, target = oldStart, oldTarget }()
		start, target = snapshot(current), snapshot(next)
		return first.get()
	})
}

// compileComposition takes A \cdot B as a condition on a step. It must not find values for what is still unassigned.
func (e *Evaluator) compileComposition(t *term) code {
	next, search := e.only(nextRole, t.reads), e.compose(t, e.value(e.constant(value.True)))
	return closure(func() value.ID {
		if cell := e.firstUnassigned(next); cell >= 0 {
			e.unassigned(t.span(), cell)
		}
		return search.get()
	})
}
