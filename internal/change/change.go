// Package change audits a patch or a revision: what it fixes, and what it breaks.
//
// A change could pass its own checks by weakening them. So its files are sorted into the code, which
// is judged, and the judge: the driver, specs, traces, tests and all else (scope.go). The changed code
// must satisfy the base's judge too (system.go), and package weakening compares the two judges.
package change

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/snapshot"
)

// Options names a change, as audit.ChangeOptions does.
type Options struct{ Patch, Rev, Base, Trace, Config string }

// side is the project before or after the change.
type side struct {
	tree    snapshot.Snapshot
	program *program.Program
	systems []program.System
}

func (s side) system(name string) (program.System, bool) {
	return lists.Find(s.systems, func(system program.System) bool { return system.Name == name })
}

// audit is the judging of one change.
type audit struct {
	workspace     *program.Workspace
	before, after side
	changed       []string // files
	evidence      *evidence
	review        verdict.Review
}

// Audit checks the systems that a change affects. An error is bad input, unless it wraps [verdict.ErrIncomplete].
func Audit(ctx context.Context, w *program.Workspace, o Options) (*verdict.Review, error) {
	if (o.Patch == "") == (o.Rev == "") {
		return nil, errors.New("name either a patch or a revision")
	}
	evidence, err := readEvidence(o.Trace, o.Config)
	if err != nil {
		return nil, err
	}
	a := &audit{workspace: w, evidence: evidence}
	a.review = verdict.Review{Fixes: verdict.Checks{}, Breaks: verdict.Checks{}, Open: verdict.Checks{}} // so that JSON has lists
	if o.Patch != "" {
		err = a.copyWithPatch(ctx, o.Patch)
	} else {
		err = a.checkOut(ctx, o.Rev, o.Base)
	}
	if err != nil {
		return nil, err
	}
	if err := a.build(ctx); err != nil {
		return nil, err
	}
	if err := a.checkSystems(ctx); err != nil {
		return nil, err
	}
	a.review.Result = slices.Concat(a.review.Breaks, a.review.Open).Result()
	return &a.review, nil
}

func (a *audit) copyWithPatch(ctx context.Context, name string) error {
	p, err := patch.Read(name)
	if err != nil {
		return err
	}
	if a.before.tree, err = a.workspace.Freeze("before"); err != nil {
		return err
	}
	before := a.before.tree
	after, err := snapshot.Copy(before.Root, filepath.Join(a.workspace.Scratch, "after"))
	if err != nil {
		return err
	}
	inside := before.FromRoot(".")
	start, err := a.patchStart(ctx)
	if err != nil {
		return err
	}
	if err := p.Apply(ctx, after.From(inside).Path(module.At(a.workspace.Target.Dir).Name(start))); err != nil {
		return fmt.Errorf("%w\nits paths must start at %s, as git diff --relative writes them there", err, start)
	}
	after, err = snapshot.Read(after.Root)
	a.after.tree = after.From(inside)
	return err
}

// patchStart returns the folder of the working tree in which the change's paths start, as those of its systems' own patches do.
func (a *audit) patchStart(ctx context.Context) (string, error) {
	tree := a.before.tree
	if tree.Root == tree.Dir {
		return a.workspace.Target.Dir, nil
	}
	if err := a.buildBefore(ctx); err != nil {
		return "", err
	}
	for _, system := range a.before.systems {
		files, err := a.before.program.Catalog(ctx, system, tree.Dir)
		if err != nil {
			return "", fmt.Errorf("before the change: %w", err)
		}
		if files.Manifest.HasOutsideLibrary() {
			return a.workspace.PatchRoot(files.Manifest), nil
		}
	}
	return a.workspace.Target.Dir, nil
}

func (a *audit) checkOut(ctx context.Context, rev, base string) error {
	w := a.workspace
	after, err := w.Repository().Commit(ctx, rev)
	if err != nil {
		return err
	}
	before, err := w.Repository().MergeBase(ctx, rev, base)
	if err != nil {
		return err
	}
	w.Say("judging %.12s from the merge base %.12s", after, before)
	if a.before.tree, err = w.CheckOut(ctx, before, "before"); err != nil {
		return err
	}
	a.after.tree, err = w.CheckOut(ctx, after, "after")
	return err
}

func (a *audit) buildBefore(ctx context.Context) error {
	if a.before.program != nil {
		return nil
	}
	if err := a.before.build(ctx, a.workspace); err != nil {
		return fmt.Errorf("before the change: %w", err)
	}
	return nil
}

func (a *audit) build(ctx context.Context) error {
	a.changed = a.after.tree.ChangedFrom(a.before.tree)
	if len(a.changed) == 0 {
		return errors.New("the change leaves the module as it is")
	}
	a.workspace.Say("building before and after a change to %s", abridged(lists.Map(a.changed, a.after.tree.FromRoot)))
	if err := a.buildBefore(ctx); err != nil {
		return err
	}
	// A faulty change may fail the test in other ways too. A system that it then lacks counts as removed.
	if err := a.after.build(ctx, a.workspace); err != nil && !errors.Is(err, program.ErrTestFailed) {
		return fmt.Errorf("after the change: %w", err)
	}
	return nil
}

func (s *side) build(ctx context.Context, w *program.Workspace) (err error) {
	s.program, err = w.Build(ctx, program.Source{Files: s.tree.Files()})
	if err == nil {
		s.systems, err = s.program.Systems(ctx, s.tree.Dir)
	}
	return err
}

func (a *audit) checkSystems(ctx context.Context) error {
	named := a.workspace.Target.Systems
	if _, err := program.Select(slices.Concat(a.before.systems, a.after.systems), func(s program.System) string { return s.Name }, named); err != nil {
		return err
	}
	var systems []*systemAudit
	for _, system := range a.before.systems {
		s, err := a.open(ctx, system)
		if err != nil {
			return err
		}
		systems = append(systems, s)
	}
	if err := a.evidence.identify(ctx, systems); err != nil {
		return err
	}

	// Prose changes no check. If there is nothing else, every system is checked rather than none.
	notProse := lists.Where(a.changed, func(name string) bool { return path.Ext(name) != ".md" })
	scopes := lists.Map(systems, func(s *systemAudit) *scope { return s.scope })
	for _, s := range systems {
		name := s.system.Name
		s.changed = lists.Where(notProse, func(file string) bool { return s.scope.affects(file, scopes) })
		affected := len(s.changed) > 0 || len(notProse) == 0
		switch {
		case slices.Contains(named, name) || a.evidence.isAbout(name) || affected && len(named) == 0:
			a.review.Systems = append(a.review.Systems, name)
			if err := s.check(ctx); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		case affected:
			a.note("%s may be affected too, but was not named, so it was not checked", name)
		}
	}
	for _, system := range a.after.systems {
		_, old := a.before.system(system.Name)
		if old || len(named) > 0 && !slices.Contains(named, system.Name) {
			continue
		}
		if err := a.checkNewSystem(ctx, system); err != nil {
			return fmt.Errorf("%s: %w", system.Name, err)
		}
	}
	return nil
}

func (a *audit) checkNewSystem(ctx context.Context, system program.System) error {
	a.review.Systems = append(a.review.Systems, system.Name)
	a.note("%s is new, so it has only its own checks", system.Name)
	files, err := a.after.program.Catalog(ctx, system, a.after.tree.Dir)
	if err != nil {
		return err
	}
	checks, err := a.verify(ctx, run{name: "after", program: a.after.program, system: system, files: files, tests: &a.after.tree})
	a.recordNew(checks...)
	return err
}

// record files a check's result after the change, given the one before, which has no result if there was none.
func (a *audit) record(before, after verdict.Check) {
	r := &a.review
	switch {
	case after.Result == verdict.Pass:
		r.Passed++
		if before.Result == verdict.Fail {
			before.Result = verdict.Pass
			before.Summary = after.Summary
			r.Fixes = append(r.Fixes, before)
		}
	case after.Result != verdict.Fail:
		r.Open = append(r.Open, after)
	case before.Result == verdict.Fail:
		after.Notes = append(after.Notes, "it failed before the change too")
		r.Open = append(r.Open, after)
	default:
		r.Breaks = append(r.Breaks, after)
	}
}

// recordNew files checks that have no result from before the change.
func (a *audit) recordNew(checks ...verdict.Check) {
	for _, c := range checks {
		a.record(verdict.Check{}, c)
	}
}

func (a *audit) note(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(a.review.Notes, note) {
		a.review.Notes = append(a.review.Notes, note)
	}
}

func abridged(names []string) string {
	const shown = 3
	if len(names) > shown+1 {
		return fmt.Sprintf("%s and %d more", lists.Join(names[:shown]), len(names)-shown)
	}
	return lists.Join(names)
}
