package checker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model"
)

// The defaults of [ConformOptions].
const (
	DefaultMaxTransitions = 500_000
	DefaultWalks          = 50
	DefaultSteps          = 100
)

// ConformOptions says how [Conform] goes through a model.
type ConformOptions struct {
	// MaxTransitions is the size up to which a model is toured. A larger one gets
	// random walks, and so does any if this is negative.
	MaxTransitions int
	// Seed, Walks and Steps (of each walk) shape the random walks.
	Seed         uint64
	Walks, Steps int
	// EveryAction adds to the random walks one for each action that they missed.
	EveryAction bool
	// NoShrink reports a divergence as it was found.
	NoShrink bool

	oneOfSeveral bool // another model may show that the code takes an action
}

// Conform drives the code through a model and compares them after each step. It
// covers every transition that the code's own choices lead to, or takes random
// walks, and shrinks a divergence. Code that never takes some action, or never to
// any effect, is Undecided. The error is an [InputError].
func Conform(ctx context.Context, m *model.Model, b Binding, o ConformOptions) (*Conformance, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	g, err := b.graph(ctx, m)
	if err != nil {
		return nil, err
	}
	c := &conformer{bound: b.to(m), graph: g, known: map[string]bool{}, fired: map[string]int{}, possible: map[string]bool{}, effort: newEffort()}
	var tree graph.Tree
	if o.MaxTransitions >= 0 {
		tree = g.Explore(ctx, cmp.Or(o.MaxTransitions, DefaultMaxTransitions), nil)
	}
	switch {
	case g.Err() != nil:
	case tree.Complete:
		c.tour(ctx, tree)
	default:
		c.sample(ctx, o)
	}
	c.States, c.Transitions = g.Seen()
	if c.Exhaustive = tree.Complete; c.Exhaustive {
		c.Transitions = len(tree.Edges)
	}
	c.Covered = c.covered.Len()
	for _, name := range c.actions {
		if c.effort.ignored(name) {
			delete(c.fired, name)
		}
		c.Coverage = append(c.Coverage, ActionCount{Action: name, Steps: c.fired[name]})
	}
	if refused := c.effort.alwaysRefused(); len(refused) > 0 && c.failed == nil {
		c.Notes = append(c.Notes, "the code refused these steps every time, which what it showed does not rule out: "+graph.List(refused))
	}
	if c.beyond != "" {
		c.Notes = append(c.Notes, "the code ran past the constraint "+c.beyond+"; it was compared there, but not driven further")
	}
	if err := c.conclude(ctx, o); err != nil {
		return nil, err
	}
	return &c.Conformance, nil
}

type conformer struct {
	*bound
	graph *graph.Graph

	mu sync.Mutex
	Conformance
	covered, untaken graph.Marks
	known            map[string]bool
	fired            map[string]int
	possible         map[string]bool // actions that the model is known to take
	effort           effort
	beyond           string // a constraint that the code ran past
	failed           *walker
}

// tour plans again whenever the code chose otherwise than a walk had planned.
func (c *conformer) tour(ctx context.Context, whole graph.Tree) {
	c.notePossible(whole)
	for tree := whole; c.failed == nil && ctx.Err() == nil; tree = c.graph.Explore(ctx, math.MaxInt, c.untaken.Has) {
		plans := tree.Plan(&c.covered)
		if len(plans) == 0 {
			break
		}
		var refused graph.Marks // in this round
		c.runAll(len(plans), func(i int) *walker {
			c.mu.Lock()
			futile := refused.Len() > 0 && slices.ContainsFunc(plans[i].Edges, refused.Has)
			c.mu.Unlock()
			if futile {
				return nil
			}
			w := c.walk(ctx, c.graph, plans[i].Init, func(w *walker) error { return w.follow(plans[i]) })
			if w.err == nil && w.untaken != nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				refused.Add(w.untaken)
				c.untaken.Add(w.untaken)
			}
			return w
		})
	}
	if i := slices.IndexFunc(whole.Edges, func(e *graph.Edge) bool { return !c.covered.Has(e) }); i >= 0 && c.failed == nil && ctx.Err() == nil {
		var labels []*graph.Label
		for _, e := range whole.Through(whole.Edges[i]).Edges {
			labels = append(labels, e.Label)
		}
		c.Notes = append(c.Notes, fmt.Sprintf("%d transitions follow from choices that the model allows and the code did not make; the first is the last step of: %s",
			len(whole.Edges)-c.covered.Len(), joinLabels(labels)))
	}
}

func (c *conformer) sample(ctx context.Context, o ConformOptions) {
	steps := cmp.Or(o.Steps, DefaultSteps)
	c.runAll(cmp.Or(o.Walks, DefaultWalks), func(i int) *walker {
		random := rand.New(rand.NewPCG(o.Seed, uint64(i)))
		init := c.graph.Inits[random.IntN(len(c.graph.Inits))]
		return c.walk(ctx, c.graph, init, func(w *walker) error { return w.roam(random, steps) })
	})
	missed := slices.DeleteFunc(slices.Clone(c.actions), func(name string) bool { return c.fired[name] > 0 })
	if !o.EveryAction || len(missed) == 0 || c.failed != nil {
		return
	}
	tree := c.graph.Explore(ctx, DefaultMaxTransitions/5, nil)
	c.notePossible(tree)
	c.runAll(len(missed), func(i int) *walker {
		first := slices.IndexFunc(tree.Edges, func(e *graph.Edge) bool { return e.Action.Name == missed[i] })
		if first < 0 {
			return nil
		}
		plan := tree.Through(tree.Edges[first])
		return c.walk(ctx, c.graph, plan.Init, func(w *walker) error { return w.follow(plan) })
	})
}

func (c *conformer) notePossible(tree graph.Tree) {
	for _, e := range tree.Edges {
		c.possible[e.Action.Name] = true
	}
}

// runAll runs walks, which may be nil, until one fails. It keeps the first in order to fail, whichever finished first.
func (c *conformer) runAll(n int, walk func(i int) *walker) {
	failedAt := n
	inParallel(c.Workers, n, func(i int) bool {
		w := walk(i)
		c.mu.Lock()
		defer c.mu.Unlock()
		switch {
		case w == nil:
		case w.err == nil:
			c.count(w)
		case i < failedAt:
			failedAt, c.failed = i, w
		}
		return c.failed == nil
	})
}

func (c *conformer) count(w *walker) {
	c.Walks++
	c.beyond = max(c.beyond, w.beyond) // the same one, whichever walk ends first
	c.Steps += len(w.asked)
	c.effort.add(w.effort)
	for label := range w.effort.accepted {
		c.possible[label.Action.Name] = true
	}
	for name := range w.known {
		c.known[name] = true
	}
	edges := w.taken
	if len(edges) == 0 || w.untaken != nil {
		edges = w.states.Paths[0].Edges()
	}
	for _, e := range edges {
		c.fired[e.Action.Name]++
	}
	for _, e := range slices.Concat(edges, w.taken) {
		if e.InBounds() {
			c.covered.Add(e)
		}
	}
}

func (c *conformer) conclude(ctx context.Context, o ConformOptions) error {
	err := cmp.Or(ctx.Err(), modelError(c.graph.Err()))
	if err == nil && c.failed != nil {
		err = c.failed.located()
	}
	unknown := slices.DeleteFunc(slices.Clone(c.required), func(name string) bool { return c.known[name] })
	c.Result = Undecided
	switch {
	case isInputError(err):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		c.Cause = "interrupted"
	case provesNothing(ctx, err):
		c.Cause = err.Error()
	case err != nil && c.model.Unforeseeable() != "":
		c.Cause = fmt.Sprintf("%v\nthat is no proof of a divergence, since %s", err, c.model.Unforeseeable())
	case err != nil:
		if c.Result = Diverged; !o.NoShrink {
			c.failed = c.shrink(ctx, c.failed)
		}
		c.explain(ctx, c.failed)
	case c.Steps == 0:
		c.Cause = "the model has no step for the driver to take"
	case len(c.known) == 0:
		c.Cause = "the driver observed nothing, so nothing was compared"
	case len(unknown) > 0:
		c.Result = Diverged
		c.Cause = "the driver never gave a value for " + strings.Join(unknown, ", ") + "; observe it, or declare it internal"
	default:
		c.Cause, err = c.shortfall(o)
		if err != nil {
			return err
		}
		if c.Cause == "" {
			c.Result = Conforms
		}
	}
	return nil
}

// located returns a failed walk's error with its step.
func (w *walker) located() error {
	if len(w.asked) == 0 {
		return fmt.Errorf("step 0, Init: %w", w.err)
	}
	return fmt.Errorf("step %d, %s: %w", len(w.asked), w.asked[len(w.asked)-1].Text, w.err)
}

func joinLabels(labels []*graph.Label) string {
	texts := make([]string, len(labels))
	for i, label := range labels {
		texts[i] = label.Text
	}
	return strings.Join(texts, ", ")
}
