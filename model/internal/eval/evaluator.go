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
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// Settings are what a spec can learn about its run, or do to the world.
type Settings struct {
	Output     io.Writer // for Print; nil discards
	Seed       uint64
	AllowIO    bool
	Simulating bool
	Deadlock   bool
	Depth      int     // of a simulation
	Traces     int     // of a simulation
	Tuning     *Tuning // nil for the default
}

// Run is what the evaluators of one run share.
type Run struct {
	Settings
	Program *ir.Program
	Budget  *flat.Budget
	Store   *value.Store
	// Stats is written by the search while no evaluator is running.
	Stats Stats

	analysis  *Analysis
	constants sync.Map              // *ir.Def to value.ID, so that all workers agree on a random constant
	witnessed sync.Map              // a name under _POSSIBLE to an *atomic.Int64: how often it has held
	registers map[value.ID]value.ID // a spec that uses them has one worker
	notes     sync.Map              // the set of what Notes returns
	printing  sync.Mutex
	started   time.Time
}

// Stats are the counts that TLCGet reports.
type Stats struct{ Initial, Distinct, Generated, Queued, Diameter, Traces int }

// NewRun starts a run with an empty store.
func NewRun(analysis *Analysis, budget *flat.Budget, settings Settings) *Run {
	program := analysis.program
	return &Run{
		Settings: settings, Program: program, Budget: budget, analysis: analysis, started: time.Now(),
		Store: value.NewStore(program.ModelValues, program.Words, budget), registers: map[value.ID]value.ID{},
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
	*value.Heap
	run *Run

	// Current and Next are the states that unprimed and primed variables read.
	Current, Next []value.ID
	// Level is the length of the behaviour that ends in Current.
	Level int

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
	random *rand.Rand
	pcg    *rand.PCG

	history        func() [][]value.ID
	ledBy          *tla.Action
	counterExample *tla.Trace
}

// NewEvaluator returns an evaluator. A tuned one takes longer to compile and runs faster.
func (r *Run) NewEvaluator(tuned bool) *Evaluator {
	n := len(r.Program.Variables)
	states := make([]value.ID, 2*n, 2*n+16) // the spare words keep other workers off the cache line
	tuning := DefaultTuning()
	if r.Tuning != nil {
		tuning = *r.Tuning
	}
	e := &Evaluator{
		run: r, tuning: tuning,
		Current: states[:n:n], Next: states[n : 2*n : 2*n],
		sites: []source.Span{{}}, pcg: rand.NewPCG(r.Seed, 0),
	}
	e.Heap = r.Store.NewHeap(tuning.Scanned, e.attempt)
	e.random = rand.New(e.pcg) //nolint:gosec // seeded and repeatable on purpose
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

// Reseed makes the random choices that follow depend only on the run's seed and on key.
func (e *Evaluator) Reseed(key uint64) {
	e.pcg.Seed(e.run.Seed, key)
}

// Random returns the evaluator's source of random choices.
func (e *Evaluator) Random() *rand.Rand { return e.random }

// AssertionError is a failed Assert.
type AssertionError struct{ Cause *source.Error }

func (a *AssertionError) Error() string { return a.Cause.Error() }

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
