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
	actions map[string][]arguments // by name
	whole   bool                   // there are no other states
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
	s := &sample{actions: map[string][]arguments{}}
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

// arguments are those of one step: its parameters, and then the variables that \E binds inside it.
type arguments []tla.Arg

// valueOf returns the zero Value if there is no such argument.
func (args arguments) valueOf(name string) tla.Value {
	arg, _ := lists.Find(args, func(arg tla.Arg) bool { return arg.Name == name })
	return arg.Value
}

func (s *sample) noteActions(machine *model.Machine, state model.State, steps []model.Step) error {
	for _, name := range lists.Distinct(lists.Map(steps, func(step model.Step) string { return machine.Action(step.Label).Name })) {
		bound, err := machine.BoundSteps(state, name)
		if err != nil {
			return err
		}
		for _, step := range bound {
			s.actions[name] = append(s.actions[name], slices.Concat(machine.Action(step.Label).Args, step.Bound))
		}
	}
	return nil
}
