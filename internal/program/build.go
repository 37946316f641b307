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
	"path/filepath"

	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/snapshot"
)

// ErrCompile marks the error of a build that the go command refused.
var ErrCompile = errors.New("the patched code does not compile")

// Source says what a program is built from. The zero Source is the working tree.
type Source struct {
	// Files, if not nil, is the whole module: each file's place on disk, by its name.
	Files map[string]string
	// Race builds with the race detector.
	Race bool
}

// Build compiles the target's program.
func (w *Workspace) Build(ctx context.Context, source Source) (*Program, error) {
	dir, err := sharedFolder(w.Scratch, "build")
	if err != nil {
		return nil, err
	}
	// The suffix is needed on Windows, and harmless elsewhere.
	p := &Program{Source: source, workspace: w, target: w.Target, dir: dir, binary: filepath.Join(dir, "program.exe")}
	if first := w.firstBuilt.Load(); first != nil {
		_ = os.Link(*first, p.binary) // the go command does not link again what is up to date
	}
	if err := p.compile(ctx, w.Target.Package, w.Target.Test != "", p.binary); err != nil {
		p.Remove()
		return nil, err
	}
	w.firstBuilt.CompareAndSwap(nil, &p.binary)
	return p, nil
}

// compile builds a package, or its tests, from the program's source.
func (p *Program) compile(ctx context.Context, pkg string, tests bool, binary string) error {
	overlay, err := p.writeOverlay()
	if err != nil {
		return err
	}
	args := []string{"build"}
	if tests {
		args = []string{"test", "-c", "-vet=off"}
	}
	if p.Source.Race {
		args = append(args, "-race")
	}
	cmd := child.Command(ctx, "go", append(args, "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlay, "-o", binary, pkg)...)
	cmd.Dir = p.target.Dir
	cmd.Env = append(cmd.Environ(), "GOTMPDIR="+p.dir)
	_, err = child.Output(cmd)
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("%w:\n%w", ErrCompile, err)
	}
	return cmp.Or(ctx.Err(), err)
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
		for _, path := range present {
			replace[path] = "" // deleted, unless the source has it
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
	names, err := snapshot.List(w.Target.Dir, w.ownFolders()...)
	files := map[string]string{}
	for _, name := range names {
		files[name] = filepath.Join(w.Target.Dir, name)
	}
	return files, err
}
