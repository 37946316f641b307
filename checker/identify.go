package checker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/internal/foreign"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// ErrUnidentified says that a trace is a behaviour of none of a system's models.
var ErrUnidentified = errors.New("the trace is a behaviour of no known model")

// Hints helps to identify a trace from another tool.
type Hints struct {
	Config string   // the configuration that it came from, as a file on disk
	Off    []string // safeguards that may have been off
}

// Identify reads a trace, and finds its system among the suites. For one from
// TLC, Apalache or Quint it also finds the model, which safeguards were off,
// the actions, and the property that it breaks. The error is an [InputError].
func Identify(ctx context.Context, suites []*Suite, data []byte, hints Hints) (*Suite, *itf.File, error) {
	if file, err := itf.Read(data); err == nil && file.System != "" && file.Spec != "" && hints.Config == "" {
		var known []string
		for _, s := range suites {
			if known = append(known, s.System.Name); s.System.Name == file.System {
				file, err = s.upgrade(ctx, file)
				return s, file, err
			}
		}
		return nil, nil, checkNames("system that is known here", []string{file.System}, known)
	}
	trace, err := foreign.Read(data)
	if err == nil && hints.Config != "" {
		if hints.Config, err = filepath.Abs(hints.Config); err == nil {
			_, err = os.Stat(hints.Config)
		}
	}
	if err != nil {
		return nil, nil, &InputError{Err: err}
	}
	// A trace that lacks its start is cheap to complete in the right model and dear in
	// a wrong one, so all get a little search before any gets more.
	for limit := 1 << 10; ; limit *= 8 {
		s, file, err := identifyWithin(ctx, suites, trace, hints, limit)
		if !errors.Is(err, foreign.ErrSearchLimit) {
			return s, file, err
		} else if limit >= foreign.MaxSearch {
			return nil, nil, fmt.Errorf("%w: %w", ErrIncomplete, err)
		}
	}
}

func identifyWithin(ctx context.Context, suites []*Suite, trace *foreign.Trace, hints Hints, limit int) (*Suite, *itf.File, error) {
	var gaveUp error
	nearest := &foreign.Misfit{Cause: "none has its variables, which are " + names(trace.Variables())}
	fit := func(m *model.Model) (*tla.Trace, error) {
		fitted, err := trace.FitWithin(ctx, m, limit)
		if misfit, ok := errors.AsType[*foreign.Misfit](err); ok && misfit.State > nearest.State {
			nearest = misfit
		} else if errors.Is(err, foreign.ErrSearchLimit) {
			gaveUp = err
		}
		return fitted, err
	}
	for _, s := range suites {
		if !s.mayOwn(trace, hints) {
			continue
		}
		off := lists.Without(hints.Off, lists.Without(hints.Off, s.Manifest.SafeguardNames()))
		hint := itf.Meta{Property: trace.Property, Config: hints.Config, Off: off}
		if file, err := s.identify(ctx, fit, trace.MayBeDeadlock, hint); file != nil || err != nil {
			return s, file, err
		}
	}
	return nil, nil, cmp.Or[error](ctx.Err(), gaveUp, &InputError{Err: fmt.Errorf("%w: %w", ErrUnidentified, nearest)})
}

// mayOwn reports whether some spec of the system has a trace's variables. A few of them may be
// any spec's, so unless the trace's configuration is known, it must show at least half.
// Asking this first spares loading each of the system's models with each set of safeguards.
func (s *Suite) mayOwn(trace *foreign.Trace, hints Hints) bool {
	asked := map[string]bool{}
	return slices.ContainsFunc(s.Manifest.Setups(), func(setup Setup) bool {
		if asked[setup.Spec] {
			return false
		}
		asked[setup.Spec] = true
		m, err := s.load(setup, nil)
		if err != nil {
			return true // identify reports it
		}
		unshown := lists.Without(m.Variables(), trace.Variables())
		return trace.CheckVariables(m) == nil && (hints.Config != "" || 2*len(unshown) <= len(m.Variables()))
	})
}

// identify prefers a model in which the trace breaks a property, and then one
// in which it ends in a deadlock that its tool may have meant. It returns nil if none fits.
func (s *Suite) identify(ctx context.Context, fit func(*model.Model) (*tla.Trace, error), mayDeadlock func(*model.Model) bool, hint itf.Meta) (*itf.File, error) {
	var deadlocked, harmless *itf.File
	for _, candidate := range s.candidates(hint) {
		m, err := s.loadUncached(candidate.Setup)
		if err != nil && hint.Config != "" {
			continue // it may be the configuration of another spec
		} else if err != nil {
			return nil, err
		}
		trace, err := fit(m)
		if err != nil {
			continue
		}
		g, err := s.graph(ctx, candidate.Setup)
		if err != nil {
			return nil, err
		}
		var nodes []*graph.Node
		nodes, candidate.Property, err = examine(g, trace, hint.Property)
		if err != nil {
			nodes, candidate.Property, err = examine(g, trace, "")
		}
		switch {
		case err != nil:
		case candidate.Property != "":
			return s.file(g.Model, candidate, trace), nil
		case deadlocked == nil && mayDeadlock(m) && endsInDeadlock(g, trace, nodes):
			candidate.Property = graph.Deadlock
			deadlocked = s.file(g.Model, candidate, trace)
		case harmless == nil && hint.Property == "":
			harmless = s.file(g.Model, candidate, trace)
		}
	}
	return cmp.Or(deadlocked, harmless), nil
}

// candidates pairs every configuration with every set of safeguards that the manifest switches off.
func (s *Suite) candidates(hint itf.Meta) []StoredTrace {
	stored := s.Manifest.StoredTraces()
	slices.SortStableFunc(stored, func(a, b StoredTrace) int { return len(a.Setup.Without) - len(b.Setup.Without) })
	switches := []StoredTrace{{}}
	for _, t := range stored {
		if t.Safeguard != "" && slices.Contains(hint.Off, t.Safeguard) {
			switches = append(switches, t)
		}
	}
	switches = append(append(switches, StoredTrace{Setup: Setup{Without: hint.Off}}), stored...)
	for _, off := range [][]string{lists.Without(s.Manifest.SafeguardNames(), s.Manifest.Published), s.switchedOff(hint.Config)} {
		switches = append(switches, StoredTrace{Setup: Setup{Without: off}})
	}
	var all []StoredTrace
	seen := map[string]bool{}
	for _, t := range switches {
		for _, setup := range s.Manifest.Setups() {
			if setup.Without = t.Setup.Without; hint.Config != "" {
				setup.Config = hint.Config
			}
			if key := fmt.Sprint(setup); !seen[key] {
				seen[key] = true
				all = append(all, StoredTrace{Setup: setup, Maskers: t.Maskers})
			}
		}
	}
	return all
}

// switchedOff returns the safeguards that a user's configuration sets to FALSE.
func (s *Suite) switchedOff(config string) []string {
	for _, setup := range s.Manifest.Setups() {
		if config == "" {
			break
		}
		if m, err := s.load(Setup{Spec: setup.Spec, Config: config}, nil); err == nil {
			return s.offIn(m)
		}
	}
	return nil
}
