// Package repl evaluates expressions in a spec's context, and steps through the spec by hand.
package repl

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

//go:embed Blank.tla
var blank embed.FS

// Session is a behaviour under construction, a place in it, and the definitions typed so far.
type Session struct {
	source  model.Source
	model   *model.Model
	prompt  *model.Prompt
	machine *model.Machine
	stopped bool // an interrupt has ended the machine
	output  io.Writer

	// states and actions go on past the current step after an undo. They are empty until the session has begun.
	states  []model.State
	actions []tla.Action
	loop    *tla.Loop // of a loaded trace, until a step departs from it
	current int
}

// Open loads a spec, which needs no configuration. With no Spec in source, there are just
// the standard modules. What a typed expression prints goes to output.
func Open(source model.Source, output io.Writer) (*Session, error) {
	source.OptionalConfig = true
	if source.Spec == "" {
		if source.Config != "" || len(source.Constants) > 0 {
			return nil, errors.New("a configuration or a constant needs a spec")
		}
		source.FS = blank
		source.Spec = "Blank.tla"
	}
	m, err := model.Load(source)
	if err != nil {
		return nil, err
	}
	return &Session{source: source, model: m, prompt: m.NewPrompt(), output: output}, nil
}

// Model returns the session's model.
func (s *Session) Model() *model.Model { return s.model }

// until runs work that the end of ctx interrupts. The session outlives that.
func (s *Session) until(ctx context.Context, work func() (Reply, error)) (Reply, error) {
	if s.machine == nil || s.stopped {
		if err := s.renewMachine(); err != nil {
			return Reply{}, err
		}
	}
	release := s.machine.StopWith(ctx)
	defer func() { s.stopped = !release() }()
	reply, err := work()
	if reply.Position != nil {
		s.explain(ctx, reply.Position)
	}
	return reply, err
}

func (s *Session) renewMachine() error {
	fresh, err := s.model.NewMachine()
	if err != nil {
		return err
	}
	states := make([]model.State, len(s.states))
	for i, state := range s.states {
		states[i], err = fresh.StateOf(s.machine.Values(state))
		if err != nil {
			return err
		}
	}
	s.machine = fresh
	s.states = states
	return nil
}

// Evaluate evaluates one expression in a new session. If it reads a variable, it does so in the last
// state of a trace, or with no trace's path in the spec's only initial state.
func (s *Session) Evaluate(ctx context.Context, text, tracePath string) (tla.Value, error) {
	expression, err := s.readExpression(text)
	if err != nil {
		return tla.Value{}, err
	}
	reply, err := s.until(ctx, func() (reply Reply, err error) {
		if tracePath != "" {
			_, err = s.readTrace(ctx, tracePath)
		} else if expression.ReadsState {
			err = s.startAtOnlyInitial()
		}
		if err != nil {
			return Reply{}, err
		}
		return s.valueOf(expression)
	})
	return reply.Value, err
}

// origin stands for a file's name in an error about typed text.
const origin = "(input)"

func (s *Session) valueOf(expression *model.Expression) (Reply, error) {
	value, err := s.machine.Evaluate(expression, s.past(), s.output)
	return Reply{Value: value}, err
}

// evaluate evaluates text that must be an expression.
func (s *Session) evaluate(text string) (tla.Value, error) {
	expression, err := s.readExpression(text)
	if err != nil {
		return tla.Value{}, err
	}
	reply, err := s.valueOf(expression)
	return reply.Value, err
}

func (s *Session) readExpression(text string) (*model.Expression, error) {
	expression, err := s.prompt.Read(origin, text)
	if expression == nil && err == nil {
		err = errors.New("expected an expression; definitions go between LET and IN")
	}
	return expression, err
}

func (s *Session) startAtOnlyInitial() error {
	initial, err := s.initialStates()
	if err != nil {
		return err
	}
	if len(initial) > 1 {
		return fmt.Errorf("the expression reads a variable, and there are %s: name a trace that ends in the state, or choose one in the repl",
			plural.Count(len(initial), "initial state"))
	}
	s.startAt(initial[0])
	return nil
}

func (s *Session) initialStates() ([]model.State, error) {
	initial, err := s.machine.Init()
	if err == nil && len(initial) == 0 {
		err = errors.New("no state satisfies the initial predicate")
	}
	return initial, err
}

func (s *Session) startAt(state model.State) {
	s.states = []model.State{state}
	s.actions = []tla.Action{{}}
	s.loop = nil
	s.current = 0
}

// past returns the states up to the current one, or none if the session has not begun.
func (s *Session) past() []model.State { return s.states[:min(s.current+1, len(s.states))] }

// trace returns the behaviour up to the current step.
func (s *Session) trace() *tla.Trace {
	trace := &tla.Trace{Variables: s.model.Variables(), Loop: s.closingLoop()}
	for i, state := range s.past() {
		trace.Steps = append(trace.Steps, tla.Step{Action: s.actions[i], State: s.machine.Values(state)})
	}
	return trace
}

// closingLoop returns the loop that follows the current step, or nil.
func (s *Session) closingLoop() *tla.Loop {
	if s.current < len(s.states)-1 {
		return nil
	}
	return s.loop
}
