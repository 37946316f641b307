// Package module finds a Go module's files, which hold a system's manifest, specs, traces and patches.
package module

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// Tree is a module's files. A file's name is its path from the module's root, with slashes. On disk it
// may start with "..", which is how a harness in a module of its own names its library and its specs.
type Tree struct {
	FS  fs.FS  // rooted at the module
	Dir string // its place on disk; empty if the files are embedded
}

// At returns the module whose root is dir.
func At(dir string) Tree {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return Tree{disk(dir), dir}
}

// disk is [os.DirFS], but for names that lead out of the folder too.
type disk string

func (d disk) Open(name string) (fs.File, error) {
	if LeadsOut(name) {
		return os.Open(filepath.Join(string(d), name))
	}
	return os.DirFS(string(d)).Open(name)
}

// LeadsOut reports whether a name is that of something outside the module.
func LeadsOut(name string) bool { return name == ".." || strings.HasPrefix(name, "../") }

// Find returns the module that the working directory is in.
func Find() (Tree, error) {
	tree, found := Around(".")
	if !found {
		return Tree{}, errors.New("the working directory is not in a Go module")
	}
	return tree, nil
}

// Around returns the module that a file or folder is in.
func Around(name string) (tree Tree, found bool) {
	dir, found := above(At(name).Dir, "go.mod")
	return At(dir), found
}

// OnDisk returns where a file is.
func (t Tree) OnDisk(name string) string { return filepath.Join(t.Dir, filepath.FromSlash(name)) }

// Name returns the shortest name of a file on disk.
func (t Tree) Name(onDisk string) string {
	name, err := filepath.Rel(t.Dir, onDisk)
	if err != nil {
		name = onDisk // it is on another drive
	}
	return filepath.ToSlash(name)
}

// Path returns the module's import path, or "" if its go.mod cannot be read.
func (t Tree) Path() string {
	text, _ := fs.ReadFile(t.FS, "go.mod")
	return modfile.ModulePath(text)
}

// Package names a folder as the go command does from the module's root, such as "./counter".
func (t Tree) Package(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(t.Dir, absolute)
	if err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%s is outside the module at %s", dir, t.Dir)
	}
	if relative == "." {
		return ".", nil
	}
	return "./" + filepath.ToSlash(relative), nil
}
