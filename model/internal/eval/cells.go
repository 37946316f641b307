package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// A cell holds a value while terms are evaluated. A variable has two, for the present state and
// the next. They come first. The rest are bound variables, or shadows: see mode.

// role says what a cell holds.
type role uint8

const (
	boundRole role = iota
	currentRole
	nextRole
	oldRole // the value of an @ in the present state, which has no cell for the next
)

type cellInfo struct {
	role     role
	partner  int32        // a variable's cell for the other state
	name     string       // of a variable
	instance *ir.Instance // whose variable it is; nil for the root module
}

func (e *Evaluator) addCell(address *value.ID, info cellInfo) *term {
	cell := int32(len(e.cells))
	t := &term{op: opCell, cell: cell, reads: []int32{cell}}
	e.cells = append(e.cells, address)
	e.cellInfo = append(e.cellInfo, info)
	e.cellTerms = append(e.cellTerms, t)
	return t
}

func (e *Evaluator) addStateCells() {
	names := e.run.Program.Variables
	for i, name := range names {
		e.addCell(&e.Current[i], cellInfo{role: currentRole, partner: int32(len(names) + i), name: name})
	}
	for i, name := range names {
		e.addCell(&e.Next[i], cellInfo{role: nextRole, partner: int32(i), name: name})
	}
}

// newSlot returns a new bound variable.
func (e *Evaluator) newSlot() *term { return e.addCell(new(value.ID), cellInfo{}) }

func (e *Evaluator) readsAny(t *term, r role) bool {
	return slices.ContainsFunc(t.reads, func(cell int32) bool { return e.cellInfo[cell].role == r })
}

func (e *Evaluator) readsCurrent(t *term) bool { return e.readsAny(t, currentRole) }
func (e *Evaluator) readsNext(t *term) bool    { return e.readsAny(t, nextRole) }

// cellsWith returns the cells that have a role, and cellsWithout the others.
func (e *Evaluator) cellsWith(r role, cells []int32) []int32 {
	return withoutCells(cells, func(cell int32) bool { return e.cellInfo[cell].role != r })
}

func (e *Evaluator) cellsWithout(r role, cells []int32) []int32 {
	return withoutCells(cells, func(cell int32) bool { return e.cellInfo[cell].role == r })
}

// primeCells puts each variable's next cell in place of its present one.
func (e *Evaluator) primeCells(cells []int32) []int32 {
	primed := slices.Clone(cells)
	for i, cell := range primed {
		if info := e.cellInfo[cell]; info.role == currentRole {
			primed[i] = info.partner
		}
	}
	slices.Sort(primed)
	return slices.Compact(primed)
}

// nextCell returns the cell of the primed variable that t is, if it is just that.
func (e *Evaluator) nextCell(t *term) (cell int32, is bool) {
	if !e.readsNext(t) {
		return 0, false
	}
	t = e.underlying(t)
	return t.cell, t.op == opCell && e.readsNext(t)
}

// firstUnassigned returns the first of some next cells that has no value yet, or -1.
func (e *Evaluator) firstUnassigned(next []int32) int32 {
	for _, cell := range next {
		if *e.cells[cell] == value.None {
			return cell
		}
	}
	return -1
}

// nextName is how the spec writes a variable that is being assigned.
func (e *Evaluator) nextName(cell int32) string {
	if e.Level == 0 {
		return e.cellInfo[cell].name
	}
	return e.cellInfo[cell].name + "'"
}

// saved is a cell's earlier value. Evaluation goes on after some faults, and Try
// then puts back all that is on the trail, as the code that failed never will.
type saved struct {
	cell *value.ID
	id   value.ID
}

// setCell changes a cell until the trail is unwound to the length that it returns.
func (e *Evaluator) setCell(cell *value.ID, id value.ID) (length int) {
	length = len(e.trail)
	e.trail = append(e.trail, saved{cell, *cell})
	*cell = id
	return length
}

// unwind undoes each setCell since the trail had a length.
func (e *Evaluator) unwind(length int) {
	for i := len(e.trail) - 1; i >= length; i-- {
		*e.trail[i].cell = e.trail[i].id
	}
	e.trail = e.trail[:length]
}

// with returns a function that runs body with a slot bound to its argument.
func (e *Evaluator) with(cell int32, body code) func(value.ID) value.ID {
	slot := e.cells[cell]
	return func(x value.ID) value.ID {
		length := e.setCell(slot, x)
		result := body.get()
		e.unwind(length)
		return result
	}
}

// runWith runs body with some cells holding other values.
func (e *Evaluator) runWith(cells []*value.ID, ids []value.ID, body code) value.ID {
	length := len(e.trail)
	for i, cell := range cells {
		e.setCell(cell, ids[i])
	}
	result := body.get()
	e.unwind(length)
	return result
}

func (e *Evaluator) addresses(cells []int32) []*value.ID {
	list := make([]*value.ID, len(cells))
	for i, cell := range cells {
		list[i] = e.cells[cell]
	}
	return list
}

// snapshot returns what some cells hold.
func snapshot(cells []*value.ID) []value.ID {
	ids := make([]value.ID, len(cells))
	for i, cell := range cells {
		ids[i] = *cell
	}
	return ids
}

// mergeCells returns the union of two sorted lists, which it may share.
func mergeCells(a, b []int32) []int32 {
	if len(a) < len(b) {
		a, b = b, a
	}
	if coversCells(a, b) {
		return a
	}
	merged := slices.Concat(a, b)
	slices.Sort(merged)
	return slices.Compact(merged)
}

func coversCells(all, some []int32) bool {
	for _, cell := range some {
		if !slices.Contains(all, cell) {
			return false
		}
	}
	return true
}

func withoutCells(cells []int32, drop func(int32) bool) []int32 {
	if !slices.ContainsFunc(cells, drop) {
		return cells
	}
	return slices.DeleteFunc(slices.Clone(cells), drop)
}
