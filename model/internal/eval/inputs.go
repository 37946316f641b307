package eval

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/standard"
	"github.com/lockstep/lockstep/model/internal/value"
)

// path is a cell, a constant, or one path applied to another, such as
// inbox[self].head. A cache keyed on the parts of variables that a term reads
// is far smaller than one keyed on whole variables. Equal paths are one object.
type path struct {
	cell      int32 // -1 unless the path is a cell
	id        value.ID
	base, key *path
}

func (e *Evaluator) path(p path) *path {
	if e.paths[p] == nil {
		e.paths[p] = &p
	}
	return e.paths[p]
}

func (p *path) root() *path {
	for p.base != nil {
		p = p.base
	}
	return p
}

func (p *path) isConstant() bool { return p.base == nil && p.cell < 0 }

func (p *path) mentions(cell int32) bool {
	return p.cell == cell || p.base != nil && (p.base.mentions(cell) || p.key.mentions(cell))
}

func (p *path) extends(prefix *path) bool {
	return p == prefix || p.base != nil && p.base.extends(prefix)
}

func (p *path) steps() int {
	if p.base == nil {
		return 0
	}
	return 1 + p.base.steps() + p.key.steps()
}

// pathOf returns the path that a term is, or nil.
func (e *Evaluator) pathOf(t *term) *path {
	switch t = t.bare(); t.op {
	case opCell:
		return e.path(path{cell: t.cell})
	case opConstant:
		return e.path(path{cell: -1, id: t.id})
	case ir.Apply:
		if base := e.pathOf(t.args[0]); base != nil {
			if key := e.pathOf(t.args[1]); key != nil {
				return e.path(path{cell: -1, base: base, key: key})
			}
		}
	}
	return nil
}

// addInput adds p, or the least that determines it without the slots that are bound inside.
func (e *Evaluator) addInput(inputs []*path, p *path, bound []int32) []*path {
	root, parts := p.root(), 0
	if slices.Contains(inputs, p) || p.base == nil && (p.cell < 0 || slices.Contains(bound, p.cell)) {
		return inputs
	}
	for _, other := range inputs {
		parts += index(other.root() == root)
	}
	if p.base != nil && (root.cell < 0 || int(root.cell) >= 2*len(e.Current) || parts >= e.tuning.PartsOfVariable ||
		slices.ContainsFunc(bound, p.mentions) || slices.ContainsFunc(inputs, p.extends)) {
		return e.addInput(e.addInput(inputs, p.base, bound), p.key, bound)
	}
	// Parts of p give way to it and to their keys.
	var finer []*path
	inputs = slices.DeleteFunc(inputs, func(other *path) bool {
		if other.extends(p) {
			finer = append(finer, other)
		}
		return other.extends(p)
	})
	inputs = append(inputs, p)
	for _, other := range finer {
		inputs = e.addInput(inputs, other, bound)
	}
	return inputs
}

// inputs returns paths whose values determine the term's.
func (e *Evaluator) inputs(t *term) []*path {
	if t = t.bare(); t.inputs != nil || len(t.reads) == 0 {
		return t.inputs
	}
	var all []*path
	whole := e.pathOf(t)
	switch {
	case whole != nil:
		all = e.addInput(nil, whole, nil)
	case !e.tuned, t.op == opCall, t.op == ir.Enabled, t.op == ir.Compose, catchesFaults(t):
		for _, cell := range t.reads {
			all = append(all, e.path(path{cell: cell}))
		}
	default:
		for i, arg := range t.args {
			bound := t.slots
			if i == 1 && t.binds() {
				bound = []int32{t.cell}
			}
			for _, p := range e.inputs(arg) {
				all = e.addInput(all, p, bound)
			}
		}
	}
	t.inputs = all
	return all
}

// catchesFaults reports whether t's value may depend on why a path has none, which a key does not tell.
func catchesFaults(t *term) bool {
	return t.op == ir.Native && t.expr.Text == standard.NameAssertError || t.op == ir.BoxAction && t.traits&asserts != 0
}

// compilePath gives None for a path that has no value, which a term may well not need.
func (e *Evaluator) compilePath(p *path) code {
	if p.base == nil {
		if p.cell < 0 {
			return code{cell: &p.id}
		}
		return code{cell: e.cells[p.cell]}
	}
	base, key := e.compilePath(p.base), e.compilePath(p.key)
	step := &pathStep{owner: e, position: math.MaxUint32}
	if base.cell != nil && p.key.isConstant() {
		function, x := base.cell, p.key.id
		return closure(func() value.ID {
			if result := e.Item(*function, step.domain, step.position); result != value.None && !e.MayHoldOpaque() {
				return result
			}
			return step.take(*function, x)
		})
	}
	return closure(func() value.ID {
		f, x := base.get(), key.get()
		if result := e.Item(f, step.domain, step.position); result != value.None && x == step.key && !e.MayHoldOpaque() {
			return result
		}
		return step.take(f, x)
	})
}

// pathStep remembers where a path last found its key.
type pathStep struct {
	owner       *Evaluator
	domain, key value.ID
	position    uint32
}

func (s *pathStep) take(f, x value.ID) value.ID {
	e := s.owner
	if e.IsOpaque(f) || e.IsOpaque(x) {
		return e.Tuple(f, x) // which determines the value without evaluating a rule, and is opaque in turn
	}
	if !f.IsFunction() || x == value.None {
		return value.None
	}
	i := e.Locate(f, x)
	s.domain, s.position, s.key = e.StoredDomain(f), uint32(i), x
	if i < 0 {
		return value.None
	}
	return e.ItemAt(f, i)
}
