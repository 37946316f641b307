package topology

import (
	"testing"

	"github.com/lockstep/lockstep/checker/checktest"
)

func TestVerify(t *testing.T) {
	if testing.Short() {
		// Only the histories run nodes concurrently, which is what a short run under -race is for.
		checktest.Histories(t, System())
		return
	}
	checktest.Verify(t, System())
}

func TestVerifyOnSockets(t *testing.T) {
	if testing.Short() {
		t.Skip("it repeats `lockstep verify topology --backend real`")
	}
	checktest.Verify(t, System(), checktest.OnRealBackend)
}
