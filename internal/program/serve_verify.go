package program

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/memory"
	"github.com/lockstep/lockstep/internal/parallel"
	"github.com/lockstep/lockstep/internal/suite"
)

// maxHeap is far above what a verification needs. A planted bug that allocates without end stops here.
const maxHeap = 2 << 30

// verify runs the checks that are not known yet. Its error is the first bad input that spoilt one.
func (s *server) verify(ctx context.Context, q verifyRequest) error {
	planned, err := s.plan(q)
	if err != nil {
		return err
	}
	s.tell(event{Planned: planned, Backends: s.backends()})
	if q.PlanOnly {
		return nil
	}

	workers := runtime.GOMAXPROCS(0)
	suites := map[string]*suite.Suite{}
	for _, opened := range s.suites {
		suites[opened.System.Name] = opened
		opened.Remember(q.Known)
		if q.OneAtATime || !opened.SharesProcess() {
			workers = 1
		}
	}
	workers = s.shareCores(workers, planned)
	if q.UntilFailure {
		go limitHeap()
	}
	badInput := make([]error, len(planned))
	parallel.Each(workers, len(planned), func(i int) bool {
		c := planned[i]
		_, known := q.Known.Find(c.ID())
		if !known {
			s.tell(event{Started: &c})
		}
		c, badInput[i] = suites[c.System].Run(ctx, c.ID())
		if !known {
			s.finish(c)
		}
		if i+1 < len(planned) && planned[i+1].System != c.System {
			suites[c.System].Catalog.Forget()
		}
		return !q.UntilFailure || c.Result != verdict.Fail
	})
	return cmp.Or(badInput...)
}

// shareCores gives each search one core, if there are enough searches to keep all busy. Workers
// fill caches of their own, so that takes a seventh less time in all. It returns how many checks may overlap.
func (s *server) shareCores(cores int, planned verdict.Checks) int {
	const searchesPerCore = 8
	searches := lists.Where(planned, func(c verdict.Check) bool { return c.Stage == verdict.StageModel })
	if cores == 1 || len(searches) < searchesPerCore*cores {
		return cores
	}
	for _, opened := range s.suites {
		opened.Options.SearchWorkers = 1
	}
	return cores + 1 // for the check that only waits for a stage's others
}

func (s *server) plan(q verifyRequest) (verdict.Checks, error) {
	var all verdict.Checks
	for _, opened := range s.suites {
		all = append(all, opened.Checks()...)
	}
	planned, err := suite.Select(all, q.Only)
	if q.UntilFailure {
		// Coverage is the same with a planted bug as without, and working it out would repeat every walk.
		planned = lists.Where(planned, func(c verdict.Check) bool { return c.Name != suite.EveryAction })
	}
	if len(q.Stages) > 0 {
		planned = lists.Where(planned, func(c verdict.Check) bool { return slices.Contains(q.Stages, c.Stage) })
		slices.SortStableFunc(planned, func(a, b verdict.Check) int { return slices.Index(q.Stages, a.Stage) - slices.Index(q.Stages, b.Stage) })
	}
	if err == nil && len(planned) == 0 {
		err = verdict.InputErrorf("there is nothing to verify")
	}
	return planned, err
}

func limitHeap() {
	debug.SetMemoryLimit(maxHeap / 2)
	for range time.Tick(100 * time.Millisecond) {
		if memory.Heap() > maxHeap {
			panic(errors.New("the code allocates without end"))
		}
	}
}
