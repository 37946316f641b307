package catalog

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// SetupOf returns the model that a trace is a behaviour of.
func SetupOf(file *itf.File) manifest.Setup {
	return manifest.Setup{Spec: file.Spec, Config: file.Config, Without: file.Off}
}

// relocated returns a trace with its model's new paths, if that has moved to another folder.
// This vouches for nothing: whoever uses the trace checks that it is a behaviour of that model.
func relocated(file *itf.File, setups []manifest.Setup) *itf.File {
	if filepath.IsAbs(file.Config) { // the user's own, which no manifest has
		setups = lists.Map(setups, func(s manifest.Setup) manifest.Setup { return manifest.Setup{Spec: s.Spec, Config: file.Config} })
	}
	setup, _ := SetupOf(file).Among(setups)
	moved := *file
	moved.Spec = setup.Spec
	moved.Config = setup.Config
	return &moved
}

// Subjects lists the safeguards that a trace is about: those that are off, less the maskers.
func Subjects(file *itf.File) []string { return lists.Without(file.Off, file.Maskers) }

// File returns a behaviour of one of the system's models, as it is saved.
func (c *Catalog) File(setup manifest.Setup, property string, trace *tla.Trace) *itf.File {
	meta := itf.Meta{System: c.System(), Spec: setup.Spec, Config: setup.Config, Off: setup.Without, Property: property}
	if m, err := c.Load(setup); err == nil { // whoever found the trace has loaded it too
		meta.Constants = m.Constants()
	}
	return &itf.File{Meta: meta, Trace: trace}
}

// ReadTrace reads a stored trace, and checks that it is the one that the manifest describes.
func (c *Catalog) ReadTrace(stored manifest.StoredTrace) (*itf.File, error) {
	file, err := c.readTrace(stored)
	if err != nil {
		return nil, behaviour.Stale("%w", err)
	}
	file = relocated(file, []manifest.Setup{stored.Setup})
	sameModel := file.System == c.System() && SetupOf(file).SameFiles(stored.Setup)
	sameSafeguards := slices.Equal(file.Off, stored.Setup.Without) && slices.Equal(file.Maskers, stored.Maskers)
	if !sameModel || !sameSafeguards || file.Property != stored.Property {
		return nil, behaviour.Stale("its model, property or safeguards are not those in the manifest")
	}
	if stored.Actions != nil && !graph.Matches(stored.Actions, file.Trace.Steps[1:]) {
		return nil, behaviour.Stale("its actions are not those in the manifest")
	}
	return file, nil
}

func (c *Catalog) readTrace(stored manifest.StoredTrace) (*itf.File, error) {
	data, err := fs.ReadFile(c.Tree.FS, stored.Path)
	if err != nil {
		return nil, err
	}
	file, err := itf.Read(data)
	if err != nil {
		return nil, err
	}
	if m, err := c.Load(stored.Setup); err == nil { // otherwise whoever uses the trace reports it
		file.Trace = behaviour.InSignatureOrder(m, file.Trace)
	}
	return file, nil
}

// StrayTraces lists the files among the stored traces that the manifest does not call for.
func (c *Catalog) StrayTraces() []string {
	var found []string
	_ = fs.WalkDir(c.Tree.FS, c.Manifest.Traces, func(name string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(name, manifest.TraceSuffix) {
			found = append(found, name)
		}
		return nil // a folder that cannot be read has no strays to show
	})
	return lists.Without(found, lists.Map(c.Manifest.StoredTraces(), func(t manifest.StoredTrace) string { return t.Path }))
}

// Counterexample searches a model for a shortest run that breaks a property. It returns nil if there is none.
func (c *Catalog) Counterexample(ctx context.Context, setup manifest.Setup, property string) (*itf.File, error) {
	m, err := c.Load(setup)
	if err != nil {
		return nil, err
	}
	if err := behaviour.CheckProperty(m, property); err != nil {
		return nil, err
	}
	var options model.Options
	if property != graph.Deadlock {
		options.Only = []string{property}
	}
	result := m.Check(ctx, options)
	if err := behaviour.SearchError(ctx, result); err != nil || result.Verdict == model.OK {
		return nil, err
	}
	if broken := behaviour.Broken(result); broken != property {
		return nil, verdict.InputErrorf("the search for %s in %s ended at %s", property, setup.Config, broken)
	}
	return c.File(setup, property, result.Trace), nil
}

// Attach gives a check the files of its replay, if it has one, which is a behaviour of this setup.
func (c *Catalog) Attach(check *verdict.Check, setup manifest.Setup) {
	if r := check.Replay; r != nil && r.Behaviour != nil {
		check.Files = map[string][]byte{save.Trace: itf.Marshal(c.File(setup, r.Property, r.Behaviour)), save.Log: []byte(r.Log)}
	}
}
