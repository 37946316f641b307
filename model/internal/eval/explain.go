package eval

import (
	"errors"
	"slices"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// An explanation is found after the verdict, by going down through a formula as it is written and
// evaluating its parts on the counterexample. That has a run of its own, in which nothing that has
// an effect or draws a value is evaluated. So each finding is a fact about the trace, and where such
// an operator stands in the way, the explanation stops above it.

// Finding is the part of a formula that is to blame.
type Finding struct {
	Span source.Span
	// Value is TRUE or FALSE, whichever it should not be, or the zero Value if evaluating it fails.
	Value  tla.Value
	Primed bool // it stands under a prime
	Step   int  // the state that it is evaluated in, or -1

	Action  *tla.Action // that was being tried when evaluation failed
	Bound   []tla.Arg   // by the quantifiers of its own definition
	Values  []tla.Arg   // of its parts, by their text
	Detail  string      // the part of a value that keeps it out of a set
	Reads   []string    // the parts of the state that it reads, and that the conditions around it do
	Changes []Change    // to the v of an [A]_v or an UNCHANGED v
	Calls   []Call      // innermost first
	Missed  *Finding    // for a temporal formula, why the goal that it waits for is false in the loop
	Nearest []*Finding  // for a disjunction or an \E, why the closest alternatives are false
}

// Change is a step's effect on one part of a subscript.
type Change struct {
	Name     string
	From, To tla.Value
}

// Call is a use of a definition.
type Call struct {
	tla.Action
	Span  source.Span // where it is used, or the definition itself if the configuration names it
	Bound []tla.Arg   // by the quantifiers around that use
}

// Explainer looks into the formulas of a model, on one trace.
type Explainer struct {
	*Evaluator
	states [][]value.ID
	loop   int // -1 unless the states make a whole behaviour
	step   int

	arguments map[*env]spot // what was written for each parameter
	sought    string        // the error that is being looked for
	comparing bool          // the alternatives of a disjunction are being looked at
}

var errHasEffect = errors.New("this has an effect, or depends on the search")

// NewExplainer returns an explainer for a trace, which may be nil.
func NewExplainer(analysis *Analysis, budget *flat.Budget, trace *tla.Trace) (*Explainer, error) {
	run := NewRun(analysis, budget, Settings{})
	run.explaining = true
	x := &Explainer{Evaluator: run.NewEvaluator(false), loop: -1, step: -1, arguments: map[*env]spot{}}
	if trace == nil {
		return x, nil
	}
	// Under a view, a loop may close on a state that only looks like the one that it names.
	if trace.Loop != nil && run.Program.View == nil {
		x.loop = trace.Loop.To
	}
	return x, x.Try(func() {
		for _, step := range trace.Steps {
			var state []value.ID
			for _, name := range run.Program.Variables {
				state = append(state, x.Import(step.State[name]))
			}
			x.states = append(x.states, state)
		}
	})
}

// mustNotRun reports whether t is a native that an explanation may not evaluate. Printing does no harm, as it goes nowhere.
func (e *Evaluator) mustNotRun(t *term) bool {
	name := t.expr.Text
	return e.run.explaining && nativeTraits(name)&impure != 0 && name != "TLC!Print" && name != "TLC!PrintT"
}

// halting is code that ends an evaluation in a way that no spec can catch.
func halting(cause error) code {
	return closure(func() value.ID { panic(&HaltError{cause}) })
}

// moveTo puts the evaluator in one of the states, or in none for -1. The next state is open.
func (x *Explainer) moveTo(step int) {
	x.step = step
	x.Level = step + 1
	clear(x.Next)
	if step >= 0 {
		copy(x.Current, x.states[step])
	}
}

// keepNext returns a function that puts the next state back as it is now.
func (x *Explainer) keepNext() (restore func()) {
	saved := slices.Clone(x.Next)
	return func() { copy(x.Next, saved) }
}

// atEnd looks at a formula in the trace's last state, or on its last step if the formula is an action.
func (x *Explainer) atEnd(s spot, look func(spot) *Finding) *Finding {
	t := x.termAt(s)
	last := len(x.states) - 1
	if t == nil || last < 0 {
		return nil
	}
	defer x.moveTo(x.step)
	switch {
	case x.levelOf(t) != levelAction:
		x.moveTo(last)
	case last == 0:
		return nil
	default:
		x.moveTo(last - 1)
		copy(x.Next, x.states[last])
	}
	return look(s)
}

// Invariant explains why the last state breaks an invariant. Like its siblings, it returns nil if it cannot.
func (x *Explainer) Invariant(name string) *Finding {
	return firstFinding(spotsNamed(x.run.Program.Invariants, name), func(s spot) *Finding { return x.atEnd(s, x.falsehood) })
}

// Property explains why the trace breaks a property.
func (x *Explainer) Property(name string) *Finding {
	if len(x.states) == 0 {
		return nil
	}
	x.moveTo(0)
	return firstFinding(spotsNamed(x.run.Program.Properties, name), x.falsehood)
}

// Assumption explains why an assumption or a postcondition is false.
func (x *Explainer) Assumption(name string) *Finding {
	program := x.run.Program
	return firstFinding(spotsNamed(slices.Concat(program.Assumptions, program.Postconditions), name), x.falsehood)
}

func spotsNamed(formulas []ir.Named, name string) []spot {
	return spotsOf(lists.Where(formulas, func(n ir.Named) bool { return n.Name == name }))
}

func spotsOf(formulas []ir.Named) []spot { return lists.Map(formulas, spotOf) }

func firstFinding(spots []spot, look func(spot) *Finding) *Finding {
	for _, s := range spots {
		if found := look(s); found != nil {
			return found
		}
	}
	return nil
}
