package graph

import (
	"github.com/lockstep/lockstep/internal/track"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Path is a way through a graph, from an initial state.
type Path = track.Path[*Node, *Edge]

// A Judge looks at a path's last step, and notes in the path what that breaks.
type Judge func(*Path) error

// Trace writes a path out.
func (g *Graph) Trace(p *Path) *tla.Trace {
	t := &tla.Trace{Variables: g.Variables, Steps: []tla.Step{{State: g.State(p.Nodes()[0])}}}
	for _, e := range p.Edges() {
		t.Steps = append(t.Steps, tla.Step{Action: e.Action, State: g.State(e.To)})
	}
	return t
}

// JudgeOne judges by one property. What it says of infinite behaviours is never broken by a path.
func (g *Graph) JudgeOne(property string) Judge {
	if property != Deadlock && property != Assertion {
		return g.judgeBy(property)
	}
	return func(p *Path) error {
		if g.isStuck(property, p.Node) {
			p.Broken = property
		}
		return nil
	}
}

// JudgeAll judges by every invariant and safety property.
func (g *Graph) JudgeAll() Judge { return g.judgeBy() }

func (g *Graph) judgeBy(properties ...string) Judge {
	g.mu.Lock()
	defer g.mu.Unlock()
	watch, err := g.machine.Watch(properties...)
	if err != nil {
		g.failLocked(err)
		return nil
	}
	return func(p *Path) error {
		g.mu.Lock()
		defer g.mu.Unlock()
		// The error sticks to the graph and the path stays, so that a set is never empty for want of a verdict.
		g.failLocked(p.WatchProperties(watch, func(n *Node) model.State { return n.id }))
		return nil
	}
}
