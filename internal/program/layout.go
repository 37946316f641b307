package program

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
)

// Catalogs opens the files of the systems that the target names.
func (p *Program) Catalogs(ctx context.Context) ([]*catalog.Catalog, error) {
	systems, err := p.Selected(ctx, p.target.Dir)
	if err != nil {
		return nil, err
	}
	var catalogs []*catalog.Catalog
	for _, system := range systems {
		files, err := p.Catalog(ctx, system, p.target.Dir)
		if err != nil {
			return nil, err
		}
		catalogs = append(catalogs, files)
	}
	return catalogs, nil
}

// Catalog opens a system's files in the target's module, or in a copy of it. It refuses a library that
// the program is not built from, since a change to that would pass without ever having run.
func (p *Program) Catalog(ctx context.Context, system System, dir string) (*catalog.Catalog, error) {
	if dir != p.target.Dir {
		if outside := p.workspace.filesOutside(system); len(outside) > 0 {
			return nil, verdict.InputErrorf("%s needs %s, which cannot be copied with the code: keep both in one git repository", system.Name, outside[0])
		}
	}
	files, err := catalog.Open(module.At(dir), system.Name, system.Manifest)
	if err != nil {
		return nil, err
	}
	if err := p.checkLibrary(ctx, files.Manifest); err != nil {
		return nil, verdict.InputErrorf("%s: %w", system.Manifest, err)
	}
	return files, nil
}

// TakeInSpecs makes the workspace's copies hold the systems' specs and traces, where the repository
// has those outside the code's folders. Only the test can say where they are, so it may be built for that.
func (w *Workspace) TakeInSpecs(ctx context.Context) {
	repository, found := w.tree().Repository()
	if w.Target.Test == "" || !found || repository == w.root {
		return
	}
	p, err := w.Build(ctx, Source{})
	if err != nil {
		return // a revision may build all the same, and whoever builds this reports it
	}
	systems, _ := p.Systems(ctx, w.Target.Dir) // likewise
	for _, system := range systems {
		for _, name := range w.filesOutside(system) {
			if module.Holds(repository, name) {
				w.root = module.Widened(w.root, name)
			}
		}
	}
}

// filesOutside lists those of a system's files in the working tree that the workspace's copies lack.
func (w *Workspace) filesOutside(system System) []string {
	names := []string{system.Manifest}
	if m, err := manifest.Read(w.tree(), system.Manifest); err == nil { // a revision may have another
		names = slices.Concat(names, m.Modules, []string{m.Traces, m.Patches})
		for _, setup := range m.Setups() {
			names = append(names, setup.Spec, setup.Config)
		}
	}
	return lists.Where(lists.Map(names, w.tree().OnDisk), func(name string) bool { return !module.Holds(w.root, name) })
}

// PatchRoot returns the folder of the working tree in which the paths of a system's patches start:
// the module's root, or the project's if the library is outside the module.
func (w *Workspace) PatchRoot(m *manifest.Manifest) string {
	if m.HasOutsideLibrary() {
		return w.codeRoot
	}
	return w.Target.Dir
}
