// Package module finds a Go module's files, which hold a system's manifest, specs, traces and patches.
package module

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
)

// Tree is a module's files.
type Tree struct {
	FS  fs.FS  // rooted at the module
	Dir string // its place on disk; empty if the files are embedded
}

// At returns the module whose root is dir.
func At(dir string) Tree {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return Tree{os.DirFS(dir), dir}
}

// Find returns the module that the working directory is in.
func Find() (Tree, error) {
	dir, err := os.Getwd()
	if err != nil {
		return Tree{}, err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return At(dir), nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return Tree{}, errors.New("the working directory is not in a Go module")
		}
		dir = parent
	}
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
