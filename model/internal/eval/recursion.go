package eval

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// MaxRecursion is the deepest that recursive operators and functions may nest.
const MaxRecursion = 20_000

var errTooDeep = fmt.Errorf("recursion goes deeper than %d calls; it may never end", MaxRecursion)

// procedure is a definition compiled once, with its parameters in slots.
type procedure struct {
	slots []*value.ID
	body  code
}

// compileRecursive calls a procedure. Where the arguments cannot be passed as
// values, it inlines the definition instead, one level each time it is reached.
func (e *Evaluator) compileRecursive(t *term, f form) code {
	c := t.call
	if !e.canCall(c) {
		return e.deferred(t, func(body *term) code { return e.compile(body, f) })
	}
	args, speculations := make([]code, len(c.args)), make([]*speculation, len(c.args))
	for i, arg := range c.args {
		arg = e.inMode(arg, c.mode)
		args[i], speculations[i] = e.value(arg), e.speculation(arg).forRecursion()
	}
	usual, keys := e.procedureFor(c, f, nil), e.values(c.keys)
	return closure(func() value.ID {
		mark := e.Mark()
		var byName []int // the arguments that have no value, which matters only if they are used
		for i, arg := range args {
			if !speculations[i].try(func() { e.Push(arg.get()) }) {
				byName = append(byName, i)
			}
		}
		for _, key := range keys {
			e.Push(key.get())
		}
		if byName == nil {
			return e.invoke(usual, mark, t.span())
		}
		isLazy := slices.ContainsFunc(byName, func(i int) bool { return speculations[i].recurses })
		var result value.ID
		e.lazily(isLazy, func() { result = e.invoke(e.procedureFor(c, f, byName), mark, t.span()) })
		return result
	})
}

// unfolded returns the constructor of a recursive function, whose domain needs none of its values. It returns any other term bare.
func (e *Evaluator) unfolded(t *term) *term {
	t = t.bare()
	if t.isRecursiveFunction() {
		if f := e.inlined(t); f.op == ir.Function && f.args[0].traits&recurses == 0 {
			return f
		}
	}
	return t
}

func (t *term) isRecursiveFunction() bool {
	return t.op == opCall && len(t.call.keys) == 0 && t.call.def.Body.Op == ir.Function
}

// invoke puts the arguments since mark into p's slots for the length of the call.
func (e *Evaluator) invoke(p *procedure, mark int, at source.Span) value.ID {
	e.descend(at)
	result := e.runWith(p.slots, e.Pop(mark), p.body)
	e.depth--
	return result
}

func (e *Evaluator) descend(at source.Span) {
	e.depth++
	if e.depth > MaxRecursion {
		panic(refusal(at, errTooDeep))
	}
	e.Poll()
}

// procedureFor returns the procedure for a call. The arguments at some positions are part of it, and the rest are passed as values.
func (e *Evaluator) procedureFor(c *call, f form, byName []int) *procedure {
	generic := &call{def: c.def, env: c.env, args: make([]*term, len(c.args)), keys: make([]*term, len(c.keys))}
	for _, i := range byName {
		generic.args[i] = c.args[i]
	}
	key := procedureKey{e.instanceOf(c.def, c.mode, c.env, generic.args), len(c.keys), f}
	if known := e.procedures[key]; known != nil {
		return known
	}
	p := &procedure{}
	for _, terms := range [][]*term{generic.args, generic.keys} {
		for i := range terms {
			if terms[i] == nil {
				terms[i] = e.newSlot()
				p.slots = append(p.slots, e.cells[terms[i].cell])
			}
		}
	}
	p.body = e.whenReached(func() code { return e.compileProcedure(e.inlineLate(generic, c.mode).bare(), f) })
	e.procedures[key] = p
	return p
}

type procedureKey struct {
	instance *instance
	keys     int
	form     form
}

func (e *Evaluator) compileProcedure(body *term, f form) code {
	if body.traits&impure != 0 || body.isClosed() || body.op == opCell {
		return e.listedIfSmall(body, e.compile(body, f))
	}
	e.scope = scope{true, e.inputs(body)}
	return e.memoize(body, e.listedIfSmall(body, e.plain(body, f)), true)
}

// listedIfSmall keeps a recursion from piling symbolic sets on each other without need.
func (e *Evaluator) listedIfSmall(t *term, result code) code {
	if !mayBeSymbolic(t) {
		return result
	}
	return closure(func() value.ID { return e.TryToList(result.get(), e.tuning.ListedEagerly) })
}

// deferred inlines one level of a recursive call when it is first reached.
func (e *Evaluator) deferred(t *term, compile func(*term) code) code {
	body := e.whenReached(func() code { return compile(e.inlined(t)) })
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
			e.outsideScope(func() { inner = compile() })
		}
		return inner.get()
	})
}

// outsideScope compiles during a run, where the scope is that of whatever else was being compiled.
func (e *Evaluator) outsideScope(compile func()) {
	outer := e.scope
	e.scope = scope{}
	compile()
	e.scope = outer
}
