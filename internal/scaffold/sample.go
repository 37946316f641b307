package scaffold

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// sampleSize is how many states are looked at. A model that has no more is small enough for a tour.
const sampleSize = 10_000

// sample is what the first states of a model show.
type sample struct {
	states  []tla.State
	actions map[string][]tla.Action // by name, with the bound variables among their Args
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
		if err := s.noteActions(machine, state, steps); err != nil {
			return nil, err
		}
		for _, step := range steps {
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

func (s *sample) noteActions(machine *model.Machine, state model.State, steps []model.Step) error {
	names := lists.Map(steps, func(step model.Step) string { return machine.Action(step.Label).Name })
	for _, name := range lists.Distinct(names) {
		bound, err := machine.BoundSteps(state, name)
		if err != nil {
			return err
		}
		for _, step := range bound {
			args := slices.Concat(machine.Action(step.Label).Args, step.Bound)
			s.actions[name] = append(s.actions[name], tla.Action{Name: name, Args: args})
		}
	}
	return nil
}
