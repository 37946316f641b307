package checker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Tree is a Go module's files, in which manifests, specs, traces and patches are found.
type Tree struct {
	FS  fs.FS  // rooted at the module
	Dir string // its place on disk; empty if the files are embedded
}

// TreeAt returns the module whose root is dir.
func TreeAt(dir string) Tree {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return Tree{os.DirFS(dir), dir}
}

// FindTree returns the module that the working directory is in.
func FindTree() (Tree, error) {
	dir, err := os.Getwd()
	for err == nil {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return TreeAt(dir), nil
		}
		if parent := filepath.Dir(dir); parent != dir {
			dir = parent
		} else {
			err = errors.New("the working directory is not in a Go module")
		}
	}
	return Tree{}, err
}
