package history

import (
	"errors"
	"math"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/lockstep/lockstep/model/tla"
)

// search looks for an order of the operations on one key, or of all operations.
//
// Porcupine does the searching. Left alone it tries every subset of the uncertain
// operations, so the model that it gets refuses the steps that a shortest order
// never needs. Once the order holds every certain operation, the rest are taken
// not to have happened.
type search struct {
	key        tla.Value
	operations []*operation // by start
	certain    []*operation // by end
	uncertain  []*operation // by start
	earliest   []int        // for each rank, the first of operations that is certain and of that rank or more

	stepper *stepper
	limits  *limits
	window  int
	pause   func() // called every stepsPerTurn steps
	steps   int

	tried    map[string][]bitset // by order key, the least sets of uncertain operations that have led there
	scratch  []byte
	furthest *order
	err      error
}

const (
	stepsPerTurn = 1 << 16
	// Porcupine's time and memory grow with the square of a history's length, so it gets this many operations at a time.
	defaultWindow = 512
)

// complete is the state after an order has been found. It allows any step.
var complete = &order{due: math.MaxInt}

func (s *search) prepare() error {
	latest := map[transitionID]*operation{}
	for _, op := range s.operations {
		var err error
		if op.transition, err = s.stepper.transition(op); err != nil {
			return lineError(op.firstLine(), err)
		}
		if err := s.limits.poll(); err != nil {
			return err
		}
		if op.certain {
			s.certain = append(s.certain, op)
			continue
		}
		op.rank, op.twin = len(s.uncertain), latest[op.transition]
		s.uncertain, latest[op.transition] = append(s.uncertain, op), op
	}
	slices.SortFunc(s.certain, func(a, b *operation) int { return a.end - b.end })
	for rank, op := range s.certain {
		op.rank = rank
	}
	for i, op := range s.operations {
		for op.certain && len(s.earliest) <= op.rank {
			s.earliest = append(s.earliest, i)
		}
	}
	return nil
}

// run reports whether there is an order. False means nothing if it sets s.err.
func (s *search) run() bool {
	if s.err = s.prepare(); s.err != nil {
		return false
	}
	s.tried, s.furthest = map[string][]bitset{}, &order{states: s.stepper.initial}
	defer func() { s.tried = nil }()
	return s.continues(s.furthest)
}

// continues reports whether the remaining operations can follow start.
func (s *search) continues(start *order) bool {
	if start.due == len(s.certain) {
		return true
	}
	goal := min(start.due+s.window, len(s.certain))
	return porcupine.CheckOperations(porcupineModel(start, func(from *order, op *operation) *order {
		next := s.extend(from, op)
		switch {
		case next == nil || next.due < goal:
			return next
		case s.continues(next):
			return complete
		}
		return nil
	}), s.remaining(start, goal))
}

// remaining lists the operations that may follow start before it holds all ranks below goal.
func (s *search) remaining(start *order, goal int) []porcupine.Operation {
	horizon := s.certain[goal-1].end
	list := make([]porcupine.Operation, 0, goal-start.due)
	add := func(ops []*operation, certain bool) {
		for _, op := range ops {
			if op.start > horizon {
				return
			}
			if op.certain == certain && !start.holds(op) {
				end := horizon + 1
				if certain {
					end = op.end
				}
				list = append(list, porcupine.Operation{Input: op, Call: int64(op.start), Return: int64(end)})
			}
		}
	}
	add(s.uncertain, false)
	add(s.operations[s.earliest[start.due]:], true)
	return list
}

func porcupineModel(start *order, extend func(*order, *operation) *order) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return start },
		Step: func(state, input, _ any) (bool, any) {
			next := state.(*order)
			if next != complete {
				next = extend(next, input.(*operation))
			}
			return next != nil, next
		},
		Equal: func(a, b any) bool { return a.(*order).fingerprint() == b.(*order).fingerprint() },
		Hash:  func(state any) uint64 { return state.(*order).fingerprint() },
	}
}

// fingerprint tells apart, exactly, orders that hold the same operations and can go on differently.
func (o *order) fingerprint() uint64 { return uint64(o.statesWithoutLast())<<32 | uint64(o.states) }

// extend returns from followed by op, or nil if the spec forbids that or it is not worth trying.
func (s *search) extend(from *order, op *operation) *order {
	if s.steps++; s.steps%stepsPerTurn == 0 && s.err == nil {
		s.pause()
	}
	if s.steps%16 == 0 && s.err == nil {
		s.err = s.limits.poll()
	}
	if op.twin != nil && !from.holds(op.twin) { // the earlier twin can stand wherever this one can
		return nil
	}
	states := s.step(from.states, op)
	if states == noStates || !op.certain && states == from.states {
		return nil
	}
	if without := from.statesWithoutLast(); without != noStates && s.step(without, op) == states {
		return nil // the uncertain operation before this one made no difference
	}
	candidate := from.then(op, states)
	if op.certain && !s.isNew(&candidate) {
		return nil
	}
	next := new(candidate)
	if next.due > s.furthest.due {
		s.furthest = next
	}
	return next
}

func (s *search) step(from setID, op *operation) setID {
	if s.err != nil {
		return noStates
	}
	to, err := s.stepper.step(from, op.transition, s.limits.poll)
	if s.err = err; err != nil && !errors.As(err, new(*limitError)) {
		s.err = lineError(op.firstLine(), err)
	}
	return to
}

// isNew reports whether no order tried before got as far with only some of o's uncertain operations.
func (s *search) isNew(o *order) bool {
	s.scratch = o.appendKey(s.scratch[:0])
	tried := s.tried[string(s.scratch)]
	if slices.ContainsFunc(tried, func(used bitset) bool { return used.within(o.used) }) {
		return false
	}
	s.tried[string(s.scratch)] = append(slices.DeleteFunc(tried, o.used.within), o.used)
	return true
}
