package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/server"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/patch"
)

// A panic in one of the code's own goroutines ends its process, and nothing can
// recover from that. So a command that runs such code does it in a child
// process, which keeps a journal from which the parent can report a crash.

const (
	journalVariable = "LOCKSTEP_JOURNAL"
	crashSuffix     = ".crash" // of the file beside the journal that takes a panic's report
)

// ownProcess is set by main: only then can a command start itself again.
var ownProcess bool

// journal is the child's, and nil elsewhere.
var journal struct {
	sync.Mutex
	*json.Encoder
}

type journalEntry struct {
	Check *verdict.Check // with no result if it has only started
	Ended bool
}

// crash is what is known of a child that did not end by itself.
type crash struct {
	cause   string
	killed  bool            // by a signal, so the code may not be at fault
	checks  []verdict.Check // those that were running have no result
	elapsed time.Duration
}

// supervised returns a RunE that calls run in a child process, and crashed if that dies.
func supervised(run func(*cobra.Command, []string) error, crashed func(*cobra.Command, crash) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		name := os.Getenv(journalVariable)
		switch {
		case !ownProcess:
			return run(cmd, args)
		case name == "":
			return supervise(cmd, crashed)
		}
		file, err := os.Create(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if stack, err := os.Create(name + crashSuffix); err == nil {
			_ = debug.SetCrashOutput(stack, debug.CrashOptions{}) // standard error gets it either way
			defer stack.Close()
		}
		journal.Encoder = json.NewEncoder(file)
		_ = os.Unsetenv(journalVariable) // our own children keep their own
		err = run(cmd, args)
		note(journalEntry{Ended: true})
		return err
	}
}

func supervise(cmd *cobra.Command, crashed func(*cobra.Command, crash) error) error {
	dir, err := os.MkdirTemp("", "lockstep-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// A server that runs as another user must reach its folder in here.
	if err := os.Chmod(dir, 0o711); err != nil {
		return err
	}
	name, start := filepath.Join(dir, "journal"), time.Now()
	child, err := again(cmd.Context(), name)
	if err != nil {
		return err
	}
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := server.RunTied(child); child.ProcessState == nil {
		return err
	}
	c, ended := readJournal(name)
	switch status := child.ProcessState.ExitCode(); {
	case ended && status == 0:
		return nil
	case ended && status > 0:
		return exitStatus(status)
	case cmd.Context().Err() != nil:
		return cmd.Context().Err()
	case status < 0:
		c.killed, c.cause = true, fmt.Sprintf("the run was ended from outside (%v)", child.ProcessState)
	default:
		report, _ := os.ReadFile(name + crashSuffix)            // empty if the code called os.Exit
		paragraphs := strings.SplitN(string(report), "\n\n", 3) // the panic, its goroutine, the others
		c.cause = strings.TrimSpace(fmt.Sprintf("the code under test ended the process (%v)\n%s",
			child.ProcessState, strings.Join(paragraphs[:min(2, len(paragraphs))], "\n")))
	}
	c.elapsed = time.Since(start)
	return crashed(cmd, c)
}

// again returns this command as a child, whose temporary files go beside its journal.
func again(ctx context.Context, journalName string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	child := patch.Interruptible(exec.CommandContext(ctx, self, os.Args[1:]...))
	child.Args[0] = os.Args[0]
	child.Env = append(os.Environ(), journalVariable+"="+journalName, "TMPDIR="+filepath.Dir(journalName))
	return child, nil
}

func readJournal(name string) (c crash, ended bool) {
	data, _ := os.ReadFile(name) // a child that died early has none
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var entry journalEntry
		if decoder.Decode(&entry) != nil || entry.Ended {
			return c, entry.Ended
		}
		if i := slices.IndexFunc(c.checks, func(other verdict.Check) bool { return other.ID() == entry.Check.ID() }); i >= 0 {
			c.checks[i] = *entry.Check
		} else {
			c.checks = append(c.checks, *entry.Check)
		}
	}
}

// noteCheck tells the supervisor of a check that has started, or has its result.
func noteCheck(c verdict.Check) {
	c.Replay = nil
	note(journalEntry{Check: &c})
}

func note(entry journalEntry) {
	journal.Lock()
	defer journal.Unlock()
	if journal.Encoder != nil {
		_ = journal.Encode(entry) // it only adds detail to a crash
	}
}

// report blames the checks that were running.
func (c crash) report(repeat func(verdict.Check) string) *verdict.Report {
	outcome := &verdict.Report{Result: verdict.Fail, Checks: c.checks}
	if c.killed {
		outcome.Result = verdict.Incomplete
	}
	for i := range outcome.Checks {
		if running := &outcome.Checks[i]; running.Result == "" {
			running.Result, running.Repeat = outcome.Result, repeat(*running)
			running.Cause = "while " + running.ID() + " ran, " + c.cause
			if running.Stage == verdict.StageModel {
				running.Result = verdict.Incomplete // it runs none of that code
			}
		}
	}
	return outcome
}
