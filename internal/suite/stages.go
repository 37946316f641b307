package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/conform"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

const (
	deepFactor = 10 // times the random runs
	realWalks  = 20
	realSteps  = 40

	// EveryAction names the two checks that look at all the others of their stage.
	EveryAction = "every-action"
)

// listJobs lists the system's checks, by stage.
func (s *Suite) listJobs() []*job {
	newJob := func(stage verdict.Stage, name string, run func(context.Context, *verdict.Check) error) *job {
		return &job{suite: s, title: verdict.Check{System: s.System.Name, Stage: stage, Name: name}, run: run}
	}
	var models, traces, walks, histories []*job
	for _, entry := range s.Catalog.Manifest.Models {
		if entry.IsSearched(s.Options.Deep) {
			models = append(models, newJob(verdict.StageModel, entry.Name(), func(ctx context.Context, c *verdict.Check) error {
				return s.checkModel(ctx, c, entry.Setup)
			}))
		}
		if entry.DrivesCode(s.Options.Deep) {
			walks = append(walks, newJob(verdict.StageConformance, entry.Name(), s.vouchedCheck(func(ctx context.Context, s *Suite, c *verdict.Check) error {
				return s.checkConformance(ctx, c, entry)
			})))
		}
	}
	for _, stored := range s.Catalog.Manifest.StoredTraces() {
		traces = append(traces, newJob(verdict.StageCounterexamples, stored.Name, func(ctx context.Context, c *verdict.Check) error {
			return s.checkTrace(ctx, c, stored)
		}))
	}
	for _, w := range s.Workloads() {
		histories = append(histories, newJob(verdict.StageHistories, w.Name, s.vouchedCheck(func(ctx context.Context, s *Suite, c *verdict.Check) error {
			if s.runs(w) <= 0 {
				return verdict.Incompletef("the workload does not run on the %s back end", s.Options.Backend())
			}
			runner, err := s.Runner(ctx, w)
			if err != nil {
				return err
			}
			return runner.Check(ctx, c, s.runs(w))
		})))
	}
	fires := newJob(verdict.StageModel, EveryAction, func(ctx context.Context, c *verdict.Check) error {
		return s.checkFiring(ctx, c, models)
	})
	handled := newJob(verdict.StageConformance, EveryAction, func(ctx context.Context, c *verdict.Check) error {
		return s.checkHandling(ctx, c, walks, models)
	})
	return slices.Concat(models, []*job{fires}, traces, walks, []*job{handled}, histories)
}

func (s *Suite) checkModel(ctx context.Context, c *verdict.Check, setup manifest.Setup) error {
	m, err := s.Catalog.LoadAsWritten(setup)
	if err != nil {
		return err
	}
	if off := s.Catalog.SwitchedOff(m); !lists.Same(off, setup.Without) {
		return fmt.Errorf(`%s has the safeguards [%s] off, but the manifest's "without" says [%s]`, setup.Config, lists.Join(off), lists.Join(setup.Without))
	}
	if len(behaviour.Properties(m)) == 0 {
		return verdict.Incompletef("%s names no invariant and no property", setup.Config)
	}
	err = behaviour.SearchWith(ctx, m, model.Options{Workers: s.Options.SearchWorkers}, setup.Config, c)
	s.Catalog.Attach(c, setup)
	return err
}

func (s *Suite) checkTrace(ctx context.Context, c *verdict.Check, stored manifest.StoredTrace) error {
	file, err := s.Catalog.ReadTrace(stored)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist yet; `lockstep traces` writes it", stored.Path)
	}
	if err == nil {
		c.Replay, err = s.Replay(ctx, file)
	}
	if errors.Is(err, verdict.ErrStale) {
		// A stale trace fails its own check, and is no reason to call the whole input bad.
		return fmt.Errorf("%s: %s\nif the spec or the manifest changed on purpose, derive the traces again with `lockstep traces`", stored.Path, err.Error())
	}
	if err != nil {
		return err
	}
	r := c.Replay
	r.Trace = stored.Path
	c.Notes = r.Notes
	switch r.Result {
	case verdict.Prevented:
		c.Summary = strings.TrimPrefix(fmt.Sprintf("%s: prevented at step %d of %d", r.Property, r.Step, len(r.Steps)-1), ": ")
	case verdict.Conforms:
		c.Summary = "conforms, " + plural.Count(r.Step, "step")
	default:
		c.Summary = string(r.Result)
		s.Catalog.Attach(c, stored.Setup)
		return r.Result.Err(r.Cause)
	}
	r.Log = ""
	return nil
}

func (s *Suite) checkConformance(ctx context.Context, c *verdict.Check, entry manifest.Model) error {
	m, err := s.Catalog.Load(entry.Setup)
	if err != nil {
		return err
	}
	b, err := s.Binding(ctx)
	if err != nil {
		return err
	}
	r, err := conform.Run(ctx, m, b, s.conformOptions(entry))
	if err != nil {
		return err
	}
	c.Coverage = r.Coverage
	c.Notes = r.Notes
	c.Replay = r.Replay
	if r.Replay != nil {
		c.Summary = fmt.Sprintf("diverged at step %d", r.Replay.Step)
		s.Catalog.Attach(c, entry.Setup)
	}
	if r.Result != verdict.Conforms {
		return r.Result.Err(r.Cause)
	}
	c.Count = r.Covered
	c.Summary = r.Summary()
	if r.Exhaustive && r.Covered < r.Transitions && !entry.Choices {
		return verdict.Incompletef(`not every transition was covered; make each choice an action's parameter, or set the model's "choices"`)
	}
	return nil
}

func (s *Suite) conformOptions(entry manifest.Model) conform.Options {
	o := conform.Options{
		MaxTransitions: conform.NoTour,
		Seed:           s.Options.Seed,
		Walks:          cmp.Or(entry.Walks, conform.DefaultWalks),
		Steps:          cmp.Or(entry.Steps, conform.DefaultSteps),
		NoShrink:       s.Options.NoShrink,
		OneOfSeveral:   true,
	}
	if s.Options.Real {
		o.Walks = min(o.Walks, realWalks)
		o.Steps = min(o.Steps, realSteps)
	} else if entry.Has(manifest.RoleTour) {
		o.MaxTransitions = math.MaxInt
	}
	if s.Options.Deep {
		o.Walks *= deepFactor
	}
	if s.Options.Ahead != nil {
		o.Ahead = func(trace *tla.Trace) {
			s.Options.Ahead(save.Trace, itf.Marshal(s.Catalog.File(entry.Setup, "", trace)))
		}
	}
	return o
}
