//go:build unix

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/internal/need"
)

const projects = "../../testdata/projects"

// TestProjects runs the commands on a user's library, which each script finds in the folder "library".
func TestProjects(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds programs")
	}
	need.Program(t, "git")
	clone, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOTOOLCHAIN"}
	values, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	cache, err := os.UserCacheDir() // the scheduler is built there
	if err != nil {
		t.Fatal(err)
	}
	runScripts(t, testscript.Params{Dir: projects, Setup: func(env *testscript.Env) error {
		env.Setenv("XDG_CACHE_HOME", cache)
		for i, value := range strings.Split(string(values), "\n")[:len(names)] {
			env.Setenv(names[i], value)
		}
		for _, role := range []string{"AUTHOR", "COMMITTER"} {
			env.Setenv("GIT_"+role+"_NAME", "test")
			env.Setenv("GIT_"+role+"_EMAIL", "test@example.com")
		}
		env.Setenv("NEWLINE", "\n")
		return writeLibrary(clone, filepath.Join(env.WorkDir, "library"))
	}})
}

// writeLibrary writes the library, and gives its harness the requirements of the tutorial's module.
func writeLibrary(clone, dir string) error {
	archive, errArchive := txtar.ParseFile(filepath.Join(projects, "library", "files.txtar"))
	goMod, errMod := os.ReadFile(filepath.Join(clone, "examples/tickets/go.mod"))
	goSum, errSum := os.ReadFile(filepath.Join(clone, "examples/tickets/go.sum"))
	if err := errors.Join(errArchive, errMod, errSum); err != nil {
		return err
	}
	harness := strings.NewReplacer("example.com/tickets", "example.com/tickets/harness", "=> ../..", "=> "+clone).Replace(string(goMod))
	harness += "\nrequire example.com/tickets v0.0.0\n\nreplace example.com/tickets => ../\n"
	archive.Files = append(archive.Files, txtar.File{Name: "harness/go.mod", Data: []byte(harness)}, txtar.File{Name: "harness/go.sum", Data: goSum})
	return txtar.Write(archive, dir)
}
