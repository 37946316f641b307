package conform

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
)

// effort is the evidence that the code did what it was asked. Where a model leaves
// choices to the code, such as losing a message, doing nothing at all may fit it.
type effort struct {
	shown    map[string]bool       // variables for which the driver gave a value
	moved    bool                  // some observation differed from the initial state
	changed  map[string]bool       // actions after which the observation changed
	forgone  map[string]bool       // actions that could have changed it, and did not
	accepted map[*graph.Label]bool // steps that were asked for, and whether the code ever took them
	beyond   string                // a constraint that the code ran past
}

func newEffort() effort {
	return effort{shown: map[string]bool{}, changed: map[string]bool{}, forgone: map[string]bool{}, accepted: map[*graph.Label]bool{}}
}

// saw notes an observation, and the states that fit it.
func (e *effort) saw(o graph.Observation, fitting graph.Set) {
	e.beyond = cmp.Or(e.beyond, fitting.Beyond())
	if len(e.shown) == len(fitting.Variables) {
		return
	}
	for name, value := range o.State {
		if !e.shown[name] && diff.Known(value) {
			e.shown[name] = true
		}
	}
}

// took notes a step from one of the states in before, and the observation after it.
func (e *effort) took(init *graph.Node, before graph.Set, label *graph.Label, o graph.Observation) {
	differs := func(n *graph.Node) bool { return !before.Agrees(n, o) }
	looksTheSame := func(p *graph.Path) bool { return !differs(p.Node) }
	couldHaveShown := func(p *graph.Path) bool {
		return slices.ContainsFunc(before.Edges(p.Node), func(edge *graph.Edge) bool { return edge.Label == label && differs(edge.To) })
	}
	name := label.Action.Name
	e.accepted[label] = true
	e.moved = e.moved || differs(init)
	switch {
	case e.changed[name]:
	case !slices.ContainsFunc(before.Paths, looksTheSame):
		e.changed[name] = true
	case !e.forgone[name] && slices.ContainsFunc(before.Paths, couldHaveShown):
		e.forgone[name] = true
	}
}

// asked notes whether the code took a step. Once is enough.
func (e *effort) asked(label *graph.Label, taken bool) {
	e.accepted[label] = e.accepted[label] || taken
}

// ignored reports whether the code always took the outcome of an action that shows nothing, though it had others.
func (e *effort) ignored(action string) bool { return e.forgone[action] && !e.changed[action] }

func (e *effort) alwaysRefused() []*graph.Label {
	asked := slices.SortedFunc(maps.Keys(e.accepted), func(a, b *graph.Label) int { return strings.Compare(a.Text, b.Text) })
	return lists.Where(asked, func(label *graph.Label) bool { return !e.accepted[label] })
}

// coverage is what all the walks that fitted the model have shown.
type coverage struct {
	effort
	transitions graph.Marks
	fired       map[string]int  // by action
	possible    map[string]bool // actions that the model is known to take
}

func newCoverage() *coverage {
	return &coverage{effort: newEffort(), fired: map[string]int{}, possible: map[string]bool{}}
}

func (c *coverage) notePossible(tree graph.Tree) {
	for _, e := range tree.Edges {
		c.possible[e.Action.Name] = true
	}
}

func (c *coverage) add(w *walker) {
	c.moved = c.moved || w.effort.moved
	c.beyond = max(c.beyond, w.effort.beyond) // the same one, whichever walk ends first
	maps.Copy(c.shown, w.effort.shown)
	maps.Copy(c.changed, w.effort.changed)
	maps.Copy(c.forgone, w.effort.forgone)
	for label, taken := range w.effort.accepted {
		c.asked(label, taken)
		c.possible[label.Action.Name] = true
	}
	edges := w.taken
	if len(edges) == 0 || w.untaken != nil {
		edges = w.states.Paths[0].Edges() // no plan says which way the code went, so take one that fits
	}
	for _, e := range edges {
		c.fired[e.Action.Name]++
	}
	for _, e := range slices.Concat(edges, w.taken) {
		if e.InBounds() {
			c.transitions.Add(e)
		}
	}
}
