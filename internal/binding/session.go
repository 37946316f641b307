package binding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/sandbox"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/tla"
)

const patiencePoll = 2 * time.Millisecond

// Session is one run of a driver.
type Session struct {
	subject *Subject
	driver  checker.Driver
	run     *sandbox.Run
	ctx     context.Context // the caller's: only its Err may be used in a bubble
}

// Do asks for a step from one of the states in before, and returns why it was declined, if it was.
func (s *Session) Do(action tla.Action, before graph.Set) (declined, err error) {
	// On real time, a step that every state allows may only not be ready yet.
	due := func() bool { return !before.Empty() && before.Refusing(action.String()).Empty() }
	s.Patiently(func() bool {
		s.run.Beat()
		err = cmp.Or(s.ctx.Err(), s.driver.Do(action))
		return !errors.Is(err, checker.ErrDeclined) || s.subject.Binding.Timing.Patience == 0 || !due()
	})
	s.run.Wait()
	s.run.Beat()
	switch {
	case errors.Is(err, checker.ErrDeclined):
		return err, nil
	case errors.Is(err, checker.ErrUnknownAction):
		return nil, fmt.Errorf("%w; handle %s in the driver, or declare it internal", err, action.Name)
	}
	return nil, err
}

// Narrow returns an observation, and the candidates that fit it.
func (s *Session) Narrow(candidates graph.Set) (o graph.Observation, fitting graph.Set, err error) {
	s.Patiently(func() bool {
		o, err = s.Observe()
		fitting = candidates.Fitting(o)
		return err != nil || !fitting.Empty() || candidates.Empty()
	})
	return o, fitting, err
}

// Patiently calls try until it returns true: once on fake time, and on real time for as long as the binding's patience lasts.
func (s *Session) Patiently(try func() (done bool)) {
	timing := s.subject.Binding.Timing
	if try() || !timing.RealTime {
		return
	}
	deadline := time.Now().Add(timing.Patience)
	for time.Now().Before(deadline) && s.ctx.Err() == nil {
		time.Sleep(patiencePoll)
		if try() {
			return
		}
	}
}

// Settle leaves the code alone, if the driver can do that.
func (s *Session) Settle() (settled bool, err error) {
	settler, can := s.driver.(checker.Settler)
	if !can {
		return false, nil
	}
	if err := settler.Settle(); err != nil {
		return false, fmt.Errorf("settling: %w", err)
	}
	s.run.Wait()
	return true, nil
}

// Observe returns what the driver shows now.
func (s *Session) Observe() (graph.Observation, error) {
	state, err := s.driver.Observe()
	s.run.Beat()
	if err != nil {
		return graph.Observation{}, fmt.Errorf("observing: %w", err)
	}
	o := graph.Observation{State: state}
	if matcher, ok := s.driver.(checker.Matcher); ok {
		o.Matches = matcher.Matches
	}
	if holder, ok := s.driver.(checker.Holder); ok {
		o.Held = holder.Held()
	}
	return o, s.subject.checkNames(o)
}

// checkNames refuses an observation that leaves out a variable, or that names what the model lacks.
func (s *Subject) checkNames(o graph.Observation) error {
	for name := range o.State {
		if !slices.Contains(s.Variables, name) {
			return fmt.Errorf("the driver observes %s, which is not a variable of %s%s", name, s.Model.Name(), suggest.Hint(name, s.Variables))
		}
	}
	for _, name := range s.Required {
		if _, named := o.State[name]; !named {
			return fmt.Errorf("the driver does not observe the variable %s; observe it, or declare it internal", name)
		}
	}
	for _, held := range o.Held {
		if !slices.Contains(s.Actions, held.Name) {
			return fmt.Errorf("the code makes the call %s, for which %s has no action%s", held, s.Model.Name(), suggest.Hint(held.Name, s.Actions))
		}
	}
	return nil
}
