// Package search explores a model: breadth-first on all cores, or by random walks.
//
// The breadth-first search takes a batch of states at a time through three
// parallel phases: expand them, look the successors up, and store and check the
// new ones. States are numbered as one worker would number them, so counts and
// counterexamples do not depend on the number of workers.
package search

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/symmetry"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Options steer a search.
type Options struct {
	eval.Settings
	Workers    int
	Only       []string
	MaxMemory  int64
	Progress   func(eval.Stats)
	DOT        io.Writer
	Profile    bool
	Visitor    Visitor
	Thresholds Thresholds
	// Continue has a breadth-first search go on after a violation.
	Continue bool
	// Initialized is called when the initial states are known.
	Initialized func(generated, distinct int)
	// Disk is for OnDisk.
	Disk Disk
}

const (
	maxChunk      = 128
	usualChunks   = 256 // with more, the shards would spend their time going from one to the next
	maxStates     = math.MaxInt32
	noParent      = value.ID(math.MaxUint32)
	progressEvery = time.Second
)

const noStateInBounds = "no initial state satisfies the constraints, so there is nothing to check"

var errTooManyStates = errors.New("the model has more than 2^31 states")

// IsOutOfRoom reports whether a search ended at a limit on its memory, its values or its states.
func IsOutOfRoom(err error) bool {
	return isMemoryLimit(err) || errors.Is(err, value.ErrFull) || errors.Is(err, errTooManyStates)
}

func isMemoryLimit(err error) bool {
	_, is := errors.AsType[flat.LimitError](err)
	return is
}

type searcher struct {
	options Options
	run     *eval.Run
	plan    *eval.Plan // of the first worker, for its shape
	workers []*worker
	layout  layout
	group   *symmetry.Group // nil without a symmetry

	// archive is nil in memory. On disk, states has only those that the task in hand needs, and archive knows which they are.
	archive *archive

	states *flat.Rows[value.ID]
	seen   seenSet
	chunks []*chunk
	graph  *graph // nil without liveness properties
	fired  []int
	notes  []string
	doubt  error // why finding no violation will not be a pass

	findings []keptViolation // with Options.Continue

	phase   atomic.Pointer[phase]
	helpers sync.WaitGroup

	started, reported time.Time
	tuned             bool
}

// layout places a state's key, its variables and its parent in a row. Without a view
// or symmetry the variables are the key.
type layout struct{ key, start, variables int }

func (l layout) width() int                      { return l.start + l.variables + 1 }
func (l layout) state(row []value.ID) []value.ID { return row[l.start : l.start+l.variables] }
func (l layout) parent(row []value.ID) value.ID  { return row[l.start+l.variables] }

// BreadthFirst checks a model exhaustively.
func BreadthFirst(ctx context.Context, analysis *eval.Analysis, options Options) Outcome {
	budget := flat.NewBudget(options.MaxMemory)
	defer budget.StopWith(ctx)()
	s := &searcher{options: options, run: eval.NewRun(analysis, budget, options.Settings), started: time.Now()}
	s.reported = s.started
	failure := s.search(ctx)
	s.dismiss()
	return s.outcome(failure)
}

// outcome sums up a search that has ended, with a failure or with nil.
func (s *searcher) outcome(failure *failure) Outcome {
	outcome := Outcome{Finding: Finding{Verdict: OK}, Stats: s.run.Stats, Notes: s.notes, Profile: s.profile(failure)}
	if s.plan != nil {
		outcome.Coverage = coverage(s.plan.Actions, s.fired)
		outcome.Actions = s.plan.Actions
	}
	if failure != nil {
		s.describe(failure, &outcome)
	}
	s.leadWithFindings(&outcome)
	if s.states != nil && (failure == nil || outcome.Trace != nil) {
		s.run.Output = s.options.Output
		s.workers[0].conclude(&outcome)
	}
	if outcome.Verdict == OK && s.doubt != nil {
		outcome.Verdict, outcome.Err = Incomplete, s.doubt
	}
	outcome.addNotes(s.run.Notes())
	s.showGraph(&outcome)
	return outcome
}

func (s *searcher) search(ctx context.Context) *failure {
	if f := s.prepare(); f != nil || s.plan.Init == nil {
		return f
	}
	if f := s.addInitial(); f != nil {
		return f
	}
	stats := &s.run.Stats
	for next := 0; next < s.states.Len(); {
		stats.Diameter++
		for end := s.states.Len(); next < end; {
			count := min(end-next, s.batchSize(next))
			stats.Queued -= count
			if f := s.batch(next, count, (*worker).expand); f != nil {
				if f.verdict == Incomplete {
					stats.Queued += count // an empty queue would read as a finished search
				}
				return f
			}
			next += count
		}
		if f := s.checkLiveness(ctx, next); f != nil {
			return f
		}
	}
	return nil
}

func (s *searcher) batchSize(expanded int) int {
	if s.plan.Serial {
		return 1
	}
	return s.options.Thresholds.batchSize(expanded, s.run.Stats.Generated)
}

// prepare checks the assumptions and sets up what the configuration asks for.
func (s *searcher) prepare() *failure {
	first, f := start(s.run, s.options.Only, &s.notes)
	if first == nil {
		return f
	}
	first.searcher, s.plan, s.workers = s, first.plan, []*worker{first}
	if f != nil || s.plan.Init == nil {
		return f
	}
	return s.configure()
}

// configure sets up what the first worker's plan asks for.
func (s *searcher) configure() *failure {
	first := s.workers[0]
	if s.plan.Serial {
		s.options.Workers = 1
	}
	if len(s.plan.Liveness) > 0 {
		s.graph = newGraph(s.plan, s.options.Thresholds)
	}
	if s.plan.Symmetry != nil && len(s.plan.ListedLiveness()) > 0 {
		s.notes = append(s.notes, "SYMMETRY was ignored: it is unsound with a liveness property")
	} else if s.plan.Symmetry != nil {
		options := symmetry.Options{Listed: s.options.Thresholds.ListedPermutations, Viewed: s.plan.View != nil}
		if err := first.Try(func() { s.group = symmetryGroup(first.Heap, s.plan.Symmetry, options) }); err != nil {
			return failed(err)
		}
	}
	n := len(first.Current)
	switch s.layout = (layout{key: n, variables: n}); {
	case s.plan.View != nil:
		s.layout.key, s.layout.start = 1, 1
	case s.group != nil:
		s.layout.start = n
	}
	s.states, s.fired = flat.NewRows[value.ID](s.run.Budget, s.layout.width()), make([]int, len(s.plan.Actions))
	s.seen.init(s)
	return nil
}

// numberOf returns the place in the whole search of the state in a row of states.
func (s *searcher) numberOf(row int) uint64 {
	if s.archive != nil {
		return uint64(s.archive.numbers[row])
	}
	return uint64(row)
}

func noneInBounds(plan *eval.Plan) *failure {
	return failed(source.Errorf(plan.Constraints[0].Span, noStateInBounds))
}

func (s *searcher) addInitial() *failure {
	initial, f := s.initialStates()
	if f != nil {
		return f
	}
	batchStates := s.options.Thresholds.BatchStates
	for from := 0; from < initial.count; from += batchStates {
		f := s.batch(from, min(initial.count-from, batchStates), func(w *worker, c *chunk) { w.admit(c, initial) })
		if f != nil {
			return f
		}
	}
	s.run.Stats.Initial = s.states.Len()
	if s.states.Len() == 0 {
		return noneInBounds(s.plan)
	}
	if s.options.Initialized != nil {
		s.options.Initialized(s.run.Stats.Generated, s.states.Len())
	}
	return nil
}

// batch fills chunks from count inputs, and adds the new states among them.
func (s *searcher) batch(from, count int, fill func(*worker, *chunk)) *failure {
	thresholds := &s.options.Thresholds
	if !s.tuned && (s.run.Stats.Generated >= thresholds.WarmUpStates || time.Since(s.started) >= thresholds.WarmUpTime) {
		s.tune()
	}
	chunks := s.divide(from, count)
	chunks, fillFailure := s.untilFailure(chunks, fill)
	stats := &s.run.Stats
	for _, c := range chunks {
		stats.Generated += c.generated
		for action, steps := range c.fired {
			s.fired[action] += steps
		}
	}
	if err := s.run.Budget.Err(); err != nil && fillFailure == nil {
		fillFailure = failed(&eval.HaltError{Cause: err})
	}
	if fillFailure != nil && fillFailure.verdict == Incomplete {
		return fillFailure
	}
	s.seen.lookUp(chunks)
	total := s.states.Len()
	for _, c := range chunks {
		c.firstNumber, total = total, total+int(c.fresh.Load())
	}
	if total > maxStates {
		return failed(&eval.HaltError{Cause: errTooManyStates})
	}
	s.states.Grow(total - s.states.Len())
	stats.Distinct, stats.Queued = total, stats.Queued+total-stats.Distinct
	s.parallel(len(chunks), func(_ *worker, i int) { s.store(chunks[i]) })
	if _, f := s.untilFailure(chunks, (*worker).checkFresh); f != nil {
		return f
	}
	if f := s.checkMerged(chunks); f != nil {
		return f
	}
	if s.graph != nil && stats.Diameter > 0 && fillFailure == nil {
		if f := s.extendGraph(chunks); f != nil {
			return f
		}
	}
	if s.options.Progress != nil && time.Since(s.reported) >= progressEvery {
		s.reported = time.Now()
		s.options.Progress(*stats)
	}
	return fillFailure
}

// tune brings in all workers, with faster code, once the model has shown itself to be large.
func (s *searcher) tune() {
	s.tuned = true
	workers, output := make([]*worker, s.options.Workers), s.run.Output
	var group sync.WaitGroup
	s.run.Output = nil
	for i := range workers {
		group.Go(func() { workers[i], _ = newWorker(s.run, s.options.Only, true) })
	}
	group.Wait()
	s.run.Output = output
	for _, w := range workers {
		if w == nil {
			return // the first worker planned this model, so only a halt fails here; the batch reports it
		}
		if !w.plan.Matches(s.plan) {
			s.notes = append(s.notes, "the spec is too large for workers to share it, so one worker searched")
			return
		}
		w.searcher = s
		if s.graph == nil && s.plan.View == nil {
			w.recent = newRecentStates(s.run.Budget, s.layout.variables, s.options.Thresholds.RecentBytes)
		}
	}
	s.workers = workers
}

func (s *searcher) divide(from, count int) []*chunk {
	size := min(max(count/min(8*len(s.workers), usualChunks), 1), maxChunk)
	if len(s.workers) == 1 {
		size = maxChunk
	}
	chunks := (count + size - 1) / size
	for len(s.chunks) < chunks {
		s.chunks = append(s.chunks, s.newChunk())
	}
	for i, c := range s.chunks[:chunks] {
		c.reset(from+i*size, from+min((i+1)*size, count))
	}
	return s.chunks[:chunks]
}

// untilFailure runs a phase on each chunk. It returns the first failure, and the chunks up to the one that had it.
func (s *searcher) untilFailure(chunks []*chunk, phase func(*worker, *chunk)) ([]*chunk, *failure) {
	var failedAt atomic.Int64 // of some chunk that failed: later ones cannot matter
	failedAt.Store(math.MaxInt64)
	s.parallel(len(chunks), func(w *worker, i int) {
		if c := chunks[i]; int64(i) < failedAt.Load() {
			c.failure = nil
			if phase(w, c); c.failure != nil {
				failedAt.Store(int64(i))
			}
		}
	})
	for i, c := range chunks {
		if c.failure != nil {
			s.gather(chunks[:i+1])
			return chunks[:i+1], c.failure
		}
	}
	s.gather(chunks)
	return chunks, nil
}
