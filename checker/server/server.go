// Package server has the parts that a real back end is built from: free loopback
// ports, a child process that dies with its parent, and a proxy that loses traffic.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/clip"
)

const (
	startTimeout = 60 * time.Second
	stopTimeout  = 10 * time.Second
	readyPoll    = 20 * time.Millisecond
	lastWords    = 2048 // bytes of output in the error of a server that did not start
)

// FreePorts returns n different loopback TCP ports that were free a moment ago.
func FreePorts(n int) ([]int, error) {
	ports := make([]int, n)
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}

// Command says how to run a server.
type Command struct {
	Path string
	Args []string
	Dir  string
	Env  []string  // nil inherits ours
	User *User     // nil runs it as ourselves
	Log  io.Writer // takes its output; may be nil
	// Ready returns nil once the server serves. It is polled after every start.
	Ready func(context.Context) error
	// Stop asks the server to end, before it is killed. If nil, it is just killed.
	Stop os.Signal
}

// User is an account to run a server as.
type User struct{ UID, GID uint32 }

// Process is a running server. On Linux it dies when we do, even by SIGKILL.
// Its methods are safe for concurrent use, outside synctest bubbles.
type Process struct {
	command Command

	mu      sync.Mutex
	current *life
	closed  bool
}

// life is a Process from one start to its end.
type life struct {
	process *os.Process
	output  *clip.Tail
	exited  chan struct{}
}

// Start runs a server and waits until it is ready. ctx bounds only that wait.
// The error of a server that did not come up ends with its last output.
func Start(ctx context.Context, command Command) (*Process, error) {
	p := &Process{command: command}
	if err := p.Restart(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// Restart kills the server if it is running, and starts it again with the same command.
func (p *Process) Restart(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errors.New("server: restart after Close")
	}
	p.current.kill()
	c, err := spawn(p.command)
	if err != nil {
		return err
	}
	p.current = c
	if err := c.awaitReady(ctx, p.command.Ready); err != nil {
		c.kill()
		return fmt.Errorf("%s did not start: %w\n%s", p.command.Path, err, c.output)
	}
	return nil
}

// Kill ends the server and its children at once, as a crash would.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current.kill()
}

// Pause freezes the server and its children. Its sockets stay open.
func (p *Process) Pause() error { return p.signal(sigPause) }

// Resume undoes Pause.
func (p *Process) Resume() error { return p.signal(sigResume) }

// Crash kills the server; heal restarts it. It is a checker.Fault.
func (p *Process) Crash() (heal func() error, err error) {
	p.Kill()
	return func() error { return p.Restart(context.Background()) }, nil
}

// Freeze pauses the server; heal resumes it. It is a checker.Fault.
func (p *Process) Freeze() (heal func() error, err error) { return p.Resume, p.Pause() }

// Close stops the server for good, and waits until it has gone.
func (p *Process) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if c := p.current; p.command.Stop != nil && c.running() {
		_ = signalTree(c.process, sigResume) // a paused server would not hear Stop
		if c.process.Signal(p.command.Stop) == nil {
			select {
			case <-c.exited:
			case <-time.After(stopTimeout):
			}
		}
	}
	p.current.kill()
	return nil
}

func (p *Process) signal(sig os.Signal) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.current.running() {
		return nil
	}
	return signalTree(p.current.process, sig)
}

func spawn(command Command) (*life, error) {
	c := &life{output: &clip.Tail{Size: lastWords}, exited: make(chan struct{})}
	cmd := exec.Command(command.Path, command.Args...)
	cmd.Dir = command.Dir
	cmd.Env = command.Env
	cmd.Stdout = io.MultiWriter(c.output, cmp.Or(command.Log, io.Discard))
	cmd.Stderr = cmd.Stdout
	cmd.SysProcAttr = attributes(command.User)
	cmd.WaitDelay = stopTimeout
	started := make(chan error)
	go func() {
		// The kernel ties the child's life to this thread's, not the process's.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		c.process = cmd.Process
		started <- err
		if err == nil {
			_ = cmd.Wait() // servers are killed, so the status says nothing
			close(c.exited)
		}
	}()
	return c, <-started
}

func (c *life) awaitReady(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for ready != nil {
		err := ready(ctx)
		if err == nil {
			break
		}
		select {
		case <-c.exited:
			return errors.New("it exited")
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(readyPoll):
		}
	}
	return nil
}

func (c *life) running() bool {
	if c == nil {
		return false
	}
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

func (c *life) kill() {
	if c.running() {
		_ = signalTree(c.process, sigPause) // so that it starts no more children
		_ = signalTree(c.process, os.Kill)  // fails only if it has just exited
		<-c.exited
	}
}
