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

// A tutorial becomes a script. A block of code is a file, a diff edits the spec, and the lines below a
// command are in its output, in that order. Three dots stand for any text, and "> " starts a line of input.
func TestPlusCalTutorials(t *testing.T) {
	for page, module := range map[string]string{"pluscal.md": "Till", "pluscal-tutorial.md": "Pay"} {
		t.Run(page, func(t *testing.T) {
			text, err := os.ReadFile("../../docs/" + page)
			if err != nil {
				t.Fatal(err)
			}
			script := tutorialScript{module: module}
			for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?\n)```").FindAllStringSubmatch(string(text), -1) {
				script.addBlock(block[1], block[2])
			}
			if !strings.Contains(script.commands, "exits") {
				t.Fatal("the tutorial has no command")
			}
			path := filepath.Join(t.TempDir(), "tutorial.txtar")
			if err := os.WriteFile(path, []byte(script.commands+strings.Join(script.files, "")), 0o644); err != nil {
				t.Fatal(err)
			}
			runScripts(t, testscript.Params{Files: []string{path}})
		})
	}
}

type tutorialScript struct {
	module   string
	commands string
	files    []string
}

// file adds a file to the script, and returns its name.
func (s *tutorialScript) file(text string) string {
	name := fmt.Sprint("block", len(s.files))
	s.files = append(s.files, "-- "+name+" --\n"+text)
	return name
}

func (s *tutorialScript) addBlock(kind, text string) {
	switch kind {
	case "console":
		for _, session := range strings.Split("\n"+text, "\n$ lockstep ")[1:] {
			s.addCommand(session)
		}
	case "diff":
		s.commands += fmt.Sprintf("edit %s.tla %s %s\n", s.module, s.file(sideWithout("+", text)), s.file(sideWithout("-", text)))
	case "tla", "cfg":
		s.commands += fmt.Sprintf("cp %s %s.%s\n", s.file(text), s.module, kind)
	}
}

// sideWithout returns the old or the new text of a diff.
func sideWithout(sign, diff string) (text string) {
	for line := range strings.Lines(diff) {
		if !strings.HasPrefix(line, sign) {
			text += line[1:]
		}
	}
	return text
}

func (s *tutorialScript) addCommand(session string) {
	command, below, _ := strings.Cut(session, "\n")
	args, status, fails := strings.Cut(command, "# exit status ")
	if !fails {
		status = "0"
	}
	var input, pattern string
	for line := range strings.Lines(below) {
		if typed, isInput := strings.CutPrefix(line, "> "); isInput {
			input += typed
			continue
		}
		quoted := regexp.QuoteMeta(strings.TrimSuffix(line, "\n"))
		pattern += "^" + strings.NewReplacer(`\.\.\.`, ".*", "'", "''").Replace(quoted) + "(?s:.*)"
	}
	stream := "stdout"
	if status == "2" {
		stream = "stderr"
	}
	s.commands += fmt.Sprintf("stdin %s\nexits %s %s\n%s '%s'\n", s.file(input), status, args, stream, pattern)
}
