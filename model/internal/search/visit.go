package search

import (
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// Visitor is shown the stored states, numbered from 0, each before the steps from it.
type Visitor struct {
	State func(number int, initial bool, state tla.State)
	Step  func(from, to int, action tla.Action) // may be nil
}

func (s *searcher) visit(visitor Visitor) error {
	w := s.workers[0]
	s.run.Output = nil
	levels := make([]int, s.states.Len())
	return w.Try(func() {
		for number := range levels {
			w.Poll()
			row := s.states.At(uint32(number))
			state := s.layout.state(row)
			parent := s.layout.parent(row)
			levels[number] = 1
			if parent != noParent {
				levels[number] = levels[parent] + 1
			}
			visitor.State(number, parent == noParent, ExportState(w.Heap, s.run.Program.Variables, state, nil))
			if visitor.Step != nil {
				s.visitSteps(visitor, number, state, levels[number])
			}
		}
	})
}

func (s *searcher) visitSteps(visitor Visitor, number int, state []value.ID, level int) {
	w := s.workers[0]
	w.eachStep(state, level, uint64(number), func(action tla.Action, successor []value.ID) bool {
		w.Between(state, successor, level)
		if FirstBroken(w.plan.ActionConstraints) != nil {
			return true
		}
		w.At(successor, level+1)
		target, stored := s.seen.numberOf(w)
		if stored {
			visitor.Step(number, int(target), action)
		}
		return true
	})
}
