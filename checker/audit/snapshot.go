package audit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/patch"
)

// snapshot is a copy of the module: a digest of each file, by its path with slashes.
type snapshot struct {
	dir   string
	files map[string][sha256.Size]byte
}

func (s snapshot) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

// changedFrom lists the files that differ, or that only one side has.
func (s snapshot) changedFrom(base snapshot) []string {
	both := maps.Clone(s.files)
	maps.Copy(both, base.files)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool { return s.files[name] == base.files[name] })
}

// walk visits a module's files, and follows links to files. It leaves out what no build or check reads.
func (w *workspace) walk(root string, visit func(name, path string) error) error {
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, filepath.FromSlash(name))
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules" || path == w.scratch || w.Out != "" && path == filepath.Join(w.Out, "audit")) {
			return fs.SkipDir
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || entry.Name() == ".git" {
			return nil
		}
		return visit(name, path)
	})
}

func (w *workspace) read(dir string) (snapshot, error) {
	s := snapshot{dir, map[string][sha256.Size]byte{}}
	return s, w.walk(dir, func(name, path string) error {
		data, err := os.ReadFile(path)
		s.files[name] = sha256.Sum256(data)
		return err
	})
}

func (w *workspace) copy(from, to string) error {
	return w.walk(from, func(name, path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		copied := filepath.Join(to, filepath.FromSlash(name))
		return cmp.Or(writeFile(copied, data), os.Chmod(copied, info.Mode()|0o200)) // a driver may run a script
	})
}

// overlay makes the go command see other files in the working tree's place: each from the snapshot that
// source names. Building there keeps the build cache warm, and relative paths in go.mod right.
func (w *workspace) overlay(source func(name string) snapshot, among ...snapshot) (map[string]string, error) {
	replace := map[string]string{}
	err := w.walk(w.Dir, func(_, path string) error {
		replace[path] = ""
		return nil
	})
	for _, s := range among {
		for name := range s.files {
			if _, has := source(name).files[name]; has {
				replace[filepath.Join(w.Dir, filepath.FromSlash(name))] = source(name).path(name)
			}
		}
	}
	return replace, err
}

// sides copies the module as it is before and after a change.
func (w *workspace) sides(ctx context.Context, o ChangeOptions) (before, after snapshot, err error) {
	beforeDir, afterDir := filepath.Join(w.scratch, "before"), filepath.Join(w.scratch, "after")
	if o.Patch != "" {
		err = w.applyPatch(ctx, o.Patch, beforeDir, afterDir)
	} else {
		err = w.checkOutChange(ctx, o, beforeDir, afterDir)
	}
	if err == nil {
		before, err = w.read(beforeDir)
	}
	if err == nil {
		after, err = w.read(afterDir)
	}
	return before, after, err
}

func (w *workspace) applyPatch(ctx context.Context, name, before, after string) error {
	p, err := patch.Read(name)
	if err != nil {
		return err
	}
	if err := cmp.Or(w.copy(w.Dir, before), w.copy(before, after)); err != nil {
		return err
	}
	return p.Apply(ctx, after)
}

func (w *workspace) checkOutChange(ctx context.Context, o ChangeOptions, before, after string) error {
	prefix, err := w.git(ctx, w.Dir, "rev-parse", "--show-prefix")
	if err != nil {
		return fmt.Errorf("a revision needs git and a repository: %w", err)
	}
	rev, err := w.commit(ctx, o.Rev)
	if err != nil {
		return err
	}
	base, err := w.mergeBase(ctx, rev, o)
	if err != nil {
		return err
	}
	w.say("judging %.12s from the merge base %.12s", rev, base)
	top, err := w.git(ctx, w.Dir, "rev-parse", "--show-toplevel")
	for dir, commit := range map[string]string{before: base, after: rev} {
		if err == nil {
			_, err = w.git(ctx, top, "read-tree", commit+":"+prefix)
		}
		if err == nil {
			_, err = w.git(ctx, top, "checkout-index", "--all", "--ignore-skip-worktree-bits", "--prefix="+filepath.ToSlash(dir)+"/")
		}
	}
	return err
}

func (w *workspace) commit(ctx context.Context, rev string) (string, error) {
	id, err := w.git(ctx, w.Dir, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("unknown revision %q", rev))
	}
	return id, nil
}

// mergeBase compares with what is checked out or, if that has the revision already, with the main branch.
func (w *workspace) mergeBase(ctx context.Context, rev string, o ChangeOptions) (string, error) {
	candidates := []string{"HEAD", "main", "master", "origin/HEAD", "origin/main", "origin/master"}
	if o.Base != "" {
		candidates = []string{o.Base}
	}
	for _, candidate := range candidates {
		other, err := w.commit(ctx, candidate)
		if err != nil && o.Base != "" {
			return "", err
		} else if err != nil {
			continue
		}
		base, err := w.git(ctx, w.Dir, "merge-base", other, rev)
		if err != nil {
			return "", fmt.Errorf("%s and %s have no common history here; a shallow clone needs more of it", o.Rev, candidate)
		} else if base != rev {
			return base, nil
		}
	}
	return "", fmt.Errorf("%s is already part of %s, so there is no change to judge; name an earlier base, such as %[1]s~1", o.Rev, candidates[0])
}

// git uses an index of its own, so that it leaves the user's alone.
func (w *workspace) git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_INDEX_FILE="+filepath.Join(w.scratch, "index"))
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return strings.TrimSpace(string(out)), err
}
