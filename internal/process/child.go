package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/textfile"
)

// DefaultTimeout is how long a program may take over one answer. Its start-up counts towards the first.
const DefaultTimeout = 30 * time.Second

// grace is how long a program has to exit once its input ends.
const grace = 2 * time.Second

// lastWords is how much of a program's standard error an error shows.
const lastWords = 4 << 10

// conversation is a running program, which answers one line at a time.
type conversation struct {
	cmd     *exec.Cmd
	input   *os.File
	output  *os.File
	answers *textfile.Lines
	stderr  clip.Tail
	exited  chan struct{}

	timeout  time.Duration
	watchdog *time.Timer
	cancel   context.CancelCauseFunc
	ctx      context.Context
}

var errHung = errors.New("hung")

func start(ctx context.Context, command string, timeout time.Duration) (*conversation, error) {
	c := &conversation{timeout: timeout, exited: make(chan struct{}), cmd: shell(command), stderr: clip.Tail{Size: lastWords}}
	theirInput, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirInput.Close()
	output, theirOutput, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, input.Close())
	}
	defer theirOutput.Close()
	c.input = input
	c.output = output
	c.answers = textfile.NewLines(output)
	c.cmd.Stdin = theirInput
	c.cmd.Stdout = theirOutput
	c.cmd.Stderr = &c.stderr
	c.cmd.WaitDelay = grace / 4
	if err := c.cmd.Start(); err != nil {
		return nil, errors.Join(err, input.Close(), output.Close())
	}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.watchdog = time.AfterFunc(time.Hour, func() { c.cancel(errHung) })
	c.watchdog.Stop()
	go c.supervise()
	return c, nil
}

// supervise ends the program with everything that it started, and wakes whoever waits for it.
func (c *conversation) supervise() {
	waited := make(chan struct{})
	go func() {
		_ = c.cmd.Wait() // ask reports the exit status
		close(waited)
	}()
	select {
	case <-waited:
	case <-c.ctx.Done():
	}
	child.KillGroup(c.cmd.Process)
	<-waited
	close(c.exited)
	<-c.ctx.Done()
	c.input.Close()
	c.output.Close()
}

// ask sends a line and returns the answer, which the next call overwrites.
func (c *conversation) ask(request []byte) ([]byte, error) {
	c.watchdog.Reset(c.timeout)
	defer c.watchdog.Stop()
	_, _ = c.input.Write(request) // a program that has stopped reading may still have had its say
	if c.answers.Scan() && c.answers.Err() == nil && c.ctx.Err() == nil {
		return c.answers.Bytes(), nil
	}
	switch cause := context.Cause(c.ctx); {
	case errors.Is(cause, errHung):
		return nil, fmt.Errorf("gave no answer in %s, so the check is %w (does it end each answer with a newline, and flush?)", c.timeout, checker.ErrIncomplete)
	case cause != nil:
		return nil, fmt.Errorf("was interrupted, so the check is %w", checker.ErrIncomplete)
	case c.answers.Err() != nil:
		return nil, fmt.Errorf("gave an answer that cannot be read: %w", c.answers.Err())
	}
	if c.waitForExit() {
		return nil, fmt.Errorf("ended without an answer (%s)", c.cmd.ProcessState)
	}
	return nil, errors.New("closed its standard output")
}

func (c *conversation) waitForExit() bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(grace):
		return false
	}
}

func (c *conversation) kill() {
	c.cancel(nil)
	<-c.exited
}

// stop lets the program clean up first.
func (c *conversation) stop() {
	_ = c.input.Close()
	c.waitForExit()
	c.kill()
}
