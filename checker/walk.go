package checker

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/internal/graph"
)

// walker takes the code through one model, comparing after each step.
type walker struct {
	*session
	init   *graph.Node
	states graph.Set
	asked  []*graph.Label // the steps so far, including one that failed
	known  map[string]bool
	effort effort
	beyond string // a constraint that the code ran past

	taken   []*graph.Edge // the planned edges that the code may have taken
	untaken *graph.Edge   // the planned edge in place of which it did something else
	err     error
}

// walk starts the code in init, and lets steer choose the steps.
func (b *bound) walk(ctx context.Context, g *graph.Graph, init *graph.Node, steer func(*walker) error) *walker {
	w := &walker{init: init, states: g.Start(init, nil), known: map[string]bool{}, effort: newEffort()}
	w.announce(b)
	w.err = b.drive(ctx, g.State(init), nil, func(s *session) error {
		w.session = s
		if err := w.compare(graph.Set{}, &graph.Label{}, w.states); err != nil {
			return err
		}
		return steer(w)
	})
	return w
}

func (w *walker) announce(b *bound) {
	if b.ahead != nil {
		b.ahead(w.states.Trace(w.path()))
	}
}

func (w *walker) take(label *graph.Label) (declined bool, err error) {
	w.asked = append(w.asked, label)
	w.announce(w.bound)
	before := w.states
	refused, err := w.do(label.Action, func() bool { return before.Refusing(label.Text).Empty() })
	switch {
	case err != nil:
		return false, err
	case refused == nil:
		return false, w.compare(before, label, before.After(label.Text))
	case before.Refusing(label.Text).Empty():
		return true, refusal(before, label.Text, refused)
	}
	w.states = before.Refusing(label.Text)
	w.effort.refused(label)
	return true, nil
}

func (w *walker) compare(before graph.Set, label *graph.Label, candidates graph.Set) error {
	o, fitting, err := w.observe(candidates)
	if err != nil {
		return err
	}
	if fitting.Empty() {
		return misfit(before, label.Action, candidates, o)
	}
	if !before.Empty() {
		w.effort.took(w.init, before, label, o)
	}
	if len(w.known) < len(w.variables) {
		for name, value := range o.State {
			if !w.known[name] && graph.Known(value) {
				w.known[name] = true
			}
		}
	}
	w.states = fitting
	w.beyond = cmp.Or(w.beyond, fitting.Beyond())
	return nil
}

// follow takes a planned walk, as far as the code's own choices agree with it.
func (w *walker) follow(plan graph.Walk) error {
	for done := 0; ; {
		end := done
		for end < len(plan.Edges) && plan.Edges[end].Internal {
			end++
		}
		if !w.states.Has(plan.At(end)) {
			for end >= done && end > 0 && !w.states.Passed(plan.At(end)) {
				end--
			}
			w.stopAt(plan, end)
			return nil
		}
		if end == len(plan.Edges) {
			w.stopAt(plan, end)
			return nil
		}
		if declined, err := w.take(plan.Edges[end].Label); declined || err != nil {
			w.stopAt(plan, end)
			return err
		}
		done = end + 1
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
		var name string
		var total float64
		for i, label := range labels {
			if i == 0 || label.Action.Name != labels[i-1].Action.Name {
				weight := weights[label.Action.Name]
				if total += weight; random.Float64()*total <= weight {
					name = label.Action.Name
				}
			}
		}
		labels = slices.DeleteFunc(labels, func(label *graph.Label) bool { return label.Action.Name != name })
		if _, err := w.take(labels[random.IntN(len(labels))]); err != nil {
			return err
		}
	}
	return nil
}

// repeat takes those of the steps that the model allows.
func (w *walker) repeat(labels []*graph.Label) error {
	for _, label := range labels {
		if w.states.Allows(label.Text) {
			if _, err := w.take(label); err != nil {
				return err
			}
		}
	}
	return nil
}
