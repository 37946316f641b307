package systems_test

import (
	"flag"
	"io/fs"
	"testing"

	"github.com/lockstep/lockstep/checker/systems"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/embedded"
	"github.com/lockstep/lockstep/internal/suite"
)

var repeats = flag.Int("repeats", 5, "how often to replay each stored trace")

func TestReplaysEndTheSameWayEveryTime(t *testing.T) {
	for _, system := range systems.All() {
		s, err := suite.Open(system, suite.Options{Tree: embedded.Tree()})
		if err != nil {
			t.Fatal(err)
		}
		for _, stored := range s.Catalog.Manifest.StoredTraces() {
			t.Run(system.Name+"/"+stored.Name, func(t *testing.T) {
				t.Parallel()
				file, err := s.Catalog.ReadTrace(stored)
				var first, r *verdict.Replay
				for i := 0; i < *repeats && err == nil; i++ {
					if r, err = s.Replay(t.Context(), file); first == nil {
						first = r
					}
					if err == nil && (r.Result.Result() != verdict.Pass || r.Result != first.Result || r.Step != first.Step) {
						t.Fatalf("replay %d was %s at step %d, and the first %s at step %d: %s", i+1, r.Result, r.Step, first.Result, first.Step, r.Cause)
					}
				}
				if err != nil {
					t.Fatal(err)
				}
			})
		}
	}
}

func TestFilesOnDiskCountOnlyInsideACheckout(t *testing.T) {
	if embedded.Tree().Dir == "" {
		t.Error("the embedded files were used inside the checkout")
	}
	t.Chdir(t.TempDir())
	tree := embedded.Tree()
	for _, system := range systems.All() {
		s, err := suite.Open(system, suite.Options{Tree: tree})
		if err != nil || tree.Dir != "" {
			t.Fatal(err, tree.Dir)
		}
		for _, setup := range s.Catalog.Manifest.Setups() {
			if _, err := s.Catalog.Load(setup); err != nil {
				t.Error(err)
			}
		}
		for _, stored := range s.Catalog.Manifest.StoredTraces() {
			if _, err := fs.Stat(tree.FS, stored.Path); err != nil {
				t.Error(err)
			}
		}
	}
}
