package behaviour

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

// Scenario finds a run with these actions that breaks a property, if one is named.
// For a liveness property, the run then stutters for ever.
func Scenario(ctx context.Context, g *graph.Graph, actions []string, property string) (*tla.Trace, error) {
	if property == "" || property == graph.Deadlock || !g.Model.IsLiveness(property) {
		return derive(ctx, g, actions, property, nil)
	}
	return derive(ctx, g, actions, property, func(last int) *tla.Loop { return &tla.Loop{To: last} })
}

// Rederive returns a run with the actions of an old one that still breaks its property.
func Rederive(ctx context.Context, g *graph.Graph, old *tla.Trace, property string) (*tla.Trace, error) {
	if shows(g, old, property) {
		return old, nil
	}
	actions := lists.Map(old.Steps[1:], func(step tla.Step) string { return step.Action.String() })
	if old.Loop == nil {
		return derive(ctx, g, actions, property, nil)
	}
	return derive(ctx, g, actions, property, func(int) *tla.Loop { return old.Loop })
}

// derive finds a run with these actions that breaks a property, if one is named.
// loop, if not nil, closes a run that has the given last step.
func derive(ctx context.Context, g *graph.Graph, actions []string, property string, loop func(last int) *tla.Loop) (*tla.Trace, error) {
	traceOf := func(p *graph.Path) *tla.Trace {
		trace := g.Trace(p)
		if loop != nil {
			trace.Loop = loop(len(trace.Steps) - 1)
		}
		return trace
	}
	var judge graph.Judge
	var accept func(*graph.Path) bool
	switch {
	case loop != nil:
		accept = func(p *graph.Path) bool { return shows(g, traceOf(p), property) }
	case property != "":
		judge = g.JudgeOne(property)
		accept = func(p *graph.Path) bool { return p.Broken != "" }
	}
	found, err := g.Derive(ctx, actions, judge, accept)
	if errors.Is(err, graph.ErrNotAccepted) {
		return nil, fmt.Errorf("the actions can happen, but do not break %s", property)
	}
	if err != nil {
		return nil, err
	}
	return traceOf(found), nil
}

// Upgrade returns a behaviour with the start and the actions of old that breaks the property,
// or nil. The spec may have gained variables and fields since old was written.
func Upgrade(g *graph.Graph, old *tla.Trace, property string) *tla.Trace {
	if shows(g, old, property) {
		return old
	}
	for _, init := range g.Inits {
		if !extends(tla.Record(g.State(init)), tla.Record(old.Steps[0].State)) {
			continue
		}
		states := g.Start(init, nil)
		for _, step := range old.Steps[1:] {
			states = states.After(step.Action.String())
		}
		for _, path := range states.Paths {
			trace := g.Trace(path)
			trace.Loop = old.Loop
			if shows(g, trace, property) {
				return trace
			}
		}
	}
	return nil
}

// extends reports whether a value is the old one, but for fields that its records have gained.
func extends(value, old tla.Value) bool {
	if value.Kind() != tla.KindFunction || old.Kind() != tla.KindFunction {
		return value.Equal(old)
	}
	for key, item := range old.Pairs() {
		if !extends(value.At(key), item) {
			return false
		}
	}
	return value.IsRecord() || value.Len() == old.Len()
}

// Nearest takes those of a trace's actions that another model allows, and keeps as near to the trace's states as it can.
func Nearest(g *graph.Graph, trace *tla.Trace) (*tla.Trace, error) {
	distance := func(n *graph.Node, want tla.State) (differing int) {
		for name, value := range g.State(n) {
			if !value.Equal(want[name]) {
				differing++
			}
		}
		return differing
	}
	first := trace.Steps[0].State
	path := &graph.Path{Node: slices.MinFunc(g.Inits, func(a, b *graph.Node) int { return distance(a, first) - distance(b, first) })}
	for _, step := range trace.Steps[1:] {
		ways := lists.Where(g.Edges(path.Node), func(e *graph.Edge) bool { return isLike(e.Action, step.Action) })
		if len(ways) > 0 {
			way := slices.MinFunc(ways, func(a, b *graph.Edge) int { return distance(a.To, step.State) - distance(b.To, step.State) })
			path = path.Then(way, way.To)
		}
	}
	return g.Trace(path), ModelError(g.Err())
}

// isLike reports whether two actions have one name, and agree on the parameters that both have.
func isLike(a, b tla.Action) bool {
	return a.Name == b.Name && !slices.ContainsFunc(a.Args, func(arg tla.Arg) bool {
		other := b.Arg(arg.Name)
		return !other.IsZero() && !other.Equal(arg.Value)
	})
}
