package repl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Position is the current step, and what is wrong there.
type Position struct {
	Number int // the initial state is step 0
	tla.Step
	Before     tla.State // the state that the step left, if only the changes need showing
	Violations []Violation
	Notes      []string
}

// Violation is what a check would report of the behaviour so far.
type Violation struct {
	Verdict model.Verdict
	Name    string // of the invariant or property, or else the verdict
	Text    string
	Why     *model.Explanation // nil if there is none

	isEarlier bool  // the current state does not show it
	err       error // of a failed Assert
}

// position describes the current step. After an error, it has what was found before it.
func (s *Session) position() (Reply, error) {
	p := &Position{Number: s.current}
	p.Action = s.actions[s.current]
	p.State = s.machine.Values(s.states[s.current])
	err := errors.Join(s.judgeInvariants(p), s.judgeProperties(p), s.judgeSuccessors(p))
	return Reply{Position: p}, err
}

func (s *Session) judgeInvariants(p *Position) error {
	for _, name := range s.model.Invariants() {
		// The latest step that breaks it says whether the current one does.
		for step, state := range slices.Backward(s.past()) {
			breaks, err := s.machine.Breaks(name, []model.State{state}, -1)
			if err != nil {
				return err
			}
			if !breaks {
				continue
			}
			violation := Violation{Verdict: model.Invariant, Name: name, Text: name + " is violated", isEarlier: step < s.current}
			if violation.isEarlier {
				violation.Text = fmt.Sprintf("%s holds here, but was violated at step %d", name, step)
			}
			p.Violations = append(p.Violations, violation)
			break
		}
	}
	return nil
}

func (s *Session) judgeProperties(p *Position) error {
	states, loopTo := s.past(), -1
	if loop := s.closingLoop(); loop != nil {
		loopTo = loop.To
	}
	for _, name := range s.model.Properties() {
		breaks, err := s.machine.Breaks(name, states, loopTo)
		if err != nil {
			return err
		}
		if breaks {
			p.Violations = append(p.Violations, Violation{Verdict: model.Property, Name: name, Text: name + " is violated"})
		}
	}
	restrictions, err := s.machine.WatchSpec()
	if err != nil {
		return err
	}
	forbidden, err := restrictions.Breaks(states)
	if forbidden {
		p.Notes = append(p.Notes, "these steps follow the next-state relation, but another conjunct of the SPECIFICATION forbids them")
	}
	return err
}

// judgeSuccessors finds a deadlock or a failing Assert, which a search looks for only within the constraints.
func (s *Session) judgeSuccessors(p *Position) error {
	state := s.states[s.current]
	bound, err := s.machine.BoundPassed(s.states[max(s.current-1, 0)], state)
	if err != nil {
		return err
	}
	if bound != "" {
		p.Notes = append(p.Notes, "this step is past the constraint "+bound+", so a search would not go on from it")
		return nil
	}
	steps, err := s.machine.Next(state)
	switch {
	case model.IsAssertion(err):
		p.Violations = append(p.Violations, Violation{Verdict: model.Assertion, Name: graph.Assertion, Text: err.Error(), err: err})
	case err != nil:
		return err
	case len(steps) == 0 && s.model.Configuration().CheckDeadlock:
		p.Violations = append(p.Violations, Violation{Verdict: model.Deadlock, Name: graph.Deadlock, Text: "this state has no successor"})
	}
	return nil
}

// explain finds the false part of each formula that the current step breaks, and of an Assert that fails after it.
func (s *Session) explain(ctx context.Context, p *Position) {
	for i, v := range p.Violations {
		if !v.isEarlier {
			p.Violations[i].Why = s.model.Explain(ctx, model.Result{Verdict: v.Verdict, Violated: v.Name, Err: v.err, Trace: s.trace()})
		}
	}
}

func (s *Session) showState(context.Context, string) (Reply, error) { return s.position() }

func (s *Session) showTrace(context.Context, string) (Reply, error) {
	return Reply{Trace: s.trace()}, nil
}

func (s *Session) undo(_ context.Context, count string) (Reply, error) { return s.moveBy(-1, count) }

func (s *Session) redo(_ context.Context, count string) (Reply, error) { return s.moveBy(1, count) }

func (s *Session) moveBy(direction int, count string) (Reply, error) {
	if count == "" {
		return s.moveTo(s.current + direction)
	}
	steps, err := parseNumber(count)
	if err != nil {
		return Reply{}, err
	}
	return s.moveTo(s.current + direction*steps)
}

func (s *Session) goTo(_ context.Context, number string) (Reply, error) {
	step, err := parseNumber(number)
	if err != nil {
		return Reply{}, err
	}
	return s.moveTo(step)
}

func (s *Session) moveTo(step int) (Reply, error) {
	if step < 0 || step >= len(s.states) {
		return Reply{}, fmt.Errorf("there is no step %d: the trace goes from step 0 to step %d, and this is step %d", step, len(s.states)-1, s.current)
	}
	s.current = step
	return s.position()
}

func parseNumber(text string) (int, error) {
	number, err := strconv.ParseUint(text, 10, 30)
	if err != nil {
		return 0, fmt.Errorf("expected a number such as 3, not %q", text)
	}
	return int(number), nil
}
