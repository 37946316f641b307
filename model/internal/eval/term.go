package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Terms use the forms of package ir, and these. A form that binds has one
// bound variable, in cell, over the set args[0], with the body args[1].
const (
	opConstant  = ir.StrongFair + 1 + iota // id
	opCell                                 // a variable, a primed variable or a bound variable
	opSame                                 // one part of UNCHANGED: args[0] and args[1] are identical
	opNamed                                // a call of an action: its body args[0], and call
	opRecursive                            // a call that is not inlined: call
	opOnce                                 // args[0], which has effects, evaluated once for all workers
	opScoped                               // args[0], which is random, drawn once for each value of reads
	opMapped                               // a variable of an instance: its mapping args[0], its shadow cell, and call
	opLambda                               // an operator for a native: body args[0], parameters slots
)

// term is an expression with its operators inlined and its names turned into cells.
type term struct {
	op     ir.Op
	traits traits
	primed bool
	id     value.ID
	cell   int32
	cost   int32 // a rough count of steps
	size   int32 // a rough count of the terms in it
	uses   int32
	args   []*term
	reads  []int32 // sorted cells that the value depends on
	maps   []int32 // sorted shadow cells that it would read if it were primed
	slots  []int32
	call   *call
	def    *ir.Def // the constant definition that this term is, if any

	// The term can be built again from these: primed, or for one member of its set.
	expr  *ir.Expr
	env   *env
	bound int // which of expr.Bounds this term binds

	prime    *term
	inputs   []*path
	compiled [2]compiled // by form
}

// call is a definition with its arguments, which are never primed themselves.
type call struct {
	def  *ir.Def
	env  *env
	args []*term
	key  *term // for a recursive function that is applied, already primed if need be
}

// env binds locals to terms that are not primed.
type env struct {
	local *ir.Local
	term  *term
	outer *env
}

func (v *env) with(local *ir.Local, t *term) *env { return &env{local, t, v} }

func (v *env) lookup(local *ir.Local) *term {
	for ; v != nil; v = v.outer {
		if v.local == local {
			return v.term
		}
	}
	value.Failf("%s is used outside its scope", local.Name)
	return nil
}

func (t *term) span() source.Span {
	if t.expr == nil {
		return source.Span{}
	}
	return t.expr.Span
}

// argSpan is the place of an operand, which a shared term does not know itself.
func (t *term) argSpan(i int) source.Span {
	if t.expr != nil && t.expr.Op == t.op && len(t.expr.Args) == len(t.args) {
		return t.expr.Args[i].Span
	}
	return t.span()
}

func (t *term) binds() bool {
	switch t.op {
	case ir.Forall, ir.Exists, ir.Choose, ir.Filter, ir.Map, ir.Function, ir.Except:
		return true
	}
	return false
}

func (t *term) isConstant() bool { return t.op == opConstant }

func (t *term) isFalse() bool { return t.isConstant() && t.id == value.False }

// isClosed reports whether the term has one value for the whole run.
func (t *term) isClosed() bool { return len(t.reads) == 0 && t.traits&(impure|isTemporal) == 0 }

func (t *term) isNative(name string) bool { return t.op == ir.Native && t.expr.Text == name }

// bare looks through what only names a term.
func (t *term) bare() *term {
	for t.op == opNamed || t.op == opMapped && !t.primed {
		t = t.args[0]
	}
	return t
}

func (t *term) readsWithin(from, to int) bool {
	i, _ := slices.BinarySearch(t.reads, int32(from))
	return i < len(t.reads) && t.reads[i] < int32(to)
}

func (e *Evaluator) readsCurrent(t *term) bool { return t.readsWithin(0, len(e.Current)) }
func (e *Evaluator) readsNext(t *term) bool    { return t.readsWithin(len(e.Current), 2*len(e.Current)) }

// feelsPrime reports whether priming t can change its value.
func (e *Evaluator) feelsPrime(t *term) bool {
	return e.readsCurrent(t) || len(t.maps) > 0 || t.traits&isStateful != 0
}

// nextCells returns the primed variables that t reads.
func (e *Evaluator) nextCells(t *term) []int32 {
	n := int32(len(e.Current))
	return withoutCells(t.reads, func(cell int32) bool { return cell < n || cell >= 2*n })
}

// nextVariable returns the variable that t primes, if t is just that.
func (e *Evaluator) nextVariable(t *term) (int, bool) {
	t = t.bare()
	return int(t.cell) - len(e.Current), t.op == opCell && e.readsNext(t)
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

// Rough costs, in about a nanosecond each.
const (
	costApply  = 3
	costSearch = 8
	costIntern = 20
	costCall   = 100
	loopRounds = 4
	maxCost    = 1 << 20
)

func ownCost(op ir.Op) int32 {
	switch op {
	case opNamed, opMapped, opScoped, opOnce, opLambda, ir.And, ir.Or, ir.Not, ir.Implies, ir.If, ir.Case:
		return 0
	case ir.Equal, ir.Equiv, opSame, ir.Unchanged, ir.BoxAction, ir.AngleAction:
		return 1
	case ir.Apply, ir.Domain:
		return costApply
	case ir.In, ir.Forall, ir.Exists, ir.Choose:
		return costSearch
	case opRecursive, ir.Enabled:
		return costCall
	}
	return costIntern
}
