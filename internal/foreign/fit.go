package foreign

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/internal/track"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// Misfit says where a trace stops being a behaviour of a model.
type Misfit struct {
	Step  int // the initial state is step 0; -1 if the variables are not the model's
	Cause string
}

func (m *Misfit) Error() string { return m.Cause }

// path is a behaviour of the model that agrees with the trace so far.
type path = track.Path[model.State, move]

// move is how a path came to its state.
type move struct {
	action tla.Action
	stays  bool // it stutters, by no action of the model
	score  int  // how well the path's actions so far agree with the tool's hints
}

type fitter struct {
	machine   *model.Machine
	variables []string
}

// Fit returns the behaviour of m that the trace describes, with the actions and any variables that it
// leaves out. If there is none, the error is a *Misfit. For the start of a trace that lacks one, as that
// of TLC's server may, it searches up to searchLimit states. If it gives up, the error is ErrSearchLimit.
func (t *Trace) Fit(ctx context.Context, m *model.Model, searchLimit int) (*tla.Trace, error) {
	if err := t.CheckVariables(m); err != nil {
		return nil, err
	}
	machine, err := m.NewMachine()
	if err != nil {
		return nil, err
	}
	defer machine.StopWith(ctx)()
	f := fitter{machine, m.Variables()}
	paths, err := f.starts(ctx, t, searchLimit)
	if err != nil {
		return nil, err
	}
	for i, step := range t.steps {
		options := paths
		if i > 0 {
			options, err = f.extend(paths, step.hint)
			if err != nil {
				return nil, err
			}
		}
		paths = slices.DeleteFunc(slices.Clone(options), func(p *path) bool { return len(f.differences(p.Node, step)) > 0 })
		if len(paths) == 0 {
			return nil, &Misfit{i, fmt.Sprintf("%s has a state that %s cannot reach there%s", t.stepName(i), m.Name(), f.nearest(options, step))}
		}
	}
	slices.SortStableFunc(paths, func(a, b *path) int { return b.Via.score - a.Via.score })
	for _, end := range paths {
		trace, err := f.finish(end, t.loop)
		if trace != nil || err != nil {
			return trace, err
		}
	}
	return nil, &Misfit{len(t.steps), fmt.Sprintf("no step of %s leads from the last state back to %s", m.Name(), t.stepName(t.loop.to))}
}

// stepName gives a step's number, and the one under which the user finds it in TLC's output.
func (t *Trace) stepName(i int) string {
	if t.fromTLC {
		return fmt.Sprintf("step %d (TLC's state %d)", i, i+1)
	}
	return fmt.Sprintf("step %d", i)
}

// starts returns the paths of which one should end in the trace's first state.
func (f fitter) starts(ctx context.Context, t *Trace, searchLimit int) ([]*path, error) {
	initial, err := f.machine.Init()
	if err != nil {
		return nil, err
	}
	var paths []*path
	for _, state := range initial {
		paths = append(paths, &path{Node: state})
	}
	if !t.mayLackStart {
		return paths, nil
	}
	way, err := f.reach(ctx, paths, t.steps[0], searchLimit)
	if way == nil {
		return paths, err
	}
	return []*path{way}, nil
}

// CheckVariables returns a *Misfit if the trace's variables are not the model's. It evaluates nothing.
// It allows extra names, as an ALIAS adds, only beside a complete state.
func (t *Trace) CheckVariables(m *model.Model) error {
	variables := m.Variables()
	constants := m.Configuration().Assigned
	for i, step := range t.steps {
		missing := slices.DeleteFunc(slices.Clone(variables), func(name string) bool { return !step.state[name].IsZero() })
		for name := range step.state {
			if len(missing) > 0 && !slices.Contains(variables, name) && constants[name] == "" {
				return &Misfit{Step: -1, Cause: fmt.Sprintf("%s has no variable %q; the nearest is %s", m.Name(), name, suggest.Nearest(name, missing))}
			}
		}
		if i == 0 && len(missing) == len(variables) {
			return &Misfit{Step: -1, Cause: "the first state of the trace has none of the variables of " + m.Name()}
		}
	}
	return nil
}

// extend returns the best path to each state that is one step further.
func (f fitter) extend(paths []*path, h hint) ([]*path, error) {
	var longer track.Set[model.State, move]
	longer.Rules.Better = func(p, old *path) bool { return p.Via.score > old.Via.score }
	// With no hint, a repeated state is stuttering, rather than any action that happens to change nothing.
	stayScore := -1
	if h.name == "" {
		stayScore = 1
	}
	for _, p := range paths {
		steps, err := f.machine.Next(p.Node)
		if err != nil {
			return nil, err
		}
		for _, step := range steps {
			action := f.machine.Action(step.Label)
			if longer.Follow(p, move{action: action, score: p.Via.score + h.score(action)}, step.To) != nil {
				return nil, errTooMany
			}
		}
		if longer.Follow(p, move{stays: true, score: p.Via.score + stayScore}, p.Node) != nil {
			return nil, errTooMany
		}
	}
	return longer.Paths, nil
}

// score is higher the more an action is like the hint. An argument counts most in its own place, but Quint keeps no order.
func (h hint) score(action tla.Action) int {
	if !strings.EqualFold(h.name, action.Name) {
		return 0
	}
	score := 1
	for i, arg := range action.Args {
		if i < len(h.args) && h.args[i].Matches(arg.Value) {
			score += 2
		}
		if slices.ContainsFunc(h.args, func(given itf.JSON) bool { return given.Matches(arg.Value) }) {
			score++
		}
	}
	return score
}

func (f fitter) value(state model.State, variable int) tla.Value {
	return f.machine.Value(f.machine.Ref(state, variable))
}

// differences returns the variables in which a state is not as a step of the trace has it.
func (f fitter) differences(state model.State, step step) (variables []int) {
	for i, name := range f.variables {
		if value := step.state[name]; !value.IsZero() && !value.Matches(f.value(state, i)) {
			variables = append(variables, i)
		}
	}
	return variables
}

// nearest says how the option that is most like a step differs from it.
func (f fitter) nearest(options []*path, step step) string {
	if len(options) == 0 {
		return ""
	}
	best := slices.MinFunc(options, func(a, b *path) int { return len(f.differences(a.Node, step)) - len(f.differences(b.Node, step)) })
	var text strings.Builder
	for _, i := range f.differences(best.Node, step) {
		want := f.value(best.Node, i)
		fmt.Fprintf(&text, "\n  %s is %s, where the nearest state has %s", f.variables[i], step.state[f.variables[i]].Value(want), want)
	}
	return text.String()
}

// finish turns a path into a trace, or returns nil if it cannot close the loop.
func (f fitter) finish(end *path, l *loop) (*tla.Trace, error) {
	steps := end.Last(math.MaxInt)
	trace := &tla.Trace{Variables: f.variables}
	for i, p := range steps {
		if !p.Via.stays {
			trace.Steps = append(trace.Steps, tla.Step{Action: p.Via.action, State: f.machine.Values(p.Node)})
		}
		if l != nil && i == l.to {
			trace.Loop = &tla.Loop{To: len(trace.Steps) - 1}
		}
	}
	if l == nil {
		return trace, nil
	}
	closings, err := f.extend([]*path{end}, l.hint)
	i := slices.IndexFunc(closings, func(p *path) bool { return p.Node == steps[l.to].Node })
	if i < 0 {
		return nil, err
	}
	trace.Loop.Action = closings[i].Via.action
	if last := len(trace.Steps) - 1; closings[i].Via.stays && trace.Loop.To < last {
		// The trace ended by repeating the loop's first state.
		trace.Loop.Action = trace.Steps[last].Action
		trace.Steps = trace.Steps[:last]
	}
	return trace, nil
}
