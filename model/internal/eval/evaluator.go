// Package eval runs a resolved model.
//
// It works in two steps. The builder inlines every operator that is not
// recursive and folds constants, which gives a graph of terms. Each term knows
// the cells that it reads: variables, primed variables and bound variables. The
// compiler then turns terms into closures. A costly term is cached on the
// values of its cells, which is both how arguments and LET definitions are
// evaluated once and how work is shared between states.
//
// Each goroutine has an Evaluator of its own, so closures hold their state directly.
package eval

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/standard"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Settings are what a spec can learn about its run, or do to the world.
type Settings = standard.Settings

// Run is what the evaluators of one run share.
type Run struct {
	standard.Run
	Program *ir.Program
	Store   *value.Store
	// CacheBytes limits each evaluator's caches, unless it is 0.
	CacheBytes int

	analysis   *Analysis
	explaining bool     // see Explainer
	constants  sync.Map // *ir.Def to value.ID, so that all workers agree on a random constant
	notes      sync.Map // the set of what Notes returns
}

// Stats are the counts that TLCGet reports.
type Stats = standard.Stats

// Memory is what a run has put in its registers and witnessed, in a form that outlives its store.
type Memory = standard.Memory

// Registers is what a run's registers held at one time.
type Registers = standard.Registers

// Program returns what was analysed.
func (a *Analysis) Program() *ir.Program { return a.program }

// NewRun starts a run with an empty store.
func NewRun(analysis *Analysis, budget *flat.Budget, settings Settings) *Run {
	program := analysis.program
	return &Run{
		Run:      standard.Run{Settings: settings, Variables: program.Variables, Budget: budget, Started: time.Now(), Supplies: analysis.Supplies},
		Program:  program,
		analysis: analysis,
		Store:    value.NewStore(program.ModelValues, program.Words, analysis.tuning.FlatItems, budget),
	}
}

func (r *Run) note(format string, args ...any) { r.notes.Store(fmt.Sprintf(format, args...), true) }

// Notes returns what the evaluators have met that is legal, but likely a mistake or less than it seems.
func (r *Run) Notes() (notes []string) {
	for note := range r.notes.Range {
		notes = append(notes, note.(string))
	}
	slices.Sort(notes)
	return notes
}

// Evaluator evaluates formulas for one goroutine. Everything that evaluates must be called inside Try.
type Evaluator struct {
	standard.Worker
	run *Run

	// Next is the state that primed variables read.
	Next []value.ID

	tuning Tuning
	cells  []*value.ID
	trail  []saved
	builder
	compiler

	sites  []source.Span
	at     int32 // the site of the operation under way, for its faults
	depth  int   // of recursion
	stance stance
	active *activation
	label  *label
	pcg    *rand.PCG
}

// NewEvaluator returns an evaluator. A tuned one takes longer to compile and runs faster.
func (r *Run) NewEvaluator(tuned bool) *Evaluator {
	n := len(r.Program.Variables)
	states := make([]value.ID, 2*n, 2*n+16) // the spare words keep other workers off the cache line
	tuning := r.analysis.tuning
	e := &Evaluator{
		run: r, tuning: tuning,
		Next:  states[n : 2*n : 2*n],
		sites: []source.Span{{}}, pcg: new(rand.PCG),
	}
	e.Worker = r.NewWorker(r.Store.NewHeap(tuning.Scanned, e.attempt))
	e.Current = states[:n:n]
	e.Attempt = e.attempt
	e.Rand = rand.New(e.pcg) //nolint:gosec // seeded and repeatable on purpose
	e.Reseed(forStart, 0)
	e.compiler = compiler{tuned: tuned, paths: map[path]*path{}, procedures: map[procedureKey]*procedure{}}
	e.initBuilder()
	return e
}

// At puts the evaluator in a state, which ends a behaviour of level states.
func (e *Evaluator) At(state []value.ID, level int) {
	copy(e.Current, state)
	e.Level = level
}

// Between puts the evaluator on a step. level is that of from.
func (e *Evaluator) Between(from, to []value.ID, level int) {
	e.At(from, level)
	copy(e.Next, to)
}

// Random returns the evaluator's source of random choices.
func (e *Evaluator) Random() *rand.Rand { return e.Rand }

// AssertionError is a failed Assert.
type AssertionError struct{ Cause *source.Error }

func (a *AssertionError) Error() string { return a.Cause.Error() }
func (a *AssertionError) Unwrap() error { return a.Cause }

// refusalError is for what has a meaning, but is past a limit or not allowed.
type refusalError struct {
	place *source.Error
	cause error
}

func refusal(at source.Span, cause error) *refusalError {
	return &refusalError{&source.Error{Span: at, Message: cause.Error()}, cause}
}

func (r *refusalError) Error() string   { return r.place.Error() }
func (r *refusalError) Unwrap() []error { return []error{r.place, r.cause} }

// HaltError is the end of an evaluation by a limit or an interrupt, which says nothing about the spec.
type HaltError struct{ Cause error }

func (h *HaltError) Error() string { return h.Cause.Error() }
func (h *HaltError) Unwrap() error { return h.Cause }

// Try runs work and returns the evaluation error that ended it, if any.
func (e *Evaluator) Try(work func()) (err error) {
	mark, trail := e.Mark(), len(e.trail)
	depth, scope := e.depth, e.scope
	stance, thrift := e.stance, e.Thrift
	defer func() {
		if thrown := recover(); thrown != nil {
			err = e.asError(thrown)
			e.Pop(mark)
			e.unwind(trail)
			e.depth, e.scope = depth, scope
			e.stance, e.Thrift = stance, thrift
		}
	}()
	work()
	return nil
}

func (e *Evaluator) asError(thrown any) error {
	switch cause := thrown.(type) {
	case value.Fault:
		return &source.Error{Span: e.sites[e.at], Message: string(cause)}
	case value.Refusal:
		return refusal(e.sites[e.at], errors.New(string(cause)))
	case *refusalError:
		return cause
	case value.Halt:
		return &HaltError{cause.Cause}
	case *source.Error:
		return cause
	case *AssertionError:
		return cause
	case *HaltError:
		return cause
	}
	panic(thrown)
}

// attempt runs work that the spec may never need. It returns a fault of the spec, but passes on a halt.
func (e *Evaluator) attempt(work func()) error {
	err := e.Try(work)
	if halt, is := errors.AsType[*HaltError](err); is {
		panic(halt)
	}
	return err
}

// site numbers a term's place, for e.at.
func (e *Evaluator) site(t *term) int32 { return e.siteAt(t.span()) }

func (e *Evaluator) siteAt(at source.Span) int32 {
	e.sites = append(e.sites, at)
	return int32(len(e.sites) - 1)
}

func failAt(at source.Span, format string, args ...any) {
	panic(source.Errorf(at, format, args...))
}
