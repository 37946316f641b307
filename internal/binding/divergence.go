package binding

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/sandbox"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Why a run that agrees with its model may still prove nothing.
const (
	NothingObserved = "the driver observed nothing, so nothing was compared"
	NothingChanged  = "the driver showed no variable that ever changed, so no step was compared"
)

// Divergence is a step that no model state explains.
type Divergence struct {
	Nearest    *graph.Path // the model's run that comes closest
	Mismatches []verdict.Mismatch
	Difference string // what the code did, and the model would not

	text string
	cut  string // the constraint beyond which a state that was not tracked may explain it after all
}

func (d *Divergence) Error() string {
	if d.cut == "" {
		return d.text
	}
	return fmt.Sprintf("%s\nbut internal actions may have taken the code past the constraint %s, further than the model could be followed: "+
		"bound them in the spec's actions, or observe what they change", d.text, d.cut)
}

// Is makes a divergence that is not certain a [verdict.ErrIncomplete].
func (d *Divergence) Is(target error) bool { return d.cut != "" && target == verdict.ErrIncomplete }

// Refusal explains a declined step that every state in before allows.
func Refusal(before graph.Set, request graph.Request, declined error) *Divergence {
	return &Divergence{
		Nearest: before.AfterCall(graph.Call{Request: request}).Paths[0],
		text:    fmt.Sprintf("the model allows %s, but the code cannot take it (%v)", request, declined),
		cut:     before.Cut,
	}
}

// Misfit explains an observation that no candidate fits. before is empty at the start.
func Misfit(before graph.Set, call graph.Call, candidates graph.Set, o graph.Observation) *Divergence {
	candidates = candidates.Widened()
	d := &Divergence{cut: candidates.Cut}
	var lines []string
	if candidates.Empty() {
		d.Nearest, lines = forbidden(before, call)
	} else {
		distance := func(p *graph.Path) int {
			return len(candidates.Mismatches(p.Node, o)) + len(candidates.Unexpected(p.Node, o))
		}
		d.Nearest = slices.MinFunc(candidates.Paths, func(a, b *graph.Path) int { return distance(a) - distance(b) })
		d.Mismatches = behaviour.Mismatches(candidates.Mismatches(d.Nearest.Node, o))
		lines = Departures(candidates.Graph, d.Nearest.Node, o, "the model")
	}
	d.Difference = strings.Join(lines, "\n")
	if len(call.Then) > 0 {
		lines = append(lines, "the driver says that the same call then took: "+lists.Join(lists.Map(call.Then, tla.Action.String)))
	}
	if !before.Empty() {
		lines = append(lines, "steps that were possible: "+graph.List(before.Steps()))
	}
	d.text = strings.Join(lines, "\n")
	return d
}

// forbidden names the first of a call's actions that the model does not allow, and returns a run up to there.
func forbidden(before graph.Set, call graph.Call) (nearest *graph.Path, lines []string) {
	action := call.Action
	text := call.String()
	for i, next := range call.Then {
		sofar := before.AfterCall(call.Prefix(i))
		if sofar.Empty() {
			break
		}
		nearest = sofar.Paths[0]
		action = next
		text = next.String()
	}
	from := cmp.Or(nearest, before.Paths[0])
	lines = append(lines, fmt.Sprintf("the code took %s, which the model does not allow", text))
	if why := whyNot(before.Graph, from.Node, action); why != "" {
		lines = append(lines, why)
	}
	if asked := before.After(call.Text); nearest == nil && !asked.Empty() {
		return asked.Paths[0], lines // only the bound variables are wrong, and a replay must ask for the step again
	}
	return from, lines
}

// whyNot says what keeps an action, which may lack arguments or have bound variables among them, from happening.
func whyNot(g *graph.Graph, from *graph.Node, action tla.Action) string {
	signature, _ := lists.Find(g.Model.Actions(), func(s model.Signature) bool { return s.Name == action.Name })
	isParameter := func(arg tla.Arg) bool { return slices.Contains(signature.Params, arg.Name) }
	partial := tla.Action{Name: action.Name}
	partial.Args = lists.Where(action.Args, func(arg tla.Arg) bool { return isParameter(arg) && !arg.Value.HasGap() })
	possible := lists.Where(g.Edges(from), func(e *graph.Edge) bool { return g.Completes(e, partial) })
	if len(possible) > 0 {
		others := lists.Without(lists.Map(action.Args, func(arg tla.Arg) string { return arg.Name }), signature.Params)
		if len(others) == 0 {
			return "it allows " + possible[0].Text
		}
		return fmt.Sprintf("it allows %s, but not with that %s", g.Requests(possible[0])[0], lists.Join(others))
	}
	if why := g.Why(from, partial, nil); why != "" {
		return "this is false: " + why
	}
	return ""
}

// Departures says how an observation differs from a state, which is whose.
func Departures(g *graph.Graph, n *graph.Node, o graph.Observation, whose string) []string {
	var lines []string
	const shown = 8
	mismatches := g.Mismatches(n, o)
	for _, m := range mismatches[:min(len(mismatches), shown)] {
		if m.IsShort() {
			lines = append(lines, fmt.Sprintf("%s: %s expects %s, the code shows %s", m.Path, whose, m.Old, m.New))
		} else {
			lines = append(lines, fmt.Sprintf("%s: the code differs from %s: %s", m.Path, whose, m.Delta(diff.AsMismatch)))
		}
	}
	if len(mismatches) > shown {
		lines = append(lines, "and "+plural.Count(len(mismatches)-shown, "more difference"))
	}
	for _, held := range g.Unexpected(n, o) {
		lines = append(lines, fmt.Sprintf("the code makes a call for %s, which %s does not allow now", held, whose))
	}
	return lines
}

// SameKind reports whether two runs failed in the same way, so that shrinking does not slip from one fault to another.
func SameKind(a, b error) bool {
	_, aDiverged := errors.AsType[*Divergence](a)
	_, bDiverged := errors.AsType[*Divergence](b)
	if aDiverged != bDiverged || verdict.IsInputError(a) != verdict.IsInputError(b) {
		return false
	}
	for _, kind := range []error{sandbox.ErrPanic, sandbox.ErrHang, sandbox.ErrLeak} {
		if errors.Is(a, kind) != errors.Is(b, kind) {
			return false
		}
	}
	return true
}
