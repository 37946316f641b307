// Package conform drives the code through a model, and compares them after each step.
// It tours every transition of a small model, and takes random walks through a large one.
package conform

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/parallel"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// The defaults of [Options].
const (
	DefaultMaxTransitions = 500_000
	DefaultWalks          = 50
	DefaultSteps          = 100
)

// nearTransitions is how far the model is searched for an action that no walk has taken.
const nearTransitions = 100_000

// NoTour is the MaxTransitions that asks for random walks through any model.
const NoTour = -1

// Options says how [Run] goes through a model.
type Options struct {
	// MaxTransitions is the size up to which a model is toured.
	MaxTransitions int
	// Seed, Walks and Steps (of each walk) shape the random walks.
	Seed         uint64
	Walks, Steps int
	// NoShrink reports a divergence as it was found.
	NoShrink bool
	// OneOfSeveral says that another model may show that the code takes an action.
	OneOfSeveral bool
	// Ahead, if not nil, is given each walk so far, before the code takes its last step.
	Ahead func(*tla.Trace)
}

// conformer is one call of Run.
type conformer struct {
	subject *binding.Subject
	graph   *graph.Graph
	options Options

	mu      sync.Mutex // guards the rest while walks are going on
	result  verdict.Conformance
	seen    *coverage
	untaken graph.Marks // the transitions in place of which the code did something else
	failed  *walker
}

// Run covers every transition that the code's own choices lead to, or takes random walks, and shrinks a
// divergence. Code that never takes some action, or never to any effect, is Undecided. The error is bad input.
func Run(ctx context.Context, m *model.Model, b binding.Binding, o Options) (*verdict.Conformance, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	g, err := behaviour.Graph(ctx, m, b.Internal)
	if err != nil {
		return nil, err
	}
	c := &conformer{subject: b.To(m), graph: g, options: o, seen: newCoverage()}
	c.result.Notes = m.Notes()
	c.result.Exhaustive = o.MaxTransitions != NoTour && c.tourIfSmall(ctx)
	if !c.result.Exhaustive && c.failed == nil && g.Err() == nil {
		c.sample(ctx)
	}
	c.summarize()
	if err := c.conclude(ctx); err != nil {
		return nil, err
	}
	return &c.result, nil
}

// tourIfSmall tours the model unless it is too large for that.
func (c *conformer) tourIfSmall(ctx context.Context) (toured bool) {
	if slices.ContainsFunc(c.subject.Actions, c.subject.IsReported) {
		return c.tourCalls(ctx, cmp.Or(c.options.MaxTransitions, defaultMaxCalls))
	}
	whole := c.graph.Explore(ctx, cmp.Or(c.options.MaxTransitions, DefaultMaxTransitions), nil)
	if !whole.Complete || c.graph.Err() != nil {
		return false
	}
	c.result.Transitions = len(whole.Edges)
	c.tour(ctx, whole)
	return true
}

// tour plans again whenever the code chose otherwise than a walk had planned.
func (c *conformer) tour(ctx context.Context, whole graph.Tree) {
	c.seen.notePossible(whole)
	plans := whole.Plan(&c.seen.transitions)
	for len(plans) > 0 {
		c.followAll(ctx, plans)
		if c.failed != nil || ctx.Err() != nil {
			return
		}
		plans = c.graph.Explore(ctx, math.MaxInt, c.untaken.Has).Plan(&c.seen.transitions)
	}
	missed := lists.Where(whole.Edges, func(e *graph.Edge) bool { return !c.seen.transitions.Has(e) })
	if len(missed) > 0 {
		way := lists.Map(whole.Through(missed[0]).Edges, func(e *graph.Edge) string { return e.Text })
		c.noteMissed(len(missed), way)
	}
}

func (c *conformer) noteMissed(transitions int, wayToFirst []string) {
	c.note("%d transitions follow from choices that the model allows and the code did not make; the first is the last step of: %s", transitions, lists.Join(wayToFirst))
}

// followAll takes one round of a tour. It leaves out the plans that go through a transition which the code has just refused.
func (c *conformer) followAll(ctx context.Context, plans []graph.Walk) {
	var refused graph.Marks
	c.walkAll(len(plans), func(i int) *walker {
		c.mu.Lock()
		futile := refused.Len() > 0 && slices.ContainsFunc(plans[i].Edges, refused.Has)
		c.mu.Unlock()
		if futile {
			return nil
		}
		w := c.walk(ctx, plans[i].Init, func(w *walker) error { return w.follow(plans[i]) })
		if w.err == nil && w.untaken != nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			refused.Add(w.untaken)
			c.untaken.Add(w.untaken)
		}
		return w
	})
}

// sample takes random walks, and then a shortest one to each action that they missed.
func (c *conformer) sample(ctx context.Context) {
	c.walkAll(cmp.Or(c.options.Walks, DefaultWalks), func(i int) *walker {
		random := rand.New(rand.NewPCG(c.options.Seed, uint64(i)))
		init := c.graph.Inits[random.IntN(len(c.graph.Inits))]
		return c.walk(ctx, init, func(w *walker) error { return w.roam(random, cmp.Or(c.options.Steps, DefaultSteps)) })
	})
	missed := c.unfired()
	if len(missed) == 0 || c.failed != nil {
		return
	}
	near := c.graph.Explore(ctx, nearTransitions, nil)
	c.seen.notePossible(near)
	c.walkAll(len(missed), func(i int) *walker {
		first, found := lists.Find(near.Edges, func(e *graph.Edge) bool { return e.Action.Name == missed[i] })
		if !found {
			return nil
		}
		plan := near.Through(first)
		return c.walk(ctx, plan.Init, func(w *walker) error { return w.follow(plan) })
	})
}

// unfired lists the actions that no walk has taken.
func (c *conformer) unfired() []string {
	return lists.Where(c.subject.Actions, func(name string) bool { return c.seen.fired[name] == 0 })
}

// walkAll takes walks, which may be nil, until one fails. It keeps the first in order to fail, whichever finished first.
func (c *conformer) walkAll(n int, walk func(i int) *walker) {
	failedAt := n
	parallel.Each(c.subject.Binding.Workers, n, func(i int) bool {
		w := walk(i)
		c.mu.Lock()
		defer c.mu.Unlock()
		switch {
		case w == nil:
		case w.err == nil:
			c.result.Walks++
			c.result.Steps += len(w.asked)
			c.seen.add(w)
		case i < failedAt:
			failedAt = i
			c.failed = w
		}
		return c.failed == nil
	})
}

func (c *conformer) note(format string, args ...any) {
	c.result.Notes = append(c.result.Notes, fmt.Sprintf(format, args...))
}
