package change

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/weakening"
)

// systemAudit is the judging of a change to one system of the base.
type systemAudit struct {
	audit  *audit
	system program.System
	scope  *scope
	// base and current are its files before and after the change. current is nil if the change removes the system.
	base, current *catalog.Catalog
	changed       []string // the files that affect it

	// judged is the changed code with the base's judge. If the two do not fit, it is the change's own program.
	judged *program.Program
	runs   weakening.Runs
}

func (a *audit) open(ctx context.Context, system program.System) (s *systemAudit, err error) {
	s = &systemAudit{audit: a, system: system}
	if s.base, err = a.before.program.Catalog(ctx, system, a.before.tree.Dir); err != nil {
		return nil, fmt.Errorf("before the change: %w", err)
	}
	s.scope = newScope(system.Manifest, s.base.Manifest, a.before.tree, a.after.tree)
	if current, kept := a.after.system(system.Name); kept {
		if s.current, err = a.after.program.Catalog(ctx, current, a.after.tree.Dir); err != nil {
			return nil, fmt.Errorf("after the change: %w", err)
		}
	}
	return s, nil
}

func (s *systemAudit) say(format string, args ...any) {
	s.audit.workspace.Say("%s: %s", s.system.Name, fmt.Sprintf(format, args...))
}

func (s *systemAudit) finding(stage verdict.Stage, name string, err error) verdict.Check {
	c := verdict.Check{System: s.system.Name, Stage: stage, Name: name}
	c.Result, c.Cause = verdict.Of(err)
	return c
}

// changesModel is also true if the manifest only points at other files, which may have been there all along.
func (s *systemAudit) changesModel() bool {
	was, now := s.base.Manifest, s.current.Manifest
	replaced := func(setup manifest.Setup) bool { return !slices.ContainsFunc(now.Setups(), setup.SameFiles) }
	return slices.ContainsFunc(s.changed, s.scope.isModel) || !slices.Equal(was.Modules, now.Modules) || slices.ContainsFunc(was.Setups(), replaced)
}

// checkLibrary refuses a manifest whose library has no files. A change to the code would count as one to the judge, and vouch for itself.
func (s *systemAudit) checkLibrary() error {
	m := s.base.Manifest
	if len(m.Library) == 0 {
		return fmt.Errorf(`%s names no "library", so the code cannot be told from its judge`, s.system.Manifest)
	}
	empty := lists.Without(m.Library, slices.Concat(lists.Map(s.audit.before.tree.Names(), m.LibraryEntries)...))
	if len(empty) == len(m.Library) {
		return fmt.Errorf(`the "library" of %s has no files in %s, so the code cannot be told from its judge`, s.system.Manifest, lists.Join(empty))
	}
	if len(empty) > 0 {
		s.audit.note(`%s: the manifest's "library" has no files in %s`, s.system.Name, lists.Join(empty))
	}
	return nil
}

func (s *systemAudit) check(ctx context.Context) error {
	a := s.audit
	name := s.system.Name
	if s.current == nil {
		a.recordNew(s.finding(verdict.StageJudge, name, fmt.Errorf("the system %s is removed", name)))
		return nil
	}
	if err := s.checkLibrary(); err != nil {
		return err
	}
	judges, err := s.compareJudges(ctx)
	if err != nil {
		return err
	}
	if err := s.verifyAll(ctx); err != nil {
		return err
	}
	judges.Results(s.runs, s.changesModel())
	if err := s.recordResults(ctx, judges.Checks.Result() == verdict.Fail); err != nil {
		return err
	}
	if slices.ContainsFunc(s.changed, s.scope.isCode) {
		s.unmask(ctx)
	}
	if a.evidence.isAbout(name) {
		if err := s.weighEvidence(ctx); err != nil {
			return fmt.Errorf("%s: %w", a.evidence.name, err)
		}
	}
	for _, note := range judges.Narrowings(s.isRepaired()) {
		a.note("%s: %s", name, note)
	}
	for _, c := range judges.Checks {
		if c.Files != nil {
			a.failures("judged").Keep(&c, "none")
		}
		a.recordNew(c)
	}
	s.noteUnread()
	s.noteStalePatches(ctx)
	return ctx.Err()
}

// compareJudges makes those comparisons that run no code.
func (s *systemAudit) compareJudges(ctx context.Context) (*weakening.Comparison, error) {
	judges := &weakening.Comparison{Base: s.base, Changed: s.current, Deep: s.audit.workspace.Target.Deep}
	current, _ := s.audit.after.system(s.system.Name)
	judges.Manifests()
	judges.Workloads(s.system, current)
	if !s.changesModel() {
		return judges, nil
	}
	s.say("comparing the models")
	return judges, judges.Models(ctx)
}

// verifyAll runs the checks before the change, after it, and on its code alone with the base's judge.
// If only the code changes, or none of it does, two of those are the same.
func (s *systemAudit) verifyAll(ctx context.Context) (err error) {
	a := s.audit
	imported := slices.Collect(maps.Keys(s.scope.imported))
	before := run{name: "before", program: a.before.program, system: s.system, files: s.base, tests: &a.before.tree, imported: imported}
	after := run{name: "after", program: a.after.program, system: s.system, files: s.current, tests: &a.after.tree, imported: imported}
	code := lists.Where(s.changed, s.scope.isCode)
	onlyCode := len(code) == len(s.changed)
	if onlyCode {
		after.stages = program.CodeStages
	}
	s.say("checking before the change")
	if s.runs.Before, err = a.verify(ctx, before); err != nil {
		return err
	}
	s.say("checking after the change")
	if s.runs.After, err = a.verify(ctx, after); err != nil {
		return err
	}
	switch {
	case onlyCode:
		s.judged = a.after.program
		s.runs.Judged = s.runs.After
		models := lists.Where(s.runs.Before, func(c verdict.Check) bool { return c.Stage == verdict.StageModel })
		s.runs.After = append(models, s.runs.After...)
	case len(code) == 0:
		s.judged = a.before.program
		s.runs.Judged = s.runs.Before
	default:
		s.say("checking the changed code with the base's driver, specs, traces and tests")
		s.judged = s.buildWithBaseJudge(ctx, code)
		judged := before
		judged.name = "judged"
		judged.program = s.judged
		judged.stages = program.CodeStages
		s.runs.Judged, err = a.verify(ctx, judged)
	}
	return err
}

func (s *systemAudit) buildWithBaseJudge(ctx context.Context, code []string) *program.Program {
	a := s.audit
	files := a.before.tree.Files()
	for _, name := range code {
		delete(files, name)
		if a.after.tree.Has(name) {
			files[name] = a.after.tree.Path(name)
		}
	}
	mixed, err := a.workspace.Build(ctx, program.Source{Files: files})
	if err == nil {
		return mixed
	}
	err = verdict.Incompletef("the base's driver does not build with the changed code, so only the change's own could judge it: %v", err)
	a.recordNew(s.finding(verdict.StageJudge, "driver", err))
	return a.after.program
}

func (s *systemAudit) recordResults(ctx context.Context, weakened bool) error {
	for _, after := range s.runs.After {
		before, _ := s.runs.Before.Find(after.ID())
		if after.Stage == verdict.StageModel {
			s.audit.record(before, s.confirmModel(ctx, before, after, weakened))
			continue
		}
		confirmed, err := s.confirmCode(ctx, before, after)
		if err != nil {
			return err
		}
		s.audit.record(before, confirmed)
	}
	// A check that the change removes still judges it.
	for _, judged := range s.runs.Judged.With(verdict.Fail) {
		if _, kept := s.runs.After.Find(judged.ID()); !kept {
			before, _ := s.runs.Before.Find(judged.ID())
			s.audit.record(before, judged)
		}
	}
	return nil
}

// isRepaired reports whether the change has a fix that does not rest on a narrower spec itself.
func (s *systemAudit) isRepaired() bool {
	return slices.ContainsFunc(s.audit.review.Fixes, func(fix verdict.Check) bool {
		if fix.System != s.system.Name || fix.Stage == verdict.StageTests {
			return false // a test says nothing of what the spec should allow
		}
		judged, _ := s.runs.Judged.Find(fix.ID())
		return fix.Stage == verdict.StageModel || isReproduced(fix) || judged.Result == verdict.Pass
	})
}

func isReproduced(c verdict.Check) bool {
	return c.Replay != nil && c.Replay.Result == verdict.Reproduced
}

// noteUnread names the changed files that may hold a workload's judge or a test, whose meaning no audit can compare.
func (s *systemAudit) noteUnread() {
	unread := lists.Where(s.changed, func(name string) bool {
		return !s.scope.isCode(name) && !s.scope.isEvidence(name) && (path.Ext(name) == ".go" || s.scope.isModel(name) || isTestData(name))
	})
	hasTests := slices.ContainsFunc(s.runs.Before, func(c verdict.Check) bool { return c.Stage == verdict.StageTests })
	if len(unread) > 0 && (len(s.system.Workloads) > 0 || hasTests) {
		s.audit.note("%s: read %s for a weaker workload or test, which would miss the bugs of later changes", s.system.Name, abridged(unread))
	}
}

// noteStalePatches names the patches that the change leaves unable to apply, which the safeguard table will fail on.
func (s *systemAudit) noteStalePatches(ctx context.Context) {
	a := s.audit
	stale := a.workspace.Misfits(ctx, s.current, a.after.tree)
	if len(stale) > 0 {
		a.note("%s: these patches do not apply after the change, and `lockstep patches` refreshes them: %s", s.system.Name, lists.Join(stale))
	}
}
