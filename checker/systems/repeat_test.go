package systems_test

import (
	"flag"
	"io/fs"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/systems"
	"github.com/lockstep/lockstep/checker/verdict"
)

var repeats = flag.Int("repeats", 5, "how often to replay each stored trace")

func TestReplaysEndTheSameWayEveryTime(t *testing.T) {
	for _, system := range systems.All() {
		s, err := checker.Open(system, checker.Options{Tree: systems.Tree()})
		if err != nil {
			t.Fatal(err)
		}
		for _, stored := range s.Manifest.StoredTraces() {
			t.Run(system.Name+"/"+stored.Name, func(t *testing.T) {
				t.Parallel()
				file, err := s.ReadTrace(stored)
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
	if systems.Tree().Dir == "" {
		t.Error("the embedded files were used inside the checkout")
	}
	t.Chdir(t.TempDir())
	embedded := systems.Tree()
	for _, system := range systems.All() {
		s, err := checker.Open(system, checker.Options{Tree: embedded})
		if err != nil || embedded.Dir != "" {
			t.Fatal(err, embedded.Dir)
		}
		for _, setup := range s.Manifest.Setups() {
			if _, err := s.Load(setup); err != nil {
				t.Error(err)
			}
		}
		for _, stored := range s.Manifest.StoredTraces() {
			if _, err := fs.Stat(embedded.FS, stored.Path); err != nil {
				t.Error(err)
			}
		}
	}
}
