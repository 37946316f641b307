// Package scaffold writes the first manifest and driver of a user's system.
package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
	gomodule "golang.org/x/mod/module"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/snapshot"
	"github.com/lockstep/lockstep/model"
)

const manifestFile = "manifest.json"

// Options says what to write. Paths are from the working directory.
type Options struct {
	Source model.Source
	// Name is the system's; the default is the spec's, in lower case.
	Name string
	// Harness, if not empty, is a folder for the files, which becomes a module of its own. Otherwise they go into the working directory.
	Harness string
	// Library lists the code. The default is the package in the working directory, or else the module around the files.
	Library []string
}

// Written is what [Write] has made.
type Written struct {
	System string   `json:"system"`
	Test   string   `json:"test"` // as --test takes it
	Files  []string `json:"files"`
	// Toured says that the model is small enough for the code to take its every transition. Otherwise it gets random walks.
	Toured bool `json:"toured"`
}

type file struct {
	name string
	text []byte
}

// Write writes a manifest and a driver test for a model. If one of the files exists it writes none.
func Write(ctx context.Context, m *model.Model, o Options) (*Written, error) {
	system := cmp.Or(o.Name, strings.ToLower(m.Name()))
	if err := manifest.CheckNewNames("system", []string{system}); err != nil {
		return nil, err
	}
	if len(m.Actions()) == 0 {
		return nil, fmt.Errorf("%s has no actions to drive: its configuration must name a SPECIFICATION, or INIT and NEXT", o.Source.Spec)
	}
	tree, err := module.Find()
	if err != nil {
		return nil, fmt.Errorf("%w: run this in the package or module of your code", err)
	}
	home := module.At(cmp.Or(o.Harness, "."))
	var files []file
	if o.Harness != "" {
		goMod, err := harnessModule(tree, home)
		if err != nil {
			return nil, err
		}
		files = append(files, file{"go.mod", goMod})
	}

	d := newDriver(system)
	d.Spec = filepath.Base(o.Source.Spec)
	d.Manifest = manifestFile
	if o.Harness == "" {
		d.Manifest = tree.Name(home.OnDisk(manifestFile))
	}
	if err := refuseExisting(home, append(files, file{name: manifestFile}, file{name: d.File})); err != nil {
		return nil, err
	}
	if o.Harness != "" {
		if err := refuseGoFiles(home); err != nil {
			return nil, err
		}
	}
	hasCode, err := d.join(home.Dir)
	if err != nil {
		return nil, err
	}
	if len(o.Library) == 0 {
		o.Library = []string{defaultLibrary(tree, home, hasCode)}
	}
	seen, err := sampleOf(ctx, m)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w\n`lockstep check` shows the steps that lead there", err))
	}
	d.describe(m, seen)
	source, err := d.source()
	if err != nil {
		return nil, err
	}
	manifestJSON, err := manifestText(system, home, o, seen.whole)
	if err != nil {
		return nil, err
	}
	files = append(files, file{manifestFile, manifestJSON}, file{d.File, source})

	written := &Written{System: system, Test: filepath.ToSlash(cmp.Or(o.Harness, ".")) + ":" + d.Test, Toured: seen.whole}
	for _, f := range files {
		if err := save.File(home.OnDisk(f.name), f.text); err != nil {
			return nil, err
		}
		written.Files = append(written.Files, save.Nearby(home.OnDisk(f.name)))
	}
	return written, nil
}

func refuseExisting(home module.Tree, files []file) error {
	for _, f := range files {
		if _, err := os.Lstat(home.OnDisk(f.name)); err == nil {
			return verdict.InputErrorf("%s exists already, so nothing was written", save.Nearby(home.OnDisk(f.name)))
		}
	}
	return nil
}

// refuseGoFiles keeps a new go.mod from cutting packages, or their tests, out of the module that has them.
func refuseGoFiles(home module.Tree) error {
	names, _ := snapshot.List(home.Dir) // the folder need not exist
	if name, found := lists.Find(names, func(name string) bool { return path.Ext(name) == ".go" }); found {
		return verdict.InputErrorf("--harness would take %s out of its module, so nothing was written: name a new folder", save.Nearby(home.OnDisk(name)))
	}
	return nil
}

// harnessModule returns the go.mod of a harness, which builds the library from the working tree.
func harnessModule(library, home module.Tree) ([]byte, error) {
	inside := library.Name(home.Dir)
	if inside == "." || module.LeadsOut(inside) {
		return nil, errors.New("--harness must name a folder below the module's root")
	}
	name := path.Join(library.Path(), inside)
	if err := gomodule.CheckImportPath(name); err != nil {
		return nil, fmt.Errorf("--harness must name a folder that can end a module's path: %w", err)
	}
	file := &modfile.File{Syntax: &modfile.FileSyntax{}}
	err := errors.Join(file.AddModuleStmt(name), file.AddReplace(library.Path(), "", home.AsReplacement(library.Dir), ""))
	// The go command obeys only the main module's replacements, and the library must be built as it is on its own.
	for _, r := range library.Replacements() {
		if modfile.IsDirectoryPath(r.New.Path) {
			r.New.Path = home.AsReplacement(r.New.Path)
		}
		err = errors.Join(err, file.AddReplace(r.Old.Path, r.Old.Version, r.New.Path, r.New.Version))
	}
	return modfile.Format(file.Syntax), err
}

// defaultLibrary returns the folder of the code that files in home are likely to be about. tree is the working directory's module.
func defaultLibrary(tree, home module.Tree, hasCode bool) string {
	if hasCode {
		return home.Dir
	}
	if outer, nested := module.Around(filepath.Dir(tree.Dir)); nested && home.Dir == tree.Dir {
		return outer.Dir // the user has made the harness's module
	}
	return tree.Dir
}
