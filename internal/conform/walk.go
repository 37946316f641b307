package conform

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model/tla"
)

// walker takes the code through one run of a model, comparing after each step.
type walker struct {
	session *binding.Session
	actions []string
	ahead   func(*tla.Trace)

	init   *graph.Node
	states graph.Set
	asked  []*graph.Label // the steps so far, including one that failed
	effort effort

	taken   []*graph.Edge // the planned edges that the code may have taken
	untaken *graph.Edge   // the planned edge in place of which it did something else
	err     error
}

// walk starts the code in init, and lets steer choose the steps.
func (c *conformer) walk(ctx context.Context, init *graph.Node, steer func(*walker) error) *walker {
	w := &walker{actions: c.subject.Actions, ahead: c.options.Ahead, init: init, states: c.graph.Start(init, nil), effort: newEffort()}
	w.announce()
	w.err = c.subject.Drive(ctx, c.graph.State(init), nil, func(session *binding.Session) error {
		w.session = session
		if err := w.compare(graph.Set{}, &graph.Label{}, w.states); err != nil {
			return err
		}
		return steer(w)
	})
	return w
}

func (w *walker) announce() {
	if w.ahead != nil {
		w.ahead(w.states.Trace(w.path()))
	}
}

// take asks for a step, which the code may decline if some state that fits does not allow it.
func (w *walker) take(label *graph.Label) (taken bool, err error) {
	w.asked = append(w.asked, label)
	w.announce()
	before := w.states
	declined, err := w.session.Do(label.Action, before)
	if err != nil {
		return false, err
	}
	if declined == nil {
		return true, w.compare(before, label, before.After(label.Text))
	}
	refusing := before.Refusing(label.Text)
	if refusing.Empty() {
		return false, binding.Refusal(before, label.Text, declined)
	}
	w.states = refusing
	w.effort.asked(label, false)
	return false, nil
}

// compare keeps the candidates that fit the code after a step. before is empty at the start.
func (w *walker) compare(before graph.Set, label *graph.Label, candidates graph.Set) error {
	o, fitting, err := w.session.Narrow(candidates)
	if err != nil {
		return err
	}
	if fitting.Empty() {
		return binding.Misfit(before, label.Action, candidates, o)
	}
	if !before.Empty() {
		w.effort.took(w.init, before, label, o)
	}
	w.effort.saw(o, fitting)
	w.states = fitting
	return nil
}

// follow takes a planned walk, as far as the code's own choices agree with it.
func (w *walker) follow(plan graph.Walk) error {
	done := 0
	for {
		// The code takes the plan's internal steps by itself, or does not.
		next := done
		for next < len(plan.Edges) && plan.Edges[next].Internal {
			next++
		}
		if !w.states.Has(plan.At(next)) {
			for next >= done && next > 0 && !w.states.Passed(plan.At(next)) {
				next--
			}
			w.stopAt(plan, next)
			return nil
		}
		if next == len(plan.Edges) {
			w.stopAt(plan, next)
			return nil
		}
		taken, err := w.take(plan.Edges[next].Label)
		if !taken || err != nil {
			w.stopAt(plan, next)
			return err
		}
		done = next + 1
	}
}

func (w *walker) stopAt(plan graph.Walk, end int) {
	w.taken = plan.Edges[:end]
	if end < len(plan.Edges) {
		w.untaken = plan.Edges[end]
	}
}

// roam takes random steps. Each walk favours some actions over others, since an
// even choice would spend every budget of faults in the first few steps.
func (w *walker) roam(random *rand.Rand, steps int) error {
	weights := map[string]float64{}
	for _, name := range w.actions {
		weights[name] = float64(int(1) << random.IntN(5))
	}
	for range steps {
		labels := w.states.Steps()
		if len(labels) == 0 {
			break
		}
		name := pickAction(random, labels, weights)
		labels = slices.DeleteFunc(labels, func(label *graph.Label) bool { return label.Action.Name != name })
		if _, err := w.take(labels[random.IntN(len(labels))]); err != nil {
			return err
		}
	}
	return nil
}

// pickAction draws one of the labels' actions by weight, however many labels each has. An action's labels stand together.
func pickAction(random *rand.Rand, labels []*graph.Label, weights map[string]float64) (picked string) {
	var total float64
	for i, label := range labels {
		name := label.Action.Name
		if i > 0 && name == labels[i-1].Action.Name {
			continue
		}
		total += weights[name]
		if random.Float64()*total <= weights[name] {
			picked = name
		}
	}
	return picked
}

// repeat takes those of the steps that the model allows.
func (w *walker) repeat(labels []*graph.Label) error {
	for _, label := range labels {
		if !w.states.Allows(label.Text) {
			continue
		}
		if _, err := w.take(label); err != nil {
			return err
		}
	}
	return nil
}

// path returns a run of the model with the steps that were asked for.
func (w *walker) path() *graph.Path {
	if divergence, ok := errors.AsType[*binding.Divergence](w.err); ok {
		return divergence.Nearest
	}
	states := w.states.Start(w.init, nil)
	for _, label := range w.asked {
		if after := states.After(label.Text); !after.Empty() {
			states = after
		}
	}
	return states.Paths[0]
}

// located returns a failed walk's error with its step.
func (w *walker) located() error {
	if len(w.asked) == 0 {
		return fmt.Errorf("step 0, Init: %w", w.err)
	}
	return fmt.Errorf("step %d, %s: %w", len(w.asked), w.asked[len(w.asked)-1].Text, w.err)
}
