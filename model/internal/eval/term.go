package eval

import (
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Terms use the forms of package ir, and these. A form that binds has one
// bound variable, in cell, over the set args[0], with the body args[1].
const (
	opConstant = ir.StrongFair + 1 + iota // id
	opCell                                // a variable, a primed variable or a bound variable
	opSame                                // one part of UNCHANGED: args[0] and args[1] are identical
	opNamed                               // a call of an action: its body args[0], and call
	opCall                                // a call that is not inlined: call
	opOnce                                // args[0], which has effects, evaluated once for all workers
	opMapped                              // a variable of an instance: its mapping args[0], and call
	opNeeded                              // args[0], evaluated once while keeper is active
	opActive                              // args[0], during which keeper is active
	opLambda                              // an operator for a native: body args[0], parameters slots
)

// term is an expression with its operators inlined and its names turned into cells.
type term struct {
	op       ir.Op
	traits   traits
	hasParts bool // see madeOfParts
	id       value.ID
	cell     int32
	cost     int32 // a rough count of steps
	size     int32 // a rough count of the terms in it
	uses     int32
	args     []*term
	reads    []int32 // sorted cells that the value depends on
	maps     []int32 // the sorted present cells of the instances' variables in it, which it would read in other modes
	slots    []int32
	call     *call
	def      *ir.Def // the constant definition that this term is, if any

	clause *ir.Expr // the key of an EXCEPT, as written
	keeper keeper   // of an opNeeded or an opActive

	// The term can be built again from these: in another mode, or for one member of its set.
	expr  *ir.Expr
	env   *env
	mode  mode
	bound int // which of expr.Bounds this term binds

	body     *term // of an opCall, once it has been inlined
	inputs   []*path
	compiled [2]compiled // by form
}

// call is a definition with its arguments, which are in the zero mode.
type call struct {
	def  *ir.Def
	env  *env
	args []*term
	// For a call that is not inlined:
	mode mode    // of its body
	keys []*term // that its value is applied to, already in their own modes
}

// env binds locals to terms in the zero mode.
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

func isArm(i int, args []*term) bool { return i%2 == 1 || i == len(args)-1 }

// arms returns the operands that an IF or a CASE chooses between.
func arms(args []*term) (list []*term) {
	for i, arg := range args {
		if isArm(i, args) {
			list = append(list, arg)
		}
	}
	return list
}

func (t *term) isConstant() bool { return t.op == opConstant }

func (t *term) isFalse() bool { return t.isConstant() && t.id == value.False }

// isClosed reports whether the term has one value for the whole run.
func (t *term) isClosed() bool { return len(t.reads) == 0 && t.traits&(impure|isTemporal) == 0 }

// bare looks through what only names a term.
func (t *term) bare() *term {
	for t.op == opNamed || t.op == opMapped {
		t = t.args[0]
	}
	return t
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
	case opNamed, opMapped, opOnce, opNeeded, opActive, opLambda, ir.And, ir.Or, ir.Not, ir.Implies, ir.If, ir.Case:
		return 0
	case ir.Equal, ir.Equiv, opSame, ir.Unchanged, ir.BoxAction, ir.AngleAction:
		return 1
	case ir.Apply, ir.Domain:
		return costApply
	case ir.In, ir.Forall, ir.Exists, ir.Choose:
		return costSearch
	case opCall, ir.Enabled:
		return costCall
	}
	return costIntern
}
