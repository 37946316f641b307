//go:build unix

package main

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var kills = flag.Int("kills", 8, "how often TestAKilledSearchResumes kills a search")

// grid has about 100,000 states before its invariant breaks. Its depths grow wider.
const grid = `---- MODULE Grid ----
EXTENDS Naturals
VARIABLE at
Init == at = [i \in 1..4 |-> 0]
Next == \E i \in 1..4 : at' = [at EXCEPT ![i] = @ + 1]
Near == at # <<9, 10, 9, 10>>
====`

// gridFolder returns a folder with the spec, and what a search on disk that nothing disturbs prints for it.
func gridFolder(t *testing.T) (folder string, want []byte) {
	folder = t.TempDir()
	for name, text := range map[string]string{"Grid.tla": grid, "Grid.cfg": "INIT Init NEXT Next INVARIANT Near"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, _ = shellIn(folder, checkGrid).Output()
	if !bytes.Contains(want, []byte(`"trace_length":39`)) {
		t.Fatalf("undisturbed: got %s", want)
	}
	return folder, want
}

const checkGrid = "exec lockstep check Grid.tla --json --state-dir states"

func shellIn(folder, line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = folder
	return cmd
}

// requireResumes wants the search in a folder to go on from a checkpoint, to the counts and the trace of an undisturbed one.
func requireResumes(t *testing.T, folder string, want []byte) {
	var stderr strings.Builder
	cmd := shellIn(folder, checkGrid+" --trace-out resumed.json")
	cmd.Stderr = &stderr
	if got, _ := cmd.Output(); !bytes.Equal(got, want) || !strings.Contains(stderr.String(), "Resuming at depth") {
		t.Fatalf("got %s%s\nwant %s", &stderr, got, want)
	}
	compare := "lockstep check Grid.tla --trace-out memory.json >/dev/null; cmp memory.json resumed.json"
	if said, err := shellIn(folder, compare).CombinedOutput(); err != nil {
		t.Fatalf("the trace is not that of a search in memory: %s", said)
	}
}

func TestAKilledSearchResumes(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs many searches")
	}
	folder, want := gridFolder(t)
	path := filepath.Join(folder, "states", "lockstep.checkpoint")
	random := rand.New(rand.NewPCG(1, 0))
	// searchAWhile reports whether the search was still going when it was killed: some time after a new checkpoint.
	searchAWhile := func(most time.Duration) bool {
		before, _ := os.ReadFile(path)
		var stdout bytes.Buffer
		cmd := shellIn(folder, checkGrid+" --checkpoint-every 1ms")
		cmd.Stdout = &stdout
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		for now := before; bytes.Equal(now, before) && len(ended) == 0; now, _ = os.ReadFile(path) {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Duration(random.Int64N(int64(most))))
		_ = cmd.Process.Kill() // it may have ended
		<-ended
		if stdout.Len() > 0 && !bytes.Equal(stdout.Bytes(), want) {
			t.Fatalf("got %s\nwant %s", &stdout, want)
		}
		_, err := os.Stat(path)
		return err == nil
	}
	// A search that ends before it is killed does not count, and the next starts again.
	for killed := 0; killed < *kills; {
		if searchAWhile(60 * time.Millisecond) {
			killed++
		}
	}
	requireResumes(t, folder, want)
}

func TestAFullDiskEndsIncomplete(t *testing.T) {
	folder, want := gridFolder(t)
	// A limit on the size of files makes writes fail as a full disk does. It counts blocks of 512 or 1024 bytes.
	cmd := shellIn(folder, "ulimit -f 128; "+checkGrid)
	if got, _ := cmd.Output(); cmd.ProcessState.ExitCode() != 3 || bytes.Count(got, []byte("file too large")) != 1 {
		t.Fatalf("got status %d: %s", cmd.ProcessState.ExitCode(), got)
	}
	// Now not even a checkpoint can be written, and the last one survives.
	cmd = shellIn(folder, "ulimit -f 1; "+checkGrid)
	if got, _ := cmd.Output(); cmd.ProcessState.ExitCode() != 3 || !bytes.Contains(got, []byte("could not be brought up to date")) {
		t.Fatalf("got status %d: %s", cmd.ProcessState.ExitCode(), got)
	}
	requireResumes(t, folder, want)
}
