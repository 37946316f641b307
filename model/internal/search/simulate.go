package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/source"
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

type walker struct {
	*worker
	run        *eval.Run
	initial    *initialStates
	random     *rand.Rand
	walk       behaviour
	registers  []eval.Memory // at each position of the walk: see keepRegisters
	stats      eval.Stats
	fired      []int
	thresholds Thresholds
}

// walkUntilFull takes walks in a new store, and reports whether more remain.
func (s *simulation) walkUntilFull(ctx context.Context) bool {
	budget := flat.NewBudget(s.options.MaxMemory / int64(s.options.Workers))
	defer budget.StopWith(ctx)()
	w, f := s.newWalker(budget)
	if f != nil {
		s.record(nil, -1, f)
		return false
	}
	defer s.retire(w)
	for full := budget.Used() + walkerBytes; budget.Used() < full; {
		number, wanted := s.take(w)
		if !wanted {
			return false
		}
		if f := w.takeWalk(ctx, number); f != nil {
			s.record(w, number, f)
			return false
		}
		s.record(w, number, nil)
	}
	return true
}

func (s *simulation) newWalker(budget *flat.Budget) (*walker, *failure) {
	run := eval.NewRun(s.analysis, budget, s.options.Settings)
	run.Output = nil // the assumptions have printed once already
	first, f := start(run, s.options.Only, new([]string))
	if f != nil {
		return nil, f
	}
	w := &walker{worker: first, run: run, thresholds: s.options.Thresholds, fired: make([]int, len(s.fired))}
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

func (w *walker) takeWalk(ctx context.Context, number int) (f *failure) {
	w.random = rand.New(rand.NewPCG(w.run.Seed, uint64(number))) //nolint:gosec // seeded and repeatable on purpose
	w.walk, w.stats = behaviour{loop: -1}, eval.Stats{Generated: 1}
	w.registers = w.registers[:0]
	clear(w.fired)
	if err := w.Try(func() { f = w.follow(ctx, number) }); err != nil {
		return w.failed(err)
	}
	return f
}

func (w *walker) push(state []value.ID) {
	w.walk.states, w.walk.seeds = append(w.walk.states, slices.Clone(state)), append(w.walk.seeds, w.random.Uint64())
}

func (w *walker) pop() {
	last := len(w.walk.states) - 1
	w.walk.states, w.walk.seeds = w.walk.states[:last], w.walk.seeds[:last]
}

func (w *walker) follow(ctx context.Context, number int) *failure {
	// The first walk does this for all, since its failure comes before any other.
	if number == 0 {
		if f := w.checkInitial(); f != nil {
			return f
		}
	}
	if f := w.begin(); f != nil {
		return f
	}
	w.keepRegisters()
	for level := 1; level < w.run.Depth; level++ {
		w.Poll()
		state := w.walk.states[level-1]
		if w.generate(state, level, w.walk.seeds[level-1]); len(w.actions) == 0 && w.run.Deadlock {
			return &failure{verdict: Deadlock}
		}
		moved, check := w.step(state, level)
		if check != nil {
			return w.broken(check)
		}
		if !moved {
			break
		}
		w.keepRegisters()
	}
	return w.checkLassos(ctx)
}

// checkInitial checks every initial state. One that fails is left as the walk.
func (w *walker) checkInitial() *failure {
	checks := slices.Concat(w.plan.StateChecks, w.plan.InitChecks)
	for i := range w.initial.count {
		w.Poll()
		w.walk.states = append(w.walk.states[:0], w.initial.at(i))
		w.At(w.initial.at(i), 1)
		w.Reseed(eval.ForChecks, uint64(i))
		if check := w.firstBroken(checks); check != nil {
			return w.broken(check)
		}
	}
	w.walk.states = nil
	return nil
}

// begin draws an initial state that is within the constraints.
func (w *walker) begin() *failure {
	first := w.random.IntN(w.initial.count)
	for i := range w.initial.count {
		w.push(w.initial.at((first + i) % w.initial.count))
		w.At(w.walk.states[0], 1)
		if FirstBroken(w.plan.Constraints) == nil {
			return nil
		}
		w.pop()
	}
	return failed(source.Errorf(w.plan.Constraints[0].Span, noStateInBounds))
}

// step tries successors at random until one moves on and is within the
// constraints. It draws an action first, so that one with many successors does not crowd out the rest.
func (w *walker) step(state []value.ID, level int) (moved bool, check *eval.Formula) {
	w.stats.Generated += len(w.actions)
	var left []int
	counts := make([]int, len(w.fired))
	for i, action := range w.actions {
		w.fired[action]++
		if w.plan.SeesStuttering || !slices.Equal(w.successor(i), state) {
			left = append(left, i)
			counts[action]++
		}
	}
	for len(left) > 0 {
		pick := w.random.IntN(len(left))
		i := left[pick]
		if w.random.IntN(counts[w.actions[i]]) != 0 {
			continue
		}
		left = slices.Delete(left, pick, pick+1)
		counts[w.actions[i]]--
		w.push(w.successor(i))
		inBounds, brokenStep := w.checkStep(state, w.successor(i), level)
		if check = w.firstBroken(w.plan.StateChecks); check == nil {
			check = brokenStep
		}
		// A step that changes no variable still changes the level and the registers, for a spec that reads them.
		moves := w.plan.UsesHistory || !slices.Equal(w.successor(i), state)
		if check != nil || inBounds && moves {
			return true, check
		}
		w.pop()
	}
	return false, nil
}
