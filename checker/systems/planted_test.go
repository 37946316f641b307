package systems_test

import (
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/program"
)

// plantedBugs has one for each workload that judges as it plays, in code that the others can do without.
var plantedBugs = []struct{ check, file, sound, faulty, cause string }{
	{
		"consulview/histories/calls", "impl/consulview/watch.go",
		"defer context.AfterFunc(term.ctx, cancel)()", "go func() { <-term.ctx.Done(); cancel() }()",
		"query.func1 grew",
	},
	{
		"syncedmap/histories/map", "impl/syncedmap/syncstate/health.go",
		"m.notifier.callTime() > m.config.Timeout", "m.notifier.callTime() > 2*m.config.Timeout",
		"Health after the timeout",
	},
	{
		"syncedmap/histories/bus", "impl/syncedmap/pgbus/dispatch.go",
		"b.dropped(errOverflow, l)", "b.dropped(errOverflow)",
		"(a loss)",
	},
	{
		"syncedmap/histories/services", "impl/syncedmap/distributed/responses.go",
		"tokens = slices.Clone(s.tokens[min(after, uint(len(s.tokens))):])", "tokens = slices.Clip(s.tokens[min(after, uint(len(s.tokens))):])",
		"Resume after",
	},
	{
		"syncedmap/histories/expiry", "impl/syncedmap/pgstore/responses.go",
		"total += purged", "total++",
		"a sweep purged",
	},
	{
		"topology/histories/members", "impl/topology/config.go",
		"cmp.Or(c.Grace, c.FailAfter/2)", "cmp.Or(c.Grace, 5*time.Second/2)",
		"", // which trouble comes first decides
	},
}

func TestEachScriptedWorkloadCatchesABug(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	w, err := program.OpenSource(t.Context(), checker.Target{Dir: "../..", Package: "./cmd/lockstep", Seed: 1})
	must(err)
	defer w.Close()
	tree, err := w.Freeze("planted")
	must(err)
	for _, bug := range plantedBugs {
		source, err := os.ReadFile(tree.Path(bug.file))
		must(err)
		if !strings.Contains(string(source), bug.sound) {
			t.Fatalf("%s no longer has %s", bug.file, bug.sound)
		}
		must(os.WriteFile(tree.Path(bug.file), []byte(strings.Replace(string(source), bug.sound, bug.faulty, 1)), 0o644))
	}
	faulty, err := w.Build(t.Context(), program.Source{Files: tree.Files()})
	must(err)
	for _, bug := range plantedBugs {
		report, err := faulty.Verify(t.Context(), program.Verification{Only: []string{bug.check}, UntilFailure: true})
		must(err)
		if c := report.Checks[0]; c.Result != verdict.Fail || !strings.Contains(c.Cause, bug.cause) {
			t.Errorf("%s: got %s: %s", bug.check, c.Result, c.Cause)
		}
	}
}
