package search

import (
	"math"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

// initialStates are in the order in which one worker finds them, though several may have.
type initialStates struct {
	pieces []piece
	count  int
}

// piece is a run of one worker's states.
type piece struct {
	rows       *flat.Rows[value.ID]
	from, to   int
	turn       int64 // its place among the choices of the initial predicate
	firstIndex int
}

func joinPieces(pieces []piece) *initialStates {
	slices.SortFunc(pieces, func(a, b piece) int { return int(a.turn - b.turn) })
	all := &initialStates{pieces: pieces}
	for i := range pieces {
		pieces[i].firstIndex = all.count
		all.count += pieces[i].to - pieces[i].from
	}
	return all
}

func (s *initialStates) at(i int) []value.ID {
	p := &s.pieces[sort.Search(len(s.pieces), func(k int) bool { return s.pieces[k].firstIndex > i })-1]
	return p.rows.At(uint32(p.from + i - p.firstIndex))
}

// findInitial collects up to most of the states that each yields. A state belongs to the turn that is under way.
func (w *worker) findInitial(each func(yield func() bool), turn *int64, most int) (pieces []piece, err error) {
	rows := flat.NewRows[value.ID](w.budget, len(w.Next))
	w.Level = 0
	err = w.Try(func() {
		each(func() bool {
			w.Poll()
			if len(pieces) == 0 || pieces[len(pieces)-1].turn != *turn {
				pieces = append(pieces, piece{rows: rows, from: rows.Len(), turn: *turn})
			}
			rows.Grow(1)
			copy(rows.At(uint32(rows.Len()-1)), w.Next)
			pieces[len(pieces)-1].to = rows.Len()
			return rows.Len() < most
		})
	})
	return pieces, err
}

func (w *worker) noInitialState() error {
	return source.Errorf(w.plan.Init.Span(), "no state satisfies the initial predicate, so there is nothing to check")
}

// initialStates finds up to most initial states alone.
func (w *worker) initialStates(most int) (*initialStates, *failure) {
	pieces, err := w.findInitial(w.plan.Init.Each, new(int64), most)
	if err == nil && len(pieces) == 0 {
		err = w.noInitialState()
	}
	if err != nil {
		return nil, failed(err)
	}
	return joinPieces(pieces), nil
}

// initialStates starts again on all workers if there are many states, and the initial predicate can be shared out.
func (s *searcher) initialStates() (*initialStates, *failure) {
	if s.options.Workers > 1 && s.plan.Init.CanShare() {
		many := s.options.Thresholds.WarmUpStates
		if few, f := s.workers[0].initialStates(many); f != nil || few.count < many {
			return few, f
		}
		// If that fails, one worker finds the states, or the fault that comes first.
		if all := s.shareInitial(); all != nil {
			return all, nil
		}
	}
	return s.workers[0].initialStates(math.MaxInt)
}

// shareInitial has every worker count the same turns, and take those that no other has reached.
func (s *searcher) shareInitial() *initialStates {
	s.tune()
	var taken atomic.Int64
	var faulty atomic.Bool
	found, turns := make([][]piece, len(s.workers)), make([]int64, len(s.workers))
	s.parallel(len(found), func(w *worker, i int) {
		var turn int64
		shared := w.plan.Init.Shared(func() bool {
			turn++
			return taken.Load() < turn && taken.CompareAndSwap(turn-1, turn)
		})
		var err error
		if found[i], err = w.findInitial(shared.Each, &turn, math.MaxInt); err != nil {
			faulty.Store(true)
		}
		turns[i] = turn
	})
	if faulty.Load() || slices.Min(turns) != slices.Max(turns) {
		return nil
	}
	// The workers may have met members that cannot be listed in different orders, and so meant different things by a turn.
	if s.workers[0].MayHoldOpaque() {
		return nil
	}
	return joinPieces(slices.Concat(found...))
}
