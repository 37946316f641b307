package checktest

import (
	"fmt"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/checker/verdict"
)

// One bug fails many checks. Together they take at most 100 lines, of which go test itself needs one for each.
const (
	outputLines   = 95 // and a few for go test's summary
	briefFailures = 16
	fewestLines   = 30 // for the failure that is shown in full
)

// failures is what did not pass of one system in one test, which may make a call for each stage.
type failures struct {
	mu     sync.Mutex
	checks verdict.Checks
}

type systemInTest struct {
	test   *testing.T
	system string
}

var openFailures sync.Map // systemInTest to *failures

// failuresOf returns a test's failures of a system. The shortest is shown when that test ends.
func failuresOf(t *testing.T, system string) *failures {
	key := systemInTest{t, system}
	stored, known := openFailures.LoadOrStore(key, &failures{})
	f := stored.(*failures)
	if !known {
		t.Cleanup(func() {
			openFailures.Delete(key)
			f.showShortest(t)
		})
	}
	return f
}

// show is the function of that name for one of many checks. The first failures get a line here, and showShortest has the rest.
func (f *failures) show(t *testing.T, c verdict.Check) {
	t.Helper()
	if c.Result == verdict.Pass {
		show(t, c)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	c.Repeat = repeat(t)
	f.checks = append(f.checks, c)
	if len(f.checks) <= briefFailures || testing.Verbose() {
		fmt.Fprintf(t.Output(), "%s: %s\n", c.Result, c.BriefCause())
	}
	t.Fail()
}

func (f *failures) showShortest(t *testing.T) {
	count := len(f.checks)
	if count == 0 {
		return
	}
	room := outputLines - count - min(count, briefFailures)
	fmt.Fprint(t.Output(), f.checks.ShortestFirst()[0].FailureWithin(max(room, fewestLines)))
	if count > briefFailures && !testing.Verbose() {
		fmt.Fprintf(t.Output(), "Only the first %d subtests that fail give their cause. With -v, all do.\n", briefFailures)
	}
}
