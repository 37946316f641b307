package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// MaxRecursion is the deepest that recursive operators and functions may nest.
const MaxRecursion = 20_000

// procedure is a definition compiled once, with its parameters in slots.
type procedure struct {
	slots []*value.ID
	body  code
}

// compileRecursive calls a procedure. A definition that primes its parameters
// needs them by name, so it is inlined instead, one level each time it is reached.
func (e *Evaluator) compileRecursive(t *term) code {
	if !e.canCall(t.call) || slices.ContainsFunc(t.call.args, e.isEndlessFunction) {
		return e.deferred(t, e.value)
	}
	c := t.call
	args := make([]*term, 0, len(c.args)+1)
	for _, arg := range c.args {
		args = append(args, e.primeIf(t.primed, arg))
	}
	if c.key != nil {
		args = append(args, c.key)
	}
	p, codes := e.procedureFor(t, len(args)), e.values(args)
	invoke := closure(func() value.ID {
		mark := e.Mark()
		for _, arg := range codes {
			e.Push(arg.get())
		}
		return e.invoke(p, mark, t.span())
	})
	if !slices.ContainsFunc(c.args, mayFail) {
		return invoke
	}
	// Arguments are lazy in TLA+: one that fails matters only if it is used.
	byName := e.deferred(t, e.value)
	return closure(func() value.ID {
		mark := e.Mark()
		if !e.pushArguments(codes, args) {
			e.Pop(mark)
			return byName.get()
		}
		return e.invoke(p, mark, t.span())
	})
}

// unfolded returns the constructor of a recursive function, whose domain needs none of its values. It returns any other term bare.
func (e *Evaluator) unfolded(t *term) *term {
	if t = t.bare(); t.op == opRecursive && t.call.key == nil && t.call.def.Body.Op == ir.Function {
		if f := e.inline(t.call, t.primed); f.args[0].traits&recurses == 0 {
			return f
		}
	}
	return t
}

// isEndlessFunction reports whether a term is a function that can be applied, but has no value to pass.
func (e *Evaluator) isEndlessFunction(t *term) bool {
	f := e.unfolded(t)
	return f.op == ir.Function && isEndless(f.args[0])
}

// mayFail reports whether an argument is worth a guard. One that recurses is
// not guarded, as a fault would leave the slots of its callers unrestored.
func mayFail(arg *term) bool {
	return !arg.isConstant() && arg.op != opCell && arg.traits&recurses == 0
}

func (e *Evaluator) pushArguments(codes []code, args []*term) bool {
	for i, arg := range codes {
		if !mayFail(args[i]) {
			e.Push(arg.get())
		} else if e.attempt(func() { e.Push(arg.get()) }) != nil {
			return false
		}
	}
	return true
}

// invoke swaps the arguments since mark into p's slots for the length of the call.
func (e *Evaluator) invoke(p *procedure, mark int, at source.Span) value.ID {
	e.descend(at)
	args := e.Since(mark)
	for i, slot := range p.slots {
		*slot, args[i] = args[i], *slot
	}
	result := p.body.get()
	for i, old := range e.Pop(mark) {
		*p.slots[i] = old
	}
	e.depth--
	return result
}

func (e *Evaluator) descend(at source.Span) {
	if e.depth++; e.depth > MaxRecursion {
		failAt(at, "recursion goes deeper than %d calls; it may never end", MaxRecursion)
	}
	e.Poll()
}

func (e *Evaluator) procedureFor(t *term, arity int) *procedure {
	known := &e.instanceOf(t.call.def, t.call.env, nil).procedures[index(t.primed)+2*index(t.call.key != nil)]
	if *known != nil {
		return *known
	}
	p, generic := &procedure{}, &call{def: t.call.def, env: t.call.env}
	for range arity {
		slot := e.newSlot()
		p.slots, generic.args = append(p.slots, e.cells[slot.cell]), append(generic.args, slot)
	}
	if t.call.key != nil {
		generic.args, generic.key = generic.args[:arity-1], generic.args[arity-1]
	}
	p.body = e.whenReached(func() code {
		body := e.inline(generic, t.primed).bare()
		if body.traits&impure != 0 || body.isClosed() || body.op == opCell {
			return e.value(body)
		}
		e.scope = scope{true, e.inputs(body)}
		return e.memoize(body, e.plain(body, settled), true)
	})
	*known = p
	return p
}

// deferred inlines one level of a recursive call when it is first reached.
func (e *Evaluator) deferred(t *term, compile func(*term) code) code {
	body := e.whenReached(func() code { return compile(e.inline(t.call, t.primed)) })
	return closure(func() value.ID {
		e.descend(t.span())
		result := body.get()
		e.depth--
		return result
	})
}

// whenReached puts off compiling until the code first runs.
func (e *Evaluator) whenReached(compile func() code) code {
	var inner code
	return closure(func() value.ID {
		if inner.isNil() {
			outer := e.scope
			e.scope = scope{}
			inner, e.scope = compile(), outer
		}
		return inner.get()
	})
}
