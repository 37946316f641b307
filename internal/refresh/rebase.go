package refresh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/merge"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/internal/save"
)

const (
	maxCommits = "100" // that are searched for code to which a patch applies
	maxBases   = 4     // of those that a merge is tried from
)

var errNoBase = errors.New("git has no earlier version of the code that it applies to; a shallow clone needs more history")

// history is the working tree and its commits, from the folder in which a patch's paths start.
type history struct{ dir, scratch string }

// texts holds files by their paths. One that does not exist is left out.
type texts map[string]string

// base is a commit to which a patch applies, with the files that it touches.
type base struct {
	commit         string
	files, patched texts
}

// rebase merges what a patch did to an earlier version of the code with what has happened to that code since.
// It returns the first merge that try accepts, or else what went wrong from the latest version.
func (h history) rebase(ctx context.Context, p patch.Patch, try func(patch.Patch) error) (patch.Patch, error) {
	touched, err := p.Files(ctx)
	if err != nil {
		return p, err
	}
	current, err := read(h.dir, touched)
	if err != nil {
		return p, err
	}
	bases, err := h.findBases(ctx, p, touched)
	if err != nil {
		return p, err
	}
	var first error
	for _, from := range bases {
		renamed, err := h.renamesSince(ctx, from.commit)
		if err != nil {
			return p, err
		}
		for _, rename := range renamed.within(from.files, from.patched, current).guesses() {
			merged, err := h.mergeFrom(ctx, from, p, touched, current, rename)
			if err == nil {
				err = try(merged)
			}
			if err == nil {
				return merged, nil
			}
			first = cmp.Or(first, err)
		}
	}
	return p, first
}

// mergeFrom is one attempt of rebase: from one base, with one guess at what has been renamed.
func (h history) mergeFrom(ctx context.Context, from base, p patch.Patch, touched []string, current texts, rename func(string) string) (patch.Patch, error) {
	merged := texts{}
	for _, name := range touched {
		// Each side then has the new names, even in the lines that only the patch has.
		text, err := merge.Texts(ctx, rename(from.files[name]), current[name], rename(from.patched[name]))
		if errors.Is(err, merge.ErrConflict) {
			conflict := fmt.Errorf("%s has changed since %s, in the same place that the patch changes", name, from.commit)
			return h.follow(ctx, p.Edited(inCode(rename)), from.commit, touched, conflict)
		}
		if err != nil {
			return p, err
		}
		if text != "" {
			merged[name] = text
		}
	}
	return h.diff(ctx, p, current, merged)
}

// findBases lists commits to which a patch applies, the latest first. It may have ceased to compile with the latest.
func (h history) findBases(ctx context.Context, p patch.Patch, touched []string) (bases []base, err error) {
	// Each commit that touched the files is listed with its parent. So each version of them is tried
	// first where it ended, since little else has changed from there, and then where it began.
	commits, err := h.git(ctx, slices.Concat([]string{"log", "-" + maxCommits, "--format=%h %h~1", "--"}, touched)...)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errNoBase, err)
	}
	for commit := range strings.FieldsSeq("HEAD " + commits) {
		files := h.at(ctx, commit, touched)
		if patched, err := h.apply(ctx, p, files); err == nil {
			bases = append(bases, base{commit, files, patched})
		}
		if len(bases) == maxBases {
			break
		}
	}
	if len(bases) == 0 {
		return nil, errNoBase
	}
	return bases, nil
}

// follow looks for the code of a patch in another file. It returns conflict unless just one of the changed files has that code.
func (h history) follow(ctx context.Context, p patch.Patch, commit string, touched []string, conflict error) (patch.Patch, error) {
	if len(touched) != 1 {
		return p, conflict
	}
	old := touched[0]
	changed, errChanged := h.git(ctx, "diff", "--name-only", "--relative", "-z", commit)
	untracked, errUntracked := h.git(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	if err := errors.Join(errChanged, errUntracked); err != nil {
		return p, err
	}
	var found []patch.Patch
	for name := range strings.SplitSeq(changed+untracked, "\x00") {
		if name == "" || path.Ext(name) != path.Ext(old) {
			continue
		}
		moved := p.Edited(strings.NewReplacer(" a/"+old, " a/"+name, " b/"+old, " b/"+name).Replace)
		current, err := read(h.dir, []string{name})
		if err != nil {
			return p, err
		}
		patched, err := h.apply(ctx, moved, current)
		if err != nil {
			continue
		}
		if moved, err = h.diff(ctx, moved, current, patched); err != nil {
			return p, err
		}
		found = append(found, moved)
	}
	if len(found) != 1 {
		return p, conflict
	}
	return found[0], nil
}

// inCode makes an edit spare the lines of a patch that name its files.
func inCode(edit func(string) string) func(string) string {
	return func(text string) string {
		var edited strings.Builder
		for line := range strings.Lines(text) {
			namesFile := strings.HasPrefix(line, "diff ") || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")
			if !namesFile {
				line = edit(line)
			}
			edited.WriteString(line)
		}
		return edited.String()
	}
}

// at returns files as they are in a commit.
func (h history) at(ctx context.Context, commit string, names []string) texts {
	files := texts{}
	for _, name := range names {
		data, err := h.git(ctx, "cat-file", "blob", commit+":./"+name)
		if err != nil {
			continue // the commit lacks it
		}
		if text, err := patch.Plain([]byte(data)); err == nil {
			files[name] = string(text)
		}
	}
	return files
}

func (h history) apply(ctx context.Context, p patch.Patch, files texts) (texts, error) {
	dir, err := os.MkdirTemp(h.scratch, "apply")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := write(dir, files); err != nil {
		return nil, err
	}
	if err := p.Apply(ctx, dir); err != nil {
		return nil, err
	}
	touched, err := p.Files(ctx)
	if err != nil {
		return nil, err
	}
	return read(dir, touched)
}

// diff makes a patch anew, as the difference between two sets of files.
func (h history) diff(ctx context.Context, p patch.Patch, from, to texts) (patch.Patch, error) {
	dir, err := os.MkdirTemp(h.scratch, "diff")
	if err != nil {
		return p, err
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(write(filepath.Join(dir, "a"), from), write(filepath.Join(dir, "b"), to)); err != nil {
		return p, err
	}
	return p.Remade(ctx, dir)
}

func (h history) git(ctx context.Context, args ...string) (string, error) {
	return child.Output(child.Git(ctx, h.dir, args...))
}

func read(dir string, names []string) (texts, error) {
	files := texts{}
	for _, name := range names {
		text, err := patch.ReadText(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		files[name] = string(text)
	}
	return files, nil
}

func write(dir string, files texts) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, text := range files {
		if err := save.File(filepath.Join(dir, name), []byte(text)); err != nil {
			return err
		}
	}
	return nil
}
