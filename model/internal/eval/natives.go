package eval

import (
	"maps"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// native is an operator of a module that Go evaluates. It has either run or compile.
type native struct {
	run     func(c *nativeCall, a operands) value.ID
	compile func(e *Evaluator, t *term, f form) code

	// arities has a digit for each parameter, where a library may hold another version of the module.
	arities        string
	traits         traits
	cost           int32 // costIntern if 0
	symbolicArgs   uint8 // bit i: argument i may be a symbolic set
	symbolicResult bool
	boolean        bool
}

// operands are a native's arguments by position. Those that are operators are in nativeCall.
type operands [6]value.ID

// nativeCall is one use of a native in a spec.
type nativeCall struct {
	*Evaluator
	primed bool
	// operators holds, by position, the arguments that are operators. One of arity 1 ignores y.
	operators [6]func(x, y value.ID) value.ID
}

// natives are by "Module!Name".
var natives = map[string]native{}

func init() {
	for _, module := range []map[string]native{
		integerNatives(), sequenceNatives(), tlcNatives(), randomNatives(), tlcExtNatives(),
		jsonNatives(), ioNatives(), communityNatives(), sequencesExtNatives(), graphNatives(),
	} {
		maps.Copy(natives, module)
	}
}

// IsNative reports whether the engine evaluates the operator "Module!Name" itself.
func IsNative(name string) bool {
	_, is := natives[name]
	return is
}

// IsRandom reports whether the engine's operator "Module!Name" makes a random choice.
func IsRandom(name string) bool { return natives[name].traits&isRandom != 0 }

func (e *Evaluator) buildNative(p place) *term {
	args := e.buildArgs(p)
	for i, arg := range args {
		if arg.op == ir.Operator {
			args[i] = e.lambda(p, arg.call)
		}
	}
	t, n := e.node(ir.Native, p, args...), natives[p.expr.Text]
	if t.traits |= n.traits; n.cost != 0 {
		t.cost += n.cost - costIntern
	}
	if p.expr.Text == nameGet && !e.isAnyWorkers(args[0]) {
		t.traits |= isSerial
	}
	return e.fold(t)
}

func (e *Evaluator) compileNative(t *term, f form) code {
	n := natives[t.expr.Text]
	if n.compile != nil {
		return n.compile(e, t, f)
	}
	if n.arities != "" && n.arities != aritiesOf(t.args) {
		return refusing(t.span(), t.expr.Text+" has other parameters than in the community module of that name: rename the module")
	}
	c, args, site := &nativeCall{Evaluator: e, primed: t.mode.primed}, make([]code, len(t.args)), e.site(t)
	for i, arg := range t.args {
		if arg.op == opLambda {
			c.operators[i], args[i] = e.compileLambda(arg, site), e.value(e.constant(value.False))
		} else {
			args[i] = e.compile(arg, form(n.symbolicArgs>>i&1))
		}
	}
	result := closure(func() value.ID {
		var a operands
		for i, arg := range args {
			a[i] = arg.get()
		}
		e.at = site
		return n.run(c, a)
	})
	if n.symbolicResult {
		return e.inForm(t, f, result)
	}
	return result
}

func aritiesOf(args []*term) string {
	digits := make([]byte, len(args))
	for i, arg := range args {
		if digits[i] = '0'; arg.op == opLambda {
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

// holds calls an operator that has to give a Boolean.
func (c *nativeCall) holds(operator int, x, y value.ID) bool {
	result := c.operators[operator](x, y)
	c.Expect(result, value.KindBool)
	return result == value.True
}

// count decodes an integer that has to be at least 0.
func (c *nativeCall) count(id value.ID) int {
	n := c.AsInt(id)
	if n < 0 {
		value.Failf("expected a natural number, but found %d", n)
	}
	return int(n)
}

// onHeap makes a native of an operation on values.
func onHeap(cost int32, operation func(*value.Heap, value.ID) value.ID) native {
	return native{cost: cost, compile: func(e *Evaluator, t *term, _ form) code {
		return e.unary(t, e.value(t.args[0]), operation)
	}}
}

// onHeap2 is onHeap for two operands.
func onHeap2(cost int32, operation func(*value.Heap, value.ID, value.ID) value.ID) native {
	return native{cost: cost, compile: func(e *Evaluator, t *term, _ form) code {
		return e.binary(t, e.value(t.args[0]), e.value(t.args[1]), operation)
	}}
}
