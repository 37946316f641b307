// Package binding runs a driver beside a model: it starts the code in a sandbox,
// asks for steps, takes observations, and says how those differ from the model.
package binding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/sandbox"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Binding is a driver with the back end that it runs on.
type Binding struct {
	checker.Binding
	Server checker.Server // nil on the simulated back end
	Files  fs.FS
	// Safeguards are the constants that a driver must not see.
	Safeguards []string
	// Doubt becomes [checker.Env.Doubt]. It may be nil.
	Doubt func(reason string)
}

// StepTimeout is how long one step may take.
func (b Binding) StepTimeout() time.Duration { return cmp.Or(b.Timeout, checker.DefaultTimeout) }

// Env returns what every run of the code is given. log may be nil.
func (b Binding) Env(ctx context.Context, log io.Writer) *checker.Env {
	handler := slog.DiscardHandler
	if log != nil {
		handler = slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})
	}
	return &checker.Env{Context: ctx, Log: slog.New(handler), Server: b.Server, Files: b.Files, Wait: func() {}, Inject: NoFault, Doubt: b.Doubt}
}

// NoFault is [checker.Env.Inject] for a fault that is not on offer.
func NoFault(name string) (heal func() error, err error) {
	return nil, verdict.Incompletef("the back end does not offer the fault %q", name)
}

// ProvesNothing reports whether an error ended a run without showing a fault.
func ProvesNothing(ctx context.Context, err error) bool {
	return errors.Is(err, verdict.ErrIncomplete) || err != nil && ctx.Err() != nil
}

// Subject is a Binding to one model.
type Subject struct {
	Binding   Binding
	Model     *model.Model
	Actions   []string
	Variables []string
	Required  []string // the variables that every observation must name

	constants map[string]tla.Value
}

// To binds the driver to a model.
func (b Binding) To(m *model.Model) *Subject {
	s := &Subject{Binding: b, Model: m, Actions: behaviour.Actions(m), Variables: m.Variables(), constants: maps.Clone(m.Constants())}
	for _, name := range b.Safeguards {
		delete(s.constants, name)
	}
	if !b.Partial {
		s.Required = lists.Where(s.Variables, func(name string) bool { return !b.Internal.HasVariable(m.Name(), name) })
	}
	return s
}

// IsInternal reports whether the code takes an action by itself.
func (s *Subject) IsInternal(action string) bool {
	return s.Binding.Internal.HasAction(s.Model.Name(), action)
}

// IsReported reports whether the code takes an action only within calls.
func (s *Subject) IsReported(action string) bool {
	return s.Binding.Internal.HasReported(s.Model.Name(), action)
}

// Drive starts the code in a state, calls body, and closes the driver. log may be nil.
func (s *Subject) Drive(ctx context.Context, init tla.State, log io.Writer, body func(*Session) error) error {
	timing := s.Binding.Timing
	options := sandbox.Options{RealTime: timing.RealTime, Mutexes: timing.Mutexes, Timeout: s.Binding.StepTimeout()}
	if timing.Seams && !timing.RealTime {
		if !sched.Available() {
			return verdict.Incompletef("automatic seams need a build with the scheduler, and so Go and the source")
		}
		options.Scheduled = &sandbox.Scheduled{}
	}
	return sandbox.Do(ctx, options, func(run *sandbox.Run) error {
		env := s.Binding.Env(run.Context, log)
		env.Module = s.Model.Name()
		env.Constants = s.constants
		env.Init = init
		env.Wait = run.Wait
		driver, err := s.Binding.Drive(env)
		if err != nil {
			return fmt.Errorf("starting the driver: %w", err)
		}
		run.Fail(sandbox.Protect(func() error {
			run.Wait()
			return body(&Session{subject: s, driver: driver, run: run, ctx: ctx})
		}))
		run.ReleaseSeams()
		if closer, ok := driver.(io.Closer); ok {
			if err := closer.Close(); err != nil {
				return fmt.Errorf("closing the driver: %w", err)
			}
		}
		return nil
	})
}
