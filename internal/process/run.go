package process

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// run is the checker's driver from one reset to the next.
type run struct {
	*Program
	initial   tla.State
	variables []string
	actions   []tla.Action // since the reset
	request   []byte
	state     itf.JSON // the last answer's
	closed    bool
}

func (r *run) reset() error {
	fields := make([]tla.Arg, len(r.variables))
	for i, name := range r.variables {
		fields[i] = tla.Arg{Name: name, Value: r.initial[name]}
	}
	return r.exchange(append(r.request[:0], `{"op":"reset","state":`...), fields)
}

func (r *run) Do(action tla.Action) error {
	r.actions = append(r.actions, action)
	request := itf.AppendString(append(r.request[:0], `{"op":"step","action":`...), action.Name)
	return r.exchange(append(request, `,"args":`...), action.Args)
}

// exchange ends a request with an object of fields, sends it, and takes in the answer.
func (r *run) exchange(request []byte, fields []tla.Arg) error {
	if r.err != nil {
		return r.err
	}
	request = append(request, '{')
	for i, field := range fields {
		if i > 0 {
			request = append(request, ',')
		}
		request = itf.AppendPlain(append(itf.AppendString(request, field.Name), ':'), field.Value)
	}
	r.request = append(request, "}}\n"...)
	answer, err := r.child.ask(r.request)
	if err == nil {
		err = r.accept(answer)
	}
	if err == nil || errors.Is(err, checker.ErrDeclined) {
		return err
	}
	r.child.kill()
	r.err = r.explain(err)
	return r.err
}

func (r *run) accept(line []byte) error {
	answer, err := itf.Parse(line)
	if err != nil {
		return fmt.Errorf("printed %.200q: %w; only answers belong on standard output", line, err)
	}
	fault := answer.Field("error")
	refused := answer.Field("refused").Matches(tla.Bool(true))
	state := answer.Field("state")
	switch {
	case !fault.IsNull() && !fault.Matches(tla.String("")):
		return fmt.Errorf("reported an error: %s", fault)
	case refused && len(r.actions) == 0:
		return errors.New("refused to start in an initial state of the model")
	case refused:
		return checker.ErrDeclined
	case !state.IsObject():
		return fmt.Errorf(`printed %.200q, where {"state":{...}}, {"refused":true} or {"error":"..."} belongs`, line)
	}
	for name, value := range state.Fields() {
		if r.initial[name].IsZero() {
			return fmt.Errorf("reported %q, which is no variable of the spec; the nearest is %s", name, suggest.Nearest(name, r.variables))
		}
		if err := value.Check(); err != nil {
			return fmt.Errorf("reported a bad value for %s: %w", name, err)
		}
		if len(r.actions) > 0 {
			r.observed[name] = true
		}
	}
	r.state = state
	return nil
}

// explain adds the step, the way there, and the program's last words.
func (r *run) explain(fault error) error {
	const shown = 20
	place := "at reset"
	var details string
	if n := len(r.actions); n > 0 {
		place = fmt.Sprintf("at step %d, %s,", n, r.actions[n-1])
	}
	if n := len(r.actions); n > 1 {
		var before []string
		for _, action := range r.actions[max(0, n-1-shown) : n-1] {
			before = append(before, action.String())
		}
		details = "\nThe steps just before: " + strings.Join(before, ", ")
	}
	if text := strings.TrimSpace(r.child.stderr.String()); text != "" {
		details += "\nIts standard error:\n" + text
	}
	err := fmt.Errorf("%s the driver %w%s", place, fault, details)
	if errors.Is(err, checker.ErrIncomplete) {
		return err
	}
	return &verdict.InputError{Err: err}
}

func (r *run) Observe() (tla.State, error) {
	state := tla.State{}
	for name, value := range r.state.Fields() {
		state[name] = value.Value(slices.DeleteFunc([]tla.Value{r.examples[name], r.initial[name]}, tla.Value.IsZero)...)
	}
	return state, nil
}

func (r *run) Matches(variable string, model tla.Value) bool {
	if model.Len() >= r.examples[variable].Len() {
		r.examples[variable] = model
	}
	value := r.state.Field(variable)
	return value.IsZero() || value.Matches(model)
}

func (r *run) Close() error {
	if !r.closed {
		r.closed = true
		r.turn.Unlock()
	}
	return nil
}
