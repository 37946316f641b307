package consulview

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/need"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/model/itf"
)

var (
	repeats  = flag.Int("repeats", 5, "how often to replay each trace")
	patchAll = flag.Bool("patch-all", false, "reproduce every trace on a patched build, not just the two leaders")
)

func openSuite(t *testing.T) *checker.Suite {
	tree, err := checker.FindTree()
	if err != nil {
		t.Fatal(err)
	}
	program := patch.Program{Package: "./checker/systems/consulview", Test: "TestVerify"}
	suite, err := checker.Open(System(), checker.Options{Tree: tree, Program: program})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { suite.Close() })
	return suite
}

func eachTrace(t *testing.T, wanted func(checker.StoredTrace) bool, test func(*testing.T, *checker.Suite, checker.StoredTrace, *itf.File)) {
	suite := openSuite(t)
	for _, stored := range suite.Manifest.StoredTraces() {
		if !wanted(stored) {
			continue
		}
		t.Run(stored.Name, func(t *testing.T) {
			file, err := suite.ReadTrace(stored)
			if err != nil {
				t.Fatal(err)
			}
			test(t, suite, stored, file)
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
	all := func(checker.StoredTrace) bool { return true }
	eachTrace(t, all, func(t *testing.T, suite *checker.Suite, stored checker.StoredTrace, file *itf.File) {
		want := verdict.Prevented
		if stored.Property == "" {
			want = verdict.Conforms
		}
		expectAlways(t, want, func() (*verdict.Replay, error) { return suite.Replay(t.Context(), file) })
	})
}

// The files were written by the first release, and must never be derived again.
func TestTracesOfTheFirstReleaseStillReplay(t *testing.T) {
	suite := openSuite(t)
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
			expectAlways(t, want, func() (*verdict.Replay, error) { return suite.Replay(t.Context(), file) })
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
	wanted := func(stored checker.StoredTrace) bool {
		return stored.Name == "scenarios/two-leaders-for-good" || *patchAll && stored.Property != ""
	}
	eachTrace(t, wanted, func(t *testing.T, suite *checker.Suite, stored checker.StoredTrace, file *itf.File) {
		build, err := suite.BuildWithout(t.Context(), stored.Setup.Without)
		if err != nil {
			t.Fatal(err)
		}
		defer build.Close()
		expectAlways(t, verdict.Reproduced, func() (*verdict.Replay, error) { return build.Replay(t.Context(), file) })
	})
}
