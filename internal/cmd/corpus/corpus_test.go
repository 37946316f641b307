//go:build unix

package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The stand-ins for both checkers find 3 states, except that ours crashes on Crash.tla.
var fixtures = map[string]string{
	"lockstep":  "#!/bin/sh\n[ $2 = Crash.tla ] && { echo boom >&2; exit 2; }\necho '{\"result\":\"ok\",\"distinct\":3}'\n",
	"tlc":       "#!/bin/sh\necho 'Model checking completed. No error has been found.'\necho '4 states generated, 3 distinct states found'\n",
	"Right.tla": "", "Right.cfg": "", "Alone.cfg": "",
	"expected.tsv": "\uFEFFbench\tresult\ttla\tdistinct\r\nbig\tok\tRight.tla\t3\r\n\r\nbig\tok\tCount.tla\t4\r\n" +
		"\tinvariant\tVerdict.tla\t\r\n\tok\tCrash.tla\r\n",
}

func TestJobs(t *testing.T) {
	folder := t.TempDir()
	for name, text := range fixtures {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args  string
		fails bool
		want  []string
	}{
		{"conformance -only Right", false, []string{"1 of 1 rows agree"}},
		{"conformance -only Nothing", true, nil},
		{"conformance", true, []string{
			"Count.cfg: 3 distinct states, expected 4", "Verdict.cfg: ok, expected invariant",
			"Crash.cfg: no verdict, expected ok: exit status 2: boom", "1 of 4 rows agree",
		}},
		{"bench -only Right -rounds 3", false, []string{"big: 1 models, 2 workers"}},
		{"bench", true, []string{"not counted: lockstep gave 3 distinct states, expected 4", "big: 1 models"}},
		{"record", false, []string{"note\nRight.tla\tRight.cfg\tok\t3\t\t\n"}},
	} {
		var out strings.Builder
		args := append(strings.Fields(c.args), "-specs", folder, "-lockstep", folder+"/lockstep", "-tlc", folder+"/tlc")
		if err := run(t.Context(), args, &out); (err != nil) != c.fails {
			t.Errorf("%s: error %v", c.args, err)
		}
		for _, want := range c.want {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%s: no %q in\n%s", c.args, want, &out)
			}
		}
	}
}

func TestGeometricMean(t *testing.T) {
	if got := geometricMean([]float64{2, 8, 4}); math.Abs(got-4) > 1e-9 {
		t.Errorf("got %v, want 4", got)
	}
}
