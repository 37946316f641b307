package reference

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/resolve"
	"github.com/lockstep/lockstep/model/internal/search"
	"github.com/lockstep/lockstep/model/internal/source"
)

// The cases are text files, whose formats testdata/README.md describes.
const (
	testdata  = "../../../testdata"
	mark      = "‸"
	fewStates = 1000
)

var expectationLine = regexp.MustCompile(`(?m)^\\\* (result|distinct|states|steps|says|never says|settings):(.*)$`)

func mustGlob(t *testing.T, pattern string) []string {
	paths := must(filepath.Glob(filepath.Join(testdata, pattern)))
	if len(paths) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return paths
}

func TestCases(t *testing.T) {
	for _, path := range mustGlob(t, "check/*/*.txtar") {
		archive := must(txtar.ParseFile(path))
		name := filepath.Base(filepath.Dir(path)) + "/" + strings.TrimSuffix(filepath.Base(path), ".txtar")
		configs := keep(archive.Files, func(file txtar.File) bool { return filepath.Ext(file.Name) == ".cfg" })
		if len(configs) == 0 {
			t.Errorf("%s has no configuration", path)
		}
		for _, config := range configs {
			t.Run(name+"/"+strings.TrimSuffix(config.Name, ".cfg"), func(t *testing.T) { runCase(t, archive.Files, config) })
		}
	}
}

func TestFormulas(t *testing.T) {
	module := string(must(os.ReadFile(filepath.Join(testdata, "formulas/Formula.tla"))))
	run := func(t *testing.T, formula, expectations string) {
		config := txtar.File{Name: "M.cfg", Data: []byte(expectations + "\nCONSTANT m = m INIT Init NEXT Next INVARIANT Inv")}
		runCase(t, []txtar.File{{Name: "Formula.tla", Data: []byte(strings.Replace(module, "FORMULA", formula, 1))}, config}, config)
	}
	for _, path := range mustGlob(t, "formulas/*.txt") {
		for i, line := range strings.Split(string(must(os.ReadFile(path))), "\n") {
			if line == "" || strings.HasPrefix(line, `\*`) {
				continue
			}
			t.Run(fmt.Sprintf("%s:%d", filepath.Base(path), i+1), func(t *testing.T) {
				if formula, cause, fails := strings.Cut(line, ` \* error: `); fails {
					run(t, formula, "\\* result: error\n\\* states: 1\n\\* says: "+regexp.QuoteMeta(cause))
					return
				}
				run(t, line, `\* result: ok`)
				run(t, "~("+line+")", `\* result: invariant`)
			})
		}
	}
}

// runCase checks the first of some files with a configuration, whose comments say what must come of it.
func runCase(t *testing.T, files []txtar.File, config txtar.File) {
	expectations := expectationLine.FindAllStringSubmatch(string(config.Data), -1)
	if len(expectations) == 0 || expectations[0][1] != "result" {
		t.Fatal("the configuration does not start by saying its result")
	}
	folder := fstest.MapFS{}
	for _, file := range files {
		folder[file.Name] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(string(file.Data), mark, ""))}
	}
	program, err := resolve.Load(resolve.Input{
		FS: folder, Spec: files[0].Name, Config: config.Name, Lib: []string{filepath.Join(testdata, "check/lib")}, IsNative: eval.IsNative,
	})
	settings := fixedMixes()
	if slices.ContainsFunc(expectations, func(line []string) bool { return line[1] == "settings" }) {
		settings = settings[:2]
	}
	var first search.Outcome
	for i, s := range append(settings, diskSetting()) {
		if s.shares != nil && testing.Short() && first.Stats.Generated > fewStates {
			return // it would take thousands of tasks, on disk and again on a cluster
		}
		got := search.Outcome{Finding: search.Finding{Verdict: search.Error, Err: err}}
		var printed strings.Builder
		if err == nil {
			s.output = &printed
			got = s.check(t.Context(), program, program.CheckDeadlock)
			got.Notes = append(got.Notes, program.Notes...)
		}
		if i == 0 {
			first = got
		}
		if s.shares != nil && isRefusedOnDisk(got) {
			t.Log("refused on disk:", got.Err)
			continue
		}
		if difference := differenceOnDisk(got, first); s.shares != nil && difference != "" {
			t.Fatal(difference)
		}
		said := fmt.Sprintln(printed.String(), got.Err, strings.Join(got.Notes, "\n"), got.Display)
		for _, line := range expectations {
			if want := strings.TrimSpace(line[2]); !meets(got, said, line[1], want) {
				t.Fatalf("with %s, want %s: %s\ngot %s, %d states, steps %q\n%s", s.name, line[1], want, got.Verdict, got.Stats.Distinct, stepsOf(got), said)
			}
		}
		requireMarkedPlace(t, files, got.Err)
	}
	if err == nil {
		if difference := differenceOnCluster(t.Context(), program, program.CheckDeadlock); difference != "" {
			t.Fatal(difference)
		}
	}
}

func meets(got search.Outcome, said, what, want string) bool {
	switch what {
	case "result":
		return string(got.Verdict) == want
	case "distinct":
		return fmt.Sprint(got.Stats.Distinct) == want
	case "states":
		return got.Trace != nil && fmt.Sprint(len(got.Trace.Steps)) == want
	case "steps":
		return stepsOf(got) == want
	case "says", "never says":
		return regexp.MustCompile(want).MatchString(said) == (what == "says")
	}
	return want == "default"
}

func stepsOf(got search.Outcome) string {
	if got.Trace == nil {
		return ""
	}
	var names []string
	for _, step := range got.Trace.Steps[1:] {
		names = append(names, step.Action.String())
	}
	if got.Trace.Loop != nil {
		names = append(names, "loop:"+got.Trace.Loop.Action.String())
	}
	return strings.Join(names, " ")
}

func requireMarkedPlace(t *testing.T, files []txtar.File, err error) {
	for _, file := range files {
		offset := strings.Index(string(file.Data), mark)
		if offset < 0 {
			continue
		}
		fault, isPlaced := errors.AsType[*source.Error](err)
		if !isPlaced || fault.Span.File == nil || fault.Span.File.Path != file.Name || int(fault.Span.Written().Start) != offset {
			t.Fatalf("want an error at the mark in %s, got %v", file.Name, err)
		}
	}
}
