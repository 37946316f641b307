package change

import (
	"context"
	"path"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/snapshot"
)

// run is one verification of one system.
type run struct {
	name     string // of its folder of failures
	program  *program.Program
	system   program.System
	files    *catalog.Catalog   // its specs and traces
	tests    *snapshot.Snapshot // where the library's own tests run; nil to leave them out
	imported []string           // the folders outside the library whose tests run too
	stages   []verdict.Stage    // empty for all
	only     []string           // IDs; empty for all
}

func (a *audit) verify(ctx context.Context, r run) (verdict.Checks, error) {
	target := a.workspace.Target
	failures := a.failures(r.name)
	verify := func(p *program.Program, only []string) (verdict.Checks, error) {
		report, err := p.Verify(ctx, program.Verification{
			Systems: []string{r.system.Name}, Root: r.files.Tree.Dir, Stages: r.stages, Only: only, Failures: failures,
		})
		if report == nil || err != nil && !verdict.IsInputError(err) {
			return nil, err
		}
		return report.Checks, nil // a check that bad input spoilt has failed, which is all that matters here
	}
	checks, err := verify(r.program, r.only)
	if err != nil {
		return nil, err
	}

	// A trace whose code runs only on the real back end is played there too.
	needReal := lists.Where(checks.With(verdict.Pass), func(c verdict.Check) bool {
		stored, _ := r.files.Manifest.StoredTrace(c.Name)
		return c.Stage == verdict.StageCounterexamples && stored.Real
	})
	if len(needReal) > 0 && r.system.HasReal && !target.Real {
		onReal, err := verify(r.program.OnRealIf(true), lists.Map(needReal, verdict.Check.ID))
		if err != nil {
			return nil, err
		}
		replaced := lists.Map(onReal, verdict.Check.ID)
		checks = append(lists.Where(checks, func(c verdict.Check) bool { return !slices.Contains(replaced, c.ID()) }), onReal...)
	}
	if r.tests == nil {
		return checks, nil
	}
	code := append(lists.Map(r.tests.Library(r.files.Manifest), path.Dir), r.imported...)
	tests, err := r.program.Test(ctx, r.system, *r.tests, r.tests.TestedPackages(code))
	for i := range tests {
		failures.Keep(&tests[i], "none")
	}
	return append(checks, tests...), err
}

func (a *audit) failures(folder string) save.Failures {
	return save.Failures{Out: a.workspace.AuditFolder(folder), Seed: a.workspace.Target.Seed}
}
