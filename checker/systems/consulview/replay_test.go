package consulview

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/need"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/suite"
	"github.com/lockstep/lockstep/model/itf"
)

var (
	repeats  = flag.Int("repeats", 5, "how often to replay each trace")
	patchAll = flag.Bool("patch-all", false, "reproduce every trace on a patched build, not just the two leaders")
)

func openSuite(t *testing.T) *suite.Suite {
	tree, err := module.Find()
	if err != nil {
		t.Fatal(err)
	}
	s, err := suite.Open(System(), suite.Options{Tree: tree})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func eachTrace(t *testing.T, wanted func(manifest.StoredTrace) bool, test func(*testing.T, *suite.Suite, manifest.StoredTrace, *itf.File)) {
	s := openSuite(t)
	for _, stored := range s.Catalog.Manifest.StoredTraces() {
		if !wanted(stored) {
			continue
		}
		t.Run(stored.Name, func(t *testing.T) {
			file, err := s.Catalog.ReadTrace(stored)
			if err != nil {
				t.Fatal(err)
			}
			test(t, s, stored, file)
		})
	}
}

func expectAlways(t *testing.T, want verdict.Outcome, replay func() (*verdict.Replay, error)) {
	step := -1
	for range *repeats {
		got, err := replay()
		if err != nil {
			t.Fatal(err)
		}
		if got.Result != want || step >= 0 && got.Step != step {
			t.Fatalf("%s at step %d, want %s at the same step each time: %s", got.Result, got.Step, want, got.Cause)
		}
		step = got.Step
	}
}

func TestEveryReplayEndsAlike(t *testing.T) {
	all := func(manifest.StoredTrace) bool { return true }
	eachTrace(t, all, func(t *testing.T, s *suite.Suite, stored manifest.StoredTrace, file *itf.File) {
		want := verdict.Prevented
		if stored.Property == "" {
			want = verdict.Conforms
		}
		expectAlways(t, want, func() (*verdict.Replay, error) { return s.Replay(t.Context(), file) })
	})
}

// The files were written by the first release, and must never be derived again.
func TestTracesOfTheFirstReleaseStillReplay(t *testing.T) {
	s := openSuite(t)
	for name, want := range map[string]verdict.Outcome{
		"LeaseFromSend":         verdict.Prevented,
		"NewSession":            verdict.Prevented,
		"free-key-race":         verdict.Prevented,
		"published-fix-cut-off": verdict.Prevented,
		"deleted-key":           verdict.Conforms,
	} {
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join("testdata", "released", name+".itf.json"))
			if err != nil {
				t.Fatal(err)
			}
			file, err := itf.Read(data)
			if err != nil {
				t.Fatal(err)
			}
			expectAlways(t, want, func() (*verdict.Replay, error) { return s.Replay(t.Context(), file) })
		})
	}
}

// Without its safeguards, a view whose stop failed keeps its session, never queries again,
// and still leads when its rival does.
func TestFaultsReturnWithoutTheirSafeguards(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped in short mode: it builds a program")
	}
	need.Program(t, "git")
	wanted := func(stored manifest.StoredTrace) bool {
		return stored.Name == "scenarios/two-leaders-for-good" || *patchAll && stored.Property != ""
	}
	eachTrace(t, wanted, func(t *testing.T, s *suite.Suite, stored manifest.StoredTrace, file *itf.File) {
		w, err := program.Open(checker.Target{Dir: s.Options.Tree.Dir, Package: "./checker/systems/consulview", Test: "TestVerify"})
		if err != nil {
			t.Fatal(err)
		}
		defer w.Close()
		build, err := w.BuildWithout(t.Context(), program.Source{}, s.Catalog, stored.Setup.Without)
		if err != nil {
			t.Fatal(err)
		}
		expectAlways(t, verdict.Reproduced, func() (*verdict.Replay, error) {
			return build.Replay(t.Context(), catalog.Recorded{Catalog: s.Catalog, Trace: file})
		})
	})
}
