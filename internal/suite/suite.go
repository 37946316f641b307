// Package suite checks one system in this process. It starts the system's back
// end, lists its checks by stage, and runs them.
package suite

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/workload"
)

// Options says how a system is checked. Only Tree is required.
type Options struct {
	Tree module.Tree
	// Real selects the real back end. Address names the user's own server.
	Real    bool
	Address string
	Deep    bool
	Explore bool
	Seed    uint64
	Timeout time.Duration
	// SearchWorkers is how many cores one model's search may use; 0 for all.
	SearchWorkers int
	// Stress makes plans large, and lets them inject faults.
	Stress bool
	// Lacks lists the safeguards that were patched out of this program.
	Lacks []string
	// NoShrink reports a failure as it was found, for when only the verdict matters.
	NoShrink bool
	// InChild says that this process is one of our own, whose flags may be set to shrink a plan.
	InChild bool
	// Ahead, if not nil, is given each walk's trace before each step, and each schedule
	// before its run, as a file to keep in case the code ends the process. Runs then go
	// one at a time, and slowly.
	Ahead func(name string, data []byte)
}

// OptionsFor returns what a target asks of one of its systems.
func OptionsFor(target checker.Target, system checker.System, tree module.Tree) Options {
	o := Options{Tree: tree, Deep: target.Deep, Explore: target.Explore, Seed: target.Seed, Timeout: target.Timeout}
	if system.Real != nil {
		o.Address = target.Addresses[system.Real.Flag]
	}
	o.Real = target.Real || o.Address != ""
	return o
}

// Backend is "sim" or "real".
func (o Options) Backend() string {
	if o.Real {
		return "real"
	}
	return "sim"
}

// Suite is a system that is ready to be checked. It is safe for concurrent use.
type Suite struct {
	System  checker.System
	Catalog *catalog.Catalog
	Options Options

	jobs func() []*job
	real *backend
}

// Open reads a system's manifest. Servers start when they are first needed, and Close stops them.
func Open(system checker.System, o Options) (*Suite, error) {
	files, err := catalog.Open(o.Tree, system.Name, system.Manifest)
	if err != nil {
		return nil, err
	}
	if system.Drive == nil {
		return nil, verdict.InputErrorf("the system %s has no Drive function", system.Name)
	}
	names := lists.Map(system.Histories, func(h checker.History) string { return h.Encoded().Name })
	if err := manifest.CheckNewNames("workload", names); err != nil {
		return nil, err
	}
	s := &Suite{System: system, Catalog: files, Options: o, real: &backend{log: clip.Tail{Size: clip.LogSize}}}
	s.jobs = sync.OnceValue(s.listJobs)
	return s, nil
}

// Close stops the servers, and removes their files.
func (s *Suite) Close() error { return s.real.stop() }

// Binding returns the system's driver on the chosen back end, whose servers it starts.
// Its error wraps [verdict.ErrIncomplete].
func (s *Suite) Binding(ctx context.Context) (binding.Binding, error) {
	m := s.Catalog.Manifest
	b := binding.Binding{
		Binding:    checker.Binding{Drive: s.System.Drive, Timing: s.System.Timing, Internal: m.Internal, Workers: 1, Timeout: s.Options.Timeout},
		Files:      s.Options.Tree.FS,
		Safeguards: m.SafeguardNames(),
	}
	if !s.Options.Real {
		b.Doubt = hearDoubt(ctx)
		if !b.Timing.Mutexes && !b.Timing.RealTime && s.Options.Ahead == nil {
			b.Workers = runtime.GOMAXPROCS(0)
		}
		return b, nil
	}
	server, err := s.real.start(ctx, s.System, s.Options)
	if err != nil {
		return b, err
	}
	b.Server = server
	b.Timing = s.System.Real.Timing
	b.Workers = max(1, s.System.Real.Parallel)
	return b, nil
}

// Workloads lists those that run on the chosen back end.
func (s *Suite) Workloads() []workload.Encoded {
	return lists.Where(lists.Map(s.System.Histories, checker.History.Encoded), func(w workload.Encoded) bool { return s.runs(w) > 0 })
}

func (s *Suite) runs(w workload.Encoded) int {
	runs := w.Runs
	if s.Options.Real {
		runs = w.RealRuns
	}
	if s.Options.Deep {
		runs *= deepFactor
	}
	return runs
}

// Runner prepares a workload on the chosen back end. Its error wraps [verdict.ErrIncomplete].
func (s *Suite) Runner(ctx context.Context, w workload.Encoded) (*workload.Runner, error) {
	b, err := s.Binding(ctx)
	if err != nil {
		return nil, err
	}
	o := s.Options
	r := &workload.Runner{
		System: s.System.Name, Workload: w, Binding: b, Seed: o.Seed,
		Real: o.Real, Deep: o.Deep || o.Stress, Shrink: o.InChild && !o.NoShrink,
	}
	if o.Explore {
		r.Unexplored = s.whyUnexplored()
		r.Explore = r.Unexplored == ""
	}
	if faulty, ok := b.Server.(checker.Faulty); ok && o.Stress {
		r.Faults = faulty.Faults()
	}
	if o.Ahead != nil {
		r.Ahead = func(schedule workload.Schedule) { o.Ahead(save.Schedule, schedule.Marshal()) }
	}
	return r, nil
}

// whyUnexplored says why the workloads cannot run under the scheduler, or returns "".
func (s *Suite) whyUnexplored() string {
	switch {
	case s.Options.Real:
		return "this is the real back end"
	case s.System.Timing.RealTime:
		return "the system keeps real time"
	case !s.System.Explore:
		return "the system does not set Explore"
	case !sched.Available():
		return "that needs Go and the source"
	}
	return ""
}
