// Package checktest runs Lockstep's checks from an ordinary Go test.
//
//	func TestCounter(t *testing.T) { checktest.Verify(t, system) }
//
// Each check is a subtest. A failure is shrunk, saved, and printed with the
// command that repeats it. The package adds these flags to `go test`:
//
//	-lockstep.seed N   seed of the random walks and histories
//	-lockstep.deep     add the large models, and more random runs
//	-lockstep.real     use the real back end
//	-lockstep.update   derive the stored traces again before replaying them
//	-lockstep.out DIR  where to save failures (default: out/ at the module's root)
package checktest

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/audit"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/patch"
)

var (
	seed   = flag.Uint64("lockstep.seed", checker.DefaultSeed, "seed of the random walks and histories")
	deep   = flag.Bool("lockstep.deep", false, "add the large models, and more random runs")
	onReal = flag.Bool("lockstep.real", false, "use the real back end")
	update = flag.Bool("lockstep.update", false, "derive the stored traces again before replaying them")
	out    = flag.String("lockstep.out", "", "save failures in this `folder` (default: out/ at the module's root)")
)

// An Option changes how a system is checked.
type Option func(*checker.Options)

// OnRealBackend selects the real back end, as -lockstep.real does. If it cannot
// start the test is skipped, or fails if the environment sets CI.
func OnRealBackend(o *checker.Options) { o.Real = true }

// Verify runs all four stages.
func Verify(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	run(t, open(t, system, options), verdict.StageModel, verdict.StageCounterexamples, verdict.StageConformance, verdict.StageHistories)
}

// Models checks the manifest's models.
func Models(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	run(t, open(t, system, options), verdict.StageModel)
}

// Counterexamples replays the stored trace of each safeguard and scenario.
func Counterexamples(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	run(t, open(t, system, options), verdict.StageCounterexamples)
}

// Conformance drives the code through the manifest's tour and walk models.
func Conformance(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	run(t, open(t, system, options), verdict.StageConformance)
}

// Histories runs and judges the system's workloads.
func Histories(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	run(t, open(t, system, options), verdict.StageHistories)
}

func open(t *testing.T, system checker.System, options []Option) *checker.Suite {
	t.Helper()
	if audit.Serve(t.Context(), func() []checker.System { return []checker.System{system} }) {
		t.Skip("this is a patched build, and it has answered")
	}
	tree, err := checker.FindTree()
	if err != nil {
		t.Fatal(err)
	}
	o := checker.Options{
		Tree: tree, Seed: *seed, Deep: *deep, Real: *onReal, Out: outDir(tree),
		Program: patch.Program{Package: packageDir(tree), Test: t.Name()},
		Repeat:  func(c verdict.Check) string { return repeat(t.Name() + "/" + subtest(c)) },
	}
	for _, option := range options {
		option(&o)
	}
	s, err := checker.Open(system, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	if _, err := s.Binding(t.Context()); err != nil && os.Getenv("CI") == "" && !*onReal {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return s
}

func run(t *testing.T, s *checker.Suite, stages ...verdict.Stage) {
	t.Helper()
	if slices.Contains(stages, verdict.StageCounterexamples) {
		refresh(t, s)
	}
	checks := slices.DeleteFunc(s.Checks(), func(c verdict.Check) bool { return !slices.Contains(stages, c.Stage) })
	if len(checks) == 0 {
		t.Fatalf("%s has nothing for the stage %s to check", s.System.Name, stages[0])
	}
	for _, c := range checks {
		t.Run(subtest(c), func(t *testing.T) {
			report, err := checker.Verify(t.Context(), []*checker.Suite{s}, checker.VerifyOptions{Only: []string{c.ID()}})
			if report == nil {
				t.Fatal(err)
			}
			result := report.Checks[0]
			if result.Stage == verdict.StageCounterexamples && result.Replay == nil && result.Result == verdict.Fail {
				result.Notes = append(result.Notes, "-lockstep.update derives the stored traces again")
			}
			conclude(t, result)
		})
	}
}

func refresh(t *testing.T, s *checker.Suite) {
	t.Helper()
	if !*update {
		return
	}
	for _, stored := range s.Manifest.StoredTraces() {
		if change, err := s.Refresh(t.Context(), stored); err != nil {
			t.Errorf("%s: %v", stored.Path, err)
		} else if change != "" {
			t.Logf("%s: %s", stored.Path, change)
		}
	}
}

// conclude fails the test unless the check passed: an incomplete one is no pass.
func conclude(t *testing.T, c verdict.Check) {
	t.Helper()
	if c.Result == verdict.Pass {
		fmt.Fprintln(t.Output(), strings.Join(append([]string{c.Summary}, c.Notes...), "\n"))
		return
	}
	_ = c.WriteFailure(t.Output()) // the test fails either way
	t.Fail()
}

func subtest(c verdict.Check) string { return string(c.Stage) + "/" + c.Name }

// repeat returns the command that runs one test again, from the module's root.
func repeat(test string) string {
	tree, _ := checker.FindTree()
	words := []string{"go", "test", packageDir(tree), "-run", patch.TestPattern(test), fmt.Sprint("-lockstep.seed=", *seed)}
	if *deep {
		words = append(words, "-lockstep.deep")
	}
	if *onReal {
		words = append(words, "-lockstep.real")
	}
	for i, word := range words {
		if strings.HasPrefix(word, "^") && !strings.Contains(word, "'") {
			words[i] = "'" + word + "'" // easier to read than a backslash before every sign
		} else {
			words[i] = shellquote.Join(word)
		}
	}
	return strings.Join(words, " ")
}

func packageDir(tree checker.Tree) string {
	here, _ := os.Getwd()
	relative, err := filepath.Rel(tree.Dir, here)
	if err != nil || relative == "." {
		return "."
	}
	return "./" + filepath.ToSlash(relative)
}

func outDir(tree checker.Tree) string { return cmp.Or(*out, filepath.Join(tree.Dir, "out")) }
