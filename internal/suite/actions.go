package suite

import (
	"cmp"
	"context"
	"errors"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/plural"
)

// checkFiring requires that every action fires in some model, if only with a safeguard off.
func (s *Suite) checkFiring(ctx context.Context, c *verdict.Check, models []*job) error {
	if len(models) == 0 {
		return verdict.Incompletef(`the manifest has no model with the role "check"`)
	}
	actions, variables, err := s.Catalog.Names()
	if err != nil {
		return err
	}
	internal := s.Catalog.Manifest.Internal
	err = cmp.Or(
		manifest.CheckNames("action of any model, so it cannot be internal", lists.Map(internal.Actions, manifest.Bare), actions),
		manifest.CheckNames("action of any model, so it cannot be reported", lists.Map(internal.Reported, manifest.Bare), actions),
		manifest.CheckNames("variable of any model, so it cannot be internal", lists.Map(internal.Variables, manifest.Bare), variables))
	if err != nil {
		return err
	}
	return requireAll(c, actions, s.tracedActions(), results(ctx, models), "no model ever takes ")
}

// checkHandling requires that the code took every action that is not internal, of every spec that it is bound to.
func (s *Suite) checkHandling(ctx context.Context, c *verdict.Check, walks, models []*job) error {
	if len(walks) == 0 {
		return verdict.Incompletef(`the manifest has no model with the role "tour" or "walk"`)
	}
	actions, err := s.drivenActions()
	if err != nil {
		return err
	}
	walked := results(ctx, walks)
	missing := lists.Without(actions, fired(walked))
	traced := s.tracedActions()
	if len(lists.Without(missing, traced)) < len(missing) { // only then is it worth searching the models
		faulty := lists.Without(traced, fired(results(ctx, models))) // only code that lacks a safeguard can take these
		actions = lists.Without(actions, faulty)
	}
	return requireAll(c, actions, nil, walked, "no walk made the code take ")
}

// drivenActions lists the actions that a walk or a stored trace may ask the driver for.
func (s *Suite) drivenActions() ([]string, error) {
	var setups []manifest.Setup
	for _, entry := range s.Catalog.Manifest.Models {
		if entry.DrivesCode(s.Options.Deep) {
			setups = append(setups, entry.Setup)
		}
	}
	for _, stored := range s.Catalog.Manifest.StoredTraces() {
		setups = append(setups, stored.Setup)
	}
	var actions []string
	for _, setup := range setups {
		m, err := s.Catalog.Load(setup.Lacking(nil))
		if err != nil {
			return nil, err
		}
		for _, name := range behaviour.Actions(m) {
			if !s.Catalog.Manifest.Internal.HasAction(m.Name(), name) {
				actions = append(actions, name)
			}
		}
	}
	return lists.Distinct(actions), nil
}

func (s *Suite) tracedActions() []string {
	var actions []string
	for _, stored := range s.Catalog.Manifest.StoredTraces() {
		file, err := s.Catalog.ReadTrace(stored)
		if err != nil {
			continue // its own check fails
		}
		for _, step := range behaviour.Unrolled(file.Trace) {
			actions = append(actions, step.Action.Name)
		}
	}
	return lists.Distinct(actions)
}

func results(ctx context.Context, jobs []*job) verdict.Checks {
	return lists.Map(jobs, func(j *job) verdict.Check { return j.result(ctx) })
}

func fired(checks verdict.Checks) []string {
	var actions []string
	for _, c := range checks {
		for _, count := range c.Coverage {
			if count.Steps > 0 {
				actions = append(actions, count.Action)
			}
		}
	}
	return actions
}

// requireAll fails unless each action is excused, or fired in one of the checks.
func requireAll(c *verdict.Check, actions, excused []string, among verdict.Checks, complaint string) error {
	missing := lists.Without(actions, append(fired(among), excused...))
	if len(missing) == 0 {
		c.Summary = plural.Count(len(actions), "action")
		return nil
	}
	for _, other := range among {
		if other.Result != verdict.Pass {
			return verdict.Incompletef("not known, since %s did not pass", other.ID())
		}
	}
	return errors.New(complaint + lists.Join(missing))
}
