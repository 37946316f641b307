package search

import (
	"errors"
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/temporal"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// Verdict is how a search ended.
type Verdict string

// The verdicts.
const (
	OK         Verdict = "ok"
	Invariant  Verdict = "invariant"
	Deadlock   Verdict = "deadlock"
	Property   Verdict = "property"
	Assumption Verdict = "assumption"
	Assertion  Verdict = "assertion"
	Error      Verdict = "error"
	Incomplete Verdict = "incomplete"
)

// Outcome is the result of a search.
type Outcome struct {
	Finding
	// Further has what a search with Options.Continue found after its first violation.
	Further  []Finding
	Stats    eval.Stats
	Coverage []Coverage
	Profile  *Profile
	Actions  []eval.Signature
	Notes    []string
}

// Finding is a verdict with its evidence.
type Finding struct {
	Verdict        Verdict
	Violated       string
	Culprit        Culprit
	Err            error
	Trace, Display *tla.Trace
	Rank           int // of a stored state that breaks an invariant, among all in the order of the search, from 1
}

// Coverage counts the steps that an action took.
type Coverage struct {
	Action string
	Steps  int
}

func coverage(actions []eval.Signature, fired []int) []Coverage {
	var list []Coverage
	places := map[string]int{}
	for i, action := range actions {
		if _, listed := places[action.Name]; !listed {
			places[action.Name], list = len(list), append(list, Coverage{Action: action.Name})
		}
		if i < len(fired) {
			list[places[action.Name]].Steps += fired[i]
		}
	}
	return list
}

// failure is why a search ends early, and where.
type failure struct {
	verdict  Verdict
	violated string
	culprit  Culprit
	err      error

	last   value.ID        // the last stored state of the trace, or noParent
	beyond []value.ID      // a successor of last that was not stored
	lasso  *temporal.Lasso // the whole trace, for a liveness property
}

func failed(err error) *failure {
	f := &failure{verdict: Error, err: err, last: noParent}
	if halt, is := errors.AsType[*eval.HaltError](err); is {
		f.verdict, f.err = Incomplete, halt.Cause
	} else if _, is := errors.AsType[*eval.AssertionError](err); is {
		f.verdict = Assertion
	}
	return f
}

// finding is a failure without its trace.
func (f *failure) finding() Finding {
	return Finding{Verdict: f.verdict, Violated: f.violated, Culprit: f.culprit, Err: f.err}
}

// addNotes adds the notes that are new.
func (o *Outcome) addNotes(notes []string) { o.Notes = withNotes(o.Notes, notes) }

func withNotes(known, notes []string) []string {
	for _, note := range notes {
		if !slices.Contains(known, note) {
			known = append(known, note)
		}
	}
	return known
}

func (o *Outcome) blame(err error) {
	f := failed(err)
	o.Verdict, o.Err = f.verdict, f.err
}
