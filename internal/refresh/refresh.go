// Package refresh brings the patches that take safeguards out up to date with the code.
package refresh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/textfile"
)

// Status is what became of a patch.
type Status string

// The statuses.
const (
	Current     Status = "current"     // it applies and compiles as it is
	Refreshed   Status = "refreshed"   // it was merged, and the code with it reproduces its counterexample
	Unconfirmed Status = "unconfirmed" // it was merged, and no counterexample could be played on it
	Stale       Status = "stale"       // it could be refreshed, but nothing was to be written
	Manual      Status = "manual"      // it needs a person, and is left as it was
)

// Result is the verdict on a patch with this status.
func (s Status) Result() verdict.Result {
	switch s {
	case Current, Refreshed:
		return verdict.Pass
	case Unconfirmed:
		return verdict.Incomplete
	}
	return verdict.Fail
}

// Outcome is one patch's.
type Outcome struct {
	System string `json:"system"`
	Path   string `json:"path"` // from the module's root
	Status Status `json:"status"`
	Cause  string `json:"cause,omitempty"`
}

// refresher works on one system's patches. Those that it has merged wait in a folder of drafts, beside copies of the others.
type refresher struct {
	workspace *program.Workspace
	files     *catalog.Catalog
	drafts    string
}

// Patches merges each patch that no longer applies or compiles with what has happened to the code
// since it did. Unless write is set it only says which are stale.
func Patches(ctx context.Context, w *program.Workspace, files *catalog.Catalog, write bool) ([]Outcome, error) {
	if files.Tree.Dir == "" {
		return nil, errors.New("patches can be refreshed only inside a checkout")
	}
	drafts, err := os.MkdirTemp(w.Scratch, "drafts")
	if err != nil {
		return nil, err
	}
	r := &refresher{w, files, drafts}
	var outcomes []Outcome
	for _, name := range program.PatchFiles(files) {
		o := Outcome{System: files.System(), Path: path.Join(files.Manifest.Patches, name)}
		o.Status, err = r.draft(ctx, o.Path)
		if ctx.Err() != nil || errors.Is(err, exec.ErrNotFound) {
			return nil, cmp.Or(ctx.Err(), err)
		}
		_, o.Cause = verdict.Of(err)
		outcomes = append(outcomes, o)
	}

	// A counterexample may need several of the drafts, so they are played only now.
	for i := range outcomes {
		o := &outcomes[i]
		if o.Status != Stale || !write {
			continue
		}
		o.Status, err = r.confirm(ctx, path.Base(o.Path))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		_, o.Cause = verdict.Of(err)
		if o.Status == Manual {
			continue
		}
		if err := r.keep(o.Path); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

// draft puts a version of a patch that fits the code among the drafts.
func (r *refresher) draft(ctx context.Context, name string) (Status, error) {
	p, err := patch.Read(r.files.Tree.OnDisk(name))
	if errors.Is(err, fs.ErrNotExist) {
		return Manual, errors.New("the safeguard has no patch yet")
	}
	if err != nil {
		return Manual, err
	}
	p.Name = name
	m := r.files.Manifest
	status := Current
	if misfit := r.workspace.TryPatch(ctx, m, p); misfit != nil {
		status = Stale
		code := history{dir: r.workspace.PatchRoot(m), scratch: r.workspace.Scratch}
		merged, err := code.rebase(ctx, p, func(merged patch.Patch) error {
			if err := r.workspace.TryPatch(ctx, m, merged); err != nil {
				return fmt.Errorf("after the merge, %w", err)
			}
			return nil
		})
		if errors.Is(err, errNoBase) {
			err = errors.Join(misfit, err)
		}
		if err != nil {
			return Manual, err
		}
		p = merged
	}
	if err := save.File(filepath.Join(r.drafts, path.Base(name)), p.Text()); err != nil {
		return Manual, err
	}
	return status, nil
}

// confirm plays a counterexample on the code with a draft, since a merge knows nothing of what the code means.
func (r *refresher) confirm(ctx context.Context, file string) (Status, error) {
	stored, found := witness(r.files, file)
	if !found {
		return Unconfirmed, errors.New("no stored trace needs it; one that has maskers may use a joint patch in its place")
	}
	replay, err := r.play(ctx, stored)
	switch {
	case err != nil:
		return Unconfirmed, fmt.Errorf("%s could not be played: %w", stored.Path, err)
	case replay.Result == verdict.Undecided:
		return Unconfirmed, fmt.Errorf("%s gave no verdict: %s", stored.Path, replay.Cause)
	case replay.Result != verdict.Reproduced:
		return Manual, fmt.Errorf("it merges, but %s is then %s, not reproduced: %s", stored.Path, replay.Result, replay.Cause)
	}
	return Refreshed, nil
}

// witness finds a counterexample that only a build with this very patch can reproduce.
func witness(files *catalog.Catalog, file string) (stored manifest.StoredTrace, found bool) {
	removes := program.RemovedBy(file)
	return lists.Find(files.Manifest.StoredTraces(), func(t manifest.StoredTrace) bool {
		return slices.Contains(removes, t.Safeguard) && slices.Contains(program.PatchesFor(files, t.Setup.Without), file)
	})
}

func (r *refresher) play(ctx context.Context, stored manifest.StoredTrace) (*verdict.Replay, error) {
	trace, err := r.files.ReadTrace(stored)
	if err != nil {
		return nil, err
	}
	withDrafts := *r.files.Manifest
	withDrafts.Patches = r.files.Tree.Name(r.drafts)
	code, err := r.workspace.BuildWithout(ctx, program.Source{}, &catalog.Catalog{Manifest: &withDrafts, Tree: r.files.Tree}, stored.Setup.Without)
	if err != nil {
		return nil, err
	}
	defer code.Remove()
	return code.Replay(ctx, catalog.Recorded{Catalog: r.files, Trace: trace})
}

// keep puts a draft in its patch's place.
func (r *refresher) keep(name string) error {
	text, err := os.ReadFile(filepath.Join(r.drafts, path.Base(name)))
	if err != nil {
		return err
	}
	return textfile.Replace(r.files.Tree.OnDisk(name), text)
}
