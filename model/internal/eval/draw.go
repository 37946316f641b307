package eval

import "github.com/lockstep/lockstep/model/internal/value"

// drawnApart gives a random constant a sequence of its own, so it does not matter which state first needs it.
func (e *Evaluator) drawnApart(t *term) code {
	inner := e.value(t.args[0])
	return closure(func() value.ID {
		outer := *e.pcg
		e.pcg.Seed(^e.run.Seed, t.def.Key)
		id := inner.get()
		*e.pcg = outer
		return id
	})
}
