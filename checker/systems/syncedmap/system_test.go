package syncedmap

import (
	"testing"

	"github.com/lockstep/lockstep/checker/checktest"
)

func TestVerify(t *testing.T) {
	if testing.Short() { // the stage in which the library's goroutines really race
		checktest.Histories(t, System())
		return
	}
	checktest.Verify(t, System())
}

// Commit 7352247 stored these traces, and users have more like them. They fit
// only as long as SyncedMap.tla keeps its variables and their values.
func TestReleasedTracesReplay(t *testing.T) { checktest.ReplayDir(t, System(), "testdata/released") }
