package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/model/itf"
)

// hastyHeap is far above what a verification needs. A planted bug that allocates without end stops here.
const hastyHeap = 2 << 30

// Serve does what an audit or a [checker.Build] asks, if one started this program,
// and then returns true: the program should end. Otherwise it returns false at once.
func Serve(ctx context.Context, systems func() []checker.System) bool {
	if os.Getenv(askedVariable) == "" {
		return checker.Serve(ctx, systems)
	}
	_ = os.Unsetenv(askedVariable) // our own children are asked for other things
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400) // runs are many and short-lived
	}
	tell(event{})
	last := event{Ended: true}
	if err := serve(ctx, systems()); err != nil {
		last.Error = err.Error()
	}
	tell(last)
	return true
}

var telling sync.Mutex

func tell(e event) {
	encoded, _ := json.Marshal(e) // it holds nothing that JSON cannot
	telling.Lock()
	defer telling.Unlock()
	fmt.Printf("%s%s\n", eventMark, encoded)
}

func serve(ctx context.Context, systems []checker.System) error {
	var q request
	if err := json.NewDecoder(os.Stdin).Decode(&q); err != nil {
		return err
	}
	if q.Task == taskList {
		for _, system := range systems {
			entry := listed{Name: system.Name, Manifest: system.Manifest, Workloads: system.WorkloadSizes()}
			if system.Real != nil {
				entry.HasReal, entry.Flag = true, system.Real.Flag
			}
			tell(event{Systems: []listed{entry}})
		}
		return nil
	}
	i := slices.IndexFunc(systems, func(system checker.System) bool { return system.Name == q.System })
	if i < 0 {
		return fmt.Errorf("the program has no system %s", q.System)
	}
	s, err := checker.Open(systems[i], q.options(systems[i]))
	if err != nil {
		return err
	}
	defer s.Close()
	if err := fence(s); err != nil {
		return err
	}
	switch q.Task {
	case taskVerify:
		return q.verify(ctx, s)
	case taskSafeguards:
		return auditSafeguards(ctx, s)
	case taskDesign:
		return auditDesign(ctx, s, q.Design)
	}
	replay, err := q.replay(ctx, s)
	tell(event{Replay: replay})
	return err
}

// fence keeps the code from the servers that the environment, or a client's defaults, would lead it to.
func fence(s *checker.Suite) error {
	if s.System.Real == nil || s.System.Real.Fence == nil || s.Options.Address != "" {
		return nil
	}
	for name, value := range s.System.Real.Fence(os.TempDir()) { // the parent made it for this program
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (q request) options(system checker.System) checker.Options {
	t := q.Target
	o := checker.Options{Tree: checker.TreeAt(q.Root), Program: t.Program, Deep: t.Deep, Seed: t.Seed, Timeout: t.Timeout, NoShrink: q.Hasty}
	if system.Real != nil {
		o.Address = t.Addresses[system.Real.Flag]
	}
	o.Real = t.Real || q.Real || o.Address != ""
	if q.Schedule != nil {
		o.Real, o.Stress = o.Real || q.Schedule.Scope.Real, len(q.Schedule.Scope.Faults) > 0
	}
	if t.Out != "" && !q.Hasty {
		o.Out = filepath.Join(t.Out, "audit", q.Out)
	}
	return o
}

func (q request) replay(ctx context.Context, s *checker.Suite) (*verdict.Replay, error) {
	if q.Schedule != nil {
		return s.ReplaySchedule(ctx, q.Schedule)
	}
	file, err := itf.Read(q.Trace)
	if err != nil {
		return nil, err
	}
	return s.Replay(ctx, file)
}

func (q request) verify(ctx context.Context, s *checker.Suite) error {
	planned := slices.DeleteFunc(s.Checks(), func(c verdict.Check) bool {
		// Coverage is the same with a planted bug as without, and working it out would repeat every walk.
		return q.Hasty && c.Name == "every-action" || len(q.Stages) > 0 && !slices.Contains(q.Stages, c.Stage) || len(q.Only) > 0 && !slices.Contains(q.Only, c.ID())
	})
	tell(event{Planned: planned})
	if len(planned) == 0 {
		return nil
	}
	batches := [][]verdict.Check{planned}
	if q.Hasty {
		go limitHeap()
		batches = slices.Collect(slices.Chunk(byStage(planned, q.Stages), 1))
	}
	for _, batch := range batches {
		var ids []string
		for _, c := range batch {
			ids = append(ids, c.ID())
		}
		report, err := checker.Verify(ctx, []*checker.Suite{s}, checker.VerifyOptions{Only: ids, Changed: func(c verdict.Check) { tell(event{Check: &c}) }})
		if report == nil {
			return err
		} else if report.Result == verdict.Fail {
			break
		}
	}
	return nil
}

func byStage(checks []verdict.Check, order []verdict.Stage) []verdict.Check {
	slices.SortStableFunc(checks, func(a, b verdict.Check) int { return slices.Index(order, a.Stage) - slices.Index(order, b.Stage) })
	return checks
}

func limitHeap() {
	debug.SetMemoryLimit(hastyHeap / 2)
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(100 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > hastyHeap {
			panic(errors.New("the code allocates without end"))
		}
	}
}
