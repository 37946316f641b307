package program

import (
	"context"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/instrument"
)

// scheduler is a workspace's decision whether to instrument its builds. A first instrumented build
// compiles the standard library again, so that is done only for a system that has a use for it.
type scheduler struct {
	mu      sync.Mutex
	decided bool
	tool    *instrument.Tool // nil for plain builds
}

func (s *scheduler) chosen() (tool *instrument.Tool, decided bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tool, s.decided
}

func (s *scheduler) choose(tool *instrument.Tool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tool = tool
	s.decided = true
}

// instrumentIfWanted takes a plain program, and returns an instrumented build in its place if one of its systems wants that.
func (w *Workspace) instrumentIfWanted(ctx context.Context, plain *Program) (*Program, error) {
	systems, err := plain.Selected(ctx, w.Target.Dir)
	if err != nil {
		return plain, nil // whoever uses it will hear of that
	}
	var tool *instrument.Tool
	if slices.ContainsFunc(systems, w.wantsScheduler) {
		tool, err = w.prepareTool(ctx)
		if err != nil {
			// Without Go or the source, the checks run plainly, and say so.
			_, cause := verdict.Of(err)
			w.Say("no goroutine schedules will be explored: %s", cause)
		}
	}
	w.scheduler.choose(tool)
	if tool == nil {
		return plain, nil
	}
	p, err := w.build(ctx, plain.Source, tool)
	if err != nil && ctx.Err() == nil {
		return nil, verdict.Incompletef("building with the scheduler: %v", err) // not ErrCompile: the code itself is fine
	}
	return p, err
}

// prepareTool returns the tool that instruments a build, if the workspace has the source to use it on.
func (w *Workspace) prepareTool(ctx context.Context) (*instrument.Tool, error) {
	tool, err := instrument.Prepare(ctx, w.Target.Dir)
	if err != nil {
		return nil, err
	}
	if err := w.needSource(ctx); err != nil {
		return nil, err
	}
	return tool, nil
}

func (w *Workspace) wantsScheduler(system System) bool {
	onReal := w.Target.Real || w.Target.Addresses[system.ServerFlag] != ""
	explores := w.Target.Explore && system.Explore && len(system.Workloads) > 0
	return !onReal && !system.RealTime && (system.Seams || explores)
}

// Instrumented builds the target's test with the scheduler, whatever its systems want.
func (w *Workspace) Instrumented(ctx context.Context, source Source) (*Program, error) {
	tool, err := instrument.Prepare(ctx, w.Target.Dir)
	if err != nil {
		return nil, err
	}
	return w.build(ctx, source, tool)
}

// Executable returns the file of a program that was built.
func (p *Program) Executable() string { return p.binary }
