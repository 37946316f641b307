package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/child"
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
	w := p.workspace
	for _, entry := range lists.Where(files.Manifest.Library, module.LeadsOut) {
		imported, err := p.checkBuiltFrom(ctx, entry)
		switch {
		case err != nil:
			return nil, verdict.InputErrorf("%s: %w", system.Manifest, err)
		case !imported:
			return nil, verdict.InputErrorf("%s: %s imports nothing of the library %s", system.Manifest, w.Target.Test, entry)
		case !module.Holds(w.codeRoot, w.tree().OnDisk(entry)):
			return nil, verdict.InputErrorf("%s: the library %s is outside the project at %s: keep it in the same git repository as the test", system.Manifest, entry, w.codeRoot)
		}
	}
	return files, nil
}

// CheckOwnBuild refuses to let the running test vouch for a library of which it has another version,
// as it does when go mod tidy has fetched the published one. Without the go command it cannot tell.
func CheckOwnBuild(ctx context.Context, target checker.Target, m *manifest.Manifest) error {
	if !m.HasOutsideLibrary() {
		return nil
	}
	w, err := Open(target)
	if err != nil {
		return err
	}
	defer w.Close()
	for _, entry := range lists.Where(m.Library, module.LeadsOut) {
		if _, err := w.Self().checkBuiltFrom(ctx, entry); err != nil && !errors.Is(err, exec.ErrNotFound) {
			return err
		}
	}
	return nil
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

// checkBuiltFrom fails if the program takes a part of the library, which is outside the module, from some other place.
func (p *Program) checkBuiltFrom(ctx context.Context, entry string) (imported bool, err error) {
	tree := p.workspace.tree()
	owner, found := module.Around(tree.OnDisk(entry))
	if !found {
		return false, fmt.Errorf("the library %s is in no Go module", entry)
	}
	built, err := p.listModules(ctx)
	if err != nil {
		return false, fmt.Errorf("looking for the library %s: %w", entry, err)
	}
	dir, imported := built[owner.Path()]
	wanted, _ := os.Stat(owner.Dir)
	used, _ := os.Stat(dir) // a vendored module has no folder, which is not the same either
	if imported && !os.SameFile(used, wanted) {
		return true, fmt.Errorf("the library %s is not what %s is built from\nthere must be no vendor folder, and a go.work must use it or go.mod have: replace %s => %s",
			entry, p.target.Test, owner.Path(), tree.Name(owner.Dir))
	}
	return imported, nil
}

// listModules asks the go command for the folders of the modules that the program is built from, by their import paths.
func (p *Program) listModules(ctx context.Context) (map[string]string, error) {
	cmd, err := p.goCommand(ctx, p.target.Dir, p.target.Package, "list", "-e", "-deps", "-test", "-f", "{{with .Module}}{{.Path}} {{.Dir}}{{end}}")
	if err != nil {
		return nil, err
	}
	listing, err := child.Output(cmd)
	folders := map[string]string{}
	for line := range strings.SplitSeq(listing, "\n") {
		if path, dir, found := strings.Cut(line, " "); found {
			folders[path] = dir
		}
	}
	return folders, err
}

// PatchRoot returns the folder of the working tree in which the paths of a system's patches start:
// the module's root, or the project's if the library is outside the module.
func (w *Workspace) PatchRoot(m *manifest.Manifest) string {
	if m.HasOutsideLibrary() {
		return w.codeRoot
	}
	return w.Target.Dir
}
