package eval

import (
	"errors"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/standard"
	"github.com/lockstep/lockstep/model/internal/value"
)

// A native is an operator of package standard. This file compiles the calls of them.

// IsNative reports whether the engine evaluates the operator "Module!Name" itself.
func IsNative(name string) bool { return standard.Has(name) }

func (t *term) native() standard.Operator { return standard.Lookup(t.expr.Text) }

func (t *term) isRange() bool { return t.op == ir.Native && t.expr.Text == standard.NameRange }

var traitsOfNatives = []struct {
	native standard.Traits
	term   traits
}{
	{standard.Random, isRandom},
	{standard.Outside, isPrinting},
	{standard.Stateful, isStateful},
	{standard.Serial, isSerial},
	{standard.Asserts, asserts},
}

func nativeTraits(name string) (all traits) {
	declared := standard.Lookup(name).Traits
	for _, trait := range traitsOfNatives {
		if declared&trait.native != 0 {
			all |= trait.term
		}
	}
	return all
}

func (e *Evaluator) buildNative(p place) *term {
	args := e.buildArgs(p)
	for i, arg := range args {
		if arg.op == ir.Operator {
			args[i] = e.lambda(p, arg.call)
		}
	}
	t := e.node(ir.Native, p, args...)
	t.traits |= nativeTraits(p.expr.Text)
	if cost := standard.Lookup(p.expr.Text).Cost; cost != 0 {
		t.cost += cost - costIntern
	}
	if p.expr.Text == standard.NameGet && !e.isAnyWorkers(args[0]) {
		t.traits |= isSerial
	}
	return e.fold(t)
}

func (e *Evaluator) isAnyWorkers(key *term) bool {
	return key.isConstant() && key.id.IsString() && standard.SameForAnyWorkers(e.AsString(key.id))
}

func (e *Evaluator) compileNative(t *term, f form) code {
	native := t.native()
	// Sums and comparisons are so common that small integers are dealt with here, without a call.
	switch t.expr.Text {
	case "Naturals!+":
		return e.compileSum(t, 1)
	case "Naturals!-":
		return e.compileSum(t, -1)
	case "Naturals!<":
		return e.compileComparison(t, false, value.True)
	case "Naturals!>":
		return e.compileComparison(t, true, value.True)
	case "Naturals!>=":
		return e.compileComparison(t, false, value.False)
	case "Naturals!<=":
		return e.compileComparison(t, true, value.False)
	case standard.NameAssert:
		return e.compileAssert(t)
	case standard.NameAssertError:
		return e.compileAssertError(t)
	case standard.NameEval:
		return e.value(t.args[0])
	case standard.NameDefer:
		return e.value(e.constant(value.True))
	}
	switch {
	case native.Unary != nil:
		return e.unary(t, e.nativeArg(t, 0), native.Unary)
	case native.Binary != nil:
		return e.binary(t, e.nativeArg(t, 0), e.nativeArg(t, 1), native.Binary)
	case native.Arities != "" && native.Arities != aritiesOf(t.args):
		return refusing(t.span(), t.expr.Text+" has other parameters than in the community module of that name: rename the module")
	case native.SymbolicResult:
		return e.inForm(t, f, e.compileRun(t, native.Run))
	}
	return e.compileRun(t, native.Run)
}

func (e *Evaluator) nativeArg(t *term, i int) code {
	if t.native().SymbolicArgs>>i&1 == 1 {
		return e.compile(t.args[i], symbolic)
	}
	return e.value(t.args[i])
}

func (e *Evaluator) compileRun(t *term, run standard.Func) code {
	call := &standard.Call{Worker: &e.Worker, Primed: t.mode.primed}
	args, site := make([]code, len(t.args)), e.site(t)
	for i, arg := range t.args {
		if arg.op == opLambda {
			call.Operators[i] = e.compileLambda(arg, site)
			args[i] = e.value(e.constant(value.False))
		} else {
			args[i] = e.nativeArg(t, i)
		}
	}
	return closure(func() value.ID {
		var operands standard.Operands
		for i, arg := range args {
			operands[i] = arg.get()
		}
		e.at = site
		return run(call, operands)
	})
}

func aritiesOf(args []*term) string {
	digits := make([]byte, len(args))
	for i, arg := range args {
		digits[i] = '0'
		if arg.op == opLambda {
			digits[i] += byte(len(arg.slots))
		}
	}
	return string(digits)
}

func (e *Evaluator) compileLambda(t *term, site int32) func(x, y value.ID) value.ID {
	body, slots := e.value(t.args[0]), e.addresses(t.slots[:min(len(t.slots), 2)])
	return func(x, y value.ID) value.ID {
		result := e.runWith(slots, []value.ID{x, y}, body)
		e.at = site
		return result
	}
}

// compileSum compiles a + sign * b.
func (e *Evaluator) compileSum(t *term, sign int64) code {
	a, b := e.value(t.args[0]), e.value(t.args[1])
	general, site := t.native().Binary, e.site(t)
	return closure(func() value.ID {
		x, y := a.get(), b.get()
		if x.IsSmallInt() && y.IsSmallInt() {
			return e.Int(x.SmallInt() + sign*y.SmallInt())
		}
		e.at = site
		return general(e.Heap, x, y)
	})
}

// compileComparison gives ifLess where a < b, or b < a if swapped, and its negation elsewhere.
func (e *Evaluator) compileComparison(t *term, swapped bool, ifLess value.ID) code {
	a, b := e.value(t.args[0]), e.value(t.args[1])
	general, site := t.native().Binary, e.site(t)
	return closure(func() value.ID {
		x, y := a.get(), b.get() // in the order of the text, as they may have effects
		if !x.IsSmallInt() || !y.IsSmallInt() {
			e.at = site
			return general(e.Heap, x, y)
		}
		if swapped {
			x, y = y, x
		}
		if x < y {
			return ifLess
		}
		return negate(ifLess)
	})
}

func (e *Evaluator) compileAssert(t *term) code {
	condition, message := e.operand(t, 0), e.value(t.args[1])
	return closure(func() value.ID {
		if condition.get() == value.False {
			text := e.Export(message.get(), nil).String()
			panic(&AssertionError{source.Errorf(t.span(), "assertion failed: %s", text).Of(source.FailedAssert, text)})
		}
		return value.True
	})
}

// compileAssertError accepts any fault of the spec, since the message that a spec expects is in TLC's words.
func (e *Evaluator) compileAssertError(t *term) code {
	expression := e.value(t.args[1])
	return closure(func() value.ID {
		doubts := e.UnlistedDoubts()
		err := e.faultOf(expression)
		if err != nil && e.UnlistedDoubts() > doubts {
			panic(refusal(t.span(), errors.New("cannot tell whether this is an error, as it compares values that cannot be listed")))
		}
		if err != nil {
			e.run.note("AssertError accepted an error without comparing its message, which is in TLC's words")
		}
		return value.Bool(err != nil)
	})
}
