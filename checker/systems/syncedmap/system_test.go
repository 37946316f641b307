package syncedmap

import (
	"testing"

	"github.com/lockstep/lockstep/checker/checktest"
)

func TestVerify(t *testing.T) {
	system := System()
	system.Real = nil    // so that SQL which the stand-in does not know fails the test, and no check is made smaller unnoticed
	if testing.Short() { // the stage in which the library's goroutines really race
		checktest.Histories(t, system)
		return
	}
	checktest.Verify(t, system)
}

// Commit 7352247 stored these traces, and users have more like them. They fit
// only as long as SyncedMap.tla keeps its variables and their values.
func TestReleasedTracesReplay(t *testing.T) { checktest.ReplayDir(t, System(), "testdata/released") }

// Commit 7352247 saved this schedule. Its plan lacks every field that has been added since.
func TestReleasedSchedulesReplay(t *testing.T) {
	checktest.ReplayDir(t, System(), "testdata/schedules")
}
