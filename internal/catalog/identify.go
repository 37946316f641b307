package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/foreign"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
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

// identify finds the model of a trace from another tool.
func identify(ctx context.Context, catalogs []*Catalog, data []byte, hints Hints) (*Catalog, *itf.File, error) {
	trace, err := foreign.Read(data)
	if err == nil && hints.Config != "" {
		hints.Config, err = existingPath(hints.Config)
	}
	if err != nil {
		return nil, nil, &verdict.InputError{Err: err}
	}
	// A trace that lacks its start is cheap to complete in the right model and dear in
	// a wrong one, so all get a little search before any gets more.
	for limit := 1 << 10; ; limit *= 8 {
		id := &identifier{trace: trace, hints: hints, limit: limit}
		id.nearest = &foreign.Misfit{Step: -1, Cause: "none has its variables, which are " + lists.Join(trace.Variables())}
		for _, c := range catalogs {
			if file, err := id.within(ctx, c); file != nil || err != nil {
				return c, file, err
			}
		}
		switch {
		case ctx.Err() != nil:
			return nil, nil, ctx.Err()
		case id.gaveUp == nil:
			return nil, nil, verdict.InputErrorf("%w: %w", ErrUnidentified, id.nearest)
		case limit >= foreign.MaxSearch:
			return nil, nil, verdict.Incompletef("%w", id.gaveUp)
		}
	}
}

func existingPath(name string) (string, error) {
	if _, err := os.Stat(name); err != nil {
		return "", err
	}
	return filepath.Abs(name)
}

// identifier tries a trace from another tool on one model after another.
type identifier struct {
	trace *foreign.Trace
	hints Hints
	limit int // of the search for the trace's start

	gaveUp  error           // why the search gave up in some model, if it did
	nearest *foreign.Misfit // from the model that followed the trace furthest
}

// candidate is a model that the trace may have come from.
type candidate struct {
	setup   manifest.Setup
	maskers []string
}

// within prefers a model in which the trace breaks a property, and then one in which
// it ends in a deadlock that its tool may have meant. It returns nil if none fits.
func (id *identifier) within(ctx context.Context, c *Catalog) (*itf.File, error) {
	if !id.mayBelongTo(c) {
		return nil, nil
	}
	var deadlocked, harmless *itf.File
	for _, candidate := range id.candidates(c) {
		trace, err := id.fit(ctx, c, candidate.setup)
		if err != nil {
			return nil, err
		}
		if trace == nil {
			continue
		}
		g, err := c.Graph(ctx, candidate.setup)
		if err != nil {
			return nil, err
		}
		nodes, broken, err := behaviour.Examine(g, trace, id.trace.Property)
		if err != nil {
			nodes, broken, err = behaviour.Examine(g, trace, "")
		}
		file := c.File(candidate.setup, broken, trace)
		file.Maskers = candidate.maskers
		switch {
		case err != nil:
		case broken != "":
			return file, nil
		case deadlocked == nil && id.trace.MayBeDeadlock(g.Model) && behaviour.EndsInDeadlock(g, trace, nodes):
			file.Property = graph.Deadlock
			deadlocked = file
		case harmless == nil && id.trace.Property == "":
			harmless = file
		}
	}
	return cmp.Or(deadlocked, harmless), nil
}

// fit returns the trace as a behaviour of a model, or nil if it is none. The model is not kept, since most are wrong.
func (id *identifier) fit(ctx context.Context, c *Catalog, setup manifest.Setup) (*tla.Trace, error) {
	var m *model.Model
	switches, err := c.switches(setup)
	if err == nil {
		m, err = c.parse(setup, switches)
	}
	if err != nil && id.hints.Config != "" {
		return nil, nil // it may be the configuration of another spec
	}
	if err != nil {
		return nil, err
	}
	trace, err := id.trace.Fit(ctx, m, id.limit)
	if misfit, ok := errors.AsType[*foreign.Misfit](err); ok && misfit.Step > id.nearest.Step {
		id.nearest = misfit
	}
	if errors.Is(err, foreign.ErrSearchLimit) {
		id.gaveUp = err
	}
	return trace, nil
}

// mayBelongTo reports whether some spec of a system has the trace's variables. A few of them may
// be any spec's, so unless the trace's configuration is known, it must show at least half.
// Asking this first spares loading each of the system's models with each set of safeguards.
func (id *identifier) mayBelongTo(c *Catalog) bool {
	asked := map[string]bool{}
	for _, setup := range c.Manifest.Setups() {
		if asked[setup.Spec] {
			continue
		}
		asked[setup.Spec] = true
		m, err := c.LoadAsWritten(setup)
		if err != nil {
			return true // fit reports it
		}
		unshown := lists.Without(m.Variables(), id.trace.Variables())
		showsEnough := id.hints.Config != "" || 2*len(unshown) <= len(m.Variables())
		if showsEnough && id.trace.CheckVariables(m) == nil {
			return true
		}
	}
	return false
}

// candidates pairs every configuration with every likely set of safeguards to switch off.
func (id *identifier) candidates(c *Catalog) []candidate {
	var all []candidate
	seen := map[string]bool{}
	for _, likely := range id.likelySafeguards(c) {
		for _, setup := range c.Manifest.Setups() {
			setup.Without = likely.setup.Without
			setup.Config = cmp.Or(id.hints.Config, setup.Config)
			key := fmt.Sprint(setup)
			if !seen[key] {
				seen[key] = true
				all = append(all, candidate{setup, likely.maskers})
			}
		}
	}
	return all
}

// likelySafeguards lists the sets of safeguards that may have been off, the likeliest first.
func (id *identifier) likelySafeguards(c *Catalog) []candidate {
	var likely []candidate
	add := func(off, maskers []string) {
		likely = append(likely, candidate{manifest.Setup{Without: off}, maskers})
	}
	safeguards := c.Manifest.SafeguardNames()
	hinted := lists.Where(id.hints.Off, func(name string) bool { return slices.Contains(safeguards, name) })
	stored := c.Manifest.StoredTraces()
	slices.SortStableFunc(stored, func(a, b manifest.StoredTrace) int { return len(a.Setup.Without) - len(b.Setup.Without) })

	add(nil, nil)
	for _, t := range stored {
		if slices.Contains(hinted, t.Safeguard) {
			add(t.Setup.Without, t.Maskers)
		}
	}
	add(hinted, nil)
	for _, t := range stored {
		add(t.Setup.Without, t.Maskers)
	}
	add(lists.Without(safeguards, c.Manifest.Published), nil)
	if id.hints.Config == "" {
		return likely
	}
	for _, setup := range c.Manifest.Setups() {
		if m, err := c.LoadAsWritten(manifest.Setup{Spec: setup.Spec, Config: id.hints.Config}); err == nil {
			add(c.SwitchedOff(m), nil)
			break
		}
	}
	return likely
}
