package checker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model/tla"
)

// divergence is a step that no model state explains.
type divergence struct {
	text       string
	mismatches []graph.Difference
	nearest    *graph.Path // the model's run that comes closest
	cut        string      // the constraint beyond which a state that was not tracked may explain it after all
}

func (d *divergence) Error() string {
	if d.cut == "" {
		return d.text
	}
	return fmt.Sprintf("%s\nbut internal actions may have taken the code past the constraint %s, further than the model could be followed: "+
		"bound them in the spec's actions, or observe what they change", d.text, d.cut)
}

// Is makes a divergence that is not certain an [ErrIncomplete].
func (d *divergence) Is(target error) bool { return d.cut != "" && target == ErrIncomplete }

// refusal explains a declined step that every state in before allows.
func refusal(before graph.Set, label string, declined error) *divergence {
	return &divergence{
		text:    fmt.Sprintf("the model allows %s, but the code cannot take it (%v)", label, declined),
		nearest: before.After(label).Paths[0],
		cut:     before.Cut,
	}
}

// misfit explains an observation that no candidate fits. before is empty at the start.
func misfit(before graph.Set, action tla.Action, candidates graph.Set, o graph.Observation) *divergence {
	candidates = candidates.Widened()
	d := &divergence{cut: candidates.Cut}
	var lines []string
	if candidates.Empty() {
		d.nearest = before.Paths[0]
		lines = append(lines, fmt.Sprintf("the code took %s, which the model does not allow", action))
		if why := before.Why(d.nearest.Node, action, nil); why != "" {
			lines = append(lines, "this is false: "+why)
		}
	} else {
		distance := func(p *graph.Path) int {
			return len(candidates.Mismatches(p.Node, o)) + len(candidates.Unexpected(p.Node, o))
		}
		d.nearest = slices.MinFunc(candidates.Paths, func(a, b *graph.Path) int { return distance(a) - distance(b) })
		d.mismatches = candidates.Mismatches(d.nearest.Node, o)
		lines = departures(candidates.Graph, d.nearest.Node, o, "the model")
	}
	if !before.Empty() {
		lines = append(lines, "steps that were possible: "+graph.List(before.Steps()))
	}
	d.text = strings.Join(lines, "\n")
	return d
}

// departures says how an observation differs from a state.
func departures(g *graph.Graph, n *graph.Node, o graph.Observation, whose string) []string {
	var lines []string
	for _, m := range g.Mismatches(n, o) {
		lines = append(lines, fmt.Sprintf("%s: %s expects %s, the code shows %s", m.Path, whose, m.Old, m.New))
	}
	for _, held := range g.Unexpected(n, o) {
		lines = append(lines, fmt.Sprintf("the code makes a call for %s, which %s does not allow now", held, whose))
	}
	return lines
}
