package replay

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

// edge returns the origin's transition for one of the trace's steps, which must have an action.
func (p *player) edge(step int) *graph.Edge {
	label := p.steps[step].Action.String()
	leadsThere := func(e *graph.Edge) bool { return e.To == p.nodes[step] && e.Text == label }
	found, _ := lists.Find(p.now.origin.Edges(p.nodes[step-1]), leadsThere) // prepare has checked that there is one
	return found
}

// request returns what to ask the driver for. A trace does not store bound variables: its states tell them.
func (p *player) request(step int) graph.Request {
	return p.now.origin.Graph.Requests(p.edge(step))[0]
}

// matchCall finds the trace's steps that the call has taken beside the one that was asked for.
func (p *player) matchCall() {
	p.unmatched = p.call.Then
	for i := p.at + 1; i < len(p.steps) && len(p.unmatched) > 0; i++ {
		switch {
		case p.steps[i].Action.Name != "" && p.now.origin.Completes(p.edge(i), p.unmatched[0]):
			p.through = i
			p.unmatched = p.unmatched[1:]
		case !p.isInternal(i):
			return
		}
	}
}

// describeCall says what the step's own text does not: its bound variables, and the call's other actions.
func (p *player) describeCall() string {
	var parts []string
	if len(p.call.Bound) > 0 {
		parts = append(parts, "with "+p.call.Bindings())
	}
	if len(p.call.Then) > 0 {
		names := lists.Map(p.call.Then, func(action tla.Action) string { return action.Name })
		parts = append(parts, "the same call then took "+lists.Join(names))
	}
	return strings.Join(parts, "; ")
}

// lastUnasked returns the last step that the code should have taken with the one being played:
// those that it reported, and those after them that it is never asked for.
func (p *player) lastUnasked() int {
	end := p.through
	for end+1 < len(p.steps) && p.isUnasked(end+1) {
		end++
	}
	return end
}

// isInternal reports whether a step may happen with no word from the driver. A step with no name stutters.
func (p *player) isInternal(step int) bool {
	name := p.steps[step].Action.Name
	return name == "" || p.subject.IsInternal(name)
}

// isUnasked reports whether a step is one that the driver is never asked for.
func (p *player) isUnasked(step int) bool {
	return p.isInternal(step) || p.subject.IsReported(p.steps[step].Action.Name)
}

// ranPastTheEnd reports whether a finite trace ends in the middle of the call, which went through its last state.
func (p *player) ranPastTheEnd() bool {
	last := len(p.steps) - 1
	if p.through != last || len(p.unmatched) == 0 || p.replay.Loop != nil {
		return false
	}
	return slices.ContainsFunc(p.now.origin.Paths, func(path *graph.Path) bool { return slices.Contains(path.Edges(), p.edge(last)) })
}
