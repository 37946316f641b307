package pluscal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model/internal/source"
)

const cases = "../../../testdata/pluscal/"

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// samples returns the files that hold an algorithm and its expected translation, by name.
func samples(t testing.TB) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(cases + "*.tla")
	if len(paths) == 0 {
		t.Fatal("no samples")
	}
	texts := map[string]string{}
	for _, path := range paths {
		texts[filepath.Base(path)] = read(t, path)
	}
	return texts
}

func inModule(algorithm string) string { return "---- MODULE M ----\n(* " + algorithm + "*)\n====\n" }

func updateText(text string) (string, []*Comparison, error) {
	return Update(&source.File{Path: "M.tla", Text: text})
}

func mustUpdate(t *testing.T, text string) (string, *Comparison) {
	t.Helper()
	updated, comparisons, err := updateText(text)
	if err != nil {
		t.Fatal(err)
	}
	return updated, comparisons[0]
}

func TestSamples(t *testing.T) {
	for name, text := range samples(t) {
		for _, newLine := range []string{"\n", "\r\n"} {
			t.Run(fmt.Sprintf("%s %q", name, newLine), func(t *testing.T) {
				want := strings.ReplaceAll(text, "\n", newLine)
				before, _, _ := strings.Cut(want, `\* `+beginMarker)
				_, after, _ := strings.Cut(want, endMarker+newLine)
				if got, c := mustUpdate(t, before+after); got != want || c.Status != Missing {
					t.Errorf("with no translation: %s\n%s", c.Status, got)
				}
				if got, c := mustUpdate(t, want); got != want || c.Status != Current || c.HandEdited {
					t.Errorf("with its translation: %+v\n%s", c, got)
				}
			})
		}
	}
}

func TestErrors(t *testing.T) {
	for _, chunk := range strings.Split(read(t, cases+"errors.txt"), "\n\n")[1:] {
		algorithm, message, _ := strings.Cut(strings.TrimSpace(chunk), "\nsays: ")
		before, after, _ := strings.Cut(inModule(algorithm), "‸")
		_, _, err := updateText(before + after)
		fault, found := errors.AsType[*source.Error](err)
		if !found || int(fault.Span.Written().Start) != len(before) || !strings.Contains(fault.Message, message) {
			t.Errorf("%s\ngot: %v", chunk, err)
		}
	}
}

func TestLimits(t *testing.T) {
	doubling := "macro M0(v) { print v } "
	for i := range 40 {
		doubling += fmt.Sprintf("macro M%d(v) { M%d(v + v) } ", i+1, i)
	}
	for message, body := range map[string]string{
		"the macros expand to more than": doubling + "{ M40(1) }",
		"nested more than 200 levels":    strings.Repeat("{", 100_000),
	} {
		if _, _, err := updateText(inModule("--algorithm A { " + body)); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("want %q, got %.200v", message, err)
		}
	}
}

// The Java translator gave this checksum for this text.
func TestChecksumIsTheJavaTranslators(t *testing.T) {
	const text = "VARIABLE x\n\nvars == << x >>\n\nInit == (* Global variables *)\n        /\\ x = 0\n\nNext == x' = 1\n\nSpec == Init /\\ [][Next]_vars\n\n"
	if got := checksum(text); got != "e18aeac5" {
		t.Error(got)
	}
}

func TestEveryEditIsADifference(t *testing.T) {
	const algorithm = `--algorithm A { variables x = 0, y \in {1}; define { D(a) == [f |-> a, g |-> {b \in a : b}] }
		fair process (P \in 1..2) { a: x := x + 1; await y = 1 /\ x = 2; b: assert D(x).f = "s"; y := y } }`
	text, _ := mustUpdate(t, inModule(algorithm))
	for old, edited := range map[string]string{
		"x = 0": "x = 1", `y \in {1}`: "y = {1}", "g |->": "h |->", ": b}": ": a}", "fair ": "", "fair process": "fair+ process",
		"1..2": "1..3", "x + 1": "x - 1", `/\ x = 2`: `\/ x = 2`, "; b:": ";", "b: assert": "b:- assert", ".f =": ".g =",
		`"s"`: `"t"`, "y := y": "y := x", "variables ": "variables z = 0, ",
	} {
		if _, c := mustUpdate(t, strings.Replace(text, old, edited, 1)); c.Status != Stale {
			t.Errorf("%s to %s: %s", old, edited, c.Status)
		}
	}
}

func TestRemarksOnMarkersStay(t *testing.T) {
	markers := "\\** BEGIN TRANSLATION (chksum(pcal) = \"1\" /\\ chksum(tla) \\in STRING) generated\n" +
		"\\** END TRANSLATION - the hash of the generated TLA code (remove to silence divergence warnings): TLA-12ab\n===="
	got, _ := mustUpdate(t, strings.Replace(inModule("--algorithm A { { skip } }"), "====", markers, 1))
	if strings.Count(got, "chksum") != 2 || !strings.Contains(got, "\") generated\n") || !strings.Contains(got, "\n\\** END TRANSLATION\n====") {
		t.Error(got)
	}
}

func TestLabelsAddedOnTheCommandLine(t *testing.T) {
	text, _ := mustUpdate(t, inModule("PlusCal options (label) --algorithm A { variable x; process (P = 1) { x := 1 } }"))
	text = strings.Replace(text, "PlusCal options (label)", "", 1)
	if _, c := mustUpdate(t, text); c.Status != Current {
		t.Error(c.Status)
	}
	if _, _, err := updateText(strings.Replace(text, "x := 1", "x := 2", 1)); err == nil || !strings.Contains(err.Error(), "needs a label") {
		t.Error(err)
	}
}

// FuzzUpdate wants no panic, errors that can be printed, and a translation that counts as current.
func FuzzUpdate(f *testing.F) {
	for _, text := range samples(f) {
		before, _, _ := strings.Cut(text, `\* `+beginMarker)
		f.Add(text)
		f.Add(before + "====")
	}
	for _, chunk := range strings.Split(read(f, cases+"errors.txt"), "\n\n") {
		algorithm, _, _ := strings.Cut(chunk, "\nsays: ")
		f.Add(inModule(strings.ReplaceAll(algorithm, "‸", "")))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, _, err := Load(&source.File{Path: "M.tla", Text: text}); err != nil && err.Error() == "" {
			t.Error("an error with no text")
		}
		updated, _, err := updateText(text)
		if err != nil {
			return
		}
		if _, c := mustUpdate(t, updated); c.Status != Current || c.HandEdited {
			t.Errorf("%s after a translation:\n%s", c.Explain(), updated)
		}
	})
}
