package instrument

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/internal/child"
)

// Builds that run at once share the cache, so each must make the same of a package.
func TestBuildsAreReproducible(t *testing.T) {
	tool, err := Prepare(t.Context(), ".")
	if err != nil {
		t.Fatal(err)
	}
	source := filepath.Join(t.TempDir(), "a.go")
	if err := os.WriteFile(source, []byte("package a; func F(c chan int) { <-c }"), 0o600); err != nil {
		t.Fatal(err)
	}
	build := func() string {
		cmd := tool.command(t.Context(), "list", append(tool.Flags(false), "-export", "-f={{.BuildID}}", source)...)
		cmd.Env = append(cmd.Env, "GOCACHE="+t.TempDir())
		id, err := child.Output(cmd)
		if err != nil {
			t.Fatal(err)
		}
		return id
	}
	if first, second := build(), build(); first != second {
		t.Errorf("one build gave %s, and another %s", first, second)
	}
}
