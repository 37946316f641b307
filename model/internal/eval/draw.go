package eval

import (
	"math/rand/v2"

	"github.com/lockstep/lockstep/model/internal/value"
)

// Purpose is what random values are drawn for. Each has sequences of its own, or
// the first step would draw just what the initial predicate drew.
type Purpose uint64

const (
	forStart    Purpose = iota + 1 // the assumptions and the initial predicate
	forConstant                    // a constant definition
	// ForAdmission is for the checks of an initial state before it is stored.
	ForAdmission
	// ForChecks is for the checks of a stored state.
	ForChecks
	// ForSteps is for the steps from a state, and their checks.
	ForSteps
)

// Reseed makes the random choices that follow depend only on the run's seed, the purpose and the key.
func (e *Evaluator) Reseed(purpose Purpose, key uint64) {
	const spread = 0x9e3779b97f4a7c15 // odd, so that each purpose changes many bits of the seed
	e.pcg.Seed(e.run.Seed^uint64(purpose)*spread, key)
}

// drawnApart gives a random constant a sequence of its own, so it does not matter which state first needs it.
func (e *Evaluator) drawnApart(t *term) code {
	inner := e.value(t.args[0])
	return closure(func() value.ID {
		// A speculation may catch a fault of the constant, and go on drawing.
		defer func(outer rand.PCG) { *e.pcg = outer }(*e.pcg)
		e.Reseed(forConstant, t.def.Key)
		return inner.get()
	})
}
