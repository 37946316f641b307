package audit

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/server"
	"github.com/lockstep/lockstep/checker/verdict"
)

const (
	// askedVariable tells a program that a request waits on its standard input.
	askedVariable = "LOCKSTEP_AUDIT"
	// eventMark sets an event apart from what the code under test prints.
	eventMark = "\x00lockstep "
	maxOutput = 3000
)

type task string

const (
	taskList       task = "list"
	taskVerify     task = "verify"
	taskReplay     task = "replay"
	taskSafeguards task = "safeguards"
	taskDesign     task = "design"
)

type request struct {
	Target Target
	Task   task
	System string
	Root   string // where the specs and traces are
	Real   bool   // whatever the target says
	Out    string // a folder in the target's

	Stages []verdict.Stage // to verify; empty for all
	Only   []string        // check IDs; empty for all
	Hasty  bool            // stop at the first failure, and do not shrink it

	Trace    []byte
	Schedule *checker.Schedule
	Design   DesignOptions
}

type event struct {
	Systems   []listed        `json:",omitempty"`
	Planned   []verdict.Check `json:",omitempty"`
	Check     *verdict.Check  `json:",omitempty"` // with no result if it has only started
	Replay    *verdict.Replay `json:",omitempty"`
	Safeguard *Safeguard      `json:",omitempty"`
	Finding   *Finding        `json:",omitempty"`

	Ended bool   `json:",omitempty"`
	Error string `json:",omitempty"`
}

// program is one build of the target.
type program struct {
	*workspace
	binary, dir string
	source      func(name string) snapshot // of each file, in the audit of a change
}

func (p *program) remove() { _ = os.RemoveAll(p.dir) }

// CrashError says that the code under test ended its process.
type CrashError struct{ System, Status, Output string }

func (e *CrashError) Error() string {
	return fmt.Sprintf("the code crashed (%s):\n%s", e.Status, strings.TrimSpace(e.Output))
}

func (p *program) ask(ctx context.Context, q request, hear func(event)) error {
	q.Target = p.Target
	question, _ := json.Marshal(q) // it holds nothing that JSON cannot
	output, writer := io.Pipe()
	cmd := p.Program.Command(ctx, p.binary, q.Root)
	cmd.Env = append(cmd.Environ(), askedVariable+"=1", "TMPDIR="+p.dir, "GORACE=halt_on_error=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(question), writer, writer
	var runErr error
	go func() {
		runErr = server.RunTied(cmd)
		writer.Close()
	}()

	var last event
	var printed []byte
	heard := false
	for lines, done := bufio.NewReader(output), false; !done; {
		line, err := lines.ReadBytes('\n')
		done = err != nil
		text, encoded, marked := bytes.Cut(line, []byte(eventMark))
		if bytes.HasPrefix(text, []byte("panic: ")) || bytes.HasPrefix(text, []byte("fatal error: ")) {
			printed = nil // this matters more than the chatter before it
		}
		printed = append(printed, text[:min(len(text), maxOutput-len(printed))]...)
		if e := (event{}); marked && json.Unmarshal(encoded, &e) == nil {
			heard, last = true, e
			hear(e)
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case last.Error != "":
		return errors.New(last.Error)
	case last.Ended:
		return nil
	case cmd.ProcessState == nil:
		return runErr
	case cmd.ProcessState.ExitCode() < 0:
		return fmt.Errorf("%w: the run was ended from outside (%v)", checker.ErrIncomplete, cmd.ProcessState)
	case !heard && runErr == nil:
		return fmt.Errorf("%s did not answer: it must exist, and call checktest.Verify or audit.Serve", strings.TrimSuffix(p.Program.Package+":"+p.Program.Test, ":"))
	}
	return &CrashError{q.System, cmd.ProcessState.String(), string(printed)}
}

// results are a system's checks, in order.
type results []verdict.Check

func (r results) index(id string) int {
	return slices.IndexFunc(r, func(c verdict.Check) bool { return c.ID() == id })
}

func (r results) find(id string) (verdict.Check, bool) {
	if i := r.index(id); i >= 0 {
		return r[i], true
	}
	return verdict.Check{}, false
}

// verify runs checks. A crash fails those that were running the code, and leaves the rest incomplete.
func (p *program) verify(ctx context.Context, q request) (results, error) {
	q.Task = taskVerify
	var checks results
	started := map[string]bool{}
	err := p.ask(ctx, q, func(e event) {
		if checks = append(checks, e.Planned...); e.Check != nil {
			started[e.Check.ID()], checks[checks.index(e.Check.ID())] = true, *e.Check
		}
	})
	crash, crashed := errors.AsType[*CrashError](err)
	if err != nil && (!crashed || len(started) == 0) {
		return nil, err
	}
	for i := range checks {
		switch c := &checks[i]; {
		case c.Result != "":
		case crashed && started[c.ID()] && c.Stage != verdict.StageModel:
			c.Result, c.Cause, err = verdict.Fail, crash.Error(), nil
		default:
			c.Result, c.Cause = verdict.Incomplete, "not finished, since the run ended at another check"
		}
	}
	return checks, err
}

// replay plays a trace or a schedule. A crash is a divergence.
func (p *program) replay(ctx context.Context, q request) (replay *verdict.Replay, err error) {
	q.Task = taskReplay
	err = p.ask(ctx, q, func(e event) {
		if e.Replay != nil {
			replay = e.Replay
		}
	})
	if crash, ok := errors.AsType[*CrashError](err); ok {
		return &verdict.Replay{Result: verdict.Diverged, Cause: crash.Error()}, nil
	}
	return replay, err
}
