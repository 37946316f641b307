package binding

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/sandbox"
	"github.com/lockstep/lockstep/internal/suggest"
)

const patiencePoll = 2 * time.Millisecond

// Session is one run of a driver.
type Session struct {
	subject *Subject
	driver  checker.Driver
	run     *sandbox.Run
	ctx     context.Context // the caller's: only its Err may be used in a bubble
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
