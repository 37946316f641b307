package raft_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestPlantedBugsAreCaught shows that TestRaft can fail. Your own system needs no such test:
// its library is in its own repository, where `lockstep audit` and `lockstep mutate` do this.
func TestPlantedBugsAreCaught(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the library four times")
	}
	library, modFile := copyLibrary(t)
	for _, bug := range []struct {
		name, file, right, wrong string
		cause                    string // a regular expression
	}{
		{
			"a second vote in one term", "raft.go", "r.Vote == None && r.lead == None", "r.lead == None",
			`HandleVoteRequest.*vote\[\d\]: the model expects [1-9], the code shows [1-9]`,
		},
		{
			"no check that a candidate is up to date", "raft.go", "canVote && r.raftLog.isUpToDate(candLastID)", "canVote",
			`vote\[\d\]: the model expects 0, the code shows [1-9]`,
		},
		{
			"a vote forgotten on restart", "raft.go", "r.Vote = state.GetVote()", "",
			`Restart.*vote\[\d\]: the model expects [1-9], the code shows 0`,
		},
		{
			"an earlier term's entry committed by counting replicas", "log.go", "at.index > l.committed && l.matchTerm(at)", "at.index > l.committed",
			`the code took Commit\(\d, 1\), which the model does not allow.*TermAt\(n, index\) = term\[n\]`,
		},
	} {
		t.Run(bug.name, func(t *testing.T) {
			plant(t, filepath.Join(library, bug.file), bug.right, bug.wrong)
			tour := exec.CommandContext(t.Context(), "go", "test", "-modfile", modFile, "-vet=off", ".",
				"-run", "^TestRaft$/conformance/Tour", "-lockstep.out", t.TempDir())
			output, err := tour.CombinedOutput()
			if err == nil || !regexp.MustCompile(`(?s)cause:.*`+bug.cause).Match(output) {
				t.Errorf("want a failure with the cause %s, got %v:\n%s", bug.cause, err, output)
			}
			t.Logf("%s", output)
		})
	}
}

// copyLibrary returns a copy of the library, and a go.mod file that builds with it.
func copyLibrary(t *testing.T) (library, modFile string) {
	const path = "go.etcd.io/raft/v3"
	library = t.TempDir()
	modFile = filepath.Join(t.TempDir(), "go.mod")
	original := runGo(t, "list", "-m", "-f", "{{.Dir}}", path)
	if err := os.CopyFS(library, os.DirFS(original)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		write(t, filepath.Join(filepath.Dir(modFile), name), read(t, name))
	}
	runGo(t, "mod", "edit", "-replace", path+"="+library, modFile)
	return library, modFile
}

// plant changes a file until the test ends.
func plant(t *testing.T, file, right, wrong string) {
	text := read(t, file)
	if count := strings.Count(text, right); count != 1 {
		t.Fatalf("%s has %q %d times, not once", filepath.Base(file), right, count)
	}
	write(t, file, strings.Replace(text, right, wrong, 1))
	t.Cleanup(func() { write(t, file, text) })
}

func runGo(t *testing.T, args ...string) string {
	output, err := exec.CommandContext(t.Context(), "go", args...).Output()
	if err != nil {
		t.Fatalf("go %s: %v", strings.Join(args, " "), err)
	}
	return strings.TrimSpace(string(output))
}

func read(t *testing.T, file string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, file, text string) {
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}
