package scaffold

import (
	"context"
	"math/rand/v2"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// sampleSize is how many states are looked at. A model that has no more is small enough for a tour.
const sampleSize = 10_000

// sample is what the first states of a model show.
type sample struct {
	states  []tla.State
	actions map[string][]tla.Action // by name
	whole   bool                    // there are no other states
}

// sampleOf takes the waiting states in a random order, which reaches both early and late ones.
func sampleOf(ctx context.Context, m *model.Model) (*sample, error) {
	machine, err := m.NewMachine()
	if err != nil {
		return nil, err
	}
	defer machine.StopWith(ctx)()
	waiting, err := machine.Init()
	if err != nil {
		return nil, err
	}
	s := &sample{actions: map[string][]tla.Action{}}
	random := rand.New(rand.NewPCG(1, 1)) // the same spec gets the same files
	seenStates := map[model.State]bool{}
	seenLabels := map[model.Label]bool{}
	for len(waiting) > 0 && len(s.states) < sampleSize {
		i := random.IntN(len(waiting))
		state := waiting[i]
		waiting[i] = waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		if seenStates[state] {
			continue
		}
		seenStates[state] = true
		s.states = append(s.states, machine.Values(state))
		steps, err := machine.Next(state)
		if err != nil {
			return nil, err
		}
		for _, step := range steps {
			if !seenLabels[step.Label] {
				seenLabels[step.Label] = true
				action := machine.Action(step.Label)
				s.actions[action.Name] = append(s.actions[action.Name], action)
			}
			inBounds, err := machine.InBounds(state, step.To)
			if err != nil {
				return nil, err
			}
			if inBounds && !seenStates[step.To] {
				waiting = append(waiting, step.To)
			}
		}
	}
	s.whole = len(waiting) == 0
	return s, nil
}
