package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
)

// compareManifests names whatever the changed manifest asks less of.
func (h *hearing) compareManifests() {
	was, now := h.base.Manifest, h.current.Manifest
	for _, name := range lists.Without(now.Internal.Variables, was.Internal.Variables) {
		if h.baseHas(name, false) {
			h.object(verdict.Fail, bare(name), "the variable %s is no longer observed", name)
		}
	}
	for _, name := range lists.Without(now.Internal.Actions, was.Internal.Actions) {
		if h.baseHas(name, true) {
			h.object(verdict.Fail, bare(name), "the action %s is no longer driven", name)
		}
	}
	for property, goal := range was.Goals {
		if now.Goals[property] != goal {
			h.object(verdict.Fail, goal, "%s is no longer the goal of %s", goal, property)
		}
	}
	for _, name := range lists.Without(was.Library, now.Library) {
		h.object(verdict.Fail, "library", "%s is no longer listed as the library", name)
	}
	for _, entry := range was.Models {
		if loss := modelLoss(entry, now.Models); loss != "" {
			h.object(verdict.Fail, entry.Name(), "the model %s %s", entry.Config, loss)
		}
	}
	for _, stored := range was.StoredTraces() {
		if loss := traceLoss(stored, now.StoredTraces()); loss != "" {
			h.object(verdict.Fail, "counterexamples/"+stored.Name, "%s %s", stored.Name, loss)
		}
	}
}

func bare(name string) string { return name[strings.IndexByte(name, '!')+1:] }

// baseHas reports whether some model of the base has an action or a variable.
func (h *hearing) baseHas(name string, action bool) bool {
	return slices.ContainsFunc(h.base.Manifest.Setups(), func(setup checker.Setup) bool {
		m, err := h.base.Load(setup)
		return err == nil && (action && slices.Contains(actionNames(m), bare(name)) || !action && slices.Contains(m.Variables(), bare(name)))
	})
}

func modelLoss(was checker.Model, models []checker.Model) string {
	i := slices.IndexFunc(models, func(now checker.Model) bool { return now.Spec == was.Spec && now.Config == was.Config })
	if i < 0 {
		return "is removed"
	}
	now := models[i]
	lost := lists.Without(was.Roles, now.Roles)
	if slices.Contains(now.Roles, checker.RoleCheck) {
		lost = lists.Without(lost, []checker.Role{checker.RoleDeep})
	}
	if slices.Contains(now.Roles, checker.RoleTour) {
		lost = lists.Without(lost, []checker.Role{checker.RoleWalk})
	}
	switch {
	case len(lost) > 0:
		return fmt.Sprintf("loses the role %s", lost[0])
	case now.DeepOnly() && !was.DeepOnly():
		return "is now left to deep checks"
	case len(lists.Without(now.Without, was.Without)) > 0:
		return fmt.Sprintf("now lacks %s", lists.Without(now.Without, was.Without)[0])
	case cmp.Or(now.Walks, checker.DefaultWalks) < cmp.Or(was.Walks, checker.DefaultWalks):
		return "gets fewer walks"
	case cmp.Or(now.Steps, checker.DefaultSteps) < cmp.Or(was.Steps, checker.DefaultSteps):
		return "gets shorter walks"
	case now.Choices && !was.Choices:
		return "no longer has to be covered in full"
	}
	return ""
}

func traceLoss(was checker.StoredTrace, traces []checker.StoredTrace) string {
	i := slices.IndexFunc(traces, func(now checker.StoredTrace) bool { return now.Name == was.Name })
	switch {
	case i < 0:
		return "is removed from the manifest"
	case traces[i].Property != was.Property:
		return fmt.Sprintf("is now about %q, not %q", traces[i].Property, was.Property)
	case len(lists.Without(was.Maskers, traces[i].Maskers)) > 0:
		return "is no longer tried without " + lists.Without(was.Maskers, traces[i].Maskers)[0]
	case len(traces[i].Actions) < len(was.Actions):
		return "is made shorter"
	case was.Real && !traces[i].Real:
		return "is no longer replayed on the real back end"
	}
	return ""
}
