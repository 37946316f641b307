package checker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// upgrade brings a trace that was stored before its spec gained safeguards up to today's spec. The
// trace keeps its start, its actions and the property that it breaks, and its states are derived
// again. If it is not a behaviour with the newer safeguards on, they become its maskers. Any other
// trace is returned as it is.
func (s *Suite) upgrade(ctx context.Context, file *itf.File) (*itf.File, error) {
	newer := slices.DeleteFunc(s.Manifest.SafeguardNames(), func(name string) bool { return !file.Constants[name].IsZero() })
	if len(newer) == 0 || len(file.Constants) == 0 || len(file.Trace.Steps) == 0 {
		return file, nil
	}
	for _, off := range [][]string{nil, newer} {
		meta := file.Meta
		meta.Off = slices.Concat(file.Off, off)
		meta.Maskers = slices.Concat(file.Maskers, off)
		g, err := s.graph(ctx, Setup{meta.Spec, meta.Config, meta.Off})
		if err != nil {
			return nil, err
		}
		meta.Constants = g.Model.Constants()
		if trace := retrace(g, inSignatureOrder(g.Model, file.Trace), file.Property); trace != nil {
			return &itf.File{Meta: meta, Trace: trace}, nil
		}
		if err := errors.Join(ctx.Err(), g.Err()); err != nil {
			return nil, modelError(err)
		}
	}
	return nil, &InputError{Err: fmt.Errorf("%w: it is older than %s, and is not a behaviour with or without them", ErrStale, names(newer))}
}

// retrace returns a behaviour with the start and the actions of old that breaks the property, or nil.
func retrace(g *graph.Graph, old *tla.Trace, property string) *tla.Trace {
	if _, _, err := examine(g, old, property); err == nil {
		return old
	}
	var paths []*graph.Path
	for _, init := range g.Inits {
		if extends(tla.Record(g.State(init)), tla.Record(old.Steps[0].State)) {
			paths = append(paths, &graph.Path{Node: init})
		}
	}
	for _, step := range old.Steps[1:] {
		paths = pathsAfter(g, paths, step.Action.String())
	}
	for _, path := range paths {
		trace := g.Trace(path)
		trace.Loop = old.Loop
		if _, _, err := examine(g, trace, property); err == nil {
			return trace
		}
	}
	return nil
}

// pathsAfter returns one path to each state that the action leads to.
func pathsAfter(g *graph.Graph, paths []*graph.Path, action string) []*graph.Path {
	var longer []*graph.Path
	reached := map[*graph.Node]bool{}
	for _, path := range paths {
		for _, edge := range g.Edges(path.Node) {
			if edge.Text == action && !reached[edge.To] {
				reached[edge.To] = true
				longer = append(longer, path.Extend(edge, nil))
			}
		}
	}
	return longer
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
