// Package checktest runs Lockstep's checks from an ordinary Go test.
//
//	func TestCounter(t *testing.T) { checktest.Verify(t, system) }
//
// Each check is a subtest. A failure is shrunk and saved. The shortest is printed
// with the command that repeats it. The package adds these flags to `go test`:
//
//	-lockstep.seed N       seed of the random walks and histories
//	-lockstep.deep         add the large models, and more random runs
//	-lockstep.explore      run the workloads under controlled goroutine schedules
//	-lockstep.real         use the real back end
//	-lockstep.update       derive the stored traces again before replaying them
//	-lockstep.replay FILE  play this trace or schedule in place of the checks
//	-lockstep.report DIR   write an HTML page, JUnit XML and a Markdown summary
//	-lockstep.out DIR      where to save failures (default: out/ at the module's root)
package checktest

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/audit"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/report"
)

var (
	seed    = flag.Uint64("lockstep.seed", checker.DefaultSeed, "seed of the random walks and histories")
	deep    = flag.Bool("lockstep.deep", false, "add the large models, and more random runs")
	explore = flag.Bool("lockstep.explore", false, "run the workloads under controlled goroutine schedules")
	onReal  = flag.Bool("lockstep.real", false, "use the real back end")
	update  = flag.Bool("lockstep.update", false, "derive the stored traces again before replaying them")
	out     = flag.String("lockstep.out", "", "save failures in this `folder` (default: out/ at the module's root)")

	replayFile = flag.String("lockstep.replay", "", "play the trace or schedule in this `file`, in place of the checks")
	reportDir  = flag.String("lockstep.report", "", "write an HTML page, JUnit XML and a Markdown summary to this `folder`")
)

// An Option changes how a system is checked.
type Option func(*checker.Target)

// OnRealBackend selects the real back end, as -lockstep.real does. If it cannot
// start the test is skipped, or fails if the environment sets CI.
func OnRealBackend(target *checker.Target) { target.Real = true }

// Verify runs all four stages.
func Verify(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	run(t, system, options, verdict.StageModel, verdict.StageCounterexamples, verdict.StageConformance, verdict.StageHistories)
}

// Models checks the manifest's models.
func Models(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	run(t, system, options, verdict.StageModel)
}

// Counterexamples replays the stored trace of each safeguard and scenario.
func Counterexamples(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	run(t, system, options, verdict.StageCounterexamples)
}

// Conformance drives the code through the manifest's tour and walk models.
func Conformance(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	run(t, system, options, verdict.StageConformance)
}

// Histories runs and judges the system's workloads.
func Histories(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	run(t, system, options, verdict.StageHistories)
}

// Audit shows that each safeguard is needed and does its job: its counterexample is
// reproduced by the code without it, and prevented by the code with it. It builds
// this test again for each, so it needs Go and git.
func Audit(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	with(t, system, options, nil, func(s *session) { s.audit(t) })
}

func (s *session) audit(t *testing.T) {
	t.Helper()
	if _, underAudit := os.LookupEnv(program.VerifiedVariable); underAudit {
		return // it would build from a copy that does not have the code being judged
	}
	table, err := audit.Safeguards(t.Context(), s.target, nil)
	if err != nil {
		t.Fatal(err)
	}
	reportTable(report.FromTable(table))
	for _, safeguard := range table.Safeguards {
		t.Run(safeguard.Name, func(t *testing.T) {
			for _, claim := range safeguard.Claims() {
				s.failed.show(t, claim.Check())
			}
		})
	}
}

// ReplayDir replays every file in a folder: saved traces and schedules, and
// counterexamples from TLC, Apalache or Quint. Each must be prevented, or conform.
func ReplayDir(t *testing.T, system checker.System, dir string, options ...Option) {
	t.Helper()
	with(t, system, options, nil, func(s *session) { s.replayDir(t, dir) })
}

func (s *session) replayDir(t *testing.T, dir string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	entries = lists.Where(entries, func(entry os.DirEntry) bool { return !entry.IsDir() && entry.Name()[0] != '.' })
	if len(entries) == 0 {
		t.Fatalf("%s holds no trace", dir)
	}
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) { s.replayFile(t, filepath.Join(dir, entry.Name())) })
	}
}
