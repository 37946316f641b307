package history

import (
	"errors"

	"github.com/lockstep/lockstep/model/tla"
)

const (
	// A search's first turn is enough for an easy history. Each later one is twice as long, up to longestTurn.
	movesPerOperation = 8
	longestTurn       = 1 << 16

	// A search looks at its limits only so often, as that costs more than a move.
	movesPerPoll      = 64
	operationsPerPoll = 16

	// patience is how many moves an attempt may make without getting further, before the other takes over.
	patience          = 256
	patienceWhenAhead = 2 * patience

	// spareCost is how many moves it counts for when a sparing attempt places an uncertain operation.
	// Many of those in vain are the sign of a history that suits the eager attempt.
	spareCost = 8
)

// search looks for an order of the operations on one key, or of all operations.
type search struct {
	key        tla.Value
	operations []*operation // by start
	certain    []completion // by end

	stepper *stepper
	limits  *limits

	turn            int      // in moves; 0 before the first
	active, resting *attempt // resting is nil until the first attempt stalls

	furthest places // once it is done, the first order that held the most certain operations in a row
	done     bool
	err      error
}

// isStuck reports whether a search that is done has tried orders, and found none with all the certain operations.
func (s *search) isStuck() bool {
	return s.furthest != nil && int(s.furthest.end().due) < len(s.certain)
}

// hasFailed reports whether the search has ended with no order. That proves a violation only if err is nil.
func (s *search) hasFailed() bool { return s.done && (s.err != nil || s.isStuck()) }

// takeTurn goes on with the search for a while.
func (s *search) takeTurn() {
	if s.turn == 0 {
		s.err = s.prepare()
	}
	s.turn = min(max(2*s.turn, movesPerOperation*len(s.operations)), longestTurn)
	for i := 0; i < s.turn && s.err == nil && !s.active.done; i++ {
		if s.active.idle >= patience && s.isTimeToChange() {
			s.changeAttempt()
		}
		s.active.move()
		if i%movesPerPoll == 0 && s.err == nil && !s.active.done {
			s.err = s.limits.poll()
		}
	}
	if s.err != nil || s.active.done {
		s.finish()
	}
}

// isTimeToChange is asked when the active attempt has stalled.
func (s *search) isTimeToChange() bool {
	if s.resting == nil {
		return len(s.certain) < len(s.operations) // or else the attempts would be the same
	}
	isAhead := s.active.furthest.end().due > s.resting.furthest.end().due
	return !isAhead || s.active.idle >= patienceWhenAhead
}

func (s *search) changeAttempt() {
	if s.resting == nil {
		s.resting = newAttempt(s, s.active.items.allWaiting(), !s.active.eager)
	}
	s.active, s.resting = s.resting, s.active
	s.active.idle = 0
}

func (s *search) finish() {
	s.done = true
	for _, a := range []*attempt{s.active, s.resting} {
		if a != nil && (s.furthest == nil || a.furthest.end().due > s.furthest.end().due) {
			s.furthest = a.furthest
		}
	}
	s.active, s.resting = nil, nil
}

func (s *search) prepare() error {
	all := newItems(len(s.operations))
	latest := map[transitionID]int32{}
	uncertain := int32(0)
	for i, op := range s.operations {
		transition, err := s.stepper.transition(op)
		if err != nil {
			return lineError(op.firstLine(), err)
		}
		if i%operationsPerPoll == 0 {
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
		all.add(added)
	}
	s.certain = all.rankCertain(s.operations)
	s.active = newAttempt(s, all, false)
	return nil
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
