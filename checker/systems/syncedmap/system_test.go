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
