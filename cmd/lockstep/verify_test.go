//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/server"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/counter"
)

// toyVariable makes the command check the toy system, in a copy of its files, with the code that it names.
const toyVariable = "LOCKSTEP_TEST_TOY"

func init() {
	if code := os.Getenv(toyVariable); code != "" {
		allSystems = func() []checker.System { return []checker.System{toySystem(code)} }
		systemTree = func() module.Tree { return module.At(".") }
	}
}

func toySystem(code string) checker.System {
	system := toy.System()
	switch code {
	case "unlocked":
		system = toy.With(func() toy.Increment {
			return func(ctx context.Context, store counter.Store) error { return counter.New().Increment(ctx, store) }
		})
	case "crashing":
		system = toy.With(func() toy.Increment { return func(context.Context, counter.Store) error { panic("boom") } })
	case "waiting":
		system.Drive = func(env *checker.Env) (checker.Driver, error) {
			<-env.Context.Done()
			return nil, env.Context.Err()
		}
	}
	system.Real = &checker.Backend{Flag: "store", Timing: checker.Timing{RealTime: code == "waiting"}}
	system.Real.Start = func(ctx context.Context, o checker.ServerOptions) (checker.Server, error) {
		if o.Address != "" {
			return nil, errors.New("it is out of reach")
		}
		return server.Start(ctx, server.Command{Path: "sh", Args: []string{"-c", `touch "$0/data"; echo $$ >pid.new; mv pid.new pid; exec sleep 60`, o.Dir}})
	}
	return system
}

// toyShell runs the command in a folder that holds the toy's files.
type toyShell struct {
	*testing.T
	dir, temp, code string
	stdout, stderr  bytes.Buffer
}

func newToyShell(t *testing.T, code string) *toyShell {
	s := &toyShell{T: t, dir: t.TempDir(), temp: t.TempDir(), code: code}
	if err := os.CopyFS(filepath.Join(s.dir, toy.Dir), os.DirFS("../../"+toy.Dir)); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *toyShell) start(line string) *exec.Cmd { return s.startWith(strings.Fields(line)) }

func (s *toyShell) startWith(args []string) *exec.Cmd {
	s.stdout.Reset()
	s.stderr.Reset()
	cmd := exec.Command("lockstep", args...) // TestMain has put this test's binary on the path
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &s.stdout, &s.stderr
	cmd.Env = append(os.Environ(), toyVariable+"="+s.code, "TMPDIR="+s.temp, "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		s.Fatal(err)
	}
	return cmd
}

func (s *toyShell) wait(cmd *exec.Cmd, status int, words ...string) string {
	s.Helper()
	_ = cmd.Wait()
	all := s.stdout.String() + s.stderr.String()
	if got := cmd.ProcessState.ExitCode(); got != status {
		s.Fatalf("%v: exit status %d, want %d:\n%s", cmd.Args, got, status, all)
	}
	for _, word := range words {
		if !strings.Contains(all, word) {
			s.Errorf("%v: no %q in:\n%s", cmd.Args, word, all)
		}
	}
	if left, _ := os.ReadDir(s.temp); len(left) > 0 {
		s.Errorf("%v left %v", cmd.Args, left)
	}
	return s.stdout.String()
}

func (s *toyShell) run(status int, line string, words ...string) string {
	s.Helper()
	return s.wait(s.start(line), status, words...)
}

func (s *toyShell) edit(name, old, replacement string) {
	name = filepath.Join(s.dir, toy.Dir, name)
	text, err := os.ReadFile(name)
	if err = errors.Join(err, os.WriteFile(name, bytes.Replace(text, []byte(old), []byte(replacement), 1), 0o644)); err != nil {
		s.Fatal(err)
	}
}

func decodeOutput[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

const toyTrace = toy.Dir + "/traces/Locking.itf.json"

func TestVerifyReplayAndListPass(t *testing.T) {
	s := newToyShell(t, "right")
	if r := decodeOutput[verdict.Report](t, s.run(0, "verify --json --report page", "9 passed")); r.Result != verdict.Pass || len(r.Checks) != 9 {
		t.Errorf("got %+v", r)
	}
	if _, err := os.Stat(filepath.Join(s.dir, "page", "index.html")); err != nil {
		t.Error(err)
	}
	s.run(0, "verify toy --backend real --only conformance --deep", "200 walks")
	s.run(0, "replay --json "+toyTrace, `{"result":"prevented","step":3,"property":"NoLostUpdate"`, "Start(b)  left")
	s.run(0, "list", "toy: a counter", "UnlockOnError  added")
	s.run(0, "list --json", `"models":[{"system":"toy","spec":"`+toy.Dir+`/Counter.tla","config":"`+toy.Dir+`/Counter.cfg"}]`)
	s.run(0, "--version", "lockstep version")
	s.run(0, "__complete verify t", "toy")
}

func TestFailureEndsWithACommandThatRepeatsIt(t *testing.T) {
	s := newToyShell(t, "unlocked")
	out := strings.TrimSpace(s.run(1, "verify --seed 7", "out/toy/conformance/Counter/trace.itf.json"))
	command, ok := strings.CutPrefix(out[strings.LastIndexByte(out, '\n')+1:], "repeat: lockstep ")
	if !ok || !strings.Contains(command, "--seed 7") {
		t.Fatalf("it ends otherwise:\n%s", out)
	}
	s.run(1, command, "0 passed, 1 failed", `the model expects "waiting"`)
	s.run(1, "replay out/toy/conformance/Counter/trace.itf.json", "diverged: step 2", "log: out/replay.log")
	s.code = "right"
	s.run(0, "replay out/toy/conformance/Counter/trace.itf.json", "conforms")
}

func TestStaleTracesAreRefusedAndDerivedAgain(t *testing.T) {
	s := newToyShell(t, "right")
	s.run(0, "traces", "0 of 4 traces changed")
	s.edit("Counter.tla", `seen = [w \in Workers |-> 0]`, `seen = [w \in Workers |-> 5]`)
	s.run(2, "replay "+toyTrace, "not an initial state", "seen[a] is 5 in the spec")
	s.run(1, "verify", "derive the traces again")
	s.run(0, "traces", "4 of 4 traces changed")
	s.run(0, "verify")
	s.edit("manifest.json", `"one-by-one", "actions": ["Start(a)"`, `"other", "actions": ["Write"`)
	s.run(1, "traces", "Write cannot happen", "one-by-one.itf.json: not in the manifest")
}

func TestVerifyAndReplayRefuseBadInput(t *testing.T) {
	s := newToyShell(t, "right")
	s.run(2, "verify toi", "did you mean toy")
	s.run(2, "verify --only histories/some", "did you mean histories/sum")
	s.run(2, "verify --backend fake", "not sim or real")
	s.run(2, "verify --backend sim --store here", "cannot go with")
	s.run(2, "replay missing.json", "missing.json: no such file")
	s.run(2, "replay "+toyTrace+" --without Lockng", "did you mean Locking")
	s.edit("traces/Locking.itf.json", "\n  ]\n}", "")
	s.run(2, "replay "+toyTrace, "Locking.itf.json: ")
	s.edit("Counter.tla", "Init ==", "Init == =")
	s.run(2, "verify", "Counter.tla:12:")
}

func TestServerAddressIsNeverWritten(t *testing.T) {
	s := newToyShell(t, "right")
	s.run(3, "verify --store user:hunter2@host --report page --json", "out of reach", "--store STORE")
	written := s.stdout.String() + s.stderr.String()
	_ = filepath.WalkDir(s.dir, func(name string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(name)
		written += string(text)
		return nil
	})
	if strings.Contains(written, "hunter2") || !strings.Contains(written, "--store=STORE") {
		t.Error("the password was written, or the command line was not")
	}
}

func TestCrashOfTheCodeIsAFailure(t *testing.T) {
	s := newToyShell(t, "crashing")
	out := s.run(1, "verify --json --only histories", "panic: boom", "repeat: lockstep verify toy --only histories/sum")
	if r := decodeOutput[verdict.Report](t, out); r.Result != verdict.Fail || !strings.Contains(r.Checks[0].Cause, "panic: boom") || r.Checks[0].Saved == nil {
		t.Errorf("got %+v", r)
	}
	s.run(1, "replay --json "+toyTrace, `{"result":"diverged"`, "panic: boom")

	s.run(1, "verify --only conformance", "panic: boom", "trace.itf.json")
	saved, _ := filepath.Glob(filepath.Join(s.dir, "out/toy/conformance/*/trace.itf.json"))
	for _, name := range []string{"out/toy/histories/sum/schedule.json", saved[0]} {
		s.code = "crashing"
		s.run(1, "replay "+name, "panic: boom")
		s.code = "sound"
		s.run(0, "replay "+name, "conforms")
	}
}

func TestInterruptLeavesNothingBehind(t *testing.T) {
	for _, toGroup := range []bool{true, false} {
		t.Run(fmt.Sprint("to the group: ", toGroup), func(t *testing.T) {
			s := newToyShell(t, "waiting")
			cmd := s.start("verify --backend real --json")
			var serverID int
			for deadline := time.Now().Add(time.Minute); serverID == 0 && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
				text, _ := os.ReadFile(filepath.Join(s.dir, "pid"))
				serverID, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			}
			target := cmd.Process.Pid
			if toGroup {
				target = -target
			}
			for range 2 { // as timeout(1) sends it
				_ = syscall.Kill(target, syscall.SIGINT) // the status shows whether it arrived
				time.Sleep(time.Millisecond)
			}
			s.wait(cmd, 3, "interrupted", `{"result":"incomplete"`)
			if serverID == 0 || syscall.Kill(serverID, 0) == nil {
				t.Errorf("the server, process %d, never started or is still there", serverID)
			}
		})
	}
}
