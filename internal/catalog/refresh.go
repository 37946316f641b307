package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// Refresh derives a stored trace's states again from its actions, or searches
// afresh if they no longer fit. It writes the file if that changed it, and returns
// what changed, or "". It returns a plain error if the manifest's claim is false.
func (c *Catalog) Refresh(ctx context.Context, stored manifest.StoredTrace) (change string, err error) {
	if c.Tree.Dir == "" {
		return "", verdict.InputErrorf("traces can be written only inside a checkout")
	}
	g, err := c.Graph(ctx, stored.Setup)
	if err != nil {
		return "", err
	}
	if stored.Property != "" {
		if err := behaviour.CheckProperty(g.Model, stored.Property); err != nil {
			return "", err
		}
	}
	old, _ := c.readTrace(stored) // one that cannot be read is made anew
	trace, how, err := c.derive(ctx, g, stored, old)
	if err != nil {
		return "", cmp.Or(behaviour.ModelError(g.Err()), err)
	}
	file := c.File(stored.Setup, stored.Property, trace)
	file.Description = stored.Summary
	file.Maskers = stored.Maskers
	data := itf.Marshal(file)
	if old != nil && bytes.Equal(data, itf.Marshal(old)) {
		return "", nil
	}
	if err := save.File(c.Tree.OnDisk(stored.Path), data); err != nil {
		return "", &verdict.InputError{Err: err}
	}
	return fmt.Sprintf("%d steps, %s", len(trace.Steps)-1, how), nil
}

// derive returns what a stored trace should be now, and says how it was found.
func (c *Catalog) derive(ctx context.Context, g *graph.Graph, stored manifest.StoredTrace, old *itf.File) (trace *tla.Trace, how string, err error) {
	if stored.Actions != nil {
		trace, err = behaviour.Scenario(ctx, g, stored.Actions, stored.Property)
		return trace, "derived from the manifest's actions", err
	}
	how = "searched, since there was none to read"
	if old != nil {
		trace, err = behaviour.Rederive(ctx, g, old.Trace, stored.Property)
		if err == nil || g.Err() != nil {
			return trace, "derived again from the same actions", err
		}
		how = fmt.Sprintf("searched afresh, since its %d steps no longer fit (%v)", len(old.Trace.Steps)-1, err)
	}
	found, err := c.Counterexample(ctx, stored.Setup, stored.Property)
	if err != nil {
		return nil, "", err
	}
	if found == nil {
		return nil, "", fmt.Errorf("%s holds in %s without %v, so that safeguard is not what secures it", stored.Property, stored.Setup.Config, stored.Setup.Without)
	}
	return found.Trace, how, nil
}

// upgrade brings a trace that was saved before its spec gained safeguards up to today's spec. The
// trace keeps its start, its actions and the property that it breaks, and its states are derived
// again. If it is not a behaviour with the newer safeguards on, they become its maskers. Any other
// trace is returned as it is.
func (c *Catalog) upgrade(ctx context.Context, file *itf.File) (*itf.File, error) {
	newer := lists.Where(c.Manifest.SafeguardNames(), func(name string) bool { return file.Constants[name].IsZero() })
	if len(newer) == 0 || len(file.Constants) == 0 || len(file.Trace.Steps) == 0 {
		return file, nil
	}
	for _, off := range [][]string{nil, newer} {
		upgraded := &itf.File{Meta: file.Meta}
		upgraded.Off = slices.Concat(file.Off, off)
		upgraded.Maskers = slices.Concat(file.Maskers, off)
		g, err := c.Graph(ctx, SetupOf(upgraded))
		if err != nil {
			return nil, err
		}
		upgraded.Constants = g.Model.Constants()
		upgraded.Trace = behaviour.Upgrade(g, behaviour.InSignatureOrder(g.Model, file.Trace), file.Property)
		if upgraded.Trace != nil {
			return upgraded, nil
		}
		if err := errors.Join(ctx.Err(), g.Err()); err != nil {
			return nil, behaviour.ModelError(err)
		}
	}
	return nil, behaviour.Stale("it is older than %s, and is not a behaviour with or without them", lists.Join(newer))
}
