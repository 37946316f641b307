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

	stepper *stepper
	limits  *limits

	items     items        // nil before the first turn
	certain   []completion // by end
	current   order
	candidate itemID // the next to try
	deadEnds  deadEnds

	furthest []place // the first order to hold the most certain operations in a row
	shared   int     // so many of its places are still those of current

	done bool
	err  error
}

// isStuck reports whether the search has begun, and has found no order of all the certain operations.
func (s *search) isStuck() bool {
	return s.furthest != nil && int(s.furthestEnd().due) < len(s.certain)
}

func (s *search) furthestEnd() place { return s.furthest[len(s.furthest)-1] }

// hasFailed reports whether the search has ended with no order. That proves a violation only if err is nil.
func (s *search) hasFailed() bool { return s.done && (s.err != nil || s.isStuck()) }

// takeTurn goes on with the search for a while.
func (s *search) takeTurn() {
	if s.items == nil {
		s.err = s.prepare()
	}
	for i := 0; i < stepsPerTurn && !s.done && s.err == nil; i++ {
		s.move()
		if i%64 == 0 && !s.done && s.err == nil {
			s.err = s.limits.poll()
		}
	}
	if s.done || s.err != nil {
		s.done = true
		s.deadEnds = deadEnds{}
	}
}

func (s *search) prepare() error {
	s.items = newItems(len(s.operations))
	latest := map[transitionID]int32{}
	uncertain := int32(0)
	for i, op := range s.operations {
		transition, err := s.stepper.transition(op)
		if err != nil {
			return lineError(op.firstLine(), err)
		}
		if i%16 == 0 {
			if err := s.limits.poll(); err != nil {
				return err
			}
		}
		added := item{start: int32(op.start), transition: transition, certain: op.certain, twin: noTwin}
		if !op.certain {
			if twin, known := latest[transition]; known {
				added.twin = twin
			}
			added.rank = uncertain
			latest[transition] = uncertain
			uncertain++
		}
		s.items.add(added)
	}
	s.certain = s.items.rankCertain(s.operations)
	s.candidate = s.items[certainRing].next
	empty := place{last: certainRing, states: s.stepper.initial}
	s.current.places = append(make([]place, 0, len(s.items)), empty)
	s.furthest = append(make([]place, 0, len(s.items)), empty)
	s.shared = 1
	return nil
}

// move tries one candidate, or takes back the last operation if none is left.
// The uncertain ones come last, since most of them are never needed.
func (s *search) move() {
	due := int(s.current.end().due)
	op := &s.items[s.candidate]
	switch {
	case due == len(s.certain):
		s.done = true
	case op.start < s.certain[due].end:
		s.try(op)
	case op.certain || op.id == certainRing:
		s.candidate = s.items[uncertainRing].next
	case len(s.current.places) == 1:
		s.done = true
	default:
		s.goBack()
	}
}

func (s *search) try(op *item) {
	if !s.extend(op) {
		s.candidate = op.next
		return
	}
	s.items.remove(op)
	s.candidate = s.items[certainRing].next
	if s.current.end().due > s.furthestEnd().due {
		s.furthest = append(s.furthest[:s.shared], s.current.places[s.shared:]...)
		s.shared = len(s.furthest)
	}
}

func (s *search) goBack() {
	last := &s.items[s.current.end().last]
	s.deadEnds.add(&s.current)
	s.current.takeBack(last, s.certain)
	s.items.putBack(last)
	s.candidate = last.next
	s.shared = min(s.shared, len(s.current.places))
}

// extend adds op to the order, unless the spec forbids that or it is not worth trying.
func (s *search) extend(op *item) bool {
	if op.twin != noTwin && !s.current.used.has(op.twin) {
		return false // the earlier twin can stand wherever this one can
	}
	places := s.current.places
	states := s.step(s.current.end().states, op)
	if states == noStates {
		return false
	}
	if !op.certain && s.leadsBackTo(states) {
		return false // it makes no difference, and need not have happened
	}
	if s.isUncertain(s.current.end()) && s.step(places[len(places)-2].states, op) == states {
		return false // the same goes for the uncertain operation before this one
	}
	s.current.add(op, states, s.certain)
	if s.deadEnds.cover(&s.current) {
		s.current.takeBack(op, s.certain)
		return false
	}
	return true
}

func (s *search) isUncertain(p place) bool { return p.last >= firstItem && !s.items[p.last].certain }

// leadsBackTo reports whether the order has been in these states since its last certain operation.
func (s *search) leadsBackTo(states setID) bool {
	for _, p := range slices.Backward(s.current.places) {
		if p.states == states {
			return true
		}
		if !s.isUncertain(p) {
			break
		}
	}
	return false
}

// step returns the states that op leads to. After an error there are none.
func (s *search) step(from setID, op *item) setID {
	to, err := s.stepper.step(from, op.transition, s.limits)
	if err == nil {
		return to
	}
	s.err = err
	if !errors.As(err, new(*limitError)) {
		s.err = lineError(s.operationOf(op.id).firstLine(), err)
	}
	return noStates
}

func (s *search) operationOf(id itemID) *operation { return s.operations[id-firstItem] }
