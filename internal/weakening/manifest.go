package weakening

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/conform"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
)

// Manifests objects to whatever the changed manifest asks less of.
func (c *Comparison) Manifests() {
	actions, variables, _ := c.Base.Names() // Models reports one that cannot be read
	was, now := c.Base.Manifest, c.Changed.Manifest
	for _, name := range lists.Without(now.Internal.Variables, was.Internal.Variables) {
		if slices.Contains(variables, manifest.Bare(name)) {
			c.object(manifest.Bare(name), "the variable %s is no longer observed", name)
		}
	}
	// An internal action that becomes reported is checked more closely than before.
	undriven := lists.Without(slices.Concat(now.Internal.Actions, lists.Without(now.Internal.Reported, was.Internal.Reported)), was.Internal.Actions)
	for _, name := range undriven {
		if slices.Contains(actions, manifest.Bare(name)) {
			c.object(manifest.Bare(name), "the action %s is no longer driven", name)
		}
	}
	for property, goal := range was.Goals {
		if now.Goals[property] != goal {
			c.object(goal, "%s is no longer the goal of %s", goal, property)
		}
	}
	for _, name := range lists.Without(was.Library, now.Library) {
		c.object("library", "%s is no longer listed as the library", name)
	}
	if loss := mutantsLoss(was.Mutants, now.Mutants); loss != "" {
		c.object("mutants", "%s", loss)
	}
	for _, entry := range was.Models {
		entry.Setup = c.moved(entry.Setup)
		if loss := modelLoss(entry, now.Models); loss != "" {
			c.object(entry.Name(), "the model %s %s", entry.Config, loss)
		}
	}
	for _, stored := range was.StoredTraces() {
		if loss := traceLoss(stored, now); loss != "" {
			c.object("counterexamples/"+stored.Name, "%s %s", stored.Name, loss)
		}
	}
}

func mutantsLoss(was, now manifest.Mutants) string {
	lost := lists.Without(now.Except, was.Except)
	if len(now.In) > 0 {
		lost = append(lost, lists.Without(was.In, now.In)...)
	}
	switch {
	case *now.Percent < *was.Percent:
		return fmt.Sprintf("%d%% of the planted bugs must be caught, where it was %d%%", *now.Percent, *was.Percent)
	case len(was.In) == 0 && len(now.In) > 0:
		return "bugs are no longer planted in the whole library"
	case len(lost) > 0:
		return "bugs are no longer planted in " + lost[0]
	}
	return ""
}

func modelLoss(was manifest.Model, models []manifest.Model) string {
	now, kept := lists.Find(models, func(now manifest.Model) bool { return now.SameFiles(was.Setup) })
	if !kept {
		return "is removed"
	}
	// A role may give way to a stronger one.
	lost := lists.Without(was.Roles, now.Roles)
	if now.Has(manifest.RoleCheck) {
		lost = lists.Without(lost, []manifest.Role{manifest.RoleDeep})
	}
	if now.Has(manifest.RoleTour) {
		lost = lists.Without(lost, []manifest.Role{manifest.RoleWalk})
	}
	switch {
	case len(lost) > 0:
		return fmt.Sprintf("loses the role %s", lost[0])
	case now.DeepOnly() && !was.DeepOnly():
		return "is now left to deep checks"
	case len(lists.Without(now.Without, was.Without)) > 0:
		return fmt.Sprintf("now lacks %s", lists.Without(now.Without, was.Without)[0])
	case cmp.Or(now.Walks, conform.DefaultWalks) < cmp.Or(was.Walks, conform.DefaultWalks):
		return "gets fewer walks"
	case cmp.Or(now.Steps, conform.DefaultSteps) < cmp.Or(was.Steps, conform.DefaultSteps):
		return "gets shorter walks"
	case now.Choices && !was.Choices:
		return "no longer has to be covered in full"
	}
	return ""
}

func traceLoss(was manifest.StoredTrace, changed *manifest.Manifest) string {
	now, kept := changed.StoredTrace(was.Name)
	switch {
	case !kept:
		return "is removed from the manifest"
	case now.Property != was.Property:
		return fmt.Sprintf("is now about %q, not %q", now.Property, was.Property)
	case len(lists.Without(was.Maskers, now.Maskers)) > 0:
		return "is no longer tried without " + lists.Without(was.Maskers, now.Maskers)[0]
	case len(now.Actions) < len(was.Actions):
		return "is made shorter"
	case was.Real && !now.Real:
		return "is no longer replayed on the real back end"
	}
	return ""
}
