package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/lockstep/lockstep/internal/foreign"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

func (s *Session) load(ctx context.Context, path string) (Reply, error) {
	lostLoop, err := s.readTrace(ctx, path)
	if err != nil {
		return Reply{}, err
	}
	reply, err := s.position()
	reply.Message = fmt.Sprintf("Loaded %s.", plural.Count(s.current, "step"))
	if s.loop != nil {
		reply.Message += fmt.Sprintf(" After the last, the trace returns to step %d for ever.", s.loop.To)
	}
	if lostLoop {
		reply.Message += " The trace's loop was left out, as no step returns to that very state. It may close under the VIEW. Liveness was not judged."
	}
	return reply, err
}

// readTrace replaces the session's behaviour by a file's, unless that is none of the spec's.
func (s *Session) readTrace(ctx context.Context, path string) (lostLoop bool, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	written, err := foreign.Read(data)
	if err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	if err := s.model.Prepare(ctx); err != nil {
		return false, err
	}
	trace, err := written.Fit(ctx, s.model, foreign.MaxSearch)
	if err != nil && s.model.Configuration().View != "" {
		// A search closes a loop on any state with the same view.
		lostLoop = true
		trace, err = written.WithoutLoop().Fit(ctx, s.model, foreign.MaxSearch)
	}
	if err != nil {
		return false, fmt.Errorf("cannot follow %s in the spec: %w%s", path, err, s.otherConstants(data))
	}
	states := make([]model.State, len(trace.Steps))
	actions := make([]tla.Action, len(trace.Steps))
	for i, step := range trace.Steps {
		actions[i] = step.Action
		states[i], err = s.machine.StateOf(step.State)
		if err != nil {
			return false, err
		}
	}
	if lostLoop {
		err = s.requireLoopUnderView(states)
		if err != nil {
			return false, fmt.Errorf("cannot follow %s in the spec: %w", path, err)
		}
	}
	s.states = states
	s.actions = actions
	s.loop = trace.Loop
	s.current = len(states) - 1
	return lostLoop, nil
}

// requireLoopUnderView fails unless a step leads from the last state to one with the view of a state of the trace.
func (s *Session) requireLoopUnderView(states []model.State) error {
	view, err := s.readExpression(s.model.Configuration().View)
	if err != nil {
		return err
	}
	views := make([]tla.Value, len(states))
	for i := range states {
		views[i], err = s.machine.Evaluate(view, states[:i+1], io.Discard)
		if err != nil {
			return err
		}
	}
	steps, err := s.machine.Next(states[len(states)-1])
	if err != nil {
		return err
	}
	for _, step := range steps {
		next, err := s.machine.Evaluate(view, append(slices.Clone(states), step.To), io.Discard)
		if err != nil || slices.ContainsFunc(views, next.Equal) {
			return err
		}
	}
	return errors.New("no step leads from the last state back into the trace, even under the VIEW")
}

// otherConstants gives the usual reason for a trace that does not fit, if the file shows it.
func (s *Session) otherConstants(data []byte) (hint string) {
	file, err := itf.Read(data)
	if err != nil {
		return "" // only ITF records the constants
	}
	here := s.model.Constants()
	for _, name := range slices.Sorted(maps.Keys(file.Constants)) {
		there := file.Constants[name]
		if !here[name].IsZero() && !here[name].Equal(there) {
			hint += fmt.Sprintf("\n  the trace was made with %s = %s, not %s", name, there, here[name])
		}
	}
	return hint
}

func (s *Session) save(ctx context.Context, path string) (Reply, error) {
	if err := save.CheckPath(":save", path); err != nil {
		return Reply{}, err
	}
	if err := s.model.Prepare(ctx); err != nil {
		return Reply{}, err
	}
	meta := itf.Meta{Spec: s.source.Spec, Config: s.source.Config, Constants: s.model.Constants()}
	// A trace that ends in an evaluation error is worth saving too. That error was shown on arrival.
	here, _ := s.position()
	if violations := here.Position.Violations; len(violations) > 0 {
		meta.Property = violations[0].Name
	}
	if err := os.WriteFile(path, itf.Marshal(&itf.File{Meta: meta, Trace: s.trace()}), 0o666); err != nil {
		return Reply{}, err
	}
	return Reply{Message: fmt.Sprintf("Saved %s in %s.", plural.Count(s.current, "step"), path)}, nil
}
