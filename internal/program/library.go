package program

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
)

// checkLibrary fails unless a change to the library's files, in a copy of the project, reaches the program that is built from that copy.
func (p *Program) checkLibrary(ctx context.Context, m *manifest.Manifest) error {
	w := p.workspace
	for _, entry := range inOtherModules(w.tree(), m) {
		onDisk := w.tree().OnDisk(entry)
		imported, err := p.checkBuiltFrom(ctx, entry)
		switch {
		case err != nil:
			return err
		case !imported && module.LeadsOut(entry):
			return fmt.Errorf("%s imports nothing of the library %s", w.Target.Test, entry)
		case !module.Holds(w.codeRoot, onDisk):
			return fmt.Errorf("the library %s is outside the project at %s: keep it in the same git repository as the test", entry, w.codeRoot)
		case isBehindLink(w.codeRoot, onDisk):
			return fmt.Errorf("the library %s is reached through a symbolic link: name its own folder, here and in go.mod or go.work", entry)
		}
	}
	return nil
}

// CheckOwnBuild refuses to let the running test vouch for a library of which it has another version,
// as it does when go mod tidy has fetched the published one. Without the go command it cannot tell.
func CheckOwnBuild(ctx context.Context, target checker.Target, m *manifest.Manifest) error {
	entries := inOtherModules(module.At(target.Dir), m)
	if len(entries) == 0 {
		return nil
	}
	w, err := Open(target)
	if err != nil {
		return err
	}
	defer w.Close()
	for _, entry := range entries {
		if _, err := w.Self().checkBuiltFrom(ctx, entry); err != nil && !errors.Is(err, exec.ErrNotFound) {
			return err
		}
	}
	return nil
}

// inOtherModules lists the library's entries that are no part of the test's module, so that the go command may take them from elsewhere.
func inOtherModules(tree module.Tree, m *manifest.Manifest) []string {
	return lists.Where(m.Library, func(entry string) bool {
		owner, found := module.Around(tree.OnDisk(entry))
		return !found || owner.Dir != tree.Dir
	})
}

// isBehindLink reports whether the way from a folder to something in it has a symbolic link.
func isBehindLink(root, name string) bool {
	realRoot, errRoot := filepath.EvalSymlinks(root)
	realName, err := filepath.EvalSymlinks(name)
	return errRoot == nil && err == nil && module.At(realRoot).Name(realName) != module.At(root).Name(name)
}

// checkBuiltFrom fails if the program takes a part of the library, which is in another module, from some other place.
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
	for _, path := range slices.Sorted(maps.Keys(built)) {
		// Another name for the same folder will not do, as the go command lays changed files over the working tree by name.
		// A vendored module has no folder.
		if own, has := ownFolder(owner, tree.OnDisk(entry), path); has && own != built[path] && path != tree.Path() {
			return true, fmt.Errorf("the library %s is not what %s is built from\nthere must be no vendor folder, and a go.work must use it or go.mod have: replace %s => %s",
				entry, p.target.Test, path, tree.AsReplacement(own))
		}
	}
	_, imported = built[owner.Path()]
	return imported, nil
}

// ownFolder returns where a library keeps the module with some import path: its own,
// one that its go.mod replaces with a folder, or one that is nested in the library's entry.
func ownFolder(library module.Tree, entry, path string) (dir string, found bool) {
	if path == library.Path() {
		return library.Dir, true
	}
	for _, r := range library.Replacements() {
		if r.Old.Path == path && r.Old.Version == "" && path != module.Lockstep && modfile.IsDirectoryPath(r.New.Path) {
			return filepath.Clean(r.New.Path), true
		}
	}
	below, isBelow := strings.CutPrefix(path, library.Path()+"/")
	nested := module.At(library.OnDisk(below))
	return nested.Dir, isBelow && module.Holds(entry, nested.Dir) && nested.Path() == path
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
