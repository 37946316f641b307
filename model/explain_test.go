package model_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/model"
)

var rewrite = flag.Bool("rewrite", false, "write what the cases in testdata/explain say into them")

// Each case is an archive of modules and of runs. A run is a configuration, a line of dashes, and all that is said about it.
func TestExplanations(t *testing.T) {
	const divider = "----\n"
	paths, err := filepath.Glob("../testdata/explain/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		folder := fstest.MapFS{}
		spec := ""
		for _, file := range archive.Files {
			folder[file.Name] = &fstest.MapFile{Data: file.Data}
		}
		for i, file := range archive.Files {
			if filepath.Ext(file.Name) == ".tla" {
				spec = file.Name
				continue
			}
			config, want, _ := strings.Cut(string(file.Data), divider)
			got := allThatIsSaid(t, model.Source{FS: folder, Spec: spec, ConfigText: config + "\n"})
			archive.Files[i].Data = []byte(config + divider + got)
			if got != want && !*rewrite {
				t.Errorf("%s, %s:\ngot\n%swant\n%s", path, file.Name, got, want)
			}
		}
		if *rewrite {
			if err := os.WriteFile(path, txtar.Format(archive), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestAPanicWhileExplainingIsShown(t *testing.T) {
	m := load(t, "VARIABLE x\nInit == x = 0\nNext == x' = x\nLeaves == <>(x = 1)", behaviour+"PROPERTY Leaves")
	result := m.Check(t.Context(), model.Options{})
	result.Trace.Loop.To = 99 // no search gives this
	got := m.Explain(t.Context(), result)
	if got == nil || got.Is != model.Unexplained || !strings.Contains(got.String(), "index out of range") {
		t.Errorf("got %v", got)
	}
}

func TestAnInterruptedExplanationIsNoBug(t *testing.T) {
	m := load(t, "ASSUME {1} = {2}", "")
	result := m.Check(t.Context(), model.Options{})
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	got := m.Explain(ctx, result)
	if got != nil && got.Is != model.False {
		t.Errorf("got %v", got)
	}
}

func allThatIsSaid(t *testing.T, source model.Source) string {
	var said strings.Builder
	m, err := model.Load(source)
	result := model.Result{Err: err}
	if err == nil {
		result = m.Check(t.Context(), model.Options{Workers: 1, Output: &said})
		fmt.Fprintln(&said, strings.TrimSpace(string(result.Verdict)+" "+result.Violated))
	}
	for _, note := range slices.Sorted(slices.Values(result.Notes)) {
		fmt.Fprintln(&said, "Note:", note)
	}
	for _, problem := range model.Problems(result.Err) {
		fmt.Fprintf(&said, "%s: %s\n", problem.Place, problem.Message)
	}
	if err != nil {
		return said.String()
	}
	if explanation := m.Explain(t.Context(), result); explanation != nil {
		said.WriteString(explanation.String())
	}
	return said.String()
}

func TestAnExplanationNamesThePartsOfTheStateThatItReads(t *testing.T) {
	m := load(t, `VARIABLES up, role, other
Init == up = [n \in {"a", "b"} |-> n = "b"] /\ role = [n \in {"a", "b"} |-> <<1, 2>>] /\ other = 0
Next == UNCHANGED <<up, role, other>>
Leads(n) == role[n][2] = 3
Inv == other = 0 /\ \A n \in {"a", "b"} : up[n] => Leads(n)`, behaviour+"INVARIANT Inv")
	got := m.Explain(t.Context(), m.Check(t.Context(), model.Options{}))
	if !slices.Equal(got.Reads, []string{"role.b[2]", "up.b"}) {
		t.Errorf("it reads %v", got.Reads)
	}
}

func TestAnExplanationKeepsWhatTellsLongValuesApart(t *testing.T) {
	m := load(t, "VARIABLES a, b\nInit == a = 1..900 /\\ b = a \\ {777}\nNext == UNCHANGED <<a, b>>\nSame == a = b", behaviour+"INVARIANT Same")
	got := m.Explain(t.Context(), m.Check(t.Context(), model.Options{})).String()
	if !strings.Contains(got, "where a = {777, ... 899 more}") {
		t.Errorf("got %s", got)
	}
}
