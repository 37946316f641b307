// Package behaviour works on the traces of one model, and runs no code: it finds
// what a trace breaks, derives one from its actions, and lays one out for reading.
package behaviour

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// ModelError classifies an error of the engine or of a graph. A limit leaves a check
// incomplete, and anything else but an interrupt is a fault in the user's spec.
func ModelError(err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, graph.ErrTooLarge):
		return verdict.Incompletef("%w", err)
	}
	return &verdict.InputError{Err: err}
}

// Stale returns a [verdict.ErrStale] with its cause.
func Stale(format string, args ...any) error {
	return verdict.InputErrorf("%w: %w", verdict.ErrStale, fmt.Errorf(format, args...))
}

// Actions lists the names of a model's actions, each once.
func Actions(m *model.Model) []string {
	var names []string
	for _, action := range m.Actions() {
		if !slices.Contains(names, action.Name) {
			names = append(names, action.Name)
		}
	}
	return names
}

// Properties lists a model's invariants and other properties.
func Properties(m *model.Model) []string { return slices.Concat(m.Invariants(), m.Properties()) }

// CheckProperty refuses a name that a search of the model could not find broken.
func CheckProperty(m *model.Model, name string) error {
	known := append(Properties(m), graph.Deadlock)
	return manifest.CheckNames("invariant or property in the configuration of "+m.Name(), []string{name}, known)
}

// Examine checks that a trace is a behaviour that breaks a property, and returns its states.
// If no property is named it returns the first one that the trace breaks, if any.
func Examine(g *graph.Graph, trace *tla.Trace, property string) (nodes []*graph.Node, broken string, err error) {
	nodes, err = g.Follow(trace)
	if _, misfits := errors.AsType[*graph.Misfit](err); misfits {
		return nil, "", Stale("%w", err)
	}
	if err != nil {
		return nil, "", ModelError(err)
	}
	loop := -1
	if trace.Loop != nil {
		loop = trace.Loop.To
	}
	breaks := func(name string) bool { return g.Breaks(name, nodes, loop) }
	if property == "" {
		candidates := Properties(g.Model)
		if g.EndsInBounds(nodes) {
			// The trace of a failed Assert, or of any other error, ends before the step that fails.
			candidates = append(candidates, graph.Assertion)
		}
		broken, _ = lists.Find(candidates, breaks)
		return nodes, broken, ModelError(g.Err())
	}
	if err := CheckProperty(g.Model, property); err != nil && property != graph.Assertion {
		return nil, "", err
	}
	if !breaks(property) && g.Err() == nil {
		return nil, "", Stale("it does not break %s", property)
	}
	return nodes, property, ModelError(g.Err())
}

// shows reports whether a trace is a behaviour that breaks a property, or any behaviour if none is named.
func shows(g *graph.Graph, trace *tla.Trace, property string) bool {
	_, _, err := Examine(g, trace, property)
	return err == nil
}

// EndsInDeadlock reports whether a search would stop at the trace's last state, for want of a successor.
func EndsInDeadlock(g *graph.Graph, trace *tla.Trace, nodes []*graph.Node) bool {
	return trace.Loop == nil && g.EndsInBounds(nodes) && g.Breaks(graph.Deadlock, nodes, -1)
}

// InSignatureOrder returns a trace with each action's arguments in the order of
// its parameters, which a JSON object need not keep.
func InSignatureOrder(m *model.Model, trace *tla.Trace) *tla.Trace {
	signatures := m.Actions()
	order := func(action *tla.Action) {
		signature, _ := lists.Find(signatures, func(s model.Signature) bool { return s.Name == action.Name })
		action.Args = slices.SortedStableFunc(slices.Values(action.Args), func(a, b tla.Arg) int {
			return slices.Index(signature.Params, a.Name) - slices.Index(signature.Params, b.Name)
		})
	}
	ordered := &tla.Trace{Variables: trace.Variables, Steps: slices.Clone(trace.Steps)}
	for i := range ordered.Steps {
		order(&ordered.Steps[i].Action)
	}
	if trace.Loop != nil {
		ordered.Loop = new(*trace.Loop)
		order(&ordered.Loop.Action)
	}
	return ordered
}

// Graph returns a model's graph. The end of ctx interrupts its evaluations.
func Graph(ctx context.Context, m *model.Model, internal checker.Internal) (*graph.Graph, error) {
	for _, name := range Actions(m) {
		if internal.HasAction(m.Name(), name) && internal.HasReported(m.Name(), name) {
			return nil, verdict.InputErrorf("the action %s is declared both internal and reported; keep it as reported if the driver always says when it happens", name)
		}
	}
	var isInternal func(string) bool
	if len(internal.Actions) > 0 {
		isInternal = func(action string) bool { return internal.HasAction(m.Name(), action) }
	}
	g, err := graph.New(ctx, m, isInternal)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), ModelError(err))
	}
	g.Reported = func(action string) bool { return internal.HasReported(m.Name(), action) }
	return g, nil
}
