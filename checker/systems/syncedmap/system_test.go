package syncedmap

import (
	"testing"

	"github.com/lockstep/lockstep/checker/checktest"
)

func TestVerify(t *testing.T) { checktest.Verify(t, System()) }

func TestCounterexamplesOnPostgreSQL(t *testing.T) {
	checktest.Counterexamples(t, System(), checktest.OnRealBackend)
}
