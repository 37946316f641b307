// Package catalog reads one system's files: its manifest, its models with any
// safeguards switched off, and its traces. It runs none of the system's code.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/memo"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Catalog is a system's files. It is safe for concurrent use.
type Catalog struct {
	Manifest *manifest.Manifest
	Tree     module.Tree

	models memo.Map[*model.Model]
}

// Open reads the manifest of the named system. Errors here and below are a
// [verdict.InputError], unless they are an interrupt or wrap [verdict.ErrIncomplete].
func Open(tree module.Tree, system, manifestPath string) (*Catalog, error) {
	m, err := manifest.Read(tree, manifestPath)
	if err != nil {
		return nil, err
	}
	if m.System != system {
		return nil, verdict.InputErrorf("%s is the manifest of %s, not of %q", manifestPath, m.System, system)
	}
	return &Catalog{Manifest: m, Tree: tree}, nil
}

// System is the system's name.
func (c *Catalog) System() string { return c.Manifest.System }

// ModuleFolders returns the manifest's folders of modules, on disk.
func (c *Catalog) ModuleFolders() []string { return lists.Map(c.Manifest.Modules, c.Tree.OnDisk) }

// Load returns a model with exactly the setup's safeguards off, whatever its
// configuration says. A Config that is an absolute path is read from disk.
func (c *Catalog) Load(setup manifest.Setup) (*model.Model, error) {
	switches, err := c.switches(setup)
	if err != nil {
		return nil, err
	}
	return c.load(setup, switches)
}

// LoadAsWritten returns a model with the safeguards that its configuration sets.
func (c *Catalog) LoadAsWritten(setup manifest.Setup) (*model.Model, error) {
	return c.load(setup, nil)
}

// Forget lets go of the models that have been loaded. Each takes megabytes, and a system may have a hundred.
func (c *Catalog) Forget() { c.models.Clear() }

// SwitchedOff lists the safeguards that are FALSE in a model.
func (c *Catalog) SwitchedOff(m *model.Model) []string {
	return lists.Where(c.Manifest.SafeguardNames(), func(name string) bool { return m.Constants()[name].Equal(tla.Bool(false)) })
}

// Names lists the actions and the variables of all the system's models. If some cannot be read, it still lists those of the others.
func (c *Catalog) Names() (actions, variables []string, err error) {
	for _, setup := range c.Manifest.Setups() {
		m, loadErr := c.Load(setup)
		if loadErr != nil {
			err = cmp.Or(err, loadErr)
			continue
		}
		actions = append(actions, behaviour.Actions(m)...)
		variables = append(variables, m.Variables()...)
	}
	return lists.Distinct(actions), lists.Distinct(variables), err
}

// Graph returns a model's graph, in which no action is internal.
func (c *Catalog) Graph(ctx context.Context, setup manifest.Setup) (*graph.Graph, error) {
	m, err := c.Load(setup)
	if err != nil {
		return nil, err
	}
	return behaviour.Graph(ctx, m, checker.Internal{})
}

// switches returns the safeguards' constants that a setup wants otherwise than its configuration has them.
func (c *Catalog) switches(setup manifest.Setup) (map[string]string, error) {
	if err := c.Manifest.CheckSafeguards(setup.Without); err != nil {
		return nil, err
	}
	m, err := c.LoadAsWritten(setup)
	if err != nil {
		return nil, err
	}
	switches := map[string]string{}
	for _, name := range c.Manifest.SafeguardNames() {
		wanted := !slices.Contains(setup.Without, name)
		if written, declared := m.Constants()[name]; declared && written.Bool() != wanted {
			switches[name] = tla.Bool(wanted).String()
		}
	}
	return switches, nil
}

func (c *Catalog) load(setup manifest.Setup, switches map[string]string) (*model.Model, error) {
	key := fmt.Sprint(setup.Spec, " ", setup.Config, switches)
	return c.models.Get(key, func() (*model.Model, error) { return c.parse(setup, switches) })
}

func (c *Catalog) parse(setup manifest.Setup, switches map[string]string) (*model.Model, error) {
	source := model.Source{FS: c.Tree.FS, Spec: setup.Spec, Config: setup.Config, Lib: c.ModuleFolders(), Constants: switches}
	if filepath.IsAbs(setup.Config) {
		text, err := os.ReadFile(setup.Config)
		if err != nil {
			return nil, &verdict.InputError{Err: err}
		}
		source.ConfigText = string(text)
	}
	m, err := model.Load(source)
	const hint = "add a folder with --lib"
	if err != nil && strings.Contains(err.Error(), hint) {
		return nil, verdict.InputErrorf("%s", strings.ReplaceAll(err.Error(), hint, `add a folder to the manifest's "modules"`))
	}
	return m, behaviour.ModelError(err)
}
