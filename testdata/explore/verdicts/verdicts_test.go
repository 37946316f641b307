// Tests whose results are easily misread.
package verdicts

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
)

var sharedFile string

func TestMain(m *testing.M) {
	fmt.Print("no newline ")
	sharedFile = os.Getenv("SHARED_FILE")
	os.Clearenv()
	m.Run()
}

// want fail: the test failed
func TestFirstInTheList(t *testing.T) { t.Fail() }

// want incomplete: skipped.*no server
func TestSkippedInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { t.Skip("no server") })
}

// want incomplete: every subtest was skipped
func TestAllSubtestsSkipped(t *testing.T) {
	t.Run("a", func(t *testing.T) {
		t.Run("b", func(t *testing.T) { t.Skip() })
	})
}

func TestOneSubtestSkipped(t *testing.T) {
	t.Run("a", func(t *testing.T) {})
	t.Run("ab", func(t *testing.T) { t.Skip() })
}

func TestMoreOutputThanIsKept(t *testing.T) {
	t.Run(strings.Repeat("x", 1<<20), func(t *testing.T) {})
}

func TestQuotingAFailure(t *testing.T) { t.Log("--- FAIL: TestQuotingAFailure (0.00s)") }

var kept chan int

// want incomplete: does not control testing.AllocsPerRun
func TestAllocations(t *testing.T) {
	kept = make(chan int, 1)
	if testing.AllocsPerRun(1, func() { kept <- 1; <-kept }) > 0 {
		t.Fail()
	}
}

// It fails once, as if another run had been in its way.
//
// want incomplete: does not repeat.*--workers 1
func TestSharedFile(t *testing.T) {
	if os.Remove(sharedFile) == nil {
		t.Fail()
	}
}
