package search

import (
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

// chunk is the share of a batch that one worker takes at a time, with the candidates that it leads to.
type chunk struct {
	from, to     int
	generated    int
	fired        []int
	discovered   []int // new states by action, over all batches; the last entry is for initial states
	failure      *failure
	noted        []*failure // the violations that the search goes on after
	disagreement string     // between states that the view merges

	rows       []value.ID
	charged    int // the capacity of rows that the budget knows of
	candidates []candidate
	probes     [][]probe // by shard

	fresh       atomic.Int64 // how many candidates are new states
	firstNumber int

	edges chunkEdges
	// branching has, on disk, how many steps each state of the task has, as varints.
	branching []byte
}

type candidate struct {
	mark uint32 // the upper half of its key's hash
	// found is a state's number, or pendingBit and a place among its shard's pending states.
	// It and fresh are set when the chunk is stored.
	found  uint32
	action uint32 // that led to it
	shard  uint16
	fresh  bool
}

func (s *searcher) newChunk() *chunk {
	const spare = 16 // keeps the counts of other workers' chunks off the cache line
	actions := len(s.fired)
	return &chunk{
		fired:      make([]int, actions, actions+spare),
		discovered: make([]int, actions+1, actions+1+spare),
		probes:     make([][]probe, len(s.seen.shards)),
	}
}

func (c *chunk) reset(from, to int) {
	c.from, c.to, c.generated, c.failure = from, to, 0, nil
	c.rows, c.candidates = c.rows[:0], c.candidates[:0]
	for i := range c.probes {
		c.probes[i] = c.probes[i][:0]
	}
	clear(c.fired)
	c.fresh.Store(0)
	c.noted = nil
	c.edges.reset()
}

// offer adds a state as a candidate. With a view or a symmetry, the state must be in Current too.
func (w *worker) offer(c *chunk, state []value.ID, parent value.ID, action int) {
	s, start := w.searcher, len(c.rows)
	hash := flat.Hash(0, state)
	if w.recent != nil && w.recent.repeats(state, hash) {
		return
	}
	if s.layout.start > 0 {
		c.rows = w.appendKey(c.rows)
		hash = flat.Hash(0, c.rows[start:])
	}
	c.rows = append(c.rows, state...)
	c.rows = append(c.rows, parent)
	if grown := cap(c.rows) - c.charged; grown > 0 {
		const bytesPerRow = 32 // its candidate and its probe
		w.budget.Charge(4*grown + bytesPerRow*grown/s.layout.width())
		c.charged = cap(c.rows)
	}
	mark, shard := s.seen.split(hash)
	c.probes[shard] = append(c.probes[shard], probe{mark: mark, candidate: uint32(len(c.candidates))})
	c.candidates = append(c.candidates, candidate{mark: mark, action: uint32(action), shard: shard})
}

// guard runs a phase, and records its failure with the place that it had reached.
func (w *worker) guard(c *chunk, phase func(place *failure) *eval.Formula) {
	var place failure
	var check *eval.Formula
	if w.plan.UsesHistory {
		w.SetHistory(func() [][]value.ID { return w.searcher.pathOf(&place) })
	}
	err := w.Try(func() { check = phase(&place) })
	switch {
	case err != nil:
		c.failure = w.failed(err)
	case check != nil:
		c.failure = w.broken(check)
	case place.verdict != "":
		c.failure = &failure{verdict: place.verdict}
	default:
		return
	}
	c.failure.last, c.failure.beyond = place.last, slices.Clone(place.beyond)
}

// admit offers a chunk of initial states.
func (w *worker) admit(c *chunk, initial *initialStates) {
	w.guard(c, func(place *failure) *eval.Formula {
		for i := c.from; i < c.to; i++ {
			place.last, place.beyond = noParent, initial.at(i)
			c.generated++
			w.At(place.beyond, 1)
			w.Reseed(eval.ForAdmission, w.searcher.numberOf(i))
			if FirstBroken(w.plan.Constraints) == nil {
				w.offer(c, place.beyond, noParent, len(c.fired))
			} else if check := w.judge(c, place, w.plan.StateChecks); check != nil {
				return check
			}
			if check := w.judge(c, place, w.plan.InitChecks); check != nil {
				return check
			}
		}
		return nil
	})
}

// expand offers the successors of a chunk of stored states.
func (w *worker) expand(c *chunk) {
	s := w.searcher
	level := s.run.Stats.Diameter
	w.guard(c, func(place *failure) *eval.Formula {
		for number := c.from; number < c.to; number++ {
			w.Poll()
			state := s.layout.state(s.states.At(uint32(number)))
			place.last, place.beyond = value.ID(number), nil
			w.generate(state, level, s.numberOf(number))
			if len(w.actions) == 0 && s.run.Deadlock && w.stopsAtDeadlock(c, place) {
				return nil
			}
			c.edges.firstCandidate = append(c.edges.firstCandidate, len(c.candidates))
			c.generated += len(w.actions)
			if s.archive != nil {
				c.branching = binary.AppendUvarint(c.branching, uint64(len(w.actions)))
			}
			if check := w.offerSuccessors(c, state, level, place); check != nil {
				return check
			}
		}
		return nil
	})
}

func (w *worker) offerSuccessors(c *chunk, state []value.ID, level int, place *failure) *eval.Formula {
	plan := w.plan
	// Without checks of a step or a key to work out, a successor need not be loaded into the evaluator.
	evaluates := len(plan.Constraints)+len(plan.ActionConstraints)+len(plan.StepChecks) > 0 || w.searcher.layout.start > 0
	for i, action := range w.actions {
		c.fired[action]++
		successor := w.successor(i)
		stutters := slices.Equal(successor, state) && !plan.ViewReadsSearch
		if stutters && !plan.SeesStuttering {
			continue
		}
		if !evaluates && !stutters {
			w.offer(c, successor, place.last, action)
			continue
		}
		place.beyond = successor
		inBounds, brokenStep := w.checkStep(state, successor, level)
		if brokenStep != nil && w.searcher.options.Continue {
			w.Between(state, successor, level)
			w.noteFrom(brokenStep, w.plan.StepChecks, c, place)
			w.At(successor, level+1)
			brokenStep = nil
		}
		// As in TLC, invariants also apply one step past the constraints, and come before action properties.
		if !inBounds || brokenStep != nil {
			if check := w.judge(c, place, w.plan.StateChecks); check != nil {
				return check
			}
			if brokenStep != nil {
				return brokenStep
			}
			continue
		}
		if !stutters {
			w.offer(c, successor, place.last, action)
		}
	}
	return nil
}

// store gives a chunk's new states their numbers and rows.
func (s *searcher) store(c *chunk) {
	for _, probes := range c.probes {
		for _, p := range probes {
			candidate := &c.candidates[p.candidate]
			candidate.found, candidate.fresh = p.found, p.fresh
		}
	}
	number, width := uint32(c.firstNumber), s.layout.width()
	for i := range c.candidates {
		if candidate := &c.candidates[i]; candidate.fresh {
			copy(s.states.At(number), c.rows[i*width:(i+1)*width])
			s.seen.settle(candidate, number)
			c.discovered[candidate.action]++
			number++
		}
	}
}

// checkFresh applies the invariants to a chunk's new states.
func (w *worker) checkFresh(c *chunk) {
	s := w.searcher
	if len(w.plan.StateChecks) == 0 {
		return
	}
	w.guard(c, func(place *failure) *eval.Formula {
		for number := c.firstNumber; number < c.firstNumber+int(c.fresh.Load()); number++ {
			place.last = value.ID(number)
			w.At(s.layout.state(s.states.At(uint32(number))), s.run.Stats.Diameter+1)
			w.Reseed(eval.ForChecks, s.numberOf(number))
			if check := w.judge(c, place, w.plan.StateChecks); check != nil {
				return check
			}
		}
		return nil
	})
}
