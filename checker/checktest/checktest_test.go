package checktest_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/checktest"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/counter"
	"github.com/lockstep/lockstep/internal/toy/toytest"
	"github.com/lockstep/lockstep/model"
)

const faultyVariable = "CHECKTEST_FAULTY"

// unlocked is the toy system with code that takes no lock.
func unlocked() checker.System {
	return toy.With(func() toy.Increment {
		return func(ctx context.Context, store counter.Store) error {
			seen, err := store.Read(ctx)
			if err == nil {
				store.Write(ctx, seen+1, func(int) bool { return true })
			}
			return err
		}
	})
}

// runFaulty runs some of these tests on faulty code, and returns what they print.
func runFaulty(t *testing.T, pattern string) string {
	t.Helper()
	cmd := exec.Command(os.Args[0], "-test.run="+pattern, "-lockstep.out="+t.TempDir())
	cmd.Env = append(os.Environ(), faultyVariable+"=1")
	out, err := cmd.CombinedOutput()
	if err == nil {
		t.Fatalf("it passed:\n%s", out)
	}
	return string(out)
}

// TestEveryCall passes as it is. TestFailuresSayHowToRepeatThem runs it on faulty code and a faulty model.
func TestEveryCall(t *testing.T) {
	system, source := toy.System(), model.Source{Spec: "../../" + toy.Dir + "/Counter.tla"}
	checked := source
	if os.Getenv(faultyVariable) != "" {
		checked.Constants = map[string]string{"UnlockOnError": "FALSE"}
		system = unlocked()
	}
	t.Run("spec", func(t *testing.T) { checktest.CheckSpec(t, checked) })
	t.Run("driver", func(t *testing.T) {
		checktest.ConformSpec(t, source, checker.Binding{Drive: system.Drive, Partial: true})
	})
	t.Run("folder", func(t *testing.T) { checktest.ReplayDir(t, system, "../../"+toy.Dir+"/traces") })
	checktest.Models(t, toy.System()) // the child that shrinks a plan must not take this one for the faulty system
	checktest.Counterexamples(t, system)
	checktest.Conformance(t, system)
	checktest.Histories(t, system)
}

func TestFailuresSayHowToRepeatThem(t *testing.T) {
	const pattern = "^TestEveryCall$/^histories$/^sum$"
	flags := " -lockstep.seed=1"
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = " -race" + flags
	}
	out := runFaulty(t, "^TestEveryCall$")
	for _, want := range []string{
		"the model breaks Finishes", "FAIL: TestEveryCall/driver", "FAIL: TestEveryCall/folder/Locking.itf.json",
		"FAIL: TestEveryCall/counterexamples/Locking", "FAIL: TestEveryCall/conformance/Counter",
		"FAIL: TestEveryCall/histories/sum",
		"repeat: go test ./checker/checktest -run '^TestEveryCall$/^conformance$/^Counter$'" + flags,
	} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
	if strings.Contains(out, "FAIL toy/counterexamples/") || strings.Contains(out, "FAIL toy/histories/") {
		t.Errorf("want only the shortest of a test's failures in full:\n%s", out)
	}
	out = runFaulty(t, pattern)
	toytest.Contains(t, out, "2 increments left 1", "plan: [1,1]", "schedule.json", "repeat: go test ./checker/checktest -run '"+pattern+"'"+flags)
	if strings.Count(out, "repeat:") != 1 {
		t.Errorf("the printed command gave:\n%s", out)
	}
}

func TestManyTraces(t *testing.T) {
	if os.Getenv(faultyVariable) == "" {
		t.Skip("TestOneBugTakesAtMost100Lines runs this, and expects it to fail")
	}
	trace, err := os.ReadFile("../../" + toy.Dir + "/traces/Locking.itf.json")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for i := range 45 {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), trace, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	checktest.ReplayDir(t, unlocked(), dir)
}

func TestOneBugTakesAtMost100Lines(t *testing.T) {
	out := runFaulty(t, "^TestManyTraces$")
	if lines := strings.Count(out, "\n"); lines > 100 || strings.Count(out, "--- FAIL: TestManyTraces/") != 45 || !strings.Contains(out, "repeat:") {
		t.Errorf("%d lines:\n%s", lines, out)
	}
}

func TestImportingItCompilesNoSystem(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(out), "lockstep/model\n") {
		t.Fatal(err, string(out))
	}
	for _, unwanted := range []string{"hashicorp", "jackc", "lockstep/impl", "checker/systems"} {
		if strings.Contains(string(out), unwanted) {
			t.Errorf("it depends on %s", unwanted)
		}
	}
}

func TestADriverWithNoManifestReplaysItsSavedTrace(t *testing.T) {
	dir := t.TempDir()
	run := func(faulty string, flags ...string) (string, error) {
		cmd := exec.Command(os.Args[0], append(flags, "-test.v", "-test.run=^TestEveryCall$/^driver$", "-lockstep.out="+dir)...)
		cmd.Env = append(os.Environ(), faultyVariable+"="+faulty)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := run("1"); err == nil {
		t.Fatalf("it passed:\n%s", out)
	}
	replay := "-lockstep.replay=" + filepath.Join(dir, "Counter/conformance/spec/trace.itf.json")
	if out, _ := run("1", replay); !strings.Contains(out, "--- FAIL: TestEveryCall/driver") || !strings.Contains(out, "diverged: step") {
		t.Errorf("on the faulty code:\n%s", out)
	}
	if out, _ := run("", replay); !strings.Contains(out, "--- PASS: TestEveryCall/driver") {
		t.Errorf("on the sound code:\n%s", out)
	}
}
