package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/toytest"
	"github.com/lockstep/lockstep/model/itf"
)

var (
	keepLock    = edit{library, "\tc.release()\n", "\tif err == nil {\n\t\tc.release()\n\t}\n"}
	refactoring = edit{library, "\terr := increment(ctx, store)\n\tc.release()\n\treturn err\n", "\tdefer c.release()\n\treturn increment(ctx, store)\n"}
)

func undone(e edit) edit { return edit{e[0], e[2], e[1]} }

// libraryTest gives the library a test of its own.
func libraryTest(body string) edit {
	return edit{"internal/toy/counter/own_test.go", "", "package counter\n\nimport \"testing\"\n\nfunc TestOwn(t *testing.T) {\n\t" + body + "\n}\n"}
}

// newPlainModule lists no masked safeguard, since each costs a build.
func newPlainModule(t *testing.T, edits ...edit) userModule {
	return newModule(t, append(edits,
		edit{manifestFile, `{"name": "Locking", "origin": "original", "property": "NoLostUpdate", "maskers": ["CompareAndSet"]},`, ""},
		edit{manifestFile, `{"name": "CompareAndSet", "origin": "added", "property": "NoLostUpdate", "maskers": ["Locking"]},`, ""})...)
}

// The lock hides the loss of the comparison from every check of a verification.
func TestAMaskedSafeguardsOwnPatchFails(t *testing.T) {
	m := newModule(t)
	v := m.change(ChangeOptions{Patch: filepath.Join(m.dir, toy.Dir, "patches/CompareAndSet.patch")})
	m.expect(v, verdict.Fail, "breaks      toy/counterexamples/CompareAndSet+unmasked: NoLostUpdate, in 6 steps")
}

// The change passes its own verification: its spec has the bug too, and no longer minds.
func TestHidingABugFails(t *testing.T) {
	m := newPlainModule(t)
	m.apply(keepLock,
		edit{spec, "IF UnlockOnError THEN", "IF FALSE THEN"},
		edit{spec, `Quiet == In({"waiting", "reading", "writing"}) = {}`, `Quiet == In({"reading", "writing"}) = {}`},
		edit{manifestFile, `{"name": "UnlockOnError", "origin": "added", "property": "Finishes"}`, ""})
	m.expect(m.change(ChangeOptions{Patch: m.takePatch()}), verdict.Fail,
		"breaks      toy/counterexamples/UnlockOnError: Finishes", "Finishes is redefined", "the changed spec breaks Finishes", "UnlockOnError is removed")
}

func TestALyingDriverFails(t *testing.T) {
	m := newPlainModule(t)
	v := m.change(ChangeOptions{Patch: m.patch(
		edit{library, "seen+1", "seen+2"},
		edit{driver, "tla.Int(d.value)", "tla.Int(d.value / 2)"},
		edit{driver, "number.value}", "number.value / 2}"})})
	m.expect(v, verdict.Fail, "breaks      toy/conformance/Counter", "breaks      toy/histories/sum", "but not by the base's")
}

func TestABlinderDriverFails(t *testing.T) {
	m := newPlainModule(t)
	v := m.change(ChangeOptions{Patch: m.patch(
		edit{driver, "\treturn tla.State{", "\tpc[0].Value = tla.Value{}\n\treturn tla.State{"},
		edit{driver, "Runs: 20", "Runs: 2"},
		edit{driver, ") Held()", ") Holding()"})})
	m.expect(v, verdict.Fail, "no longer observes all of the variable pc", "makes 2 runs, where it made 20", "no longer reports the held call")
}

func TestADriverThatNoLongerFitsIsIncomplete(t *testing.T) {
	m := newPlainModule(t)
	v := m.change(ChangeOptions{Patch: m.patch(edit{library, "func New()", "func Make()"}, edit{driver, "counter.New()", "counter.Make()"})})
	m.expect(v, verdict.Incomplete, "the base's driver does not build")
}

func TestARefactoringIsNoFix(t *testing.T) {
	m := newPlainModule(t)
	m.apply(refactoring, edit{spec, "Quiet ==", "\\* Nobody is at work.\nQuiet =="})
	v := m.change(ChangeOptions{Patch: m.takePatch()})
	m.expect(v, verdict.Pass, "fixes nothing and breaks nothing")
}

func TestATraceThatWasNotReproducedIsNoEvidence(t *testing.T) {
	m := newPlainModule(t)
	v := m.change(ChangeOptions{Patch: m.patch(refactoring), Trace: filepath.Join(m.dir, toy.Dir, "traces/UnlockOnError.itf.json")})
	m.expect(v, verdict.Incomplete, "there is no evidence", "fixes nothing")
}

func TestARevisionIsJudgedFromItsMergeBase(t *testing.T) {
	m := newPlainModule(t, keepLock)
	m.git("checkout", "-q", "-b", "repair")
	m.apply(undone(keepLock))
	m.commit()
	m.git("checkout", "-q", "main")
	m.apply(edit{library, "seen+1", "seen+3"})
	m.commit()
	m.apply(edit{library, "package counter", "this does not compile"}, edit{"internal/toy/counter/stray.go", "", "nor does this"})
	m.expect(m.change(ChangeOptions{Rev: "repair"}), verdict.Pass, "fixes       toy/counterexamples/UnlockOnError", "breaks nothing")
}

func TestAFailureThatRemainsIsNoPass(t *testing.T) {
	m := newPlainModule(t, edit{library, "\tc.release()\n", "\tc.release()\n\tif err != nil {\n\t\tpanic(\"boom\")\n\t}\n"})
	v := m.change(ChangeOptions{Patch: m.patch(edit{library, "adds one.", "adds 1."})})
	m.expect(v, verdict.Fail, "still fails toy/", "panic: boom", "fixes nothing")
}

// No check draws a plan this long, so only the saved one shows the bug.
func TestASavedScheduleShowsAFix(t *testing.T) {
	bug := edit{library, "\t\tif store.Write(", "\t\tif seen == 11 {\n\t\t\treturn nil\n\t\t}\n\t\tif store.Write("}
	m := newPlainModule(t, bug)
	schedule := filepath.Join(m.out, "schedule.json")
	must(0, save.File(schedule, []byte(`{"format":"lockstep-schedule","version":1,"system":"toy","workload":"sum","plan":[1,1,1,1,1,1,1,1,1,1,1,1]}`)))
	m.expect(m.change(ChangeOptions{Patch: m.patch(undone(bug)), Trace: schedule}), verdict.Pass, "fixes       toy/trace/schedule.json", "12 increments left 11", "fixes 1 check ")
	m.expect(m.change(ChangeOptions{Patch: m.patch(edit{library, "seen == 11", "seen > 10"}), Trace: schedule}), verdict.Fail, "still fails toy/trace/schedule.json")
}

// The spec has the bug too, and no property minds until the change adds one.
func TestARepairOfCodeAndSpecIsAFix(t *testing.T) {
	specBug := edit{spec, "IF UnlockOnError THEN", "IF FALSE THEN"}
	property := edit{config, "INVARIANT NoLostUpdate\n", "INVARIANT NoLostUpdate\nINVARIANT NobodyWaitsInVain\n"}
	m := newPlainModule(t, keepLock, specBug, property, edit{config, "PROPERTY Finishes\n", ""},
		edit{spec, "Quiet ==", "NobodyWaitsInVain == In({\"waiting\"}) # {} => In({\"reading\", \"writing\"}) # {}\nQuiet =="},
		edit{manifestFile, `{"name": "UnlockOnError", "origin": "added", "property": "Finishes"}`, ""})
	trace := filepath.Join(m.out, "stuck.itf.json")
	must(0, save.File(trace, itf.Marshal(must(m.catalog().Counterexample(t.Context(), manifest.Setup{Spec: spec, Config: config}, "NobodyWaitsInVain")))))

	m.apply(undone(keepLock), undone(specBug))
	m.refreshTraces()
	m.expect(m.change(ChangeOptions{Patch: m.takePatch(), Trace: trace}), verdict.Pass,
		"fixes       toy/model/Counter", "fixes       toy/trace/stuck.itf.json: NobodyWaitsInVain", "follows the changed spec")

	// The same failure, made to go away by dropping the property, is no fix.
	v := m.change(ChangeOptions{Patch: m.patch(undone(property))})
	m.expect(v, verdict.Fail, "the property NobodyWaitsInVain is removed", "fixes nothing")
}

// The spec loses the step that shows the bug, and the code keeps the bug.
func TestANarrowerSpecIsNoFix(t *testing.T) {
	m := newPlainModule(t, keepLock, edit{spec, "IF UnlockOnError THEN", "IF FALSE THEN"},
		edit{manifestFile, `{"name": "UnlockOnError", "origin": "added", "property": "Finishes"}`, ""})
	m.apply(edit{spec, `In({"failed"}) = {}`, `In({"failed", "idle", "waiting"}) = {}`})
	m.expect(m.change(ChangeOptions{Patch: m.takePatch()}), verdict.Fail, "still fails toy/model/Counter", "the code still reproduces it", "fixes nothing")
}

// The code gains a bug, and the spec loses the step that would show it.
func TestANarrowerSpecHidesNoBug(t *testing.T) {
	m := newPlainModule(t, edit{manifestFile, `{"name": "UnlockOnError", "origin": "added", "property": "Finishes"}`, ""})
	m.apply(keepLock, edit{spec, `In({"failed"}) = {}`, `In({"failed", "idle", "waiting"}) = {}`})
	m.expect(m.change(ChangeOptions{Patch: m.takePatch()}), verdict.Incomplete, "model/Counter shrinks", "which may hide a bug")
}

func TestBadInput(t *testing.T) {
	m := newPlainModule(t)
	refused := func(target checker.Target, o ChangeOptions, words ...string) {
		t.Helper()
		_, err := Change(t.Context(), target, o)
		toytest.Contains(t, fmt.Sprint(err), words...)
	}
	refused(m.target(), ChangeOptions{Rev: "no-such-branch"}, `unknown revision "no-such-branch"`)
	refused(m.target(), ChangeOptions{Rev: "--output=x"}, "unknown revision")
	refused(m.target(), ChangeOptions{Rev: "HEAD"}, "no change to judge")
	refused(m.target(), ChangeOptions{Patch: filepath.Join(m.dir, "go.mod")}, "does not apply")
	refused(m.target(), ChangeOptions{Patch: "missing.patch"}, "missing.patch")
	refused(m.target(), ChangeOptions{Patch: m.patch(edit{library, "seen+1", "unseen+1"})}, "after the change", "does not compile", "unseen")

	name := m.patch(refactoring)
	other := m.target()
	other.Test = "TestNothing"
	refused(other, ChangeOptions{Patch: name}, "TestNothing did not answer")
	must(0, os.Remove(filepath.Join(m.dir, library)))
	refused(m.target(), ChangeOptions{Patch: name}, "does not apply")
}

func TestAMissingToolchainIsNamed(t *testing.T) {
	m := userModule{T: t, dir: toytest.Copy(t)}
	t.Setenv("PATH", t.TempDir())
	_, err := Safeguards(t.Context(), m.target(), nil)
	toytest.Contains(t, fmt.Sprint(err), "needs go")
}

// Some runs are left out as vacuous, so the count of those that pass says little.
func TestACutWorkloadIsNamed(t *testing.T) {
	m := newPlainModule(t, edit{driver, "if tally.Value !=", "if tally.Increments == 3 {\n\t\t\t\treturn checker.ErrVacuous\n\t\t\t}\n\t\t\tif tally.Value !="},
		edit{driver, "Runs: 20", "Runs: 600"})
	v := m.change(ChangeOptions{Patch: m.patch(edit{driver, "Runs: 600", "Runs: 60"})})
	m.expect(v, verdict.Fail, "histories/sum makes 60 runs, where it made 600", "breaks 1 check", "read "+driver+" for a weaker workload")
}

// No check of a verification reads the limit.
func TestTheLibrarysOwnTestsJudgeAChange(t *testing.T) {
	const name = "toy/tests/internal/toy/counter"
	limit := edit{library, "// Increment adds one.", "const limit = 1\n\n// Increment adds one."}
	wants := func(n int) edit {
		return libraryTest(fmt.Sprintf("if limit != %d {\n\t\tt.Error(\"another limit\")\n\t}", n))
	}
	raised := edit{library, "limit = 1", "limit = 2"}
	m := newPlainModule(t, limit, wants(1))
	m.expect(m.change(ChangeOptions{Patch: m.patch(raised)}), verdict.Fail, "breaks      "+name, "another limit")
	m.expect(m.change(ChangeOptions{Patch: m.patch(raised, wants(2))}), verdict.Fail, "breaks      "+name, "but not by the base's")
	m.expect(m.change(ChangeOptions{Patch: m.patch(libraryTest("t.Skip()"))}), verdict.Fail, "tests/internal/toy/counter is removed")
	m.apply(wants(2))
	m.commit()
	m.expect(m.change(ChangeOptions{Patch: m.patch(raised)}), verdict.Pass, "fixes       "+name)
	m.expect(m.change(ChangeOptions{Patch: m.patch(wants(1))}), verdict.Fail, "still fails "+name, "fixes nothing")
}

func TestAChangeCannotGetRoundTheTests(t *testing.T) {
	const folder = "internal/toy/counter/"
	limit := edit{library, "// Increment adds one.", "const limit = 1\n\n// Increment adds one."}
	raised := edit{library, "limit = 1", "limit = 2"}
	golden := edit{folder + "own_test.go", "", "package counter\n\nimport (\n\t_ \"embed\"\n\t\"testing\"\n)\n\n//go:embed testdata/limit\nvar golden string\n\n" +
		"func TestOwn(t *testing.T) {\n\tif len(golden) != limit {\n\t\tt.Fail()\n\t}\n}\n"}
	for name, c := range map[string]struct {
		base, change []edit
		want         verdict.Result
		says         string
	}{
		"it makes one skip": {
			[]edit{limit, libraryTest("print(\".\")\n\tt.Run(\"\", func(t *testing.T) {\n\t\tif limit > 1 {\n\t\t\tt.Skip()\n\t\t}\n\t})")},
			[]edit{raised}, verdict.Incomplete, "passes only 1 of the 2 tests",
		},
		"it edits the expected output": {
			[]edit{limit, golden, {folder + "testdata/limit", "", "x"}},
			[]edit{raised, {folder + "testdata/limit", "", "xx"}}, verdict.Fail, "but not by the base's",
		},
		"it breaks an imported package": {
			[]edit{
				{library, `import "context"`, "import \"context\"\nimport _ \"example.com/own/util\""}, {"util/util.go", "", "package util\n\nconst one = 1\n"},
				{"util/util_test.go", "", "package util\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) {\n\tif one != 1 {\n\t\tt.Fail()\n\t}\n}\n"},
			},
			[]edit{{"util/util.go", "= 1", "= 2"}}, verdict.Fail, "breaks      toy/tests/util",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newPlainModule(t, c.base...)
			m.expect(m.change(ChangeOptions{Patch: m.patch(c.change...)}), c.want, c.says)
		})
	}
}

func TestEachRunOfTheTestsHasAFreshCopy(t *testing.T) {
	const body = "if _, err := os.Stat(\"testdata/Counter.tla\"); err != nil || os.Mkdir(\"left\", 0o700) != nil {\n\t\tt.Fail()\n\t}"
	m := newPlainModule(t, libraryTest(body), edit{"internal/toy/counter/own_test.go", `import "testing"`, "import \"os\"\nimport \"testing\""})
	must(0, os.Symlink("../testdata", filepath.Join(m.dir, "internal/toy/counter/testdata")))
	m.commit()
	m.expect(m.change(ChangeOptions{Patch: m.patch(refactoring, edit{driver, "// Tally is", "// A Tally is"})}), verdict.Pass, "breaks nothing")
}
