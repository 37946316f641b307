package audit

import (
	"context"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/change"
	"github.com/lockstep/lockstep/internal/program"
)

// ChangeOptions names a change: a patch to the working tree, or a revision.
type ChangeOptions struct {
	Patch string // a file of `git diff` output, with paths as a safeguard's patch has them
	// Rev is judged from its merge base with Base. The default is HEAD or, if HEAD has Rev already, the main branch.
	Rev, Base string
	// Trace is the file of a counterexample or a saved schedule that shows the bug which the change should fix.
	Trace string
	// Config is the configuration that a Trace from another tool came from.
	Config string
}

// Change checks the systems that a change affects, before and after it. The changed code also
// faces the base's drivers, traces, properties and tests, so a change cannot choose its own judge.
func Change(ctx context.Context, target checker.Target, o ChangeOptions) (*verdict.Review, error) {
	w, err := program.OpenSource(ctx, target)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	w.TakeInSpecs(ctx)
	return change.Audit(ctx, w, change.Options(o))
}
