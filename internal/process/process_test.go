//go:build unix

package process_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/process"
	"github.com/lockstep/lockstep/model/tla"
)

var (
	node = tla.ModelValue("n1")
	env  = &checker.Env{Init: tla.State{"sent": tla.Int(0), "up": tla.Set(node)}}
	send = tla.Action{Name: "Send", Args: []tla.Arg{{Name: "n", Value: node}}}
)

// afterReset starts a program that answers the reset, reads one step, and goes on with script.
func afterReset(ctx context.Context, t *testing.T, timeout time.Duration, script string) (*process.Program, checker.Driver) {
	t.Helper()
	p, err := process.Start(ctx, `read -r reset; echo '{"state":{"sent":0}}'; read -r step; `+script, timeout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	driver, err := p.Drive(env)
	if err != nil {
		t.Fatal(err)
	}
	return p, driver
}

func TestProtocol(t *testing.T) {
	file := filepath.Join(t.TempDir(), "requests")
	p, driver := afterReset(t.Context(), t, 0, `echo "$reset $step" >`+file+
		`; printf '\r\n{"state":{"up":["n1"]}}\r\n'; read -r step; echo '{"refused":true}'`)
	if !p.Blind() {
		t.Error("an answer to a reset counted as an observation")
	}
	if err := driver.Do(send); err != nil {
		t.Fatal(err)
	}
	const want = `{"op":"reset","state":{"sent":0,"up":["n1"]}} {"op":"step","action":"Send","args":{"n":"n1"}}` + "\n"
	if got, _ := os.ReadFile(file); string(got) != want {
		t.Errorf("sent %s", got)
	}
	matcher := driver.(checker.Matcher)
	if !matcher.Matches("up", tla.Set(node)) || matcher.Matches("up", tla.Set()) || !matcher.Matches("sent", tla.Int(9)) {
		t.Error("only the last answer's variables should be compared")
	}
	if err := driver.Do(send); !errors.Is(err, checker.ErrDeclined) || p.Err() != nil || p.Blind() {
		t.Errorf("a refusal gave %v", err)
	}
}

func TestFaults(t *testing.T) {
	for script, want := range map[string]string{
		`echo boom >&2; exit 7`:         "at step 1, Send(n1), the driver ended without an answer (exit status 7)\nIts standard error:\nboom",
		`sleep 60 & exit 3`:             "exit status 3",
		`echo hello; sleep 60`:          `printed "hello": not JSON`,
		`echo '{"sent":1}'`:             `where {"state"`,
		`echo '{"error":"no disk"}'`:    `reported an error: "no disk"`,
		`echo '{"state":{"snet":1}}'`:   "the nearest is sent",
		`echo '{"state":{"sent":0.5}}'`: "0.5 is not",
	} {
		p, driver := afterReset(t.Context(), t, 0, script)
		err := driver.Do(send)
		if _, isInput := errors.AsType[*verdict.InputError](err); !isInput || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", script, err, want)
		}
		_ = driver.(io.Closer).Close()
		if _, again := p.Drive(env); !errors.Is(again, err) || !errors.Is(p.Err(), err) {
			t.Errorf("%s: the fault was forgotten: %v", script, again)
		}
	}
}

func TestAHungProgramIsEndedWithItsChildren(t *testing.T) {
	// Reading the pipe reaches its end only once every process that holds it has gone.
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	gone := make(chan error)
	go func() { _, err := os.ReadFile(pipe); gone <- err }()
	_, driver := afterReset(t.Context(), t, 3*time.Second, `exec 3>`+pipe+`; printf '{"state":{}}'; sleep 600 & wait`)
	if err := driver.Do(send); !errors.Is(err, checker.ErrIncomplete) || !strings.Contains(err.Error(), "no answer in 3s") {
		t.Errorf("got %v", err)
	}
	if err := <-gone; err != nil {
		t.Error(err)
	}
}

func TestInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, driver := afterReset(ctx, t, 0, "sleep 600")
	cancel()
	if err := driver.Do(send); !errors.Is(err, checker.ErrIncomplete) || !strings.Contains(err.Error(), "interrupted") {
		t.Errorf("got %v", err)
	}
}
