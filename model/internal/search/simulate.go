package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

// walkerBytes is how far a walker's store may grow before it starts a new one.
const walkerBytes = 256 << 20

// ErrOnlySampled is why a simulation is incomplete even though it took all its walks.
var ErrOnlySampled = errors.New("random walks found no violation, which does not show that there is none")

// simulation hands out numbered walks. Each depends only on the seed and its
// number, and the failure with the lowest number counts, whatever the number of workers.
type simulation struct {
	analysis *eval.Analysis
	options  Options

	mu       sync.Mutex
	next     int
	failedAt int
	outcome  Outcome
	actions  []eval.Signature
	fired    []int
	reported time.Time
	memory   eval.Memory // of the walkers that have ended
}

// Simulate takes random walks. Finding nothing proves nothing, so it never ends in OK.
func Simulate(ctx context.Context, analysis *eval.Analysis, options Options) Outcome {
	s := &simulation{analysis: analysis, options: options, failedAt: math.MaxInt, outcome: Outcome{Finding: Finding{Verdict: OK}}, reported: time.Now()}
	budget := flat.NewBudget(options.MaxMemory)
	release := budget.StopWith(ctx)
	run := eval.NewRun(analysis, budget, options.Settings)
	first, f := start(run, options.Only, &s.outcome.Notes)
	if release(); f != nil {
		s.outcome.Finding = f.finding()
	}
	if f != nil || first.plan.Init == nil {
		s.outcome.addNotes(run.Notes())
		return s.outcome
	}
	if s.actions, s.fired = first.plan.Actions, make([]int, len(first.plan.Actions)); first.plan.Serial {
		s.options.Workers = 1
	}
	var group sync.WaitGroup
	for range s.options.Workers {
		group.Go(func() {
			for s.walkUntilFull(ctx) {
			}
		})
	}
	group.Wait()
	s.outcome.Actions = s.actions
	if s.outcome.Coverage = coverage(s.actions, s.fired); s.outcome.Verdict == OK {
		s.outcome.Verdict = Incomplete
		s.outcome.Err = fmt.Errorf("%d %w", s.outcome.Stats.Traces, ErrOnlySampled)
	}
	if len(first.plan.Postconditions) > 0 && (s.outcome.Verdict == Incomplete || s.outcome.Trace != nil) {
		s.conclude(ctx)
	}
	return s.outcome
}

// walkerLimit is each walker's share of the memory limit.
func (s *simulation) walkerLimit() int64 { return s.options.MaxMemory / int64(s.options.Workers) }

// walkUntilFull takes walks in a new store, and reports whether more remain.
func (s *simulation) walkUntilFull(ctx context.Context) bool {
	budget := flat.NewBudget(s.walkerLimit())
	defer budget.StopWith(ctx)()
	w, f := s.newWalker(budget)
	if f != nil {
		s.record(nil, -1, f)
		return false
	}
	defer s.retire(w)
	full := s.fullAt(budget.Used())
	for {
		number, wanted := s.take(w)
		if !wanted {
			return false
		}
		if f := w.takeWalk(ctx, number); f != nil {
			s.record(w, number, f)
			return false
		}
		s.record(w, number, nil)
		// A new store gets the registers that the assumptions set, and those that can be saved.
		if budget.Used() >= full && (!w.plan.Serial || w.CanSaveRegisters()) {
			return true
		}
	}
}

// fullAt returns the size at which a store that starts with so many bytes is given up. It leaves room for the last walk.
func (s *simulation) fullAt(bytes int) int {
	if limit := s.walkerLimit(); limit > 0 {
		return bytes + int(min(walkerBytes, (limit-int64(bytes))/2))
	}
	return bytes + walkerBytes
}

func (s *simulation) newWalker(budget *flat.Budget) (*walker, *failure) {
	run := eval.NewRun(s.analysis, budget, s.options.Settings)
	run.Output = nil // the assumptions have printed once already
	first, f := start(run, s.options.Only, new([]string))
	if f != nil {
		return nil, f
	}
	w := &walker{worker: first, run: run, thresholds: s.options.Thresholds, fired: make([]int, len(s.fired))}
	w.divideNext(s.walkerLimit())
	w.SetHistory(func() [][]value.ID { return w.walk.states })
	run.Output = s.options.Output
	w.initial, f = w.initialStates(math.MaxInt)
	if f != nil {
		return nil, f
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outcome.Stats.Initial == 0 && s.options.Initialized != nil {
		s.options.Initialized(w.initial.count, w.initial.count)
	}
	s.outcome.Stats.Initial = w.initial.count
	if err := w.Try(func() { w.RestoreRegisters(&s.memory) }); err != nil {
		return nil, failed(err)
	}
	return w, nil
}

// retire keeps what a walker has learnt, for the next one and for the postconditions.
func (s *simulation) retire(w *walker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Save(&s.memory)
	s.outcome.addNotes(w.run.Notes())
}

func (s *simulation) take(w *walker) (number int, wanted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	number, s.next, w.run.Stats = s.next, s.next+1, s.outcome.Stats
	return number, number < s.failedAt && (s.options.Traces == 0 || number < s.options.Traces)
}

func (s *simulation) record(w *walker, number int, f *failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := &s.outcome
	if w != nil {
		o.Stats.Traces++
		o.Stats.Generated += w.stats.Generated
		o.Stats.Diameter = max(o.Stats.Diameter, len(w.walk.states))
		for action, steps := range w.fired {
			s.fired[action] += steps
		}
	}
	if f != nil && f.verdict == Incomplete {
		number = math.MaxInt - 1 // any real failure says more
	}
	if f != nil && number < s.failedAt {
		s.failedAt = number
		o.Finding = f.finding()
		if w != nil && f.verdict != Incomplete {
			w.run.Output = nil
			w.report(w.walk, w.run.Program.Variables, o)
		}
	}
	if s.options.Progress != nil && time.Since(s.reported) >= progressEvery {
		s.reported = time.Now()
		s.options.Progress(o.Stats)
	}
}
