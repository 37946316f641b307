package eval

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// code is a compiled term: a cell to read, or else a closure to run.
type code struct {
	cell *value.ID
	run  func() value.ID
}

func (c code) get() value.ID {
	if c.cell != nil {
		return *c.cell
	}
	return c.run()
}

func closure(run func() value.ID) code { return code{run: run} }

func (c code) isNil() bool { return c.cell == nil && c.run == nil }

// form says what code may return for a set.
type form uint8

const (
	settled  form = iota // the set's one ID, fit to be stored or compared
	symbolic             // any ID that stands for it, fit to be searched or enumerated
)

type compiled struct{ plain, cached code }

// compiler is the state of turning terms into code.
type compiler struct {
	tuned       bool
	scope       scope
	paths       map[path]*path
	procedures  map[procedureKey]*procedure
	memoBytes   int
	grownMemos  []*memo // each that has passed its trial size, maybe more than once
	unrollWork  int
	explanation *explanation // set while compiling a relation that notes how far it gets
	bindings    *Bindings    // while one is being compiled
}

// scope describes the nearest cached term around the one being compiled.
type scope struct {
	cached bool
	inputs []*path
}

func (e *Evaluator) value(t *term) code { return e.compile(t, settled) }

func (e *Evaluator) values(terms []*term) []code {
	codes := make([]code, len(terms))
	for i, t := range terms {
		codes[i] = e.value(t)
	}
	return codes
}

func (e *Evaluator) compile(t *term, f form) code {
	t = t.bare()
	switch {
	case t.op == opConstant:
		return code{cell: &t.id}
	case e.alwaysHasValue(t):
		return code{cell: e.cells[t.cell]}
	case !mayBeSymbolic(t):
		f = settled
	}
	known := &t.compiled[f]
	if !known.cached.isNil() {
		return known.cached
	}
	if !t.isClosed() && !e.worthCaching(t) {
		return e.plain(t, f)
	}
	outer := e.scope
	e.scope = scope{true, e.inputs(t)}
	plain := e.plain(t, f)
	e.scope = outer
	if t.isClosed() {
		known.cached = e.once(t, f, plain)
	} else {
		known.cached = e.memoize(t, plain, false)
	}
	return known.cached
}

func (e *Evaluator) plain(t *term, f form) code {
	known := &t.compiled[f]
	if known.plain.isNil() {
		known.plain = e.translate(t, f)
	}
	return known.plain
}

// once evaluates a constant term when it is first needed.
func (e *Evaluator) once(t *term, f form, compute code) code {
	known, shared := &t.compiled[f], t.def != nil && f == settled
	var id value.ID
	evaluate := func() value.ID {
		if shared {
			if other, found := e.run.constants.Load(t.def); found {
				return other.(value.ID)
			}
		}
		result := e.TryToList(compute.get(), e.tuning.ListedConstant)
		if shared && e.IsPlain(result) {
			first, _ := e.run.constants.LoadOrStore(t.def, result)
			return first.(value.ID)
		}
		return result
	}
	return closure(func() value.ID {
		if id == value.None {
			id = evaluate()
			known.cached = code{cell: &id}
		}
		return id
	})
}

func (e *Evaluator) translate(t *term, f form) code {
	switch t.op {
	case opCell:
		return e.compileCheckedCell(t)
	case opOnce:
		return e.drawnApart(t)
	case opNeeded:
		return e.compileNeeded(t)
	case opActive:
		return e.activating(t, e.value(t.args[0]))
	case opCall:
		return e.compileRecursive(t, f)
	case ir.Native:
		if e.mustNotRun(t) {
			return halting(errHasEffect)
		}
		return e.compileNative(t, f)
	case ir.Not, ir.And, ir.Or, ir.Implies, ir.Equiv, ir.Equal, opSame, ir.Unchanged, ir.BoxAction, ir.AngleAction:
		return e.compileLogic(t)
	case ir.If, ir.Case:
		return e.compileChoice(t, func(branch *term) code { return e.compile(branch, f) })
	case ir.Forall, ir.Exists:
		return e.compileQuantifier(t)
	case ir.Choose:
		return e.compileChoose(t)
	case ir.In:
		return e.compileIn(t)
	case ir.Tuple, ir.Record, ir.Function, ir.Apply, ir.Except, ir.Domain:
		return e.compileFunction(t, f)
	case ir.Enabled:
		return e.compileEnabled(t)
	case ir.Compose:
		return e.compileComposition(t)
	case ir.Invalid:
		return refusing(t.span(), t.expr.Text)
	case ir.Always, ir.Eventually, ir.LeadsTo, ir.WeakFair, ir.StrongFair:
		return failing(t.span(), "a temporal formula has no value in a state or a step")
	}
	return e.compileSet(t, f)
}

func failing(at source.Span, why string) code {
	return closure(func() value.ID { panic(&source.Error{Span: at, Message: why}) })
}

func refusing(at source.Span, why string) code {
	return closure(func() value.ID { panic(refusal(at, errors.New(why))) })
}

func (e *Evaluator) compileCheckedCell(t *term) code {
	cell := e.cells[t.cell]
	return closure(func() value.ID {
		if *cell == value.None {
			e.unassigned(t.span(), t.cell)
		}
		return *cell
	})
}

func (e *Evaluator) unassigned(at source.Span, cell int32) {
	if at.File == nil {
		at = e.sites[e.at]
	}
	// The formula has a meaning. It is only that values are found from left to right.
	panic(refusal(at, fmt.Errorf("%s is used before it is given a value", e.nextName(cell))))
}
