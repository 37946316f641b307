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
	"github.com/lockstep/lockstep/internal/toy"
)

func (m module) table() (*Table, string) {
	var text strings.Builder
	table := must(Safeguards(m.Context(), m.target(), RowWriter(&text)))
	table.WriteSummary(&text, 0)
	if string(table.Report().Result()) != string(table.Result) {
		m.Errorf("the report is %s, and the table %s", table.Report().Result(), table.Result)
	}
	return table, text.String()
}

func TestUselessSafeguardsAndPatchesAreFlagged(t *testing.T) {
	const patches = toy.Dir + "/patches/"
	m := newModule(t,
		edit{manifest, `"safeguards": [`, `"safeguards": [{"name": "Charm", "origin": "added", "property": "NoLostUpdate"},`},
		edit{patches + "UnlockOnError.patch", "if err == nil", "if true"},
		edit{patches + "CompareAndSet.patch", "-\t\tif store.Write(ctx, seen+1", "-\t\tif store.Put(ctx, seen+1"})
	table, text := m.table()
	wantWords(t, text, "fail: 0 passed, 4 failed", "nothing needs it: NoLostUpdate holds", "CompareAndSet.patch does not apply", "without it, the counterexample is not reproduced")
	if table.Result != verdict.Fail {
		t.Error(text)
	}
}

func TestASafeguardThatTheCodeLacksIsFlagged(t *testing.T) {
	m := newModule(t, keepLock,
		edit{toy.Dir + "/patches/UnlockOnError.patch", "", "--- a/" + library + "\n+++ b/" + library + "\n@@ -19 +19 @@\n-// Increment adds one.\n+// Increment adds 1.\n"})
	_, text := m.table()
	wantWords(t, text, "fail: 2 passed, 1 failed", "with it, the counterexample is not prevented but reproduced")
}

func TestACrashFailsTheTable(t *testing.T) {
	_, text := newModule(t, edit{library, "\tc.release()\n", "\tpanic(\"boom\")\n"}).table()
	wantWords(t, text, "fail: 0 passed", "panic: boom")
}

func TestADesignIsSplitIntoWhatHoldsAndWhatIsBroken(t *testing.T) {
	m := newModule(t)
	findings := must(Design(t.Context(), m.target(), DesignOptions{}))
	var text strings.Builder
	findings.Write(&text, func(f Finding) string { return f.Trace })
	wantWords(t, text.String(), "has:   Locking", "holds      NoLostUpdate", "broken     Finishes", "reproduced on the code", "fail: 1 hold, 1 broken")
	must(os.Stat(filepath.Join(m.out, "audit/toy/Finishes.itf.json")))
}

func TestASpecThatRulesADesignOutIsNamedOnceAndDoesNotPass(t *testing.T) {
	m := newModule(t, edit{spec, "VARIABLES", "ASSUME CompareAndSet\n\nVARIABLES"})
	findings := must(Design(t.Context(), m.target(), DesignOptions{}))
	var text strings.Builder
	findings.Write(&text, func(f Finding) string { return f.Trace })
	wantWords(t, text.String(), "not judged: NoLostUpdate, Finishes", "incomplete: 0 hold, 0 broken, 2 incomplete")
	if strings.Count(text.String(), "Counter.tla does not describe this design") != 1 {
		t.Error(text.String())
	}
}

func TestPlantedBugsAreCounted(t *testing.T) {
	const harmless = library + " New: drop rest()"
	m := newModule(t, edit{library, "func New() *Counter { return", "func rest() {}\n\nfunc New() *Counter { rest(); return"})
	measure := func(result verdict.Result, words ...string) {
		var text strings.Builder
		measured := must(Mutants(t.Context(), m.target(), MutantOptions{Only: []string{harmless, "seen+1"}}, func(p Planted) { p.Write(&text) }))
		if measured.WriteSummary(&text, 0); measured.Result != result {
			t.Errorf("the result is not %s:\n%s", result, &text)
		}
		wantWords(t, text.String(), words...)
	}
	measure(verdict.Fail, "survived", "caught 2 of 3")
	m.apply(edit{toy.Dir + "/patches/" + EquivalentsFile, "", `{"version": 1, "equivalent": {"` + harmless + `": "it does nothing", "gone": "why"}}`})
	measure(verdict.Pass, "it does nothing", "caught 2 of 2", "can no longer be planted: gone")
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
		`{"version": 1, "equivalents": {}}`: "unknown field", "": "e.json: EOF",
	} {
		found, err := readEquivalents(fstest.MapFS{"e.json": {Data: []byte(text)}}, "e.json")
		wantWords(t, fmt.Sprint(found, " ", err), want)
	}
}

func TestFaultyCodeIsKeptFromTheUsersServer(t *testing.T) {
	t.Setenv("TOY_ADDRESS", "the user's own")
	s := newFiles(t).suite()
	s.System.Real = &checker.Backend{Fence: func(dir string) map[string]string { return map[string]string{"TOY_ADDRESS": dir} }}
	if must(0, fence(s)); os.Getenv("TOY_ADDRESS") != os.TempDir() {
		t.Error(os.Getenv("TOY_ADDRESS"))
	}
}
