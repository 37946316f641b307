package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/snapshot"
)

const patchSuffix = ".patch"

// BuildWithout builds a source without exactly these safeguards, by the patches that a catalog has.
// The program uses the real back end if their loss shows only there. The error is bad input: a patch
// is missing, leaves the library, does not apply, changes nothing or does not compile.
func (w *Workspace) BuildWithout(ctx context.Context, source Source, files *catalog.Catalog, without []string) (*Program, error) {
	if err := files.Manifest.CheckSafeguards(without); err != nil {
		return nil, err
	}
	if err := w.needSource(ctx); err != nil {
		return nil, err
	}
	without = lists.Distinct(without)
	patched, err := w.takeOut(ctx, source, files, without)
	if err != nil {
		if errors.Is(err, patch.ErrMisfit) {
			err = fmt.Errorf("%w\npaths in a patch start at %s; after a change to the code, `lockstep patches` refreshes it", err, w.PatchRoot(files.Manifest))
		}
		return nil, cmp.Or(ctx.Err(), err)
	}
	p, err := w.Build(ctx, patched)
	if err != nil {
		return nil, err
	}
	p.lacks = without
	return p.OnRealIf(files.Manifest.NeedsReal(without)), nil
}

// takeOut returns the source with patched copies in place of some of its files.
func (w *Workspace) takeOut(ctx context.Context, source Source, files *catalog.Catalog, without []string) (_ Source, err error) {
	if source.Files == nil {
		if source.Files, err = w.workingTree(); err != nil {
			return source, err
		}
	}
	source.Files = maps.Clone(source.Files)
	copies, err := os.MkdirTemp(w.Scratch, "patched")
	if err != nil {
		return source, err
	}
	m := files.Manifest
	folder := filepath.Join(cmp.Or(files.Tree.Dir, w.Target.Dir), m.Patches)
	var problems []error
	for _, name := range patchNames(folder, without) {
		p, err := patch.Read(filepath.Join(folder, name))
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w\ntake the safeguard out of the code, and save `git diff` in %s as that file", err, w.PatchRoot(m))
		}
		if err == nil {
			p.Name = path.Join(m.Patches, name)
			err = w.apply(ctx, p, m, source.Files, copies)
		}
		problems = append(problems, err)
	}
	return source, errors.Join(problems...)
}

// PatchFiles names a system's patches: one for each safeguard, whether it exists or not, and the joint ones.
func PatchFiles(files *catalog.Catalog) []string {
	own := lists.Map(files.Manifest.SafeguardNames(), patchOf)
	return append(own, jointPatches(files.Tree.OnDisk(files.Manifest.Patches))...)
}

func patchOf(safeguard string) string { return safeguard + patchSuffix }

// RemovedBy names the safeguards that a patch takes out, which its file's name tells.
func RemovedBy(file string) []string {
	return strings.Split(strings.TrimSuffix(file, patchSuffix), "+")
}

// TryPatch returns why a patch does not apply to the working tree, or leaves a package that it touches unable to compile.
func (w *Workspace) TryPatch(ctx context.Context, m *manifest.Manifest, p patch.Patch) error {
	files, err := w.workingTree()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(w.Scratch, "tried")
	if err != nil {
		return err
	}
	patched := &Program{Source: Source{Files: files}, workspace: w, target: w.Target, dir: dir}
	defer patched.Remove()
	if err := w.apply(ctx, p, m, files, filepath.Join(dir, "patched")); err != nil {
		return err
	}
	touched, err := p.Files(ctx)
	if err != nil {
		return err
	}
	for _, folder := range lists.Distinct(lists.Map(lists.Where(touched, snapshot.IsSource), path.Dir)) {
		// From the target's module, so that what its build has compiled is used again.
		if err := patched.compile(ctx, w.Target.Dir, filepath.Join(w.PatchRoot(m), folder), false, os.DevNull); err != nil {
			return err
		}
	}
	return nil
}

// Misfits lists a system's patches that do not apply to a copy of the project.
func (w *Workspace) Misfits(ctx context.Context, files *catalog.Catalog, tree snapshot.Snapshot) []string {
	copies := filepath.Join(w.Scratch, "misfits")
	return lists.Where(PatchFiles(files), func(name string) bool {
		defer os.RemoveAll(copies)
		p, err := patch.Read(files.Tree.OnDisk(path.Join(files.Manifest.Patches, name)))
		return err == nil && w.apply(ctx, p, files.Manifest, tree.Files(), copies) != nil
	})
}

// jointPatches lists the patches that take out several safeguards at once, such as A+B.patch, the largest first.
func jointPatches(folder string) []string {
	entries, _ := os.ReadDir(folder) // a missing patch is named when it is read
	names := lists.Where(lists.Map(entries, fs.DirEntry.Name), func(name string) bool {
		return strings.HasSuffix(name, patchSuffix) && len(RemovedBy(name)) > 1
	})
	slices.SortStableFunc(names, func(a, b string) int { return len(RemovedBy(b)) - len(RemovedBy(a)) })
	return names
}

// PatchesFor names the patches that take exactly these safeguards out.
func PatchesFor(files *catalog.Catalog, without []string) []string {
	return patchNames(files.Tree.OnDisk(files.Manifest.Patches), lists.Distinct(without))
}

// patchNames prefers a joint patch, since those of its safeguards may overlap.
func patchNames(folder string, without []string) []string {
	var names []string
	remaining := without
	for _, name := range append(jointPatches(folder), lists.Map(without, patchOf)...) {
		removes := RemovedBy(name)
		if len(lists.Without(removes, remaining)) == 0 {
			remaining = lists.Without(remaining, removes)
			names = append(names, name)
		}
	}
	return names
}

// apply copies the files that a patch touches into a folder, patches them there, and points files at the copies.
func (w *Workspace) apply(ctx context.Context, p patch.Patch, m *manifest.Manifest, files map[string]string, copies string) error {
	touched, err := p.Files(ctx)
	if err != nil {
		return err
	}
	nameOf := func(inPatch string) string { return w.tree().Name(filepath.Join(w.PatchRoot(m), inPatch)) }
	for _, inPatch := range touched {
		name := nameOf(inPatch)
		if !m.InLibrary(name) {
			return fmt.Errorf("%s touches %s, but a safeguard's patch may touch only the library (%s)", p.Name, name, lists.Join(m.Library))
		}
		if files[name] == "" {
			continue // the patch creates it
		}
		text, err := patch.ReadText(files[name])
		if err != nil {
			return err
		}
		if err := save.File(filepath.Join(copies, inPatch), text); err != nil {
			return err
		}
	}
	if err := p.Apply(ctx, copies); err != nil {
		return err
	}
	for _, inPatch := range touched {
		name := nameOf(inPatch)
		files[name] = filepath.Join(copies, inPatch)
		if _, err := os.Stat(files[name]); err != nil {
			delete(files, name) // the patch deleted it
		}
	}
	return nil
}
