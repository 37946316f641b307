// Package embedded holds the specs and traces of Lockstep's own systems, so that an installed command needs no checkout.
package embedded

import (
	"io/fs"
	"path"
	"strings"

	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/spec"
	"github.com/lockstep/lockstep/traces"
)

// Tree returns the checkout of Lockstep that the working directory is in, or else the embedded files.
func Tree() module.Tree {
	if tree, err := module.Find(); err == nil && tree.Path() == module.Lockstep {
		return tree
	}
	return module.Tree{FS: mounts{"spec": spec.FS, "traces": traces.FS}}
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
