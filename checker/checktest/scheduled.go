package checktest

import (
	"cmp"
	"flag"
	"fmt"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/internal/testpattern"
)

// handedOver has the running tests that an instrumented build has run.
var handedOver sync.Map // *testing.T

// handOver runs the whole test again in a build that has the scheduler, unless this is one. It reports whether it did.
func handOver(t *testing.T) bool {
	t.Helper()
	if sched.Available() {
		return false
	}
	if _, done := handedOver.LoadOrStore(t, true); done {
		return true
	}
	t.Cleanup(func() { handedOver.Delete(t) })

	tree, err := module.Find()
	if err != nil {
		t.Fatal(err)
	}
	w, err := program.Open(checker.Target{Dir: tree.Dir, Package: ownPackage(), Test: t.Name(), Tags: buildSetting("-tags")})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	instrumented, err := w.Instrumented(t.Context(), program.Source{Race: buildSetting("-race") == "true"})
	if err != nil {
		t.Fatal(err)
	}

	args := program.OwnTestFlags()
	args = append(args, fmt.Sprint("-test.v=", testing.Verbose()), "-test.run="+subtestPattern(t), "-test.skip="+flagValue("test.skip"), "-test.short="+flagValue("test.short"))
	itsReport := t.TempDir()
	cmd := child.Command(t.Context(), instrumented.Executable(), append(args, "-lockstep.report="+itsReport)...)
	cmd.Stdout = t.Output()
	cmd.Stderr = t.Output()
	if err := child.Run(t.Context(), cmd); err != nil {
		t.Errorf("under the scheduler: %v", err)
	}
	checked, err := report.Read(itsReport)
	if err != nil {
		t.Fatalf("under the scheduler, the test checked nothing: %v", err)
	}
	checked.Commands = nil
	reportTable(checked)
	return true
}

// subtestPattern selects a test, and those of its subtests that go test was asked for.
func subtestPattern(t *testing.T) string {
	asked, err := testpattern.Parse(flagValue("test.run"))
	if err != nil {
		t.Fatal(err)
	}
	return cmp.Or(asked.Within(t.Name()), testpattern.Only(t.Name())) // a name with escapes may not match
}

func flagValue(name string) string { return flag.Lookup(name).Value.String() }
