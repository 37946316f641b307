package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The tutorial becomes a script. A block of code is a file, a diff edits the spec, and the lines below a command are in its output.
func TestPlusCalTutorial(t *testing.T) {
	page, err := os.ReadFile("../../docs/pluscal.md")
	if err != nil {
		t.Fatal(err)
	}
	var script, files strings.Builder
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)\n```").FindAllStringSubmatch(string(page), -1) {
		lines := strings.Split(block[2], "\n")
		switch kind := block[1]; kind {
		case "console":
			for _, line := range lines {
				fmt.Fprintln(&script, scriptLine(line))
			}
		case "diff":
			fmt.Fprintf(&script, "replace Till.tla '%s' '%s'\n", lines[0][1:], lines[1][1:])
		default:
			fmt.Fprintf(&files, "-- Till.%s --\n%s\n", kind, block[2])
		}
	}
	if !strings.Contains(script.String(), "exits") {
		t.Fatal("the tutorial has no command")
	}
	path := filepath.Join(t.TempDir(), "tutorial.txtar")
	if err := os.WriteFile(path, []byte(script.String()+files.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	runScripts(t, testscript.Params{Files: []string{path}})
}

func scriptLine(line string) string {
	command, isCommand := strings.CutPrefix(line, "$ lockstep ")
	if !isCommand {
		return "stdout '^" + regexp.QuoteMeta(line) + "'"
	}
	args, status, fails := strings.Cut(command, "# exit status ")
	if !fails {
		status = "0"
	}
	return "exits " + status + " " + args
}
