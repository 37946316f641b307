package repl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Choice is a step that can happen next, or an initial state.
type Choice struct {
	Number int // from 1
	tla.Step
	Before tla.State // nil for an initial state

	to model.State
}

// Begin goes to the first initial state, if the model has a behaviour.
func (s *Session) Begin(ctx context.Context) (Reply, error) {
	if len(s.model.Configuration().Behaviour()) == 0 {
		return Reply{}, nil
	}
	return s.until(ctx, func() (Reply, error) { return s.chooseInitial(ctx, "1") })
}

func (s *Session) chooseInitial(_ context.Context, which string) (Reply, error) {
	initial, err := s.initialStates()
	if err != nil {
		return Reply{}, err
	}
	if which == "" {
		return s.listInitial(initial), nil
	}
	index, err := s.findInitial(initial, which)
	if err != nil {
		return Reply{}, err
	}
	s.startAt(initial[index])
	reply, err := s.position()
	if len(initial) > 1 {
		reply.Message = fmt.Sprintf("This is number %d of %s. :init lists them.", index+1, plural.Count(len(initial), "initial state"))
	}
	return reply, err
}

func (s *Session) listInitial(initial []model.State) (reply Reply) {
	const mostListed = 100
	for i, state := range initial[:min(len(initial), mostListed)] {
		reply.Choices = append(reply.Choices, Choice{Number: i + 1, Step: tla.Step{State: s.machine.Values(state)}})
	}
	if len(initial) > mostListed {
		reply.Message = fmt.Sprintf("These are the first of %s. :init PREDICATE finds any of them.", plural.Count(len(initial), "initial state"))
	}
	return reply
}

// findInitial returns the index of the initial state that has a number, or is the first to satisfy a predicate.
func (s *Session) findInitial(initial []model.State, which string) (int, error) {
	number, err := strconv.Atoi(which)
	if err == nil {
		return number - 1, checkChoice(number, len(initial), "initial state")
	}
	predicate, err := s.readExpression(which)
	if err != nil {
		return 0, err
	}
	for i, state := range initial {
		holds, err := s.machine.Evaluate(predicate, []model.State{state}, s.output)
		if err != nil {
			return 0, err
		}
		if holds.Kind() != tla.KindBool {
			return 0, fmt.Errorf("expected a number or a predicate, but %s is %s", which, holds)
		}
		if holds.Bool() {
			return i, nil
		}
	}
	return 0, fmt.Errorf("no initial state satisfies %s", which)
}

func checkChoice(number, count int, noun string) error {
	if number < 1 || number > count {
		return fmt.Errorf("there is no number %d among the %s", number, plural.Count(count, noun))
	}
	return nil
}

// choices lists the steps from the current state, in a fixed order.
func (s *Session) choices() ([]Choice, error) {
	from := s.states[s.current]
	steps, err := s.machine.Next(from)
	if err != nil {
		return nil, err
	}
	before := s.machine.Values(from)
	choices := make([]Choice, len(steps))
	for i, step := range steps {
		taken := tla.Step{Action: s.machine.Action(step.Label), State: s.machine.Values(step.To)}
		choices[i] = Choice{Number: i + 1, Step: taken, Before: before, to: step.To}
	}
	return choices, nil
}

func (s *Session) listActions(_ context.Context, call string) (Reply, error) {
	choices, err := s.choices()
	if err == nil && call != "" {
		choices, err = s.matching(choices, call)
	}
	if err == nil && len(choices) == 0 {
		return Reply{Choices: choices, Message: "No action is enabled."}, nil
	}
	if disabled, is := errors.AsType[disabledError](err); is {
		return Reply{Choices: []Choice{}, Message: string(disabled)}, nil
	}
	return Reply{Choices: choices}, err
}

func (s *Session) take(_ context.Context, which string) (Reply, error) {
	choices, err := s.choices()
	if err != nil {
		return Reply{}, err
	}
	number, err := strconv.Atoi(which)
	if err == nil {
		err = checkChoice(number, len(choices), "enabled step")
		choices = lists.Where(choices, func(c Choice) bool { return c.Number == number })
	} else {
		choices, err = s.matching(choices, which)
	}
	if err != nil {
		return Reply{}, err
	}
	if len(choices) > 1 {
		return Reply{Choices: choices}, fmt.Errorf("%s can happen in %d ways: take one by its number", which, len(choices))
	}
	chosen := choices[0]
	s.current++
	s.states = append(s.states[:s.current], chosen.to)
	s.actions = append(s.actions[:s.current], chosen.Action)
	s.loop = nil
	reply, err := s.position()
	reply.Position.Before = chosen.Before
	return reply, err
}

// disabledError says why an action that the spec has cannot happen now.
type disabledError string

func (e disabledError) Error() string { return string(e) }

// matching keeps the choices that are a call such as Send or Send(a, 1 + 1). It fails if there are none.
func (s *Session) matching(choices []Choice, call string) ([]Choice, error) {
	wanted, err := s.parseCall(call)
	if err != nil {
		return nil, err
	}
	matches := lists.Where(choices, func(c Choice) bool {
		differs := func(arg tla.Arg) bool { return !c.Action.Arg(arg.Name).Equal(arg.Value) }
		return c.Action.Name == wanted.Name && !slices.ContainsFunc(wanted.Args, differs)
	})
	if len(matches) > 0 {
		return matches, nil
	}
	failure, err := s.machine.Why(s.states[s.current], wanted, nil)
	if err != nil {
		return nil, err
	}
	reason := fmt.Sprintf("%s is not enabled", wanted)
	if failure.Text != "" {
		reason += fmt.Sprintf(": %s is false at %s", strings.Join(strings.Fields(failure.Text), " "), failure.Position)
	}
	return nil, disabledError(reason)
}

func (s *Session) parseCall(call string) (tla.Action, error) {
	name, arguments, hasArguments := strings.Cut(call, "(")
	action := tla.Action{Name: strings.TrimSpace(name)}
	known := behaviour.Actions(s.model)
	if !slices.Contains(known, action.Name) {
		return action, fmt.Errorf("the spec has no action %s%s", action.Name, suggest.Hint(action.Name, known))
	}
	if !hasArguments {
		return action, nil
	}
	arguments, isClosed := strings.CutSuffix(arguments, ")")
	if !isClosed {
		return action, fmt.Errorf("expected ) at the end of %s", call)
	}
	values, err := s.evaluate("<<" + arguments + ">>")
	if err != nil {
		return action, err
	}
	// Instances may bring several actions of one name.
	namesakes := lists.Where(s.model.Actions(), func(other model.Signature) bool { return other.Name == action.Name })
	signature, found := lists.Find(namesakes, func(other model.Signature) bool { return values.IsSeq() && len(other.Params) == values.Len() })
	if !found {
		return action, fmt.Errorf("%s takes %s", action.Name, plural.Count(len(namesakes[0].Params), "argument"))
	}
	for i, value := range values.Items() {
		action.Args = append(action.Args, tla.Arg{Name: signature.Params[i], Value: value})
	}
	return action, nil
}
