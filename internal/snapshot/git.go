package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/child"
)

// Repository is the git repository that holds a project.
type Repository struct {
	Dir     string // the project's root
	Scratch string // a folder for an index of our own, so that the user's is left alone
}

// Commit returns the ID of a revision.
func (r Repository) Commit(ctx context.Context, rev string) (string, error) {
	if _, err := r.git(ctx, r.Dir, "rev-parse", "--git-dir"); err != nil {
		return "", fmt.Errorf("a revision needs git and a repository: %w", err)
	}
	id, err := r.git(ctx, r.Dir, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("unknown revision %q", rev))
	}
	return id, nil
}

// MergeBase returns the commit at which a revision left base. Without one it takes
// what is checked out or, if that has the revision already, the main branch.
func (r Repository) MergeBase(ctx context.Context, rev, base string) (string, error) {
	commit, err := r.Commit(ctx, rev)
	if err != nil {
		return "", err
	}
	candidates := []string{"HEAD", "main", "master", "origin/HEAD", "origin/main", "origin/master"}
	if base != "" {
		candidates = []string{base}
	}
	for _, candidate := range candidates {
		other, err := r.Commit(ctx, candidate)
		if err != nil && base != "" {
			return "", err
		}
		if err != nil {
			continue
		}
		common, err := r.git(ctx, r.Dir, "merge-base", other, commit)
		if err != nil {
			return "", fmt.Errorf("%s and %s have no common history here; a shallow clone needs more of it", rev, candidate)
		}
		if common != commit {
			return common, nil
		}
	}
	return "", fmt.Errorf("%s is already part of %s, so there is no change to judge; name an earlier base, such as %[1]s~1", rev, candidates[0])
}

// CheckOut copies the project as it is in a commit.
func (r Repository) CheckOut(ctx context.Context, commit, to string) (Snapshot, error) {
	prefix, err := r.git(ctx, r.Dir, "rev-parse", "--show-prefix")
	if err != nil {
		return Snapshot{}, err
	}
	top, err := r.git(ctx, r.Dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return Snapshot{}, err
	}
	if _, err := r.git(ctx, top, "read-tree", commit+":"+prefix); err != nil {
		return Snapshot{}, err
	}
	if _, err := r.git(ctx, top, "checkout-index", "--all", "--ignore-skip-worktree-bits", "--prefix="+filepath.ToSlash(to)+"/"); err != nil {
		return Snapshot{}, err
	}
	return Read(to)
}

func (r Repository) git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := child.Git(ctx, dir, args...)
	cmd.Env = append(os.Environ(), "GIT_INDEX_FILE="+filepath.Join(r.Scratch, "index"))
	out, err := child.Output(cmd)
	return strings.TrimSpace(out), err
}
