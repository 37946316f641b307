package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"lockstep": main}) }

func TestScripts(t *testing.T) { runScripts(t, testscript.Params{Dir: "../../testdata/commands"}) }

func runScripts(t *testing.T, params testscript.Params) {
	params.Cmds = map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "replace": replace, "edit": edit}
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		if setUp == nil {
			return nil
		}
		return setUp(env)
	}
	testscript.Run(t, params)
}

// exits is the script command `exits STATUS ARGUMENT...`, which runs lockstep and wants that exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec("lockstep", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// replace is the script command `replace FILE OLD NEW`, which edits the first place that has OLD.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	before, after, found := strings.Cut(ts.ReadFile(args[0]), args[1])
	if !found {
		ts.Fatalf("%s lacks %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+args[2]+after), 0o644))
}

// edit is the script command `edit FILE OLD NEW`, which is replace with the contents of the files OLD and NEW.
func edit(ts *testscript.TestScript, negated bool, args []string) {
	replace(ts, negated, []string{args[0], ts.ReadFile(args[1]), ts.ReadFile(args[2])})
}
