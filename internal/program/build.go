package program

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/instrument"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/snapshot"
)

// ErrCompile marks the error of a build that the go command refused.
var ErrCompile = errors.New("the code does not compile")

// Source says what a program is built from. The zero Source is the working tree.
type Source struct {
	// Files, if not nil, is the whole project: each file's place on disk, by its name.
	Files map[string]string
	// Race builds with the race detector.
	Race bool
	// Cover lists the import paths of the packages whose statements are counted, for [Program.Coverage].
	Cover []string
}

// tagsHint ends the error for a test that was not found.
const tagsHint = "if the test is behind a build tag, give --tags"

// Unchanged returns the program that has the target's systems as they are: a build of its test, or else the running executable.
func (w *Workspace) Unchanged(ctx context.Context) (*Program, error) {
	if w.Target.Test != "" {
		return w.BuildUnchanged(ctx)
	}
	return w.SelfOrInstrumented(ctx)
}

// SelfOrInstrumented returns the running executable, or a build of its source if there are schedules to explore.
func (w *Workspace) SelfOrInstrumented(ctx context.Context) (*Program, error) {
	if !w.Target.Explore {
		return w.Self(), nil
	}
	if info, ok := debug.ReadBuildInfo(); ok && w.Target.Package == "" {
		w.Target.Package = info.Path
	}
	p, err := w.instrumentIfWanted(ctx, w.Self())
	if err != nil {
		return nil, err
	}
	p.heard = true
	return p, nil
}

// BuildUnchanged builds the working tree. What that program prints goes to the target's Progress.
func (w *Workspace) BuildUnchanged(ctx context.Context) (*Program, error) {
	p, err := w.Build(ctx, Source{})
	if err != nil {
		return nil, err
	}
	p.heard = true
	return p, nil
}

// Build compiles the target's program, with the scheduler if one of its systems wants that.
func (w *Workspace) Build(ctx context.Context, source Source) (*Program, error) {
	tool, decided := w.scheduler.chosen()
	p, err := w.build(ctx, source, tool)
	if err != nil || decided {
		return p, err
	}
	return w.instrumentIfWanted(ctx, p)
}

func (w *Workspace) build(ctx context.Context, source Source, tool *instrument.Tool) (*Program, error) {
	dir, err := sharedFolder(w.Scratch, "build")
	if err != nil {
		return nil, err
	}
	// The suffix is needed on Windows, and harmless elsewhere.
	p := &Program{Source: source, workspace: w, target: w.Target, dir: dir, binary: filepath.Join(dir, "program.exe"), tool: tool}
	if first := w.firstBuilt.Load(); first != nil {
		_ = os.Link(*first, p.binary) // the go command does not link again what is up to date
	}
	if err := p.compile(ctx, w.Target.Dir, w.Target.Package, w.Target.Test != "", p.binary); err != nil {
		p.Remove()
		return nil, err
	}
	if _, err := os.Stat(p.binary); err != nil {
		p.Remove()
		return nil, fmt.Errorf("%s has no tests; %s", w.Target.Package, tagsHint)
	}
	w.firstBuilt.CompareAndSwap(nil, &p.binary)
	return p, nil
}

// compile builds a package, or its tests, from the program's source. Nothing else runs go build or go test.
// dir is the root of the package's module in the working tree.
func (p *Program) compile(ctx context.Context, dir, pkg string, tests bool, binary string) error {
	args := []string{"build"}
	if tests {
		args = []string{"test", "-c", "-vet=off"}
	}
	switch {
	case p.tool != nil && binary == p.binary: // a library's own tests do not import the scheduler
		args = append(args, p.tool.Flags(p.Source.Race)...)
	case p.Source.Race:
		args = append(args, "-race")
	}
	args = append(args, p.coverFlags()...)
	cmd, err := p.goCommand(ctx, dir, pkg, append(args, "-ldflags=-s -w", "-o", binary)...)
	if err != nil {
		return err
	}
	_, err = child.Output(cmd)
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("%w:\n%w", ErrCompile, err)
		if strings.Contains(err.Error(), "build constraints exclude all Go files") {
			err = fmt.Errorf("%w\n%s", err, tagsHint)
		}
	}
	return cmp.Or(ctx.Err(), err)
}

// goCommand prepares the go command to work on a package of the program's source.
func (p *Program) goCommand(ctx context.Context, dir, pkg string, args ...string) (*exec.Cmd, error) {
	overlay, err := p.writeOverlay()
	if err != nil {
		return nil, err
	}
	if p.target.Tags != "" { // otherwise those in GOFLAGS count
		args = append(args, "-tags="+p.target.Tags)
	}
	cmd := child.Command(ctx, "go", append(args, "-buildvcs=false", "-overlay", overlay, pkg)...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOTMPDIR="+p.dir)
	return cmd, nil
}

// compileFolder is compile for the package in a folder of the working tree, which may belong to another module than the target.
func (p *Program) compileFolder(ctx context.Context, folder string, tests bool, binary string) error {
	owner, _ := module.Around(folder) // without one, the go command says so
	return p.compile(ctx, owner.Dir, "./"+owner.Name(folder), tests, binary)
}

// writeOverlay makes the go command see the source's files in the working tree's place.
// Building there keeps the build cache warm, and relative paths in go.mod right.
func (p *Program) writeOverlay() (name string, err error) {
	replace := map[string]string{}
	if p.Source.Files != nil {
		present, err := p.workspace.workingTree()
		if err != nil {
			return "", err
		}
		for name, onDisk := range present {
			if !strings.HasPrefix(path.Base(name), "go.work") { // a workspace is often left out of git
				replace[onDisk] = "" // deleted, unless the source has it
			}
		}
	}
	for name, path := range p.Source.Files {
		replace[filepath.Join(p.target.Dir, name)] = path
	}
	maps.DeleteFunc(replace, func(original, path string) bool { return original == path })
	data, _ := json.Marshal(struct{ Replace map[string]string }{replace}) // strings always encode
	name = filepath.Join(p.dir, "overlay.json")
	return name, os.WriteFile(name, data, 0o644)
}

// workingTree returns the working tree's files, as [Source.Files] has them.
func (w *Workspace) workingTree() (map[string]string, error) {
	names, err := snapshot.List(w.root, w.ownFolders()...)
	files := map[string]string{}
	for _, name := range names {
		onDisk := filepath.Join(w.root, name)
		files[w.tree().Name(onDisk)] = onDisk
	}
	return files, err
}
