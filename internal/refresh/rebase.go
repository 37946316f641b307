package refresh

import (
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
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/merge"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/internal/save"
)

// maxCommits bounds the search for the code that a patch was made for.
const maxCommits = "100"

var errNoBase = errors.New("git has no earlier version of the code that it applies to; a shallow clone needs more history")

// history is the working tree and its commits, from the folder in which a patch's paths start.
type history struct{ dir, scratch string }

// texts holds files by their paths. One that does not exist is left out.
type texts map[string]string

// rebase merges what a patch did to the code that it was made for with what has happened to that code since.
func (h history) rebase(ctx context.Context, p patch.Patch, onDisk string) (patch.Patch, error) {
	touched, err := p.Files(ctx)
	if err != nil {
		return p, err
	}
	commit, err := h.findBase(ctx, p, onDisk, touched)
	if err != nil {
		return p, err
	}
	rename, err := h.renamesSince(ctx, commit, touched)
	if err != nil {
		return p, err
	}
	current, err := read(h.dir, touched)
	if err != nil {
		return p, err
	}
	base := h.at(ctx, commit, touched)
	patched, err := h.apply(ctx, p, base)
	if err != nil {
		return p, err
	}
	merged := texts{}
	for _, name := range touched {
		// Each side then has the new names, even in the lines that only the patch has.
		text, err := merge.Texts(ctx, rename(base[name]), current[name], rename(patched[name]))
		if errors.Is(err, merge.ErrConflict) {
			conflict := fmt.Errorf("%s has changed since commit %.12s, in the same place that the patch changes", name, commit)
			return h.follow(ctx, p.Edited(inCode(rename)), commit, touched, conflict)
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

// findBase returns a commit to which a patch applies: the one that last changed the patch, or else the latest.
func (h history) findBase(ctx context.Context, p patch.Patch, onDisk string, touched []string) (string, error) {
	own, err := h.git(ctx, "log", "-1", "--format=%H", "--", onDisk)
	if err != nil {
		return "", fmt.Errorf("%w (%w)", errNoBase, err)
	}
	others, err := h.git(ctx, slices.Concat([]string{"log", "-" + maxCommits, "--format=%H", "--"}, touched)...)
	if err != nil {
		return "", err
	}
	for _, commit := range strings.Fields(own + others) {
		if _, err := h.apply(ctx, p, h.at(ctx, commit, touched)); err == nil {
			return commit, nil
		}
	}
	return "", errNoBase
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
		return strings.Join(lists.Map(slices.Collect(strings.Lines(text)), func(line string) string {
			if strings.HasPrefix(line, "diff ") || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ") {
				return line
			}
			return edit(line)
		}), "")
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
	cmd := child.Command(ctx, "git", args...)
	cmd.Dir = h.dir
	return child.Output(cmd)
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
