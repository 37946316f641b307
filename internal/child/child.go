// Package child runs other programs, and says how they ended.
//
// A panic in one of the code's own goroutines ends its process, and nothing can recover
// from that. So every command that runs code under test does it in a child, through [Ask].
package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
)

// cleanupTime is how long an interrupted child has to stop its servers.
const cleanupTime = 20 * time.Second

// Command is [exec.CommandContext] for a program that may clean up after itself when ctx ends.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = cleanupTime
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	return cmd
}

// Git is a [Command] that runs git in a folder.
func Git(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := Command(ctx, "git", args...)
	cmd.Dir = dir
	return cmd
}

// Output runs a tool such as git, and returns what it printed. Its error is what the tool said.
func Output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("this needs %s: %w", cmd.Args[0], err)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}

// Run runs a [Command] that holds code under test, and then ends whatever that has left running.
// On Linux the program is killed if we are.
//
// The error is ctx's after an interrupt, and an [exec.ExitError] if the program chose to fail.
// If a signal ended it, the code may not be at fault, and the error is a [verdict.ErrIncomplete].
func Run(ctx context.Context, cmd *exec.Cmd) error { return run(ctx, cmd, context.Background()) }

// run is Run for a program that is killed at once if running ends.
func run(ctx context.Context, cmd *exec.Cmd, running context.Context) error {
	runtime.LockOSThread() // the child's life is tied to this thread's
	defer runtime.UnlockOSThread()
	DieWithParent(cmd.SysProcAttr)
	ownGroup(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return err
	}
	defer KillGroup(cmd.Process)
	defer context.AfterFunc(running, func() { KillGroup(cmd.Process) })()
	err := cmd.Wait()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case cmd.ProcessState != nil && !cmd.ProcessState.Exited():
		return verdict.Incompletef("the run was ended from outside (%v)", cmd.ProcessState)
	case errors.Is(err, exec.ErrWaitDelay):
		return nil // it ended well, and something that it started held its output open
	}
	return err
}
