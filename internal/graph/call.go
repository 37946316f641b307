package graph

import (
	"slices"

	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

// Request is a step to ask a driver for, with values for the variables that \E binds inside its action.
type Request struct {
	*Label
	Bound []tla.Arg
}

// Call is what a driver did for a request.
type Call struct {
	// Request has only those bound variables that the driver is held to.
	Request
	// Then are the actions that the driver says the code took next, each with any of its arguments.
	Then []tla.Action
}

// Requests lists the ways to ask for a transition: one for each choice of its bound variables.
func (g *Graph) Requests(e *Edge) []Request {
	if !e.binds {
		return []Request{{Label: e.Label}}
	}
	edges := g.Edges(e.From)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.requests[e] != nil {
		return g.requests[e]
	}
	steps, err := g.machine.BoundSteps(e.From.id, e.Action.Name)
	g.failLocked(err)
	type outcome struct {
		label *Label
		to    *Node
	}
	found := map[outcome][]Request{}
	for _, step := range steps {
		key := outcome{g.label(step.Label), g.node(step.To)}
		found[key] = append(found[key], Request{key.label, step.Bound})
	}
	for _, sibling := range edges {
		if requests := found[outcome{sibling.Label, sibling.To}]; requests != nil {
			g.requests[sibling] = requests
		}
	}
	if g.requests[e] == nil {
		g.requests[e] = []Request{{Label: e.Label}} // a spec that draws at random need not take the step again
	}
	return g.requests[e]
}

// Requests lists the ways to ask for one of the set's Steps.
func (s Set) Requests(label *Label) []Request {
	if !label.binds {
		return []Request{{Label: label}}
	}
	var requests []Request
	for _, p := range s.Paths {
		for _, e := range s.Edges(p.Node) {
			if e.Label == label && e.InBounds() {
				requests = append(requests, s.Graph.Requests(e)...)
			}
		}
	}
	return requests
}

// Completes reports whether a transition has a partial action's name and arguments, which may be bound variables.
func (g *Graph) Completes(e *Edge, partial tla.Action) bool {
	if e.Action.Name != partial.Name {
		return false
	}
	covered := func(action tla.Action) bool {
		return lists.All(partial.Args, func(arg tla.Arg) bool { return diff.Covers(arg.Value, action.Arg(arg.Name)) })
	}
	if covered(e.Action) {
		return true
	}
	return e.binds && slices.ContainsFunc(g.Requests(e), func(r Request) bool { return covered(e.Action.WithBound(r.Bound, nil)) })
}

// Answers reports whether a transition is the requested step. The request may come from another graph.
func (g *Graph) Answers(e *Edge, r Request) bool {
	return e.Text == r.Text && g.Completes(e, tla.Action{Name: r.Action.Name, Args: r.Bound})
}

// AfterCall returns the states after all of a call's actions, in turn.
func (s Set) AfterCall(c Call) Set {
	after := s.afterAny(func(e *Edge) bool { return s.Answers(e, c.Request) })
	for _, action := range c.Then {
		after = after.afterAny(func(e *Edge) bool { return s.Completes(e, action) })
	}
	return after
}

// Prefix returns the call with only the first n of the actions that followed its request.
func (c Call) Prefix(n int) Call { return Call{c.Request, c.Then[:n]} }

// String writes the step, and then its bound variables.
func (r Request) String() string {
	if len(r.Bound) == 0 {
		return r.Text
	}
	return r.Text + " with " + r.Bindings()
}

// Bindings writes the bound variables with their values.
func (r Request) Bindings() string {
	return lists.Join(lists.Map(r.Bound, func(arg tla.Arg) string { return arg.Name + " = " + arg.Value.String() }))
}
