// Package program runs a system's code in a child process, where its crash is a result like any other.
//
// A [Program] is the running executable, or one that a [Workspace] has built from source: as it is, with
// safeguards taken out, or from other files. The child calls [Serve], which hands each request to package suite.
package program

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/snapshot"
)

// Workspace is a target with a temporary folder.
type Workspace struct {
	Target  checker.Target
	Scratch string

	codeRoot    string // see [module.Tree.ProjectRoot]
	root        string // of all that is copied: codeRoot, or above it after [Workspace.TakeInSpecs]
	firstBuilt  atomic.Pointer[string]
	scheduler   scheduler
	saidSkipped sync.Once
}

// Open makes a workspace. Close it afterwards.
func Open(target checker.Target) (w *Workspace, err error) {
	w = &Workspace{Target: target}
	if target.Dir != "" {
		w.Target.Dir = module.At(target.Dir).Dir // absolute
		w.codeRoot = w.tree().ProjectRoot()
		w.root = w.codeRoot
	}
	w.Scratch, err = sharedFolder("", "lockstep-")
	return w, err
}

// OpenSource is Open for a workspace that is sure to build.
func OpenSource(ctx context.Context, target checker.Target) (*Workspace, error) {
	w, err := Open(target)
	if err != nil {
		return nil, err
	}
	if err := w.needSource(ctx); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// needSource fetches this program's own source, if the target names no module.
func (w *Workspace) needSource(ctx context.Context) error {
	if w.Target.Dir != "" {
		return nil
	}
	w.Target.Dir = filepath.Join(w.Scratch, "module")
	w.codeRoot = w.Target.Dir
	w.root = w.Target.Dir
	return fetchOwnSource(ctx, w.Target.Dir)
}

// Close removes all that the workspace and its programs wrote, but for failures.
func (w *Workspace) Close() { _ = os.RemoveAll(w.Scratch) }

// Say tells the user what is going on.
func (w *Workspace) Say(format string, args ...any) {
	if w.Target.Progress != nil {
		fmt.Fprintf(w.Target.Progress, format+"\n", args...)
	}
}

// AuditFolder returns a folder for an audit's failures, or "" if they are not saved.
func (w *Workspace) AuditFolder(name string) string {
	if w.Target.Out == "" {
		return ""
	}
	return filepath.Join(w.Target.Out, "audit", name)
}

// Freeze copies the working tree into a folder of the workspace.
func (w *Workspace) Freeze(name string) (snapshot.Snapshot, error) {
	copied, err := snapshot.Copy(w.root, filepath.Join(w.Scratch, name), w.ownFolders()...)
	return copied.From(w.inside()), err
}

// Repository returns the git repository of the working tree.
func (w *Workspace) Repository() snapshot.Repository {
	return snapshot.Repository{Dir: w.root, Scratch: w.Scratch}
}

// CheckOut copies the project, as it is in a commit, into a folder of the workspace.
func (w *Workspace) CheckOut(ctx context.Context, commit, name string) (snapshot.Snapshot, error) {
	copied, err := w.Repository().CheckOut(ctx, commit, filepath.Join(w.Scratch, name))
	return copied.From(w.inside()), err
}

func (w *Workspace) tree() module.Tree { return module.At(w.Target.Dir) }

// inside returns the module's path from the project's root.
func (w *Workspace) inside() string { return module.At(w.root).Name(w.Target.Dir) }

// ownFolders lists those that may be inside the working tree, and are no part of it.
func (w *Workspace) ownFolders() []string {
	if w.Target.Out == "" {
		return []string{w.Scratch}
	}
	failures, _ := filepath.Abs(w.AuditFolder(""))
	return []string{w.Scratch, failures}
}

// sharedFolder is os.MkdirTemp for a folder that a server, which may run as another user, must be able to pass through.
func sharedFolder(parent, prefix string) (string, error) {
	dir, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o711)
}

// fetchOwnSource copies the source of a program that was installed by version into dir, which must not exist.
func fetchOwnSource(ctx context.Context, dir string) error {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Sum == "" {
		return errors.New("a patched build needs the source: run this inside a checkout")
	}
	cmd := child.Command(ctx, "go", "mod", "download", "-json", info.Main.Path+"@"+info.Main.Version)
	cmd.Dir = filepath.Dir(dir)
	listing, err := child.Output(cmd)
	var fetched struct{ Dir, Sum, Error string }
	if json.Unmarshal([]byte(listing), &fetched) == nil && fetched.Error != "" {
		err = errors.New(fetched.Error)
	}
	if err != nil {
		return fmt.Errorf("fetching the source for a patched build: %w", err)
	}
	if fetched.Sum != info.Main.Sum {
		return fmt.Errorf("the source of %s is not what this program was built from", info.Main.Version)
	}
	return os.CopyFS(dir, os.DirFS(fetched.Dir))
}
