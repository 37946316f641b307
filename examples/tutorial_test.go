//go:build unix

package examples_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/internal/need"
)

var (
	codeBlock  = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	exitStatus = regexp.MustCompile(`# exit status (\d+)$`)
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTutorialQuotesItsFiles(t *testing.T) {
	paths, _ := filepath.Glob("tickets/*.*")
	var files string
	for _, path := range paths {
		files += read(t, path)
	}
	for _, block := range codeBlock.FindAllStringSubmatch(read(t, "../docs/tutorial.md"), -1) {
		if block[1] != "console" && !strings.Contains(files, block[2]) {
			t.Errorf("no file in tickets/ has:\n%s", block[2])
		}
	}
	if lines := strings.Count(read(t, "tickets/driver_test.go"), "\n"); lines > 60 {
		t.Errorf("the driver has grown to %d lines", lines)
	}
}

// command is a line of the tutorial, and the lines below it, which its output must have in that order.
type command struct {
	line   string
	output []string
}

func tutorialCommands(t *testing.T) (commands []command) {
	t.Helper()
	for _, block := range codeBlock.FindAllStringSubmatch(read(t, "../docs/tutorial.md"), -1) {
		for line := range strings.Lines(block[2]) {
			if typed, ok := strings.CutPrefix(strings.TrimSpace(line), "$ "); ok {
				commands = append(commands, command{line: typed})
			} else if block[1] == "console" {
				last := &commands[len(commands)-1]
				last.output = append(last.output, typed)
			}
		}
	}
	return commands
}

func TestTutorial(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds several programs")
	}
	need.Program(t, "git")
	home, bin := t.TempDir(), t.TempDir()
	clone, err := filepath.Abs("..")
	if err == nil {
		err = os.Symlink(clone, filepath.Join(home, "lockstep"))
	}
	if err != nil {
		t.Fatal(err)
	}
	const separator = "\n@@ exit status "
	commands, script := tutorialCommands(t), ""
	for _, c := range commands {
		script += fmt.Sprintf("%s\nprintf '%s%%d\\n' $?\n", c.line, separator)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", script)
	shell.Dir = home
	shell.Env = append(shell.Environ(), "GOBIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"))
	all, err := shell.CombinedOutput()
	if err != nil || len(commands) == 0 {
		t.Fatalf("%v\n%s", err, all)
	}
	rest := string(all)
	for _, c := range commands {
		var output, status string
		output, rest, _ = strings.Cut(rest, separator)
		status, rest, _ = strings.Cut(rest, "\n")
		t.Logf("$ %s\n%s", c.line, output)
		want := "0"
		if match := exitStatus.FindStringSubmatch(c.line); match != nil {
			want = match[1]
		}
		if status != want {
			t.Fatalf("exit status %s, want %s", status, want)
		}
		for _, line := range c.output {
			var found bool
			if _, output, found = strings.Cut(output, line); !found {
				t.Fatalf("the output lacks %q", line)
			}
		}
	}

	t.Run("the installed binary needs no checkout and no Go", func(t *testing.T) {
		verify := exec.CommandContext(t.Context(), filepath.Join(bin, "lockstep"), "verify", "--only", "counterexamples")
		verify.Dir, verify.Env = t.TempDir(), []string{"PATH=" + bin}
		if output, err := verify.CombinedOutput(); err != nil || !strings.Contains(string(output), "prevented") {
			t.Errorf("%v\n%s", err, output)
		}
	})
}

// A user's module must go on working as it is, down to its go.mod: package checktest may need no module that it did not.
func TestTheReleasedTutorialPassesUnchanged(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	clone, _ := filepath.Abs("..")
	dir := t.TempDir()
	archive := strings.Replace(read(t, "../testdata/released/tutorial.txtar"), "=> ../..", "=> "+clone, 1)
	if err := txtar.Write(txtar.Parse([]byte(archive)), dir); err != nil {
		t.Fatal(err)
	}
	test := exec.CommandContext(t.Context(), "go", "test", "-v", "-mod=readonly")
	test.Dir = dir
	output, err := test.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "Unique: prevented at step 4 of 4") {
		t.Errorf("%v\n%s", err, output)
	}
}
