package crosscheck

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/toy"
)

func openToy(t *testing.T) *catalog.Catalog {
	s, err := catalog.Open(module.At("../.."), "toy", toy.System().Manifest)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestCasesSwitchSafeguardsOnAndOff(t *testing.T) {
	s := openToy(t)
	var got []string
	for _, c := range Cases(s.Manifest, true) {
		m, err := prepare(s, c, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, c.Name()+": "+strings.Join(append(m.Invariants(), m.Properties()...), " ")+" "+m.Constants()["Locking"].String())
	}
	want := `Counter: NoLostUpdate Finishes TRUE
Counter-without-Locking+CompareAndSet.NoLostUpdate: NoLostUpdate FALSE
Counter-without-CompareAndSet.NoLostUpdate: NoLostUpdate TRUE
Counter-without-CompareAndSet+Locking.NoLostUpdate: NoLostUpdate FALSE
Counter-without-Locking.NoLostUpdate: NoLostUpdate FALSE
Counter-without-UnlockOnError.Finishes: Finishes TRUE`
	if strings.Join(got, "\n") != want {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestDisagreementFails(t *testing.T) {
	s := openToy(t)
	const finished = "\nThe depth of the complete state graph search is 7.\nFinished in 00s\n"
	passing := func(states string) string {
		return "Model checking completed. No error has been found.\n33 states generated, " + states + " distinct states found, 0 states left on queue." + finished
	}
	for output, want := range map[string]verdict.Result{
		passing("25"): verdict.Pass,
		passing("26"): verdict.Fail,
		"Error: Invariant NoLostUpdate is violated.\n33 states generated, 25 distinct states found, 0 states left on queue." + finished: verdict.Fail,
		"java: not found": "",
	} {
		script := filepath.Join(t.TempDir(), "tlc")
		if err := os.WriteFile(script, []byte("test -f \"$2\" -a -f \"$3\" && cat <<END\n"+output+"\nEND\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		check, err := Run(t.Context(), s, Cases(s.Manifest, false)[0], "sh "+script)
		if (err != nil) != (want == "") || err == nil && check.Result != want {
			t.Errorf("%s\ngave %+v, %v", output, check, err)
		}
	}
}
