//go:build linux

package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/need"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// family is a server with a child in a session of its own. It writes both ids to a file.
func family(pids string) Command {
	return Command{
		Path: "sh", Args: []string{"-c", `setsid sleep 60 >&- 2>&- & echo $$ $! > "$0.new"; mv "$0.new" "$0"; exec sleep 60`, pids},
		Ready: func(context.Context) error { _, err := os.Stat(pids); return err },
	}
}

func takePIDs(t *testing.T, name string) []string {
	text, err := os.ReadFile(name)
	must(t, errors.Join(err, os.Remove(name)))
	return strings.Fields(string(text))
}

// await waits until each process is in one of these states of /proc. One that has gone counts as Z.
func await(t *testing.T, pids []string, states string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); len(pids) > 0; time.Sleep(time.Millisecond) {
		state := "Z"
		if stat, err := os.ReadFile("/proc/" + pids[0] + "/stat"); err == nil {
			state = strings.Fields(string(stat))[2]
		}
		if strings.Contains(states, state) {
			pids = pids[1:]
		} else if time.Now().After(deadline) {
			t.Fatalf("process %s is in state %s, not %s", pids[0], state, states)
		}
	}
}

func TestFaultsReachTheWholeFamily(t *testing.T) {
	need.Program(t, "setsid")
	file := filepath.Join(t.TempDir(), "pids")
	p, err := Start(t.Context(), family(file))
	must(t, err)
	defer p.Close()
	pids := takePIDs(t, file)

	resume, err := p.Freeze()
	must(t, err)
	await(t, pids, "T")
	must(t, resume())
	await(t, pids, "RS")

	restart, _ := p.Crash()
	await(t, pids, "Z")
	must(t, restart())
	pids = takePIDs(t, file)
	await(t, pids, "RS")

	must(t, p.Close())
	await(t, pids, "Z")
	if p.Restart(t.Context()) == nil {
		t.Error("it was restarted after Close")
	}
}

func TestServerDiesWithItsParent(t *testing.T) {
	const variable = "SERVER_TEST_PARENT"
	if os.Getenv(variable) != "" {
		p, err := Start(t.Context(), Command{Path: "sleep", Args: []string{"60"}})
		must(t, err)
		fmt.Println(p.current.process.Pid)
		must(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	parent := exec.Command(os.Args[0], "-test.run=^TestServerDiesWithItsParent$")
	parent.Env = append(os.Environ(), variable+"=1")
	out, _ := parent.Output()
	if pids := strings.Fields(string(out)); len(pids) != 1 {
		t.Fatalf("the parent said %q", out)
	} else {
		await(t, pids, "Z")
	}
}

func TestServerThatExitsSaysWhy(t *testing.T) {
	_, err := Start(t.Context(), Command{Path: "sh", Args: []string{"-c", "echo port in use >&2"}, Ready: func(context.Context) error { return io.EOF }})
	if err == nil || !strings.Contains(err.Error(), "port in use") {
		t.Errorf("got %v", err)
	}
}

func TestProxyDropsSilentlyAndHeals(t *testing.T) {
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer echo.Close()
	go func() {
		for conn, err := echo.Accept(); err == nil; conn, err = echo.Accept() {
			go func() { defer conn.Close(); _, _ = io.Copy(conn, conn) }()
		}
	}()
	proxy, err := NewProxy(echo.Addr().String())
	must(t, err)
	defer proxy.Close()
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", proxy.Addr())
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	ping := func(conn net.Conn, wait time.Duration) error {
		_, _ = conn.Write([]byte{1})
		must(t, conn.SetReadDeadline(time.Now().Add(wait)))
		_, err := conn.Read(make([]byte, 1))
		return err
	}
	busy, idle := dial(), dial()
	must(t, errors.Join(ping(busy, time.Minute), ping(idle, time.Minute)))

	heal, _ := proxy.Drop()
	for damaged := false; !damaged; {
		if err := ping(busy, 50*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("while traffic is dropped: %v", err)
		}
		proxy.mu.Lock()
		for l := range proxy.links {
			damaged = damaged || l.damaged
		}
		proxy.mu.Unlock()
	}
	must(t, heal())
	if err := ping(busy, time.Minute); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a stream with a hole in it gave %v", err)
	}
	must(t, errors.Join(ping(idle, time.Minute), ping(dial(), time.Minute)))
}
