// Package audit asks what a system's checks are worth. It has four tools:
//
//   - [Safeguards] shows that each safeguard is needed and does its job.
//   - [Design] shows what a subset of them leaves broken.
//   - [Change] shows what a patch or a revision fixes and breaks.
//   - [Mutants] counts how many planted bugs the checks catch.
//
// Each builds the target's test from source and runs it in a child process, so the code that is
// judged is never a stale binary's, and its crash is a result. None writes to the working tree, except
// to save failures in [checker.Target.Out]. An error is bad input, unless it wraps [checker.ErrIncomplete].
package audit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/memo"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/model/itf"
)

// eachSystem builds the working tree, and calls do for each system that the target names.
// Each gets a workspace of its own, since the programs that do builds there are large.
func eachSystem(ctx context.Context, target checker.Target, do func(*subject) error) error {
	target.Explore = false // these audits only replay traces
	w, err := program.OpenSource(ctx, target)
	if err != nil {
		return err
	}
	defer w.Close()
	whole, err := w.Build(ctx, program.Source{})
	if err != nil {
		return err
	}
	systems, err := whole.Selected(ctx, w.Target.Dir)
	if err != nil {
		return err
	}
	for _, system := range systems {
		s := &subject{system: system, whole: whole}
		if s.files, err = whole.Catalog(ctx, system, w.Target.Dir); err != nil {
			return err
		}
		if s.workspace, err = program.Open(w.Target); err != nil {
			return err
		}
		err = do(s)
		s.workspace.Close()
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return fmt.Errorf("%s: %w", system.Name, err)
		}
	}
	return nil
}

// subject is one system under audit.
type subject struct {
	system    program.System
	files     *catalog.Catalog
	whole     *program.Program // with every safeguard
	workspace *program.Workspace
	builds    memo.Map[*program.Program]
}

// without returns the code without some safeguards.
func (s *subject) without(ctx context.Context, safeguards []string) (*program.Program, error) {
	if len(safeguards) == 0 {
		return s.whole, nil
	}
	return s.builds.Get(lists.Join(lists.Distinct(safeguards)), func() (*program.Program, error) {
		return s.workspace.BuildWithout(ctx, program.Source{}, s.files, safeguards)
	})
}

// steps counts a trace's steps.
func steps(file *itf.File) int { return len(behaviour.Unrolled(file.Trace)) - 1 }
