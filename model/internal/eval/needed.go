package eval

import (
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/value"
)

// An argument or a LET definition that uses registers may have another value each time it is
// evaluated. As in TLC, it is evaluated at its first use, and keeps that value to the end of the call or the LET.

// activation holds those values for one run of a definition's call, or of its LET. It is nil between runs.
type activation map[*term]value.ID

// needed makes t keep its first value while owner is active.
func (e *Evaluator) needed(p place, t *term, owner *ir.Def) *term {
	if t.traits&isSerial == 0 || t.traits&isTemporal != 0 || t.op == ir.Operator || t.op == opNeeded || e.readsNext(t) {
		return t
	}
	wrapper := e.node(opNeeded, p, t)
	wrapper.call = &call{def: owner}
	return wrapper
}

// activated makes owner active while t is evaluated.
func (e *Evaluator) activated(p place, t *term, owner *ir.Def) *term {
	if t.traits&isSerial == 0 || t.traits&isTemporal != 0 {
		return t
	}
	wrapper := e.node(opActive, p, t)
	wrapper.call = &call{def: owner}
	return wrapper
}

func (e *Evaluator) compileNeeded(t *term) code {
	inner := e.value(t.args[0])
	return closure(func() value.ID {
		values := e.activations[t.call.def]
		if values == nil {
			return inner.get()
		}
		if values[t] == value.None {
			values[t] = inner.get()
		}
		return values[t]
	})
}

// activating wraps the code of an opActive's operand.
func (e *Evaluator) activating(t *term, inner code) code {
	return closure(func() value.ID {
		outer := e.activations[t.call.def]
		defer func() { e.activations[t.call.def] = outer }()
		e.activations[t.call.def] = activation{}
		return inner.get()
	})
}
