//go:build unix

package program_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/campaign"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/snapshot"
	"github.com/lockstep/lockstep/internal/toy/toytest"
)

type edit = toytest.Edit

var (
	crashOnError = edit{toytest.Library, "\tc.release()\n", "\tc.release()\n\tif err != nil && ctx.Err() == nil {\n\t\tpanic(\"boom\")\n\t}\n"}
	importOS     = edit{toytest.Library, `import "context"`, "import (\n\t\"context\"\n\t\"os\"\n\t\"syscall\"\n)"}
	killOnError  = edit{toytest.Library, "\tc.release()\n", "\tc.release()\n\tif err != nil {\n\t\tsyscall.Kill(os.Getpid(), syscall.SIGKILL)\n\t\tselect {}\n\t}\n"}
)

// toy is a user's module, ready to be built.
type toy struct {
	*testing.T
	workspace *program.Workspace
	files     *catalog.Catalog
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, edits ...edit) toy {
	t.Parallel()
	dir := toytest.Module(t, edits...)
	w := must(program.Open(checker.Target{Dir: dir, Package: "./internal/toy", Test: "TestVerify", Seed: 1}))
	t.Cleanup(w.Close)
	return toy{t, w, must(catalog.Open(module.At(dir), "toy", toytest.Manifest))}
}

func (t toy) build(without ...string) *program.Program {
	return must(t.workspace.BuildWithout(t.Context(), program.Source{}, t.files, without))
}

func (t toy) trace(name string) catalog.Recorded {
	stored, _ := t.files.Manifest.StoredTrace(name)
	return catalog.Recorded{Catalog: t.files, Trace: must(t.files.ReadTrace(stored))}
}

func (t toy) replay(p *program.Program, recorded catalog.Recorded, want verdict.Outcome, words ...string) *verdict.Replay {
	t.Helper()
	r := must(p.Replay(t.Context(), recorded))
	if r.Result != want {
		t.Errorf("%s, want %s: %s", r.Result, want, r.Cause)
	}
	toytest.Contains(t.T, r.Cause, words...)
	return r
}

func results(report *verdict.Report) string {
	return lists.Join(lists.Map(report.Checks, func(c verdict.Check) string { return strings.TrimPrefix(c.ID(), "toy/") + " " + string(c.Result) }))
}

func TestPatchedBuilds(t *testing.T) {
	toy := open(t)
	trace := toy.trace("CompareAndSet")
	both := toy.build(trace.WithMaskers([]string{"CompareAndSet"})...)
	toy.replay(both, trace, verdict.Reproduced)
	toy.replay(both, toy.trace("scenarios/one-by-one"), verdict.Conforms)

	masker := toy.build(trace.WithMaskers([]string{"Locking"})...)
	if r := toy.replay(masker, trace, verdict.Prevented); r.Step != 6 || r.MaskedBy != nil || !slices.Equal(r.Without, []string{"Locking"}) {
		t.Errorf("at step %d, masked by %v, without %v", r.Step, r.MaskedBy, r.Without)
	}
	trace.Trace.Trace.Steps[1].Action.Name = "Write"
	if _, err := masker.Replay(t.Context(), trace); !errors.Is(err, verdict.ErrStale) || !verdict.IsInputError(err) {
		t.Errorf("a stale trace gave %v", err)
	}
}

func TestBadPatchesAreRefused(t *testing.T) {
	const file = "internal/toy/testdata/patches/Locking.patch"
	toDriver := edit{file, "counter/counter.go", "toy.go"}
	for says, edits := range map[string][]edit{
		"may touch only the library": {toDriver, toDriver, toDriver, toDriver},
		"does not apply":             {{file, "struct{}, 1)", "struct{}, 7)"}},
		"changes nothing":            {{file, "struct{}, 100)", "struct{}, 1)"}},
		"does not compile":           {{file, "struct{}, 100)", "struct{}, many)"}},
		"take the safeguard out":     {{toytest.Manifest, `"spec"`, `"patches": "elsewhere", "spec"`}},
		"did you mean Locks":         {{toytest.Manifest, `"Locking"`, `"Locks"`}, {toytest.Manifest, `"Locking"`, `"Locks"`}},
	} {
		t.Run(says, func(t *testing.T) {
			toy := open(t, edits...)
			_, err := toy.workspace.BuildWithout(t.Context(), program.Source{}, toy.files, []string{"Locking"})
			toytest.Contains(t, fmt.Sprint(err), says)
		})
	}
}

// Checks overlap, so which of them a crash cuts short is a matter of timing. The results must not be.
func TestACrashFailsTheChecksThatCauseItAndNoOthers(t *testing.T) {
	toy := open(t, crashOnError)
	p := toy.build()
	const want = "model/Counter pass, model/every-action pass, " +
		"counterexamples/Locking pass, counterexamples/CompareAndSet pass, counterexamples/UnlockOnError fail, counterexamples/scenarios/one-by-one pass, " +
		"conformance/Counter fail, conformance/every-action incomplete, histories/sum pass"
	for range 10 {
		var heard verdict.Report
		report := must(p.Verify(t.Context(), program.Verification{Finished: func(c verdict.Check) { heard.Checks = append(heard.Checks, c) }}))
		if results(report) != want || results(&heard) != want || report.Result != verdict.Fail {
			t.Fatalf("%s: %s\nheard: %s", report.Result, results(report), results(&heard))
		}
		tour, _ := report.Checks.Find("toy/conformance/Counter")
		toytest.Contains(t, tour.Cause+string(tour.Files[save.Trace]), "panic: boom", `"Fail"`)
	}
	toy.replay(p, toy.trace("UnlockOnError"), verdict.Diverged, "panic: boom")
}

// The code crashes once, and never when the checks are run again.
func TestACrashThatDoesNotRecurStillFails(t *testing.T) {
	once := fmt.Sprintf("\tc.release()\n\tif _ = syscall.Getpid; os.Mkdir(%q, 0o700) == nil {\n\t\tpanic(\"boom\")\n\t}\n", filepath.Join(t.TempDir(), "crashed"))
	toy := open(t, importOS, edit{toytest.Library, "\tc.release()\n", once})
	report := must(toy.build().Verify(t.Context(), program.Verification{}))
	if failed := report.Checks.With(verdict.Fail); report.Result != verdict.Fail || len(failed) != 1 || !strings.Contains(failed[0].Cause, "panic: boom") {
		t.Error(results(report))
	}
}

func TestAKillFromOutsideIsIncompleteWhateverWasAsked(t *testing.T) {
	toy := open(t, importOS, killOnError)
	whole := toy.build()
	toy.replay(whole, toy.trace("UnlockOnError"), verdict.Undecided, "ended from outside")
	toy.replay(toy.build("Locking"), toy.trace("UnlockOnError"), verdict.Undecided, "ended from outside")
	report, err := whole.Verify(t.Context(), program.Verification{})
	if !errors.Is(err, verdict.ErrIncomplete) || report.Result != verdict.Incomplete {
		t.Errorf("%v: %s", err, results(report))
	}
}

func TestCodeThatExitsQuietlyDoesNotPass(t *testing.T) {
	toy := open(t, importOS, edit{toytest.Library, "\tc.release()\n", "\tos.Exit(syscall.Stdin)\n"})
	if report := must(toy.build().Verify(t.Context(), program.Verification{})); report.Result != verdict.Fail {
		t.Error(results(report))
	}
}

func TestFaultyCodeIsKeptFromTheUsersServer(t *testing.T) {
	const fence = `Real: &checker.Backend{Fence: func(dir string) map[string]string { return map[string]string{"HOME": dir} }},`
	const leak = "\tif _ = syscall.Getpid; os.Getenv(\"HOME\") != os.TempDir() {\n\t\tpanic(\"not fenced\")\n\t}\n\tc.release()\n"
	const test = "package counter\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestHome(t *testing.T) {\n\tif os.Getenv(\"HOME\") != os.TempDir() {\n\t\tt.Fail()\n\t}\n}\n"
	toy := open(t, importOS, edit{toytest.Library, "\tc.release()\n", leak},
		edit{toytest.Driver, "Name:      \"toy\",", "Name: \"toy\", " + fence}, edit{"internal/toy/counter/home_test.go", "", test})
	p := toy.build()
	toy.replay(p, toy.trace("scenarios/one-by-one"), verdict.Conforms)
	system := must(p.Systems(t.Context(), ""))[0]
	tests := must(p.Test(t.Context(), system, must(snapshot.Read(toy.files.Tree.Dir)), []string{"internal/toy/counter"}))
	if len(tests) != 1 || tests[0].Result != verdict.Pass {
		t.Errorf("%+v", tests)
	}
}

// A large failure takes many writes, and whatever the code prints meanwhile must not spoil it.
func TestPrintingLosesNoResult(t *testing.T) {
	const chatter = "func init() {\n\tgo func() {\n\t\tfor range 200_000 {\n\t\t\tprint(\".\")\n\t\t}\n\t}()\n}\n\n// Tally is"
	toy := open(t, edit{toytest.Driver, "// Tally is", chatter}, edit{toytest.Driver, "tally.Value != tally.Increments", "true"},
		edit{toytest.Driver, `"%d increments left %d"`, `"%300000d increments left %d"`})
	p := toy.build()
	for range 5 {
		report, _, err := p.Stress(t.Context(), "toy", campaign.Size{Runs: 1, Shard: 1, Shards: 1}, save.Failures{})
		if err != nil || results(&report) != "histories/sum fail" {
			t.Fatal(results(&report), err)
		}
	}
}

func TestAProgramThatNeverStartsSaysWhy(t *testing.T) {
	for says, start := range map[string]string{
		"hung before":   `for os.Getpid() != syscall.Stdin { }`,
		"no such thing": `print(string(make([]byte, 9000)), "no such thing"); os.Exit(syscall.Stdout)`,
	} {
		t.Run(says, func(t *testing.T) {
			toy := open(t, importOS, edit{toytest.Library, "// Increment adds one.", "func init() { " + start + " }\n\n// Increment adds one."})
			if says == "hung before" {
				toy.workspace.Target.Timeout = 50 * time.Millisecond
			}
			_, err := toy.build().Systems(t.Context(), "")
			toytest.Contains(t, fmt.Sprint(err), says)
		})
	}
}

func TestEveryStalePatchIsNamed(t *testing.T) {
	toy := open(t, edit{toytest.Library, "func New() *Counter", "func Make() *Counter"}, edit{toytest.Library, "seen+1", "1+seen"})
	_, err := toy.workspace.BuildWithout(t.Context(), program.Source{}, toy.files, []string{"Locking", "CompareAndSet"})
	toytest.Contains(t, fmt.Sprint(err), "Locking.patch does not apply", "CompareAndSet.patch does not apply", "lockstep patches")
	stale := toy.workspace.Misfits(t.Context(), toy.files, must(toy.workspace.Freeze("copy")))
	if !slices.Equal(stale, []string{"Locking.patch", "CompareAndSet.patch"}) {
		t.Error(stale)
	}
}
