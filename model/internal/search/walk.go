package search

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// walker takes one walk at a time.
type walker struct {
	*worker
	run        *eval.Run
	initial    *initialStates
	random     rand.PCG
	walk       behaviour
	rows       []value.ID       // the states of the walk, end to end
	registers  []eval.Registers // at each position of the walk: see keepRegisters
	stats      eval.Stats
	fired      []int
	thresholds Thresholds

	// parts gives the steps of each action. It is nil if a walk generates all steps of each state.
	parts            *eval.Divided
	checksStatesOnly bool // and no steps
	memory           stepMemory
	allActions       []prospect
	prospects        []prospect // the actions that may yet lead on from the state in hand
	untried          []int32    // indexes of successors
}

// prospect is an action. Once it has been drawn, its successors that may be tried are untried[from:to].
type prospect struct {
	action, from, to int32
	drawn            bool
}

// divideNext has walks evaluate one action at a time, unless the spec could tell.
func (w *walker) divideNext(maxMemory int64) {
	plan := w.plan
	// breaksWhenWalked generates all steps, and would take a fault that the walk did not meet for the end of a lasso.
	walksLassos := plan.UsesHistory && len(plan.Liveness) > 0
	divides := w.thresholds.DrawnActionsOnly && !plan.Serial && !plan.Draws && !plan.ActsOutside && !walksLassos
	for action := range plan.Actions {
		w.allActions = append(w.allActions, prospect{action: int32(action)})
	}
	if divides {
		w.parts = plan.Next.Divide()
	}
	// The steps of a spec that reads the level or the history depend on more than the state.
	if divides && !plan.UsesHistory && len(w.Current) > 0 {
		words := w.thresholds.RememberedWords
		if maxMemory > 0 {
			const share = 8 * 4 // an eighth, in words
			words = min(words, int(maxMemory/share))
		}
		w.checksStatesOnly = !plan.SeesStuttering && len(plan.StepChecks)+len(plan.ActionConstraints) == 0
		w.memory.init(w.budget, words, len(plan.Actions))
	}
}

// takeWalk takes a walk that fails a second time, with all steps of each state. So it reports
// the first fault along its way, and each step of its trace can be generated again and named.
func (w *walker) takeWalk(ctx context.Context, number int) *failure {
	f := w.tryWalk(ctx, number)
	if f == nil || f.verdict == Incomplete || w.parts == nil {
		return f
	}
	walk := w.walk
	w.parts, w.rows, w.walk = nil, nil, behaviour{}
	if again := w.tryWalk(ctx, number); again != nil && again.verdict != Incomplete {
		return again
	}
	w.walk = walk // a limit has come between, or the spec reads the clock
	return f
}

// draw returns a number below n. Its bias is less than n in 2^64.
func (w *walker) draw(n int) int {
	if n == 1 {
		return 0
	}
	drawn, _ := bits.Mul64(w.random.Uint64(), uint64(n))
	return int(drawn)
}

func (w *walker) tryWalk(ctx context.Context, number int) (f *failure) {
	w.random.Seed(w.run.Seed, uint64(number))
	w.walk = behaviour{states: w.walk.states[:0], seeds: w.walk.seeds[:0], loop: -1}
	w.rows = w.rows[:0]
	w.stats = eval.Stats{Generated: 1}
	w.registers = w.registers[:0]
	clear(w.fired)
	if err := w.Try(func() { f = w.follow(ctx, number) }); err != nil {
		return w.failed(err)
	}
	return f
}

func (w *walker) push(state []value.ID) {
	w.rows = append(w.rows, state...)
	w.walk.states = append(w.walk.states, w.rows[len(w.rows)-len(state):])
	w.walk.seeds = append(w.walk.seeds, w.random.Uint64())
}

func (w *walker) pop() {
	last := len(w.walk.states) - 1
	w.walk.states, w.walk.seeds = w.walk.states[:last], w.walk.seeds[:last]
	w.rows = w.rows[:len(w.rows)-len(w.Current)]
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
		w.standAt(state, level, w.walk.seeds[level-1])
		if w.parts == nil {
			w.plan.Next.Each(w.collect)
		} else {
			w.memory.visit(state)
		}
		moved, check := w.step(state, level)
		w.stats.Generated += len(w.actions)
		for _, action := range w.actions {
			w.fired[action]++
		}
		if len(w.actions) == 0 && w.run.Deadlock {
			return &failure{verdict: Deadlock}
		}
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
	first := w.draw(w.initial.count)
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
	w.prospects = append(w.prospects[:0], w.allActions...)
	w.untried = w.untried[:0]
	for len(w.prospects) > 0 {
		p := &w.prospects[w.draw(len(w.prospects))]
		if !p.drawn {
			w.listSuccessors(p, state)
		}
		if p.from == p.to {
			last := len(w.prospects) - 1
			*p = w.prospects[last]
			w.prospects = w.prospects[:last]
			continue
		}
		pick := &w.untried[int(p.from)+w.draw(int(p.to-p.from))]
		successor := w.successor(int(*pick))
		p.to--
		*pick = w.untried[p.to]

		w.push(successor)
		// A state that a walk has gone on from is within the constraints, and has been checked.
		if w.checksStatesOnly && w.memory.knows(successor) {
			return true, nil
		}
		inBounds, brokenStep := w.checkStep(state, successor, level)
		if check = w.firstBroken(w.plan.StateChecks); check == nil {
			check = brokenStep
		}
		// A step that changes no variable still changes the level and the registers, for a spec that reads them.
		moves := !w.plan.SeesStuttering || w.plan.UsesHistory || !slices.Equal(successor, state)
		if check != nil || inBounds && moves {
			return true, check
		}
		w.pop()
		w.At(state, level)
	}
	return false, nil
}

// collectPart adds the successors of one action.
func (w *walker) collectPart(action int) {
	start := len(w.successors)
	successors, known := w.memory.recall(action)
	if !known {
		w.parts.Each(action, w.collect)
		w.memory.keep(action, w.successors[start:])
		return
	}
	w.successors = append(w.successors, successors...)
	for range len(successors) / len(w.Current) {
		w.actions = append(w.actions, action)
	}
}

// listSuccessors finds the successors of an action that are worth trying.
func (w *walker) listSuccessors(p *prospect, state []value.ID) {
	first := 0
	if w.parts != nil {
		first = len(w.actions)
		w.collectPart(int(p.action))
	}
	p.drawn = true
	p.from = int32(len(w.untried))
	for i := first; i < len(w.actions); i++ {
		if w.actions[i] == int(p.action) && (w.plan.SeesStuttering || !slices.Equal(w.successor(i), state)) {
			w.untried = append(w.untried, int32(i))
		}
	}
	p.to = int32(len(w.untried))
}
