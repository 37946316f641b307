package checker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/plural"
)

// checkFiring requires that every action fires in some model, if only with a safeguard off.
func (s *Suite) checkFiring(ctx context.Context, c *Check, models []*job) error {
	if len(models) == 0 {
		return fmt.Errorf(`%w: the manifest has no model with the role "check"`, ErrIncomplete)
	}
	var actions, variables []string
	for _, setup := range s.Manifest.Setups() {
		m, err := s.Load(setup)
		if err != nil {
			return err
		}
		actions, variables = append(actions, actionNames(m)...), append(variables, m.Variables()...)
	}
	err := cmp.Or(checkNames("action of any model, so it cannot be internal", unqualified(s.Manifest.Internal.Actions), actions),
		checkNames("variable of any model, so it cannot be internal", unqualified(s.Manifest.Internal.Variables), variables))
	if err != nil {
		return err
	}
	missing := lists.Without(lists.Without(actions, firedIn(ctx, models)), s.tracedActions())
	return everyAction(ctx, c, actions, missing, models, "no model ever takes ")
}

// checkHandling requires that the code took every action that is not internal, of every spec that it is bound to.
func (s *Suite) checkHandling(ctx context.Context, c *Check, walks, models []*job) error {
	if len(walks) == 0 {
		return fmt.Errorf(`%w: the manifest has no model with the role "tour" or "walk"`, ErrIncomplete)
	}
	var setups []Setup
	for _, entry := range s.Manifest.Models {
		if entry.drivesCode(s.Options.Deep) {
			setups = append(setups, entry.Setup)
		}
	}
	for _, stored := range s.Manifest.StoredTraces() {
		setups = append(setups, stored.Setup)
	}
	var actions []string
	for _, setup := range setups {
		m, err := s.Load(Setup{Spec: setup.Spec, Config: setup.Config})
		if err != nil {
			return err
		}
		actions = append(actions, slices.DeleteFunc(actionNames(m), func(name string) bool { return declared(s.Manifest.Internal.Actions, m, name) })...)
	}
	missing := lists.Without(actions, firedIn(ctx, walks))
	if traced := s.tracedActions(); len(lists.Without(missing, traced)) < len(missing) {
		faulty := lists.Without(traced, firedIn(ctx, models)) // only code that lacks a safeguard can take these
		actions, missing = lists.Without(actions, faulty), lists.Without(missing, faulty)
	}
	return everyAction(ctx, c, actions, missing, walks, "no walk made the code take ")
}

func (s *Suite) tracedActions() []string {
	var actions []string
	for _, stored := range s.Manifest.StoredTraces() {
		if file, err := s.ReadTrace(stored); err == nil { // otherwise its own check fails
			for _, step := range unrolled(file.Trace) {
				actions = append(actions, step.Action.Name)
			}
		}
	}
	return distinct(actions)
}

func firedIn(ctx context.Context, jobs []*job) []string {
	var fired []string
	for _, j := range jobs {
		for _, action := range j.result(ctx).Coverage {
			if action.Steps > 0 {
				fired = append(fired, action.Action)
			}
		}
	}
	return fired
}

func everyAction(ctx context.Context, c *Check, actions, missing []string, among []*job, complaint string) error {
	if len(missing) == 0 {
		c.Summary = plural.Count(len(distinct(actions)), "action")
		return nil
	}
	for _, j := range among {
		if other := j.result(ctx); other.Result != Pass {
			return fmt.Errorf("%w: not known, since %s did not pass", ErrIncomplete, other.ID())
		}
	}
	return errors.New(complaint + names(distinct(missing)))
}

func unqualified(declared []string) []string {
	bare := make([]string, len(declared))
	for i, name := range declared {
		bare[i] = name[strings.IndexByte(name, '!')+1:]
	}
	return bare
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
