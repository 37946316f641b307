package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/toytest"
)

// table audits the safeguards, and describes the result.
func (m userModule) table() string {
	table := must(Safeguards(m.Context(), m.target(), nil))
	checks := verdict.Checks(lists.Map(table.Safeguards, Safeguard.Check))
	return fmt.Sprintf("%s: %s\n%s", table.Result, checks.Totals(), checks.Failures())
}

// design audits the published design, and describes the result.
func (m userModule) design() string {
	findings := must(Design(m.Context(), m.target(), DesignOptions{}))
	text := fmt.Sprintln("result:", findings.Result)
	for _, f := range findings.Properties {
		text += fmt.Sprintln(f.Has, f.Property, f.Result, f.Check().Summary)
	}
	return text
}

func TestUselessSafeguardsAndPatchesAreFlagged(t *testing.T) {
	const patches = toy.Dir + "/patches/"
	m := newModule(t,
		edit{manifestFile, `"safeguards": [`, `"safeguards": [{"name": "Charm", "origin": "added", "property": "NoLostUpdate"},`},
		edit{patches + "UnlockOnError.patch", "if err == nil", "if true"},
		edit{patches + "CompareAndSet.patch", "-\t\tif store.Write(ctx, seen+1", "-\t\tif store.Put(ctx, seen+1"})
	text := m.table()
	toytest.Contains(t, text, "fail: 0 passed, 4 failed", "nothing needs it: NoLostUpdate holds", "CompareAndSet.patch does not apply", "without it, the counterexample is not reproduced")
}

func TestASafeguardThatTheCodeLacksIsFlagged(t *testing.T) {
	m := newModule(t, keepLock,
		edit{toy.Dir + "/patches/UnlockOnError.patch", "", "--- a/" + library + "\n+++ b/" + library + "\n@@ -19 +19 @@\n-// Increment adds one.\n+// Increment adds 1.\n"})
	text := m.table()
	toytest.Contains(t, text, "fail: 2 passed, 1 failed", "with it, the counterexample is not prevented but reproduced")
}

func TestACrashFailsTheTable(t *testing.T) {
	text := newModule(t, edit{library, "\tc.release()\n", "\tpanic(\"boom\")\n"}).table()
	toytest.Contains(t, text, "fail: 0 passed", "panic: boom")
}

func TestADesignIsSplitIntoWhatHoldsAndWhatIsBroken(t *testing.T) {
	m := newModule(t)
	toytest.Contains(t, m.design(), "result: fail", "[Locking] NoLostUpdate pass", "Finishes fail", "reproduced on the code")
	must(os.Stat(filepath.Join(m.out, "audit/toy/Finishes.itf.json")))
}

func TestASpecThatRulesADesignOutDoesNotPass(t *testing.T) {
	m := newModule(t, edit{spec, "VARIABLES", "ASSUME CompareAndSet\n\nVARIABLES"})
	toytest.Contains(t, m.design(), "result: incomplete", "NoLostUpdate incomplete Counter.tla does not describe this design", "Finishes incomplete")
}

func TestPlantedBugsAreCounted(t *testing.T) {
	const harmless = library + " New: drop rest()"
	m := newModule(t, edit{library, "func New() *Counter { return", "func rest() {}\n\nfunc New() *Counter { rest(); return"})
	measure := func(result verdict.Result, words ...string) {
		var text strings.Builder
		measured := must(Mutants(t.Context(), m.target(), MutantOptions{Only: []string{harmless, "seen+1"}}, func(p Planted) { fmt.Fprintln(&text, p.Fate, p.Check, p.Cause) }))
		fmt.Fprintln(&text, measured.Scores[0].Summary(), measured.Scores[0].Notes)
		if measured.Result != result {
			t.Errorf("the result is not %s:\n%s", result, &text)
		}
		toytest.Contains(t, text.String(), words...)
	}
	measure(verdict.Fail, "survived", "caught 2 of 3")
	m.apply(edit{toy.Dir + "/patches/" + EquivalentsFile, "", `{"version": 1, "equivalent": {"` + harmless + `": "it does nothing", "gone": "why"}}`})
	measure(verdict.Pass, "it does nothing", "caught 2 of 2", "can no longer be planted: gone")
	m.apply(
		edit{library, "func rest() {}", "var rested bool\n\nfunc rest() { rested = true }"},
		libraryTest("if New(); !rested {\n\t\tt.Error(\"no rest\")\n\t}"))
	measure(verdict.Pass, "caught tests/internal/toy/counter", "no rest", "caught 3 of 3")
}

func TestBugsAreNotPlantedInCodeThatFails(t *testing.T) {
	m := newModule(t, keepLock)
	if _, err := Mutants(t.Context(), m.target(), MutantOptions{}, nil); !errors.Is(err, checker.ErrIncomplete) {
		t.Error(err)
	}
}

func TestEquivalentsNeedAVersionAndAReason(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff{\"version\": 1,\r\n\t\"equivalent\": {\"a\": \"b\"}}\r\n": "map[a:b] <nil>",
		`{"version": 2}`: "reads version 1", `{"version": 1, "equivalent": {"a": " "}}`: `no reason is given for "a"`,
		`{"version": 1, "equivalents": {}}`: "unknown field", "": "e.json: line 1",
	} {
		found, err := readEquivalents(fstest.MapFS{"e.json": {Data: []byte(text)}}, "e.json")
		toytest.Contains(t, fmt.Sprint(found, " ", err), want)
	}
}

func TestEverySystemOfATestIsAudited(t *testing.T) {
	const second = "internal/toy/testdata/second.json"
	m := newModule(t, edit{"internal/toy/toy_test.go", "{ checktest.Verify(t, toy.System()) }", `{
	checktest.Verify(t, toy.System())
	other := toy.System()
	other.Name, other.Manifest = "other", "` + second + `"
	t.Run("other", func(t *testing.T) { checktest.Verify(t, other) })
}`})
	m.apply(edit{second, "", string(must(os.ReadFile(filepath.Join(m.dir, manifestFile))))}, edit{second, `"toy"`, `"other"`})
	toytest.Contains(t, m.table(), "fail: 3 passed, 3 failed", "FAIL other/audit/Locking")
}
