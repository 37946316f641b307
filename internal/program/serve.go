package program

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/campaign"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/suite"
	"github.com/lockstep/lockstep/internal/workload"
	"github.com/lockstep/lockstep/model/itf"
)

// request is what a Program is asked. With none of the last four fields, it asks for the list of systems.
type request struct {
	Target  checker.Target
	Lacks   []string
	Systems []string // empty for all
	Root    string   // of the specs and traces; empty for the program's own

	Verify   *verifyRequest
	Trace    []byte
	Schedule *workload.Schedule
	Stress   *campaign.Size
}

func (q request) asksForSystems() bool {
	return q.Verify == nil && q.Trace == nil && q.Schedule == nil && q.Stress == nil
}

type verifyRequest struct {
	PlanOnly     bool
	Only         []string
	Stages       []verdict.Stage
	UntilFailure bool
	OneAtATime   bool
	Known        verdict.Checks // these have run in an earlier process
	Ahead        bool           // send each trace and schedule before it is run
}

// event is one part of the answer.
type event struct {
	Systems []System `json:",omitempty"`
	Call    Call     `json:",omitzero"` // that gave them

	Backends map[string]string `json:",omitempty"` // by system, once they are open
	Planned  verdict.Checks    `json:",omitempty"`
	Started  *verdict.Check    `json:",omitempty"`
	Finished *verdict.Check    `json:",omitempty"`
	Files    map[string][]byte `json:",omitempty"` // those of Finished, or one that is sent ahead

	Replay   *verdict.Replay   `json:",omitempty"`
	Sample   *verdict.Sample   `json:",omitempty"`
	Campaign *verdict.Campaign `json:",omitempty"`
}

func (e event) finished() verdict.Check {
	c := *e.Finished
	c.Files = e.Files
	return c
}

// Call is one call of package checktest: its test, and its place among that test's calls, from 1.
// The lockstep command makes the zero Call.
type Call struct {
	Test   string
	Number int
	// Purpose says which stages the call runs, and with which options. It is empty if it runs none.
	Purpose string
}

// Serve answers the request of a [Program], if one started this process and is for these systems.
// own is the module to use if the request names none. Serve reports whether the request has been answered, now or before.
func Serve(systems []checker.System, own module.Tree, call Call) (answered bool) {
	return child.Answer(func(q request, tell func(event)) (taken bool, err error) {
		if !q.isFor(systems, call) {
			return false, nil
		}
		if q.asksForSystems() {
			tell(event{Systems: lists.Map(systems, describe), Call: call})
			return false, nil
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(400) // runs are many and short-lived
		}
		if q.Root != "" {
			own = module.At(q.Root)
		}
		s := &server{request: q, tell: tell}
		defer s.close()
		return true, s.serve(ctx, systems, own)
	})
}

// isFor reports whether a call should take the request. A test may make several, each with one system.
func (q request) isFor(systems []checker.System, call Call) bool {
	switch {
	case call == Call{}:
		return true
	case q.Target.Call != 0:
		return call.Test == q.Target.Test && call.Number == q.Target.Call
	}
	return len(q.Systems) == 0 || slices.Contains(q.Systems, systems[0].Name)
}

// server answers one request.
type server struct {
	request request
	tell    func(event)
	suites  []*suite.Suite
}

func (s *server) serve(ctx context.Context, systems []checker.System, tree module.Tree) error {
	q := s.request
	if err := s.open(systems, tree); err != nil {
		return err
	}
	switch {
	case q.Verify != nil:
		return s.verify(ctx, *q.Verify)
	case q.Stress != nil:
		return s.stress(ctx, *q.Stress)
	}
	replay, err := s.replay(ctx)
	s.tell(event{Replay: replay})
	return err
}

func describe(system checker.System) System {
	described := System{Name: system.Name, Manifest: system.Manifest, HasReal: system.Real != nil, RealTime: system.Timing.RealTime}
	described.Explore = system.Explore
	described.Seams = system.Timing.Seams
	if system.Real != nil {
		described.ServerFlag = system.Real.Flag
	}
	if system.Real != nil && system.Real.Fence != nil {
		described.Fence = system.Real.Fence(os.TempDir()) // the parent made that folder for this program
	}
	for _, h := range system.Histories {
		w := h.Encoded()
		described.Workloads = append(described.Workloads, WorkloadSize{w.Name, max(0, w.Runs), max(0, w.RealRuns), w.Control})
	}
	return described
}

func (s *server) open(systems []checker.System, tree module.Tree) error {
	q := s.request
	systems, err := Select(systems, func(system checker.System) string { return system.Name }, q.Systems)
	if err != nil {
		return err
	}
	for _, system := range systems {
		o := suite.OptionsFor(q.Target, system, tree)
		o.InChild = true
		o.Lacks = q.Lacks
		o.Stress = q.Stress != nil || q.Schedule != nil && len(q.Schedule.Scope.Faults) > 0
		o.NoShrink = q.Verify != nil && q.Verify.UntilFailure
		if q.Verify != nil && q.Verify.Ahead {
			o.Ahead = func(name string, data []byte) { s.tell(event{Files: map[string][]byte{name: data}}) }
		}
		opened, err := suite.Open(system, o)
		if err != nil {
			return err
		}
		s.suites = append(s.suites, opened)
		if o.Address == "" {
			if err := fence(system); err != nil {
				return err
			}
		}
	}
	return nil
}

// fence keeps the code from the servers that the environment, or a client's defaults, would lead it to.
func fence(system checker.System) error {
	for name, value := range describe(system).Fence {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) close() {
	for _, opened := range s.suites {
		if err := opened.Close(); err != nil {
			fmt.Fprintf(os.Stderr, "lockstep: cleaning up after %s: %v\n", opened.System.Name, err)
		}
	}
}

func (s *server) backends() map[string]string {
	backends := map[string]string{}
	for _, opened := range s.suites {
		backends[opened.System.Name] = opened.Options.Backend()
	}
	return backends
}

func (s *server) finish(c verdict.Check) { s.tell(event{Finished: &c, Files: c.Files}) }

func (s *server) replay(ctx context.Context) (*verdict.Replay, error) {
	if s.request.Schedule != nil {
		return s.suites[0].ReplaySchedule(ctx, *s.request.Schedule)
	}
	file, err := itf.Read(s.request.Trace)
	if err != nil {
		return nil, err
	}
	return s.suites[0].Replay(ctx, file)
}

func (s *server) stress(ctx context.Context, size campaign.Size) error {
	s.tell(event{Backends: s.backends()})
	figures, checks, err := campaign.Run(ctx, s.suites[0], size, func(sample verdict.Sample) { s.tell(event{Sample: &sample}) })
	for _, c := range checks {
		s.finish(c)
	}
	s.tell(event{Campaign: &figures})
	return err
}
