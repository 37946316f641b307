package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/memo"
	"github.com/lockstep/lockstep/internal/mutate"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/snapshot"
)

const (
	// DefaultMutants is how many bugs are planted in each library.
	DefaultMutants = 20
	// RequiredPercent of the planted bugs must be caught, unless the manifest says otherwise. Those in the [EquivalentsFile] do not count.
	RequiredPercent = manifest.DefaultPercent
	// EquivalentsFile, in the manifest's folder of patches, lists the bugs that change no behaviour:
	//
	//	{"version": 1, "equivalent": {"ID": "the reason"}}
	EquivalentsFile = "equivalent.json"
)

// MutantOptions says which bugs are planted.
type MutantOptions struct {
	Count int    // that compile, in each library; 0 for [DefaultMutants]
	Seed  uint64 // chooses them; the checks keep the target's
	// Only plants just the bugs whose IDs contain one of these, whatever the seed.
	Only []string
	// Percent, if not nil, replaces the share that the manifest wants caught.
	Percent *int
}

// Mutants plants bugs in each system's library, one at a time, and counts those that a
// verification or the library's own tests catch. found, if not nil, hears of each.
func Mutants(ctx context.Context, target checker.Target, o MutantOptions, found func(Planted)) (*Measurement, error) {
	w, err := program.OpenSource(ctx, target)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	w.TakeInSpecs(ctx)
	tree, err := w.Freeze("frozen") // a run is long, and measures the files as they were when it began
	if err != nil {
		return nil, err
	}
	clean, err := w.Build(ctx, program.Source{Files: tree.Files()})
	if err != nil {
		return nil, err
	}
	systems, err := clean.Selected(ctx, tree.Dir)
	if err != nil {
		return nil, err
	}
	m := &Measurement{Result: verdict.Pass, Seed: o.Seed}
	for _, system := range systems {
		p := &planter{workspace: w, tree: tree, clean: clean, system: system}
		score, err := p.measure(ctx, o, func(planted Planted) {
			m.Mutants = append(m.Mutants, planted)
			if found != nil {
				found(planted)
			}
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", system.Name, err)
		}
		if score != nil {
			m.Scores = append(m.Scores, *score)
			m.Result = m.Result.And(score.Result)
		}
	}
	if len(m.Scores) == 0 {
		return nil, errors.New("there is no such bug to plant")
	}
	return m, nil
}

// planter plants bugs in one system's library.
type planter struct {
	workspace *program.Workspace
	tree      snapshot.Snapshot
	clean     *program.Program
	system    program.System

	files       *catalog.Catalog
	equivalents map[string]string // the reasons, by ID
	cleanRace   memo.Map[verdict.Check]
}

// measure returns no score if the options select no bug of this library.
func (p *planter) measure(ctx context.Context, o MutantOptions, found func(Planted)) (*Score, error) {
	all, err := p.candidates(ctx)
	if err != nil {
		return nil, err
	}
	scope := p.files.Manifest.Mutants
	score := &Score{System: p.system.Name, Required: *cmp.Or(o.Percent, scope.Percent)}
	ids := lists.Map(all, func(mutant mutate.Mutant) string { return mutant.ID })
	for _, id := range lists.Without(slices.Sorted(maps.Keys(p.equivalents)), ids) {
		score.Notes = append(score.Notes, fmt.Sprintf("%s lists a bug that can no longer be planted: %s", EquivalentsFile, id))
	}
	if all, err = inScope(all, scope); err != nil {
		return nil, err
	}
	score.Possible = len(all)
	score.OutOfScope = len(ids) - len(all)
	count := cmp.Or(o.Count, DefaultMutants)
	if len(o.Only) > 0 {
		all = lists.Where(all, func(mutant mutate.Mutant) bool {
			return slices.ContainsFunc(o.Only, func(part string) bool { return strings.Contains(mutant.ID, part) })
		})
		count = len(all)
	}
	if count == 0 {
		return nil, nil
	}

	p.workspace.Say("%s: checking the code as it is", p.system.Name)
	worst, err := p.try(ctx, p.clean)
	if err != nil {
		return nil, err
	}
	if worst.Result != verdict.Pass {
		return nil, verdict.Incompletef("%s does not pass even without a planted bug: %s", worst.ID(), worst.Cause)
	}
	for _, mutant := range mutate.Shuffle(all, o.Seed) {
		if score.Planted == count {
			break
		}
		planted, err := p.plant(ctx, mutant)
		if errors.Is(err, program.ErrCompile) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", mutant.ID, err)
		}
		score.add(&planted, p.equivalents[mutant.ID])
		found(planted)
	}
	score.conclude()
	return score, nil
}

// candidates reads the system's files, and lists every bug that could be planted.
func (p *planter) candidates(ctx context.Context) (all []mutate.Mutant, err error) {
	if p.files, err = p.clean.Catalog(ctx, p.system, p.tree.Dir); err != nil {
		return nil, err
	}
	if p.equivalents, err = readEquivalents(p.files.Tree.FS, path.Join(p.files.Manifest.Patches, EquivalentsFile)); err != nil {
		return nil, err
	}
	for _, name := range p.tree.Library(p.files.Manifest) {
		source, err := os.ReadFile(p.tree.Path(name))
		if err != nil {
			return nil, err
		}
		mutants, err := mutate.All(name, source)
		if err != nil {
			return nil, err
		}
		all = append(all, mutants...)
	}
	return all, nil
}

func (p *planter) plant(ctx context.Context, mutant mutate.Mutant) (Planted, error) {
	planted := Planted{Mutant: mutant, System: p.system.Name}
	files := p.tree.Files()
	files[mutant.File] = filepath.Join(p.workspace.Scratch, "mutant.go")
	if err := save.File(files[mutant.File], mutant.Source()); err != nil {
		return planted, err
	}
	faulty, err := p.workspace.Build(ctx, program.Source{Files: files})
	if err != nil {
		return planted, err
	}
	defer faulty.Remove()
	worst, err := p.try(ctx, faulty)
	switch {
	case err != nil:
	case worst.Result == verdict.Fail:
		planted.end(Caught, worst)
	case worst.Result != verdict.Pass:
		planted.end(Undecided, worst)
	default:
		planted.Fate = Survived
		if p.equivalents[mutant.ID] == "" && strings.Contains(strings.ToLower(mutant.Old), "lock()") {
			err = p.retryWithRaceDetector(ctx, files, &planted)
		}
	}
	return planted, err
}

// retryWithRaceDetector runs the workloads again, since a step that has slipped out from under its lock shows in no schedule of whole steps.
func (p *planter) retryWithRaceDetector(ctx context.Context, files map[string]string, planted *Planted) error {
	run := func(files map[string]string) (verdict.Check, error) {
		racing, err := p.workspace.Build(ctx, program.Source{Files: files, Race: true})
		if err != nil {
			return verdict.Check{}, err
		}
		defer racing.Remove()
		return p.verify(ctx, racing, verdict.StageHistories)
	}
	races := func(c verdict.Check) bool { return strings.Contains(c.Cause, "DATA RACE") }
	if len(p.system.Workloads) == 0 {
		return nil
	}
	faulty, err := run(files)
	if errors.Is(err, program.ErrCompile) {
		planted.Cause = "the race detector cannot be built here"
		return nil
	}
	if !races(faulty) {
		return err
	}
	clean, err := p.cleanRace.Get("", func() (verdict.Check, error) { return run(p.tree.Files()) })
	if races(clean) {
		planted.Cause = "the code has a data race even without the bug"
	} else {
		planted.end(Raced, faulty)
	}
	return err
}

// try returns the worst of the checks that run the code and, unless one of those fails, of the library's own tests.
func (p *planter) try(ctx context.Context, code *program.Program) (verdict.Check, error) {
	worst, err := p.verify(ctx, code, program.CodeStages...)
	if err != nil || worst.Result == verdict.Fail {
		return worst, err
	}
	library := lists.Map(p.tree.Library(p.files.Manifest), path.Dir)
	tests, err := code.Test(ctx, p.system, p.tree, p.tree.TestedPackages(library))
	worst = worstOf(append(tests, worst))
	if err != nil || worst.Result != verdict.Fail || code == p.clean {
		return worst, err
	}
	// A test that leaves something behind, or that fails by chance, has caught nothing.
	again, err := p.clean.Test(ctx, p.system, p.tree, []string{worst.Name})
	if again.Result() != verdict.Pass {
		worst.Result = verdict.Incomplete
		worst.Cause = "these tests now fail without the bug too: " + again[0].Cause
	}
	return worst, err
}

// verify runs some stages up to the first failure, and returns the worst check.
func (p *planter) verify(ctx context.Context, code *program.Program, stages ...verdict.Stage) (verdict.Check, error) {
	report, err := code.Verify(ctx, program.Verification{Systems: []string{p.system.Name}, Root: p.tree.Dir, Stages: stages, UntilFailure: true})
	if child.IsCrash(err) {
		return verdict.Check{System: p.system.Name, Stage: verdict.StageRun, Name: "start", Result: verdict.Fail, Cause: err.Error()}, nil
	}
	if report == nil || ctx.Err() != nil {
		return verdict.Check{}, err
	}
	return worstOf(report.Checks), nil
}

func worstOf(checks verdict.Checks) verdict.Check { return checks.With(checks.Result())[0] }
