package checker

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/graph"
)

const nothingChanged = "the driver showed no variable that ever changed, so no step was compared"

// effort is the evidence that the code did what it was asked. Where a model leaves
// choices to the code, such as losing a message, doing nothing at all may fit it.
type effort struct {
	moved    bool                  // some observation differed from the initial state
	changed  map[string]bool       // actions after which the observation changed
	forgone  map[string]bool       // actions that could have changed it, and did not
	accepted map[*graph.Label]bool // steps that were asked for, and whether the code ever took them
}

func newEffort() effort {
	return effort{changed: map[string]bool{}, forgone: map[string]bool{}, accepted: map[*graph.Label]bool{}}
}

// took notes a step from one of the states in before, and the observation after it.
func (e *effort) took(init *graph.Node, before graph.Set, label *graph.Label, o graph.Observation) {
	differs := func(n *graph.Node) bool { return !before.Agrees(n, o) }
	name := label.Action.Name
	e.accepted[label], e.moved = true, e.moved || differs(init)
	switch {
	case e.changed[name]:
	case !slices.ContainsFunc(before.Paths, func(p *graph.Path) bool { return !differs(p.Node) }):
		e.changed[name] = true
	case !e.forgone[name]:
		e.forgone[name] = slices.ContainsFunc(before.Paths, func(p *graph.Path) bool {
			return slices.ContainsFunc(before.Edges(p.Node), func(edge *graph.Edge) bool { return edge.Label == label && differs(edge.To) })
		})
	}
}

func (e *effort) refused(label *graph.Label) {
	if !e.accepted[label] {
		e.accepted[label] = false
	}
}

func (e *effort) add(other effort) {
	e.moved = e.moved || other.moved
	maps.Copy(e.changed, other.changed)
	for name, forgone := range other.forgone {
		e.forgone[name] = e.forgone[name] || forgone
	}
	for label, accepted := range other.accepted {
		e.accepted[label] = e.accepted[label] || accepted
	}
}

// ignored reports whether the code always took the outcome of an action that shows nothing, though it had others.
func (e *effort) ignored(action string) bool { return e.forgone[action] && !e.changed[action] }

func (e *effort) alwaysRefused() (labels []*graph.Label) {
	for label, accepted := range e.accepted {
		if !accepted {
			labels = append(labels, label)
		}
	}
	slices.SortFunc(labels, func(a, b *graph.Label) int { return strings.Compare(a.Text, b.Text) })
	return labels
}

// shortfall says why walks that all fit the model are still no pass, if they are not.
func (c *conformer) shortfall(o ConformOptions) (string, error) {
	var untaken, ignored, causes []string
	for _, name := range c.actions {
		switch {
		case o.oneOfSeveral || declared(c.Internal.Actions, c.model, name):
		case c.effort.ignored(name):
			ignored = append(ignored, name)
		case c.possible[name] && c.fired[name] == 0:
			untaken = append(untaken, name)
		}
	}
	if len(ignored) > 0 {
		causes = append(causes, fmt.Sprintf("%s never changed what the driver shows, though the model says it can", names(ignored)))
	}
	if len(untaken) > 0 {
		causes = append(causes, fmt.Sprintf("the code never took %s, though the model can", names(untaken)))
	}
	restricted, err := c.graph.Restricted()
	switch {
	case err != nil:
		return "", modelError(err)
	case len(causes) > 0:
		return strings.Join(causes, "\n") + "\nthe model allows that, but a driver that ignores or refuses steps looks the same; make the choice a parameter of its action", nil
	case restricted:
		return "beside Init and Next, the spec has a conjunct such as []P, to which the code was not held: make it a guard of the actions", nil
	case c.Covered == 0 && c.beyond != "":
		return "the code passed the constraint " + c.beyond + " at once, so it took none of the model's transitions: widen the constraint", nil
	case !c.effort.moved:
		return nothingChanged, nil
	}
	return "", nil
}
