package checker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/sandbox"
)

const (
	defaultRuns     = 100
	defaultRealRuns = 5
	workloadTimeout = 4 // times a step's
)

// Trial is one run of a workload.
type Trial struct {
	Schedule Schedule
	Result   Result
	Cause    string   // why it did not pass
	Injected []string // the faults that it injected into the server

	err      error
	rejected bool // by the judge, rather than by an error in the run
	record   any
	log      string
}

// Vacuous reports whether nothing happened in the run that could be judged.
func (t *Trial) Vacuous() bool { return errors.Is(t.err, ErrVacuous) }

// Workloads names the system's workloads on the chosen back end, less the controls.
func (s *Suite) Workloads() []string {
	var found []string
	for _, w := range s.workloads() {
		if !w.control {
			found = append(found, w.name)
		}
	}
	return found
}

func (s *Suite) workloads() []workload {
	var found []workload
	for _, h := range s.System.Histories {
		if w := h.erased(); s.runs(w) > 0 {
			found = append(found, w)
		}
	}
	return found
}

func (s *Suite) workload(name string) (workload, error) {
	var known []string
	for _, w := range s.workloads() {
		if known = append(known, w.name); w.name == name {
			return w, nil
		}
	}
	return workload{}, checkNames(fmt.Sprintf("workload of %s on the %s back end", s.System.Name, s.Options.BackendName()), []string{name}, known)
}

func (s *Suite) runs(w workload) int {
	runs := w.size().Runs
	if s.Options.Real {
		runs = w.size().RealRuns
	}
	if s.Options.Deep {
		runs *= deepFactor
	}
	return runs
}

// Parallel returns how many trials may go on at once. It starts the servers.
func (s *Suite) Parallel(ctx context.Context) (int, error) {
	b, err := s.Binding(ctx)
	if len(s.faults(b)) > 0 {
		return 1, err
	}
	return b.Workers, err
}

func (s *Suite) faults(b Binding) map[string]Fault {
	if faulty, ok := b.server.(Faulty); ok && s.Options.Stress {
		return faulty.Faults()
	}
	return nil
}

// Trial draws and runs a workload's plan number index, which depends on
// [Options.Seed]. The error is an [InputError], or says that no run can be made.
func (s *Suite) Trial(ctx context.Context, name string, index int) (*Trial, error) {
	w, err := s.workload(name)
	if err != nil {
		return nil, err
	}
	b, err := s.Binding(ctx)
	if err != nil {
		return nil, err
	}
	schedule := Schedule{
		Format: scheduleFormat, Version: scheduleVersion, System: s.System.Name, Workload: name,
		Seed:  1 + int(rand.NewPCG(s.Options.Seed, uint64(index)).Uint64()>>34),
		Scope: Scope{s.Options.Real, s.Options.Deep || s.Options.Stress, slices.Sorted(maps.Keys(s.faults(b)))},
	}
	if err := sandbox.Protect(func() error {
		schedule.Plan = w.plans(schedule.Scope).Example(schedule.Seed)
		return nil
	}); err != nil {
		return nil, &InputError{Err: fmt.Errorf("drawing a plan for %s: %w", name, err)}
	}
	t := s.try(ctx, b, w, schedule)
	if isInputError(t.err) {
		return nil, t.err
	}
	return t, nil
}

func (s *Suite) try(ctx context.Context, b Binding, w workload, schedule Schedule) *Trial {
	if s.Options.Ahead != nil {
		s.Options.Ahead(scheduleName, scheduleFile(schedule))
	}
	var log logBuffer
	faults := &injector{offered: s.faults(b)}
	env := Env{Log: logger(&log), Server: b.server, Files: b.files, faults: faults}
	timing := b.Timing
	if s.Options.Real {
		timing = Timing{RealTime: true}
	}
	recorded := make(chan recording, 1)
	t := &Trial{Schedule: schedule}
	t.err = sandbox.Do(ctx, timing.sandbox(workloadTimeout*s.Options.timeout()), func(run *sandbox.Run) error {
		env := env
		env.Context, env.wait = run.Context, run.Wait
		r, err := w.run(&env, schedule.Plan)
		recorded <- r
		return err
	})
	var healErr error
	if t.Injected, healErr = faults.healAll(); healErr != nil && t.err == nil {
		t.err = fmt.Errorf("%w: healing the server: %w", ErrIncomplete, healErr)
	}
	if len(recorded) > 0 {
		r := <-recorded
		if t.record = r.record; t.err == nil {
			env := env
			env.Context = ctx
			t.err = sandbox.Protect(func() error { return r.judge(&env) })
			t.rejected = t.err != nil && !errors.Is(t.err, sandbox.ErrPanic)
		}
	}
	switch t.log = log.String(); {
	case t.err == nil:
		t.Result = Pass
	case provesNothing(ctx, t.err):
		t.Result, t.Cause = Incomplete, strings.TrimPrefix(t.err.Error(), ErrIncomplete.Error()+": ")
	default:
		t.Result, t.Cause = Fail, t.err.Error()
	}
	return t
}

func (s *Suite) checkHistories(ctx context.Context, c *Check, w workload) ([]evidence, error) {
	workers, err := s.Parallel(ctx)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var failed, undecided, vacuous *Trial
	passed, failedAt := 0, s.runs(w)
	inParallel(workers, s.runs(w), func(i int) bool {
		t, trialErr := s.Trial(ctx, w.name, i)
		mu.Lock()
		defer mu.Unlock()
		switch err = cmp.Or(err, trialErr, ctx.Err()); {
		case err != nil:
		case t.Result == Pass:
			passed++
		case t.Vacuous():
			vacuous = t
		case t.Result == Incomplete:
			undecided = t
		case i < failedAt:
			failed, failedAt = t, i
		}
		return err == nil && failed == nil
	})
	switch {
	case err != nil:
		return nil, err
	case w.control && failed != nil && failed.rejected:
		c.Summary = fmt.Sprintf("control: run %d was rejected, as it must be", failedAt+1)
		return nil, nil
	case failed != nil:
		c.Summary = fmt.Sprintf("run %d failed", failedAt+1)
		return s.explainTrial(ctx, c, w, failed)
	case undecided != nil || passed*2 <= s.runs(w):
		return nil, fmt.Errorf("%w: only %d of %d runs could be judged: %s", ErrIncomplete, passed, s.runs(w), cmp.Or(undecided, vacuous).Cause)
	case w.control:
		return nil, fmt.Errorf("none of %s was rejected, so the judge is not shown to notice this fault", plural.Count(passed, "control run"))
	case vacuous != nil:
		c.Notes = append(c.Notes, fmt.Sprintf("%d more left out: %s", s.runs(w)-passed, vacuous.Cause))
	}
	c.Summary, c.Count = plural.Count(passed, "run"), passed
	return nil, nil
}

// Failure shrinks and saves a failed trial, and returns it as a check of the histories stage.
func (s *Suite) Failure(ctx context.Context, failed *Trial) Check {
	c := Check{System: s.System.Name, Stage: StageHistories, Name: failed.Schedule.Workload}
	var files []evidence
	w, err := s.workload(c.Name)
	if err == nil {
		files, err = s.explainTrial(ctx, &c, w, failed)
	}
	s.conclude(context.WithoutCancel(ctx), &c, files, err) // an interrupt only cuts the shrinking short
	return c
}

func (s *Suite) explainTrial(ctx context.Context, c *Check, w workload, failed *Trial) ([]evidence, error) {
	smallest := s.shrinkTrial(ctx, w, failed)
	var record bytes.Buffer
	var err error
	if writer, ok := smallest.record.(interface{ WriteJSON(io.Writer) error }); ok && smallest.rejected {
		err = sandbox.Protect(func() error { return writer.WriteJSON(&record) })
	} else if smallest.rejected {
		err = json.NewEncoder(&record).Encode(smallest.record)
	}
	if err != nil {
		c.Notes = append(c.Notes, "the record could not be saved: "+err.Error())
	}
	files := []evidence{{scheduleName, scheduleFile(smallest.Schedule)}, {"history.jsonl", record.Bytes()}, {"log.txt", []byte(smallest.log)}}
	return files, fmt.Errorf("%s\nplan: %s", smallest.Cause, clipTo(string(smallest.Schedule.Plan), 1000))
}
