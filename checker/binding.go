package checker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/sandbox"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// DefaultTimeout is how long one step of a driver may take before it counts as a hang.
const DefaultTimeout = 30 * time.Second

const patiencePoll = 2 * time.Millisecond

// Binding ties a driver to a model, for [Conform] and [Play], which need no manifest.
type Binding struct {
	Drive    func(*Env) (Driver, error)
	Timing   Timing
	Internal Internal
	// Partial lets the driver leave out any variable, as long as it observes something.
	Partial bool
	// Workers is how many runs may go on at once; 0 means one.
	Workers int
	// Timeout replaces [DefaultTimeout].
	Timeout time.Duration

	server     Server
	files      fs.FS
	safeguards []string
	ahead      func(*tla.Trace) // hears of each step of a walk before the code does
}

func (t Timing) sandbox(timeout time.Duration) sandbox.Options {
	return sandbox.Options{RealTime: t.RealTime, Mutexes: t.Mutexes, Timeout: timeout}
}

func declared(names []string, m *model.Model, name string) bool {
	return slices.Contains(names, name) || slices.Contains(names, m.Name()+"!"+name)
}

func (b Binding) graph(ctx context.Context, m *model.Model) (*graph.Graph, error) {
	var internal func(string) bool
	if len(b.Internal.Actions) > 0 {
		internal = func(action string) bool { return declared(b.Internal.Actions, m, action) }
	}
	g, err := graph.New(ctx, m, internal)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), modelError(err))
	}
	return g, nil
}

// modelError classifies an error of the engine or of a graph.
func modelError(err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, graph.ErrTooLarge):
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	return &InputError{Err: err}
}

// bound is a Binding to one model.
type bound struct {
	Binding
	model     *model.Model
	variables []string
	required  []string // the variables that every observation must name
	actions   []string
	constants map[string]tla.Value
}

func (b Binding) to(m *model.Model) *bound {
	bd := &bound{Binding: b, model: m, variables: m.Variables(), actions: actionNames(m), constants: maps.Clone(m.Constants())}
	for _, name := range b.safeguards {
		delete(bd.constants, name)
	}
	for _, name := range bd.variables {
		if !b.Partial && !declared(b.Internal.Variables, m, name) {
			bd.required = append(bd.required, name)
		}
	}
	return bd
}

func actionNames(m *model.Model) []string {
	var names []string
	for _, action := range m.Actions() {
		if !slices.Contains(names, action.Name) {
			names = append(names, action.Name)
		}
	}
	return names
}

// session is one run of a driver.
type session struct {
	*bound
	driver Driver
	run    *sandbox.Run
	ctx    context.Context // the caller's: only its Err may be used in a bubble
}

// drive starts the code, calls body, and closes the driver. log may be nil.
func (b *bound) drive(ctx context.Context, init tla.State, log io.Writer, body func(*session) error) error {
	return sandbox.Do(ctx, b.Timing.sandbox(cmp.Or(b.Timeout, DefaultTimeout)), func(run *sandbox.Run) error {
		driver, err := b.Drive(&Env{
			Context: run.Context, Log: logger(log), Server: b.server, Files: b.files,
			Module: b.model.Name(), Constants: b.constants, Init: init, wait: run.Wait,
		})
		if err != nil {
			return fmt.Errorf("starting the driver: %w", err)
		}
		run.Fail(sandbox.Protect(func() error {
			run.Wait()
			return body(&session{b, driver, run, ctx})
		}))
		if closer, ok := driver.(io.Closer); ok {
			if err := closer.Close(); err != nil {
				return fmt.Errorf("closing the driver: %w", err)
			}
		}
		return nil
	})
}

// do asks for a step, and returns why it was declined, if it was. due says whether the model insists on it.
func (s *session) do(action tla.Action, due func() bool) (declined, err error) {
	s.patiently(func() bool {
		s.run.Beat()
		err = cmp.Or(s.ctx.Err(), s.driver.Do(action))
		return !errors.Is(err, ErrDeclined) || s.Timing.Patience == 0 || !due()
	})
	s.run.Wait()
	s.run.Beat()
	switch {
	case errors.Is(err, ErrDeclined):
		return err, nil
	case errors.Is(err, ErrUnknownAction):
		return nil, fmt.Errorf("%w; handle %s in the driver, or declare it internal", err, action.Name)
	}
	return nil, err
}

// observe returns an observation, and the candidates that fit it.
func (s *session) observe(candidates graph.Set) (o graph.Observation, fitting graph.Set, err error) {
	s.patiently(func() bool {
		o, err = s.observation()
		fitting = candidates.Fitting(o)
		return err != nil || !fitting.Empty() || candidates.Empty()
	})
	return o, fitting, err
}

func (s *session) patiently(try func() bool) {
	if try() || !s.Timing.RealTime {
		return
	}
	for start := time.Now(); time.Since(start) < s.Timing.Patience && s.ctx.Err() == nil; {
		if time.Sleep(patiencePoll); try() {
			return
		}
	}
}

func (s *session) observation() (graph.Observation, error) {
	state, err := s.driver.Observe()
	s.run.Beat()
	if err != nil {
		return graph.Observation{}, fmt.Errorf("observing: %w", err)
	}
	o := graph.Observation{State: state}
	if matcher, ok := s.driver.(Matcher); ok {
		o.Matches = matcher.Matches
	}
	if holder, ok := s.driver.(Holder); ok {
		o.Held = holder.Held()
	}
	for name := range state {
		if !slices.Contains(s.variables, name) {
			return o, fmt.Errorf("the driver observes %s, which is not a variable of %s%s", name, s.model.Name(), suggest.Hint(name, s.variables))
		}
	}
	for _, name := range s.required {
		if _, named := state[name]; !named {
			return o, fmt.Errorf("the driver does not observe the variable %s; observe it, or declare it internal", name)
		}
	}
	for _, held := range o.Held {
		if !slices.Contains(s.actions, held.Name) {
			return o, fmt.Errorf("the code makes the call %s, for which %s has no action%s", held, s.model.Name(), suggest.Hint(held.Name, s.actions))
		}
	}
	return o, nil
}

func logger(w io.Writer) *slog.Logger {
	if w == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// isInputError reports whether the user's files or flags are at fault.
func isInputError(err error) bool {
	_, is := errors.AsType[*InputError](err)
	return is
}

// provesNothing reports whether an error ended a run without showing a fault.
func provesNothing(ctx context.Context, err error) bool {
	return errors.Is(err, ErrIncomplete) || err != nil && ctx.Err() != nil
}
