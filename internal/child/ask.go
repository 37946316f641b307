package child

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/clip"
)

// A child gets one question, as JSON on its standard input. It answers on a pipe of
// its own, where nothing that the code under test prints can get between its messages.
const (
	pipeVariable = "LOCKSTEP_ANSWER_PIPE"

	shownOutput = 3000 // characters
	panicStatus = 2    // the exit status of a Go program that panics
)

var errNoStart = errors.New("it hung before it took any request")

// NoAnswer says that a program ended without taking the question.
type NoAnswer struct {
	State  *os.ProcessState
	Output string
}

func (e *NoAnswer) Error() string { return fmt.Sprintf("did not answer (%v):\n%s", e.State, e.Output) }

// Crash says that the code under test ended its process, or never let it start.
type Crash struct{ Status, Output string }

func (c *Crash) Error() string { return fmt.Sprintf("the code crashed (%s):\n%s", c.Status, c.Output) }

// IsCrash reports whether an error wraps a [*Crash].
func IsCrash(err error) bool {
	_, crashed := errors.AsType[*Crash](err)
	return crashed
}

// message is what a child sends: an event, or else how far it has come.
type message[Event any] struct {
	Event *Event `json:",omitempty"`

	Declined bool         `json:",omitempty"` // the question is left to a later call of Answer
	Ended    bool         `json:",omitempty"`
	Error    *answerError `json:",omitempty"`
}

// answerError is the error that a child ended with.
type answerError struct {
	Text              string
	Incomplete, Stale bool
}

func (e *answerError) Error() string { return e.Text }

func (e *answerError) Is(target error) bool {
	return e.Incomplete && target == verdict.ErrIncomplete || e.Stale && target == verdict.ErrStale
}

// Ask runs a program that calls [Answer], and hands each of its events to hear. The program
// has startTime to make that call. What it prints goes to cmd.Stdout too, if that is set.
//
// The error is one of [Run]'s, a [*Crash], a [*NoAnswer], or the child's own. That one
// is a [verdict.InputError], unless it wraps [verdict.ErrIncomplete].
func Ask[Question, Event any](ctx context.Context, cmd *exec.Cmd, startTime time.Duration, question Question, hear func(Event)) error {
	encoded, err := json.Marshal(question)
	if err != nil {
		return err
	}
	answers, theirEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer answers.Close()
	output := &clip.Tail{Size: clip.LogSize}
	cmd.Env = append(cmd.Environ(), fmt.Sprint(pipeVariable, "=", inherit(cmd, theirEnd)))
	cmd.Stdin = bytes.NewReader(encoded)
	cmd.Stdout = io.MultiWriter(output, cmp.Or(cmd.Stdout, io.Discard))
	cmd.Stderr = cmd.Stdout

	running, kill := context.WithCancelCause(context.Background())
	defer kill(nil)
	unstarted := time.AfterFunc(startTime, func() { kill(errNoStart) })
	ended := make(chan error, 1)
	go func() {
		err := run(ctx, cmd, running)
		theirEnd.Close()
		_ = answers.SetReadDeadline(time.Now().Add(cleanupTime)) // something that the child started may hold the pipe open
		ended <- err
	}()
	var last *message[Event]
	for decoder := json.NewDecoder(answers); last == nil || !last.Ended; {
		var m message[Event]
		if decoder.Decode(&m) != nil {
			break // with no end, the answer counts as a crash
		}
		unstarted.Stop()
		last = &m
		if m.Event != nil {
			hear(*m.Event)
		}
	}
	answers.Close() // so that a child cannot wait for us to read on
	runErr := <-ended
	unstarted.Stop()

	_, failed := errors.AsType[*exec.ExitError](runErr)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case last != nil && last.Ended:
		return last.err()
	case running.Err() != nil:
		return &Crash{errNoStart.Error(), lastWords(output)}
	case runErr != nil && !failed:
		return runErr
	case (last == nil || last.Declined) && cmd.ProcessState.ExitCode() != panicStatus:
		return &NoAnswer{cmd.ProcessState, lastWords(output)}
	}
	return &Crash{cmd.ProcessState.String(), lastWords(output)}
}

func (m *message[Event]) err() error {
	switch {
	case m.Error == nil:
		return nil
	case m.Error.Incomplete:
		return m.Error
	}
	return &verdict.InputError{Err: m.Error}
}

// crashReport starts what Go prints as a program dies. After a tab it is an earlier panic in the same report.
var crashReport = regexp.MustCompile(`(?:^|[^\t])(panic: |fatal error: |WARNING: DATA RACE)`)

// lastWords returns the start of the last crash report in some output, or else the output's end.
func lastWords(output *clip.Tail) string {
	text := output.String()
	start := max(0, len(text)-shownOutput)
	for _, match := range crashReport.FindAllStringSubmatchIndex(text, -1) {
		start = match[2]
	}
	return clip.To(strings.TrimSpace(strings.ToValidUTF8(text[start:], "")), shownOutput)
}
