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
	"github.com/lockstep/lockstep/internal/track"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// The limits that Options leaves at 0.
const (
	DefaultMaxUnlogged = 100
	DefaultMaxStates   = track.DefaultLimit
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
	// Why is the part of the violated property that is false. Its step indexes Trace.
	Why       *verdict.Explanation `json:"explanation,omitempty"`
	Cause     string               `json:"cause,omitempty"`     // all of that in words
	Unchecked []string             `json:"unchecked,omitempty"` // formulas of which a pass does not cover all
	Notes     []string             `json:"notes,omitempty"`

	Coverage  map[string]int `json:"-"` // for each action, the lines that were certainly it
	Unlogged  []string       `json:"-"` // the actions that may have happened more often than that
	Ambiguous int            `json:"-"` // the lines that were not certainly one action
	Trace     *tla.Trace     `json:"-"` // the last steps of one behaviour that fits; it need not start at Init
	Observed  []tla.State    `json:"-"` // what the log says of each of them
	Lines     []int          `json:"-"` // and on which line; 0 for none
}

// Mismatch is a variable that the log and the model give different values.
type Mismatch struct {
	Variable string `json:"variable"`
	Expected string `json:"expected"`
	Observed string `json:"observed"`
}

// Log checks a log in JSON Lines. It returns an error for a malformed line, a false
// assumption or another fault in the spec. If it returns before the log's end, one more Read may follow.
func Log(ctx context.Context, m *model.Model, log io.Reader, o Options) (*Result, error) {
	o.MaxUnlogged = cmp.Or(o.MaxUnlogged, DefaultMaxUnlogged)
	o.MaxStates = cmp.Or(o.MaxStates, DefaultMaxStates)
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
	v := validation{
		tracker:  t,
		model:    m,
		result:   &Result{Coverage: map[string]int{}, Notes: m.Notes()},
		observed: make([]bool, len(t.variables)),
		ignored:  map[string]bool{},
	}
	for name := range names.parameters {
		v.result.Coverage[name] = 0
	}
	v.result.Unlogged = o.Unlogged
	err = v.run(names.entries(ctx, log))
	switch {
	case err == nil:
	case ctx.Err() != nil:
		v.conclude(Incomplete, fmt.Sprintf("line %d: interrupted", t.line))
	case errors.Is(err, track.ErrTooMany):
		v.conclude(Incomplete, fmt.Sprintf("line %d: more than %d states fit the log; log more variables or arguments", t.line, o.MaxStates))
	default:
		return nil, err
	}
	v.result.Line = t.line
	if len(v.ignored) > 0 {
		v.note("These fields were ignored: %s.", strings.Join(slices.Sorted(maps.Keys(v.ignored)), ", "))
	}
	return v.result, nil
}

// validation turns what the tracker finds into a result.
type validation struct {
	tracker     *tracker
	model       *model.Model
	result      *Result
	informative bool   // some line named an action, an argument or a variable
	observed    []bool // by variable
	ignored     map[string]bool
}

// run takes in lines until the verdict is settled.
func (v *validation) run(entries iter.Seq[*entry]) error {
	t := v.tracker
	if !slices.ContainsFunc(t.current, isSound) {
		v.violate()
		return nil
	}
	for e := range entries {
		if err := cmp.Or(t.ctx.Err(), e.err); err != nil {
			return err
		}
		err := t.advance(e)
		if err == nil && len(t.current) == 0 {
			err = v.diverge(e)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", e.line, v.withCalls(err))
		}
		if len(t.current) == 0 {
			return nil
		}
		v.count(e)
		if !slices.ContainsFunc(t.current, isSound) {
			v.violate()
			return nil
		}
	}
	if t.ctx.Err() != nil {
		return t.ctx.Err() // the lines ended early
	}
	v.finish()
	return nil
}

// count notes what a line that fitted has shown.
func (v *validation) count(e *entry) {
	const mostIgnored = 20
	v.result.Steps++
	v.informative = v.informative || e.action != "" || len(e.args) > 0 || len(e.state) > 0
	if action := cmp.Or(e.action, v.tracker.onlyAction()); action != "" {
		v.result.Coverage[action]++
	} else {
		v.result.Ambiguous++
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

// finish gives the verdict on a log whose every line fitted.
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
	if why := v.model.ReadsSearch(formulas...); why != "" {
		v.conclude(Incomplete, why+", so a log cannot be held to it")
		return
	}
	v.conclude(Conforms, "")
	var unobserved []string
	for i, name := range v.tracker.variables {
		if !v.observed[i] {
			unobserved = append(unobserved, name)
		}
	}
	if len(unobserved) > 0 {
		v.note("The log never shows %s.", strings.Join(unobserved, ", "))
	}
	v.result.Unchecked = v.tracker.properties.Unchecked()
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
	for _, p := range v.tracker.current {
		if isSound(p) || slices.Contains(doubted, p.Broken) {
			continue
		}
		doubted = append(doubted, p.Broken)
		v.note("The log cannot rule out that %s broke at line %d: log more variables to tell.", p.Broken, p.Via.brokeAt)
		if !slices.Contains(v.result.Unchecked, p.Broken) {
			v.result.Unchecked = append(v.result.Unchecked, p.Broken)
		}
	}
}

// violate gives the verdict when every behaviour that fits has broken a property.
func (v *validation) violate() {
	end := v.tracker.current[0]
	v.result.Violated = end.Broken
	cause := fmt.Sprintf("line %d: %s is violated", end.Via.brokeAt, end.Broken)
	if end.Via.brokeAt == 0 {
		cause = end.Broken + " is violated by the initial state"
	}
	if end.Via.brokeAt != v.tracker.line {
		cause += fmt.Sprintf(", as line %d shows", v.tracker.line)
	}
	cause += v.tracker.describe("", end.Node)
	v.show(end)
	v.result.Why = v.whyBroken(end)
	if v.result.Why != nil {
		cause += "\n" + v.result.Why.Text
	}
	v.conclude(Invariant, cause)
}

// conclude does not blame the log for what a behaviour that was not tried might explain.
func (v *validation) conclude(found Verdict, cause string) {
	v.result.Verdict = found
	v.result.Cause = cause
	if found.Result() != verdict.Fail {
		return
	}
	if why := cmp.Or(v.model.Unforeseeable(), v.model.ReadsSearch(v.result.Violated)); why != "" {
		v.result.Verdict = Incomplete
		v.result.Cause += "\nThat proves nothing, since " + why + "."
	}
	if v.tracker.cutAt > 0 {
		v.result.Verdict = Incomplete
		v.result.Cause += fmt.Sprintf("\nThat holds for up to %d unlogged steps in a row, but more were possible before line %d.", v.tracker.options.MaxUnlogged, v.tracker.cutAt)
	}
}

func (v *validation) note(format string, args ...any) {
	v.result.Notes = append(v.result.Notes, fmt.Sprintf(format, args...))
}
