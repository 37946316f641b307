package child

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/checker/verdict"
)

// A child gets one question, as JSON on its standard input. It answers with events,
// each a line of JSON after a mark, among whatever else the code under test prints.
const (
	roleVariable = "LOCKSTEP_CHILD"
	asked        = "asked"
	unasked      = "unasked"

	mark        = "\x00lockstep "
	crashOutput = 3000 // bytes that a Crash keeps
	panicStatus = 2    // the exit status of a Go program that panics
)

// Unasked is the environment setting for a child that gets no question, and in which [Answer] does nothing.
const Unasked = roleVariable + "=" + unasked

// ErrNoAnswer says that a program ended without ever calling [Answer].
var ErrNoAnswer = errors.New("did not answer")

// Crash says that the code under test ended its process.
type Crash struct{ Status, Output string }

func (c *Crash) Error() string {
	return fmt.Sprintf("the code crashed (%s):\n%s", c.Status, strings.TrimSpace(c.Output))
}

// message is one line from a child.
type message[Event any] struct {
	Event *Event `json:",omitempty"`

	Ended      bool   `json:",omitempty"`
	Error      string `json:",omitempty"`
	Incomplete bool   `json:",omitempty"`
	Stale      bool   `json:",omitempty"`
}

// answerError is the error that a child ended with.
type answerError struct {
	text              string
	incomplete, stale bool
}

func (e answerError) Error() string { return e.text }

func (e answerError) Is(target error) bool {
	return e.incomplete && target == verdict.ErrIncomplete || e.stale && target == verdict.ErrStale
}

// Ask runs a program that calls [Answer], and hands each of its events to hear. All else that it prints goes to echo.
//
// The error is one of [Run]'s, a [*Crash], [ErrNoAnswer], or the child's own. That one
// is a [verdict.InputError], unless it wraps [verdict.ErrIncomplete].
func Ask[Question, Event any](ctx context.Context, cmd *exec.Cmd, question Question, echo io.Writer, hear func(Event)) error {
	encoded, err := json.Marshal(question)
	if err != nil {
		return err
	}
	output, writer := io.Pipe()
	cmd.Env = append(cmd.Environ(), roleVariable+"="+asked)
	cmd.Stdin = bytes.NewReader(encoded)
	cmd.Stdout = writer
	cmd.Stderr = writer
	var runErr error
	go func() {
		runErr = Run(ctx, cmd)
		writer.Close()
	}()
	last, printed := listen(output, echo, hear)

	exit, failed := errors.AsType[*exec.ExitError](runErr)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case last != nil && last.Ended:
		return last.err()
	case runErr != nil && !failed:
		return runErr
	case last == nil && (!failed || exit.ExitCode() != panicStatus):
		return ErrNoAnswer
	}
	return &Crash{cmd.ProcessState.String(), string(printed)}
}

// listen reads a child's output to its end. It returns the last message, and what was printed that may explain a crash.
func listen[Event any](output io.Reader, echo io.Writer, hear func(Event)) (last *message[Event], printed []byte) {
	lines := bufio.NewReader(output)
	for {
		line, err := lines.ReadBytes('\n')
		text, encoded, _ := bytes.Cut(line, []byte(mark))
		if len(text) > 0 {
			_, _ = echo.Write(text) // it is only the code's chatter
		}
		if bytes.HasPrefix(text, []byte("panic: ")) || bytes.HasPrefix(text, []byte("fatal error: ")) {
			printed = nil // this matters more than what came before it
		}
		printed = append(printed, text[:min(len(text), crashOutput-len(printed))]...)
		var m message[Event]
		if json.Unmarshal(encoded, &m) == nil {
			last = &m
		}
		if m.Event != nil {
			hear(*m.Event)
		}
		if err != nil {
			return last, printed
		}
	}
}

func (m *message[Event]) err() error {
	err := answerError{m.Error, m.Incomplete, m.Stale}
	switch {
	case m.Error == "":
		return nil
	case m.Incomplete:
		return err
	}
	return &verdict.InputError{Err: err}
}

// IsChild reports whether we started this program.
func IsChild() bool { return os.Getenv(roleVariable) != "" }

// IsAsked reports whether [Ask] started this program, and its question still waits.
func IsAsked() bool { return os.Getenv(roleVariable) == asked }

// answering lets one of several parallel tests take the question.
var answering sync.Mutex

// Answer calls serve with the question of [Ask], if one waits. tell is safe for concurrent use.
func Answer[Question, Event any](serve func(q Question, tell func(Event)) error) {
	answering.Lock()
	defer answering.Unlock()
	if !IsAsked() {
		return
	}
	_ = os.Setenv(roleVariable, unasked) // nor must a program that the code starts take it
	var sending sync.Mutex
	send := func(m message[Event]) {
		encoded, _ := json.Marshal(m) // events hold nothing that JSON cannot
		sending.Lock()
		defer sending.Unlock()
		fmt.Printf("%s%s\n", mark, encoded)
	}
	send(message[Event]{}) // from here on, an early end is a crash
	var question Question
	err := json.NewDecoder(os.Stdin).Decode(&question)
	if err == nil {
		err = serve(question, func(e Event) { send(message[Event]{Event: &e}) })
	}
	end := message[Event]{Ended: true, Incomplete: errors.Is(err, verdict.ErrIncomplete), Stale: errors.Is(err, verdict.ErrStale)}
	if err != nil {
		end.Error = err.Error()
	}
	send(end)
}
