package checker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

const (
	deepFactor = 10
	realWalks  = 20
	realSteps  = 40
)

// listJobs lists the system's checks, by stage.
func (s *Suite) listJobs() []*job {
	var models, traces, walks, histories []*job
	for _, entry := range s.Manifest.Models {
		has := func(role Role) bool { return slices.Contains(entry.Roles, role) }
		if has(RoleCheck) || has(RoleDeep) && s.Options.Deep {
			models = append(models, s.job(StageModel, entry.Name(), func(ctx context.Context, c *Check) ([]evidence, error) {
				return s.checkModel(ctx, c, entry.Setup)
			}))
		}
		if entry.drivesCode(s.Options.Deep) {
			walks = append(walks, s.job(StageConformance, entry.Name(), func(ctx context.Context, c *Check) ([]evidence, error) {
				return s.checkConformance(ctx, c, entry)
			}))
		}
	}
	for _, stored := range s.Manifest.StoredTraces() {
		traces = append(traces, s.job(StageCounterexamples, stored.Name, func(ctx context.Context, c *Check) ([]evidence, error) {
			return s.checkTrace(ctx, c, stored)
		}))
	}
	for _, w := range s.workloads() {
		histories = append(histories, s.job(StageHistories, w.name, func(ctx context.Context, c *Check) ([]evidence, error) {
			return s.checkHistories(ctx, c, w)
		}))
	}
	fires := s.job(StageModel, "every-action", func(ctx context.Context, c *Check) ([]evidence, error) {
		return nil, s.checkFiring(ctx, c, models)
	})
	handled := s.job(StageConformance, "every-action", func(ctx context.Context, c *Check) ([]evidence, error) {
		return nil, s.checkHandling(ctx, c, walks, models)
	})
	return slices.Concat(models, []*job{fires}, traces, walks, []*job{handled}, histories)
}

func (s *Suite) checkModel(ctx context.Context, c *Check, setup Setup) ([]evidence, error) {
	m, err := s.load(setup, nil)
	if err != nil {
		return nil, err
	}
	if off := s.offIn(m); !lists.Same(off, setup.Without) {
		return nil, fmt.Errorf(`%s has the safeguards [%s] off, but the manifest's "without" says [%s]`, setup.Config, names(off), names(setup.Without))
	}
	if len(m.Invariants())+len(m.Properties()) == 0 {
		return nil, fmt.Errorf("%w: %s names no invariant and no property", ErrIncomplete, setup.Config)
	}
	result := m.Check(ctx, model.Options{})
	c.Notes = result.Notes
	for _, action := range result.Coverage {
		c.Coverage = append(c.Coverage, ActionCount{Action: action.Action, Steps: action.Steps})
	}
	if result.Verdict == model.OK {
		c.Summary, c.Count = plural.Count(result.Distinct, "state"), result.Distinct
		return nil, nil
	}
	err = cmp.Or(searchError(ctx, result), result.Err, fmt.Errorf("%s breaks %s", setup.Config, violated(result)))
	if result.Verdict == model.Deadlock {
		err = fmt.Errorf("%s reaches a state in which nothing can happen", setup.Config)
	}
	if result.Trace == nil || len(result.Trace.Steps) == 0 {
		return nil, err
	}
	if c.Replay = Describe(result.Trace); result.Err == nil {
		c.Replay.Property = violated(result)
	}
	return s.traceEvidence(setup, c.Replay), err
}

func (s *Suite) checkTrace(ctx context.Context, c *Check, stored StoredTrace) ([]evidence, error) {
	file, err := s.ReadTrace(stored)
	if err == nil {
		c.Replay, err = s.Replay(ctx, file)
	}
	if errors.Is(err, ErrStale) {
		return nil, fmt.Errorf("%s: %s\nif the spec or the manifest changed on purpose, derive the traces again", stored.Path, err.Error())
	} else if err != nil {
		return nil, err
	}
	r := c.Replay
	r.Trace, c.Notes = stored.Path, r.Notes
	switch {
	case r.Result == Prevented && r.Property != "":
		c.Summary = fmt.Sprintf("%s: prevented at step %d of %d", r.Property, r.Step, len(r.Steps)-1)
	case r.Result == Prevented:
		c.Summary = fmt.Sprintf("prevented at step %d of %d", r.Step, len(r.Steps)-1)
	case r.Result == Conforms:
		c.Summary = "conforms, " + plural.Count(r.Step, "step")
	case r.Behaviour == nil:
		return nil, errorOf(r.Result, r.Cause)
	default:
		c.Summary = string(r.Result)
		return s.traceEvidence(stored.Setup, r), errorOf(r.Result, r.Cause)
	}
	r.Log = ""
	return nil, nil
}

func (s *Suite) checkConformance(ctx context.Context, c *Check, entry Model) ([]evidence, error) {
	m, err := s.Load(entry.Setup)
	if err != nil {
		return nil, err
	}
	b, err := s.Binding(ctx)
	if err != nil {
		return nil, err
	}
	o := ConformOptions{MaxTransitions: -1, Seed: s.Options.Seed, Walks: cmp.Or(entry.Walks, DefaultWalks), Steps: entry.Steps, EveryAction: true, NoShrink: s.Options.NoShrink, oneOfSeveral: true}
	if s.Options.Real {
		o.Walks, o.Steps = min(o.Walks, realWalks), min(cmp.Or(o.Steps, realSteps), realSteps)
	} else if slices.Contains(entry.Roles, RoleTour) {
		o.MaxTransitions = math.MaxInt
	}
	if s.Options.Deep {
		o.Walks *= deepFactor
	}
	if s.Options.Ahead != nil {
		b.ahead = func(trace *tla.Trace) { s.Options.Ahead(traceName, s.traceFile(entry.Setup, "", trace)) }
	}
	result, err := Conform(ctx, m, b, o)
	if err != nil {
		return nil, err
	}
	c.Coverage, c.Notes, c.Replay = result.Coverage, result.Notes, result.Replay
	if result.Replay != nil {
		c.Summary = fmt.Sprintf("diverged at step %d", result.Replay.Step)
		return s.traceEvidence(entry.Setup, result.Replay), errorOf(result.Result, result.Cause)
	} else if result.Result != Conforms {
		return nil, errorOf(result.Result, result.Cause)
	}
	walked := plural.Count(result.Walks, "walk") + ", " + plural.Count(result.Steps, "step")
	switch c.Count = result.Covered; {
	case !result.Exhaustive:
		c.Summary = fmt.Sprintf("%s at random; %s", plural.Count(result.Covered, "transition"), walked)
	case result.Covered == result.Transitions:
		c.Summary = fmt.Sprintf("all %s; %s", plural.Count(result.Transitions, "transition"), walked)
	default:
		c.Summary = fmt.Sprintf("%d of %s; %s", result.Covered, plural.Count(result.Transitions, "transition"), walked)
		if !entry.Choices {
			return nil, fmt.Errorf(`%w: not every transition was covered; make each choice an action's parameter, or set the model's "choices"`, ErrIncomplete)
		}
	}
	return nil, nil
}
