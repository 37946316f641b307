// Package toytest makes edited copies of the toy system, for the checker's own tests.
package toytest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/need"
	"github.com/lockstep/lockstep/internal/save"
)

// The toy's files, from the root of a copy.
const (
	Library  = "internal/toy/counter/counter.go"
	Driver   = "internal/toy/toy.go"
	Spec     = "internal/toy/testdata/Counter.tla"
	Config   = "internal/toy/testdata/Counter.cfg"
	Manifest = "internal/toy/testdata/manifest.json"
)

const lockstep = "github.com/lockstep/lockstep"

// An Edit is a file, some text in it, and what replaces the first such text. If that text is empty it writes the file.
type Edit [3]string

// Copy copies the toy's files into a new folder, and edits them. The test must run in a folder two below the root.
func Copy(t *testing.T, edits ...Edit) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "internal/toy"), os.DirFS("../../internal/toy")); err != nil {
		t.Fatal(err)
	}
	Apply(t, dir, edits...)
	return dir
}

// Module is Copy for a user's own module, which can be built.
func Module(t *testing.T, edits ...Edit) (dir string) {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds programs")
	}
	need.Program(t, "git")
	root, _ := filepath.Abs("../..")
	dir = Copy(t, edits...)
	Apply(t, dir,
		Edit{"go.sum", "", read(t, "../../go.sum")},
		Edit{"go.mod", "", read(t, "../../go.mod") + "\nrequire " + lockstep + " v0.0.0\nreplace " + lockstep + " => " + root + "\n"},
		Edit{"go.mod", lockstep, "example.com/own"},
		Edit{Driver, lockstep + "/internal/toy", "example.com/own/internal/toy"},
		Edit{"internal/toy/toy_test.go", lockstep + "/internal/toy", "example.com/own/internal/toy"},
	)
	return dir
}

// Apply edits the files in a folder.
func Apply(t *testing.T, dir string, edits ...Edit) {
	t.Helper()
	for _, edit := range edits {
		name := filepath.Join(dir, edit[0])
		old, text := edit[1], edit[2]
		if old != "" {
			before := read(t, name)
			if !strings.Contains(before, old) {
				t.Fatalf("%s has no %q", edit[0], old)
			}
			text = strings.Replace(before, old, text, 1)
		}
		if err := save.File(name, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Contains fails a test unless a text has all these words.
func Contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%s", word, text)
		}
	}
}
