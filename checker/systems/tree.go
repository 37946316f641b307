package systems

import (
	"io/fs"
	"path"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/spec"
	"github.com/lockstep/lockstep/traces"
)

const module = "github.com/lockstep/lockstep"

// Tree returns the checkout that the working directory is in, or else the embedded specs and traces.
func Tree() checker.Tree {
	if tree, err := checker.FindTree(); err == nil {
		text, _ := fs.ReadFile(tree.FS, "go.mod") // an unreadable one is not ours
		for line := range strings.Lines(string(text)) {
			if strings.TrimSpace(line) == "module "+module {
				return tree
			}
		}
	}
	return checker.Tree{FS: mounts{"spec": spec.FS, "traces": traces.FS}}
}

// mounts puts file systems side by side, as the folders of a root that cannot itself be opened.
type mounts map[string]fs.FS

func (m mounts) Open(name string) (fs.File, error) {
	folder, rest, _ := strings.Cut(name, "/")
	if m[folder] == nil || !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return m[folder].Open(path.Clean(rest))
}
