package graph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/track"
	"github.com/lockstep/lockstep/model/tla"
)

// Gap is the pattern that stands for any number of steps.
const Gap = "..."

// ErrNotAccepted says that the actions can happen, but not with the wanted end.
var ErrNotAccepted = errors.New("the actions can happen, but break nothing")

// A Misfit says where a trace stops being a behaviour of a model.
type Misfit struct {
	Step   int
	Reason string
}

func (m *Misfit) Error() string { return fmt.Sprintf("step %d: %s", m.Step, m.Reason) }

// Follow returns a trace's states, or a *Misfit if it is no behaviour of the model.
func (g *Graph) Follow(t *tla.Trace) ([]*Node, error) {
	if len(t.Steps) == 0 {
		return nil, &Misfit{0, "the trace has no states"}
	}
	nodes := make([]*Node, len(t.Steps))
	want := slices.Sorted(slices.Values(g.Variables))
	for i, step := range t.Steps {
		has := slices.Sorted(maps.Keys(step.State))
		if !slices.Equal(has, want) {
			return nil, &Misfit{i, fmt.Sprintf("the trace has the variables %v, but the spec has %v", has, want)}
		}
		var err error
		nodes[i], err = g.Find(step.State)
		if err != nil {
			return nil, &Misfit{i, err.Error()}
		}
		if i == 0 && !slices.Contains(g.Inits, nodes[0]) {
			return nil, &Misfit{0, "it is not an initial state" + g.against(g.Inits[0], step.State)}
		}
		if i > 0 {
			if err := g.checkStep(i, nodes[i-1], step.Action, nodes[i]); err != nil {
				return nil, err
			}
		}
	}
	if t.Loop == nil {
		return nodes, g.Err()
	}
	if t.Loop.To < 0 || t.Loop.To >= len(nodes) {
		return nil, &Misfit{len(nodes), "the loop returns to a step that the trace does not have"}
	}
	return nodes, g.checkStep(len(nodes), nodes[len(nodes)-1], t.Loop.Action, nodes[t.Loop.To])
}

// checkStep returns a *Misfit for step i unless the action leads from one state to the other.
func (g *Graph) checkStep(i int, from *Node, action tla.Action, to *Node) error {
	if action.Name == "" && from == to {
		return g.Err()
	}
	label := action.String()
	reason := ""
	for _, e := range g.Edges(from) {
		if e.Text == label && e.To == to {
			return g.Err()
		}
		if e.Text == label {
			reason = label + " leads to another state" + g.against(e.To, g.State(to))
		}
	}
	if err := g.Err(); err != nil {
		return err
	}
	if reason == "" {
		reason = label + " cannot happen"
		if why := g.Why(from, action, nil); why != "" {
			reason += ": " + why
		}
	}
	return &Misfit{i, reason}
}

func (g *Graph) against(n *Node, state tla.State) string {
	var text strings.Builder
	for _, d := range g.Mismatches(n, Observation{State: state}) {
		fmt.Fprintf(&text, "; %s is %s in the spec and %s in the trace", d.Path, d.Old, d.New)
	}
	return text.String()
}

// Derive finds a path that matches patterns (see Matches) and that accept, which
// may be nil, takes. Of several it finds a shortest, always the same one.
func (g *Graph) Derive(ctx context.Context, patterns []string, judge Judge, accept func(*Path) bool) (*Path, error) {
	type place struct {
		path *Path
		next int // index into patterns
	}
	type placeKey struct {
		future track.Future[*Node]
		next   int
	}
	var queue []place
	seen := map[placeKey]bool{}
	var push func(*Path, int)
	push = func(p *Path, next int) {
		key := placeKey{p.Future(), next}
		if seen[key] {
			return
		}
		seen[key] = true
		queue = append(queue, place{p, next})
		if next < len(patterns) && patterns[next] == Gap {
			push(p, next+1) // a gap may be empty
		}
	}
	judged := func(p *Path) *Path {
		if judge != nil && p.Broken == "" {
			g.fail(judge(p))
		}
		return p
	}
	for _, n := range g.Inits {
		push(judged(&Path{Node: n}), 0)
	}
	furthest := queue[0]
	for ; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		at := queue[0]
		if at.next > furthest.next {
			furthest = at
		}
		if at.next == len(patterns) {
			if accept == nil || accept(at.path) {
				return at.path, g.Err()
			}
			continue
		}
		if !endsInBounds(at.path) {
			continue
		}
		for _, e := range g.Edges(at.path.Node) {
			if patterns[at.next] == Gap {
				push(judged(at.path.Then(e, e.To)), at.next)
			} else if matches(patterns[at.next], e.Action.Name, e.Text) {
				push(judged(at.path.Then(e, e.To)), at.next+1)
			}
		}
	}
	if err := errors.Join(ctx.Err(), g.Err()); err != nil {
		return nil, err
	}
	if furthest.next == len(patterns) {
		return nil, ErrNotAccepted
	}
	possible := List(Set{Graph: g, Paths: []*Path{furthest.path}}.Steps())
	return nil, &Misfit{furthest.next + 1, patterns[furthest.next] + " cannot happen; possible there: " + possible}
}

// Matches reports whether steps are what patterns describe. A pattern is an
// action with its arguments, a bare name for any arguments, or Gap.
func Matches(patterns []string, steps []tla.Step) bool {
	fits := make([]bool, len(steps)+1) // fits[i]: the patterns so far describe steps[:i]
	fits[0] = true
	for _, pattern := range patterns {
		next := make([]bool, len(fits))
		next[0] = fits[0] && pattern == Gap
		for i, step := range steps {
			if pattern == Gap {
				next[i+1] = fits[i+1] || next[i]
			} else {
				next[i+1] = fits[i] && matches(pattern, step.Action.Name, step.Action.String())
			}
		}
		fits = next
	}
	return fits[len(steps)]
}

func matches(pattern, name, text string) bool {
	return pattern == name || strings.HasPrefix(pattern, name) && strings.ReplaceAll(pattern, " ", "") == strings.ReplaceAll(text, " ", "")
}

// List writes the first few labels for a message.
func List(labels []*Label) string {
	const shown = 12
	if len(labels) == 0 {
		return "nothing"
	}
	var texts []string
	for _, label := range labels[:min(len(labels), shown)] {
		texts = append(texts, label.Text)
	}
	if len(labels) > shown {
		texts = append(texts, fmt.Sprintf("and %d more", len(labels)-shown))
	}
	return strings.Join(texts, ", ")
}
