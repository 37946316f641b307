package foreign

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Misfit says where a trace stops being a behaviour of a model.
type Misfit struct {
	State int // from 1, as TLC counts; 0 if the variables are not the model's
	Cause string
}

func (m *Misfit) Error() string { return m.Cause }

// path is a behaviour of the model that agrees with the trace so far.
type path struct {
	before *path
	action tla.Action
	state  model.State
	score  int  // how well the actions agree with the tool's hints
	stays  bool // the step stutters, by no action of the model
}

type fitter struct {
	*model.Machine
	variables []string
}

// Fit returns the behaviour of m that the trace describes, with the actions and any
// variables that it leaves out. If there is none, the error is a *Misfit.
func (t *Trace) Fit(m *model.Model) (*tla.Trace, error) {
	return t.FitWithin(context.Background(), m, MaxSearch)
}

// FitWithin is Fit with a limit on the states searched for the start of a trace that lacks
// one, as that of TLC's server may. Past the limit, the error is ErrSearchLimit.
func (t *Trace) FitWithin(ctx context.Context, m *model.Model, searchLimit int) (*tla.Trace, error) {
	if err := t.CheckVariables(m); err != nil {
		return nil, err
	}
	machine, err := m.NewMachine()
	if err != nil {
		return nil, err
	}
	defer machine.StopWith(ctx)()
	f := fitter{machine, m.Variables()}
	initial, err := f.Init()
	if err != nil {
		return nil, err
	}
	var options, paths []*path
	for _, state := range initial {
		options = append(options, &path{state: state})
	}
	if t.mayLackStart {
		start, err := f.reach(ctx, options, t.steps[0], searchLimit)
		if err != nil {
			return nil, err
		} else if start != nil {
			options = []*path{start}
		}
	}
	for i, step := range t.steps {
		if i > 0 {
			if options, err = f.extend(paths, step.hint); err != nil {
				return nil, err
			}
		}
		paths = slices.DeleteFunc(slices.Clone(options), func(p *path) bool { return len(f.differences(p.state, step)) > 0 })
		if len(paths) == 0 {
			return nil, &Misfit{i + 1, fmt.Sprintf("state %d is not one that %s can reach there%s", i+1, m.Name(), f.nearest(options, step))}
		}
	}
	slices.SortStableFunc(paths, func(a, b *path) int { return b.score - a.score })
	for _, end := range paths {
		if trace, err := f.finish(end, t.loop); trace != nil || err != nil {
			return trace, err
		}
	}
	return nil, &Misfit{len(t.steps) + 1, fmt.Sprintf("no step of %s leads from the last state back to state %d", m.Name(), t.loop.to+1)}
}

// CheckVariables returns a *Misfit if the trace's variables are not the model's. It evaluates nothing.
// It allows extra names, as an ALIAS adds, only beside a complete state.
func (t *Trace) CheckVariables(m *model.Model) error {
	variables, constants := m.Variables(), m.Configuration().Assigned
	for i, step := range t.steps {
		missing := slices.DeleteFunc(slices.Clone(variables), func(name string) bool { return !step.state[name].IsZero() })
		for name := range step.state {
			if len(missing) > 0 && !slices.Contains(variables, name) && constants[name] == "" {
				return &Misfit{Cause: fmt.Sprintf("%s has no variable %q; the nearest is %s", m.Name(), name, suggest.Nearest(name, missing))}
			}
		}
		if i == 0 && len(missing) == len(variables) {
			return &Misfit{Cause: "the first state of the trace has none of the variables of " + m.Name()}
		}
	}
	return nil
}

// extend returns the best path to each state that is one step further.
func (f fitter) extend(paths []*path, h hint) (longer []*path, err error) {
	index := map[model.State]int{}
	offer := func(p *path) {
		if i, found := index[p.state]; !found {
			index[p.state], longer = len(longer), append(longer, p)
		} else if p.score > longer[i].score {
			longer[i] = p
		}
	}
	for _, p := range paths {
		steps, err := f.Next(p.state)
		if err != nil {
			return nil, err
		}
		for _, step := range steps {
			action := f.Action(step.Label)
			offer(&path{before: p, action: action, state: step.To, score: p.score + h.score(action)})
		}
		// With no hint, a repeated state is stuttering, rather than any action that happens to change nothing.
		stay := &path{before: p, state: p.state, score: p.score - 1, stays: true}
		if h.name == "" {
			stay.score = p.score + 1
		}
		offer(stay)
	}
	return longer, nil
}

func (h hint) score(action tla.Action) int {
	if !strings.EqualFold(h.name, action.Name) {
		return 0
	}
	score := 1
	for i, arg := range action.Args {
		if i < len(h.args) && h.args[i].Matches(arg.Value) {
			score += 2
		}
		for _, given := range h.args {
			if given.Matches(arg.Value) {
				score++
				break
			}
		}
	}
	return score
}

func (f fitter) differences(state model.State, step step) (variables []int) {
	for i, name := range f.variables {
		if value := step.state[name]; !value.IsZero() && !value.Matches(f.Value(f.Ref(state, i))) {
			variables = append(variables, i)
		}
	}
	return variables
}

func (f fitter) nearest(options []*path, step step) string {
	if len(options) == 0 {
		return ""
	}
	best := slices.MinFunc(options, func(a, b *path) int { return len(f.differences(a.state, step)) - len(f.differences(b.state, step)) })
	var text strings.Builder
	for _, i := range f.differences(best.state, step) {
		want := f.Value(f.Ref(best.state, i))
		fmt.Fprintf(&text, "\n  %s is %s, where the nearest state has %s", f.variables[i], step.state[f.variables[i]].Value(want), want)
	}
	return text.String()
}

// finish turns a path into a trace, or returns nil if it cannot close the loop.
func (f fitter) finish(end *path, l *loop) (*tla.Trace, error) {
	var steps []*path
	for p := end; p != nil; p = p.before {
		steps = append(steps, p)
	}
	slices.Reverse(steps)
	trace := &tla.Trace{Variables: f.variables}
	for i, p := range steps {
		if !p.stays {
			trace.Steps = append(trace.Steps, tla.Step{Action: p.action, State: f.Values(p.state)})
		}
		if l != nil && i == l.to {
			trace.Loop = &tla.Loop{To: len(trace.Steps) - 1}
		}
	}
	if l == nil {
		return trace, nil
	}
	closings, err := f.extend([]*path{end}, l.hint)
	i := slices.IndexFunc(closings, func(p *path) bool { return p.state == steps[l.to].state })
	if i < 0 {
		return nil, err
	}
	trace.Loop.Action = closings[i].action
	if last := len(trace.Steps) - 1; closings[i].stays && trace.Loop.To < last {
		// The trace ended by repeating the loop's first state.
		trace.Loop.Action, trace.Steps = trace.Steps[last].Action, trace.Steps[:last]
	}
	return trace, nil
}
