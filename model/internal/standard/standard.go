// Package standard holds the operators of the standard and community modules that Go evaluates.
//
// An operator is a function of its arguments' values, and knows nothing of how a spec is
// compiled. It reports an error with value.Failf or value.Refusef, and its caller adds the place.
package standard

import (
	"maps"

	"github.com/lockstep/lockstep/model/internal/value"
)

// Operator says how to evaluate an operator, and what its caller may assume.
// One of Run, Unary and Binary is set, unless the operator is among those that decide which arguments to evaluate.
type Operator struct {
	Run Func
	// Unary and Binary are quicker to call than Run.
	Unary  func(h *value.Heap, a value.ID) value.ID
	Binary func(h *value.Heap, a, b value.ID) value.ID

	// Arities has a digit for each parameter, where a library may hold another version of the module.
	Arities        string
	Traits         Traits
	Cost           int32 // in about a nanosecond each; 0 for that of making one new value
	SymbolicArgs   uint8 // bit i: argument i may be a symbolic set
	SymbolicResult bool
	Boolean        bool // it gives only TRUE or FALSE
}

// Func evaluates one call of an operator.
type Func = func(c *Call, a Operands) value.ID

// Operands are the arguments by position. Those that are operators are in Call.
type Operands [6]value.ID

// Traits are what an operator does besides reading its arguments.
type Traits uint8

// The traits. An operator with none may be cached, or evaluated before it is needed.
const (
	Random   Traits = 1 << iota
	Outside         // prints, or reads or writes outside the model
	Stateful        // depends on the search or on registers
	Serial          // needs states to be taken one at a time
	Asserts
)

// These operators decide which of their arguments are evaluated, so the evaluator supplies them.
const (
	NameAssert      = "TLC!Assert"
	NameAssertError = "TLCExt!AssertError"
	NameDefer       = "TLCExt!TLCDefer"
	NameEval        = "TLC!TLCEval"
)

// The evaluator looks into the arguments of these.
const (
	NameGet   = "TLC!TLCGet"
	NameRange = "Naturals!.."
)

// In a symmetry set, the evaluator puts the second of these in the place of the first. No spec can name it.
const (
	NamePermutations = "TLC!Permutations"
	NameSwaps        = "TLC!Permutations, as generators"
)

// NameEnvironment is the only way in which a spec reads environment variables, unless it runs a program.
const NameEnvironment = "IOUtils!IOEnv"

// operators are by "Module!Name".
var operators = map[string]Operator{}

func init() {
	for _, module := range []map[string]Operator{
		integerOperators(), sequenceOperators(), tlcOperators(), randomOperators(), tlcExtOperators(),
		jsonOperators(), ioOperators(), communityOperators(), sequencesExtOperators(), graphOperators(), drawingOperators(),
	} {
		maps.Copy(operators, module)
	}
}

// Has reports whether the package has the operator "Module!Name".
func Has(name string) bool {
	_, has := operators[name]
	return has
}

// Lookup returns the operator "Module!Name", or the zero Operator.
func Lookup(name string) Operator { return operators[name] }

func pure(arities string, run Func) Operator { return Operator{Arities: arities, Run: run} }

func predicate(arities string, holds func(c *Call, a Operands) bool) Operator {
	return Operator{Arities: arities, Boolean: true, Run: func(c *Call, a Operands) value.ID { return value.Bool(holds(c, a)) }}
}

// refused is for an operator whose definition is a placeholder, which must not be taken at its word.
func refused(name string) Operator {
	return Operator{Run: func(*Call, Operands) value.ID {
		value.Refusef("%s is not supported", name)
		return value.None
	}}
}
