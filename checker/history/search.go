package history

import (
	"errors"
	"slices"

	"github.com/lockstep/lockstep/model/tla"
)

// stepsPerTurn is how long a search runs before the one on the next key gets its turn.
const stepsPerTurn = 1 << 16

// search looks for an order of the operations on one key, or of all operations.
//
// It is the depth-first search of Wing and Gong: place any waiting operation that was
// called before the next completion, and go back when none fits. An uncertain operation
// never completes, so that alone would try every subset of them. extend therefore refuses
// the steps that a shortest order never needs. Once the order holds every certain
// operation, the rest are taken not to have happened.
type search struct {
	key        tla.Value
	operations []*operation // by start
	certain    []*operation // by end

	stepper *stepper
	limits  *limits

	current   *order     // nil before the first turn
	waiting   waitList   // the operations that current lacks
	candidate *operation // the next of them to try; nil after the last
	furthest  *order     // the first to hold the most certain operations in a row

	tried   map[string][]bitset // by order key, the least sets of uncertain operations that have led there
	scratch []byte

	done bool
	err  error
}

// hasFailed reports whether the search has ended with no order. That proves a violation only if err is nil.
func (s *search) hasFailed() bool {
	return s.done && (s.err != nil || s.furthest.due < len(s.certain))
}

// takeTurn goes on with the search for a while.
func (s *search) takeTurn() {
	if s.current == nil {
		s.err = s.prepare()
	}
	for i := 0; i < stepsPerTurn && !s.done && s.err == nil; i++ {
		s.move()
		if i%16 == 0 && !s.done && s.err == nil {
			s.err = s.limits.poll()
		}
	}
	if s.done || s.err != nil {
		s.done = true
		s.tried = nil
	}
}

func (s *search) prepare() error {
	latest := map[transitionID]*operation{}
	uncertain := 0
	for _, op := range s.operations {
		var err error
		op.transition, err = s.stepper.transition(op)
		if err != nil {
			return lineError(op.firstLine(), err)
		}
		if err := s.limits.poll(); err != nil {
			return err
		}
		if op.certain {
			s.certain = append(s.certain, op)
			continue
		}
		op.rank = uncertain
		uncertain++
		op.twin = latest[op.transition]
		latest[op.transition] = op
	}
	slices.SortFunc(s.certain, func(a, b *operation) int { return a.end - b.end })
	for rank, op := range s.certain {
		op.rank = rank
	}
	s.waiting.fill(s.operations)
	s.candidate = s.waiting.first()
	s.current = &order{states: s.stepper.initial}
	s.furthest = s.current
	s.tried = map[string][]bitset{}
	return nil
}

// move tries one candidate, or takes back the last operation if none is left.
func (s *search) move() {
	switch {
	case s.current.due == len(s.certain):
		s.done = true
	case s.candidate != nil && s.candidate.start < s.certain[s.current.due].end:
		s.try(s.candidate)
	case s.current.previous == nil:
		s.done = true
	default:
		last := s.current.last
		s.waiting.putBack(last)
		s.current = s.current.previous
		s.candidate = last.nextWaiting
	}
}

func (s *search) try(op *operation) {
	next := s.extend(s.current, op)
	if next == nil {
		s.candidate = op.nextWaiting
		return
	}
	s.waiting.remove(op)
	s.current = next
	s.candidate = s.waiting.first()
	if next.due > s.furthest.due {
		s.furthest = next
	}
}

// extend returns from followed by op, or nil if the spec forbids that or it is not worth trying.
func (s *search) extend(from *order, op *operation) *order {
	if op.twin != nil && !from.holds(op.twin) {
		return nil // the earlier twin can stand wherever this one can
	}
	states := s.step(from.states, op)
	if states == noStates {
		return nil
	}
	if !op.certain && states == from.states {
		return nil // it makes no difference, and need not have happened
	}
	if from.last != nil && !from.last.certain && s.step(from.previous.states, op) == states {
		return nil // the same goes for the uncertain operation before this one
	}
	next := from.then(op, states)
	if !s.isNew(&next) {
		return nil
	}
	return new(next)
}

// step returns the states that op leads to. After an error there are none.
func (s *search) step(from setID, op *operation) setID {
	to, err := s.stepper.step(from, op.transition, s.limits)
	if err == nil {
		return to
	}
	s.err = err
	if !errors.As(err, new(*limitError)) {
		s.err = lineError(op.firstLine(), err)
	}
	return noStates
}

// isNew reports whether no order tried before got as far with only some of o's uncertain
// operations. Such an order still has the others to spare, so it can do all that o can.
func (s *search) isNew(o *order) bool {
	s.scratch = o.appendKey(s.scratch[:0])
	tried := s.tried[string(s.scratch)]
	if slices.ContainsFunc(tried, func(used bitset) bool { return used.within(o.used) }) {
		return false
	}
	s.tried[string(s.scratch)] = append(slices.DeleteFunc(tried, o.used.within), o.used)
	return true
}

// waitList links operations in the order of their calls. One that is removed keeps
// its own links, so operations can be put back in the reverse order of their removal.
type waitList struct{ head operation }

func (l *waitList) fill(operations []*operation) {
	last := &l.head
	for _, op := range operations {
		last.nextWaiting = op
		op.previousWaiting = last
		last = op
	}
}

func (l *waitList) first() *operation { return l.head.nextWaiting }

func (l *waitList) remove(op *operation) {
	op.previousWaiting.nextWaiting = op.nextWaiting
	if op.nextWaiting != nil {
		op.nextWaiting.previousWaiting = op.previousWaiting
	}
}

func (l *waitList) putBack(op *operation) {
	op.previousWaiting.nextWaiting = op
	if op.nextWaiting != nil {
		op.nextWaiting.previousWaiting = op
	}
}
