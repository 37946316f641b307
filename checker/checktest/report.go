package checktest

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/report"
)

// results is what -lockstep.report writes: all that this process has checked. Nothing tells a package
// that the last test has ended, so the report is written again as each test begins and ends.
var results struct {
	sync.Mutex
	checks  verdict.Checks
	tables  report.Report // of Audit
	running []*testing.T
}

// reportTest keeps the report incomplete until a test has ended, so that no pass outlives a crash.
func reportTest(t *testing.T) {
	t.Helper()
	if *reportDir == "" {
		return
	}
	results.Lock()
	defer results.Unlock()
	if slices.Contains(results.running, t) {
		return
	}
	results.running = append(results.running, t)
	writeReport(t)
	t.Cleanup(func() {
		results.Lock()
		defer results.Unlock()
		results.running = lists.Without(results.running, []*testing.T{t})
		explained := results.checks.Result() == verdict.Fail || results.tables.Result() == verdict.Fail
		switch {
		case t.Skipped():
			results.checks = append(results.checks, unfinished(t, "The test was skipped."))
		case t.Failed() && !explained:
			results.checks = append(results.checks, unfinished(t, "The test did not pass. Its output has the cause."))
		}
		writeReport(t)
	})
}

func unfinished(t *testing.T, cause string) verdict.Check {
	return verdict.Check{System: "go test", Stage: verdict.StageRun, Name: t.Name(), Result: verdict.Incomplete, Cause: cause, Repeat: repeat(t)}
}

func reportCheck(c verdict.Check) {
	if *reportDir != "" {
		results.Lock()
		defer results.Unlock()
		results.checks = append(results.checks, c)
	}
}

func reportTable(table *report.Report) {
	results.Lock()
	defer results.Unlock()
	results.tables.Add(table)
}

// writeReport needs the lock of results.
func writeReport(t *testing.T) {
	t.Helper()
	checks := slices.Clone(results.checks)
	for _, running := range results.running {
		checks = append(checks, unfinished(running, "The test has not reached a result. If it has ended, its output has the cause."))
	}
	page := &report.Report{}
	if len(checks) > 0 {
		page = report.OfChecks(checks...)
	}
	page.Add(&results.tables)
	own := "go test " + importPath()
	page.Commands = []string{own + goTestFlags()}

	// go test ./... gives every package the same flags, and one's pass must not replace another's failure.
	if old, err := report.Read(*reportDir); err == nil && len(old.Commands) == 1 {
		command := old.Commands[0]
		if strings.HasPrefix(command, "go test ") && !strings.HasPrefix(command, own+" ") {
			t.Errorf("%s has the report of another package (%s); give each its own folder, as a relative path does", *reportDir, command)
			return
		}
	}
	if err := page.Write(*reportDir); err != nil {
		t.Error(err)
	}
}
