// Package validate checks a recorded log against a model, with no trace spec.
//
// It keeps the set of model states that fit the lines so far, so whatever a line leaves
// out is filled in by the model. The log is read once, and forgotten as it goes.
package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// The limits that Options leaves at 0.
const (
	DefaultMaxUnlogged = 100
	DefaultMaxStates   = 1_000_000
)

// Options says what a log may leave out.
type Options struct {
	Unlogged    []string // actions that may happen without a line
	MaxUnlogged int      // how many of those in a row
	MaxStates   int      // how many states may fit the log at once
}

// Verdict is the outcome of a validation.
type Verdict string

// The verdicts.
const (
	Conforms   Verdict = "conforms"   // some behaviour of the model fits the log and keeps the safety properties
	Diverged   Verdict = "diverged"   // none fits the log
	Invariant  Verdict = "invariant"  // all that fit break an invariant or another safety property
	Incomplete Verdict = "incomplete" // the log says nothing, or a limit was reached
)

// Result says whether the verdict is a pass.
func (v Verdict) Result() verdict.Result {
	switch v {
	case Conforms:
		return verdict.Pass
	case Diverged, Invariant:
		return verdict.Fail
	}
	return verdict.Incomplete
}

// Result is a verdict and its grounds.
type Result struct {
	Verdict    Verdict    `json:"result"`
	Line       int        `json:"line"`  // where the verdict was reached; 0 is the initial state
	Steps      int        `json:"steps"` // the lines that fitted
	Violated   string     `json:"violated,omitempty"`
	Position   string     `json:"position,omitempty"` // of the conjunct that failed
	Conjunct   string     `json:"conjunct,omitempty"`
	Mismatches []Mismatch `json:"mismatches,omitempty"` // against the nearest step of the model
	Cause      string     `json:"cause,omitempty"`      // all of that in words
	Unchecked  []string   `json:"unchecked,omitempty"`  // formulas of which a pass does not cover all
	Notes      []string   `json:"notes,omitempty"`

	Coverage map[string]int `json:"-"` // for each action, the lines that were certainly it
	Trace    *tla.Trace     `json:"-"` // the last steps of one behaviour that fits; it need not start at Init
	Observed []tla.State    `json:"-"` // what the log says of each of them
	Lines    []int          `json:"-"` // and on which line; 0 for none
}

// Mismatch is a variable that the log and the model give different values.
type Mismatch struct {
	Variable string `json:"variable"`
	Expected string `json:"expected"`
	Observed string `json:"observed"`
}

// limitError ends a validation as Incomplete.
type limitError string

func (e limitError) Error() string { return string(e) }

// Log checks a log in JSON Lines. It returns an error for a malformed line, a false
// assumption or another fault in the spec. If it returns before the log's end, one more Read may follow.
func Log(ctx context.Context, m *model.Model, log io.Reader, o Options) (*Result, error) {
	o.MaxUnlogged, o.MaxStates = cmp.Or(o.MaxUnlogged, DefaultMaxUnlogged), cmp.Or(o.MaxStates, DefaultMaxStates)
	names := newVocabulary(m)
	for _, action := range o.Unlogged {
		if err := names.checkAction(action); err != nil {
			return nil, fmt.Errorf("unlogged actions: %w", err)
		}
	}
	machine, err := m.NewMachine()
	if err != nil {
		return nil, err
	}
	defer machine.StopWith(ctx)()
	t, err := newTracker(ctx, m, machine, o)
	if err != nil {
		return nil, err
	}
	v := validation{tracker: t, model: m, result: &Result{Coverage: map[string]int{}}, ignored: map[string]bool{}, observed: make([]bool, len(t.variables))}
	for name := range names.parameters {
		v.result.Coverage[name] = 0
	}
	err = v.run(names.entries(ctx, log))
	if err != nil && ctx.Err() != nil {
		err = errInterrupted
	}
	if limit, ok := errors.AsType[limitError](err); ok {
		v.conclude(Incomplete, fmt.Sprintf("line %d: %s", v.result.Line, limit))
	} else if err != nil {
		return nil, err
	}
	if len(v.ignored) > 0 {
		v.note("These fields were ignored: %s.", strings.Join(slices.Sorted(maps.Keys(v.ignored)), ", "))
	}
	return v.result, nil
}

type validation struct {
	*tracker
	model       *model.Model
	result      *Result
	informative bool   // some line named an action, an argument or a variable
	observed    []bool // by variable
	ignored     map[string]bool
}

func (v *validation) run(entries iter.Seq[*entry]) error {
	if !v.allBroken() {
		for e := range entries {
			if done, err := v.step(e); done || err != nil {
				return err
			}
		}
	}
	switch {
	case v.ctx.Err() != nil:
		return errInterrupted
	case v.allBroken():
		v.violate()
	default:
		v.finish()
	}
	return nil
}

// step takes in one line, and reports whether that settles the verdict.
func (v *validation) step(e *entry) (done bool, err error) {
	if v.ctx.Err() != nil {
		return true, errInterrupted
	} else if e.err != nil {
		return true, e.err
	}
	v.result.Line = e.line
	fitted, err := v.advance(e)
	if err == nil && !fitted {
		err = v.diverge(e)
	}
	if err != nil {
		return true, fmt.Errorf("line %d: %w", e.line, err)
	} else if !fitted {
		return true, nil
	}
	v.count(e)
	if done = v.allBroken(); done {
		v.violate()
	}
	return done, nil
}

func (v *validation) count(e *entry) {
	const mostIgnored = 20
	v.result.Steps++
	v.informative = v.informative || e.action != "" || len(e.args) > 0 || len(e.state) > 0
	if action := cmp.Or(e.action, v.onlyAction()); action != "" {
		v.result.Coverage[action]++
	}
	for _, o := range e.state {
		v.observed[o.variable] = true
	}
	for _, field := range e.ignored {
		if len(v.ignored) < mostIgnored {
			v.ignored[field] = true
		}
	}
}

func (v *validation) finish() {
	if v.result.Steps == 0 {
		v.conclude(Incomplete, "the log is empty, so nothing was checked")
		return
	}
	if !v.informative {
		v.conclude(Incomplete, "no line names an action or a variable, so nothing was checked")
		return
	}
	formulas := slices.Concat(v.model.Configuration().Behaviour(), v.model.Invariants(), v.model.Properties())
	if why := v.readsSearch(formulas...); why != "" {
		v.conclude(Incomplete, why+", so a log cannot be held to it")
		return
	}
	v.conclude(Conforms, "")
	var unobserved []string
	for i, name := range v.variables {
		if !v.observed[i] {
			unobserved = append(unobserved, name)
		}
	}
	if len(unobserved) > 0 {
		v.note("The log never shows %s.", strings.Join(unobserved, ", "))
	}
	v.result.Unchecked = v.properties.Unchecked()
	if len(v.result.Unchecked) > 0 {
		v.note("No finite log can show what must happen eventually, so that part of %s was not checked.", strings.Join(v.result.Unchecked, ", "))
	}
	if postconditions := v.model.Configuration().Postconditions; len(postconditions) > 0 {
		v.result.Unchecked = append(v.result.Unchecked, postconditions...)
		v.note("A POSTCONDITION speaks of a whole search, so %s was not checked.", strings.Join(postconditions, ", "))
	}
	v.noteDoubts()
}

// noteDoubts takes out of a pass each formula that some of the behaviours that fit break.
func (v *validation) noteDoubts() {
	var doubted []string
	for _, n := range v.current {
		if !n.isBroken() || slices.Contains(doubted, n.broke.name) {
			continue
		}
		doubted = append(doubted, n.broke.name)
		v.note("The log cannot rule out that %s broke at line %d: log more variables to tell.", n.broke.name, n.broke.line)
		if !slices.Contains(v.result.Unchecked, n.broke.name) {
			v.result.Unchecked = append(v.result.Unchecked, n.broke.name)
		}
	}
}

// readsSearch says which of the formulas was evaluated as if no search had begun, or gives "".
func (v *validation) readsSearch(formulas ...string) string {
	for _, name := range formulas {
		if definition, err := v.model.Definition(name); err == nil && definition.ReadsSearch {
			return name + ` depends on how far a search has come, as TLCGet("level") does`
		}
	}
	return ""
}

func (v *validation) violate() {
	end := v.current[0]
	v.result.Violated = end.broke.name
	cause := fmt.Sprintf("line %d: %s is violated", end.broke.line, end.broke.name)
	if end.broke.line == 0 {
		cause = end.broke.name + " is violated by the initial state"
	}
	if end.broke.line != v.result.Line {
		cause += fmt.Sprintf(", as line %d shows", v.result.Line)
	}
	for i, name := range v.variables {
		cause += fmt.Sprintf("\n  %s = %s", name, v.value(end.state, i))
	}
	v.conclude(Invariant, cause)
	v.show(end)
}

// conclude does not blame the log for what a behaviour that was not tried might explain.
func (v *validation) conclude(verdict Verdict, cause string) {
	v.result.Verdict, v.result.Cause = verdict, cause
	if verdict != Diverged && verdict != Invariant {
		return
	}
	if why := cmp.Or(v.model.Unforeseeable(), v.readsSearch(v.result.Violated)); why != "" {
		v.result.Verdict = Incomplete
		v.result.Cause += "\nThat proves nothing, since " + why + "."
	}
	if v.cutAt > 0 {
		v.result.Verdict = Incomplete
		v.result.Cause += fmt.Sprintf("\nThat holds for up to %d unlogged steps in a row, but more were possible before line %d.", v.options.MaxUnlogged, v.cutAt)
	}
}

func (v *validation) note(format string, args ...any) {
	v.result.Notes = append(v.result.Notes, fmt.Sprintf(format, args...))
}
