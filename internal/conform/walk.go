package conform

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

// walker takes the code through one run of a model, comparing after each step.
type walker struct {
	session *binding.Session
	actions []string
	ahead   func(*tla.Trace)

	init   *graph.Node
	states graph.Set
	asked  []graph.Request // the steps so far, including one that failed
	asking bool            // states does not have the last of them yet
	effort effort

	reported []tla.Action // what the code did in the last call, after the step that was asked for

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
		if err := w.compare(graph.Set{}, graph.Call{}, w.states); err != nil {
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
func (w *walker) take(request graph.Request) (taken bool, err error) {
	w.asked = append(w.asked, request)
	w.asking = true
	w.announce()
	before := w.states
	call, declined, err := w.session.Do(request, before)
	if err != nil {
		return false, err
	}
	if declined == nil {
		return true, w.compare(before, call, before.AfterCall(call))
	}
	refusing := before.Refusing(call.Request)
	if refusing.Empty() {
		return false, binding.Refusal(before, call.Request, declined)
	}
	w.states = refusing
	w.asking = false
	w.effort.asked(request.Label, false)
	return false, nil
}

// requestFor asks for one transition.
func (w *walker) requestFor(e *graph.Edge) graph.Request { return w.states.Graph.Requests(e)[0] }

// compare keeps the candidates that fit the code after a step. before is empty at the start.
func (w *walker) compare(before graph.Set, call graph.Call, candidates graph.Set) error {
	if err := candidates.Err(); err != nil {
		return behaviour.ModelError(err)
	}
	o, fitting, err := w.session.Narrow(candidates)
	if err != nil {
		return err
	}
	if fitting.Empty() {
		return binding.Misfit(before, call, candidates, o)
	}
	if !before.Empty() {
		w.effort.took(w.init, before, call.Label, o)
	}
	w.effort.saw(o, fitting)
	w.states = fitting
	w.asking = false
	w.reported = call.Then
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
		if plan.Edges[next].Reported {
			w.stopAt(plan, next)
			return nil
		}
		taken, err := w.take(w.requestFor(plan.Edges[next]))
		if !taken || err != nil {
			w.stopAt(plan, next)
			return err
		}
		done = next + 1 + w.alsoTaken(plan.Edges[next+1:])
	}
}

// alsoTaken counts the planned edges that the last call went on to take.
func (w *walker) alsoTaken(planned []*graph.Edge) int {
	n := 0
	for n < min(len(planned), len(w.reported)) && w.states.Completes(planned[n], w.reported[n]) {
		n++
	}
	return n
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
		requests := w.states.Requests(labels[random.IntN(len(labels))])
		request := requests[0]
		if len(requests) > 1 {
			request = requests[random.IntN(len(requests))]
		}
		if _, err := w.take(request); err != nil {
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

// repeat takes those of the steps that the model allows, with other values for their bound variables if need be.
func (w *walker) repeat(requests []graph.Request) error {
	for _, request := range requests {
		possible := lists.Where(w.states.Askable(), func(e *graph.Edge) bool { return e.Label == request.Label })
		if len(possible) == 0 {
			continue
		}
		if !slices.ContainsFunc(possible, func(e *graph.Edge) bool { return w.states.Answers(e, request) }) {
			request = w.requestFor(possible[0])
		}
		if _, err := w.take(request); err != nil {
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
	if w.asking {
		if after := w.states.AfterCall(graph.Call{Request: w.asked[len(w.asked)-1]}); !after.Empty() {
			return after.Paths[0]
		}
	}
	return w.states.Paths[0]
}

// located returns a failed walk's error with its step.
func (w *walker) located() error {
	if len(w.asked) == 0 {
		return fmt.Errorf("step 0, Init: %w", w.err)
	}
	return fmt.Errorf("step %d, %s: %w", len(w.asked), w.asked[len(w.asked)-1].Text, w.err)
}
