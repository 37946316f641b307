package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/mutate"
	"github.com/lockstep/lockstep/internal/patch"
)

const (
	// DefaultMutants is how many bugs are planted in each library.
	DefaultMutants = 20
	// RequiredPercent of the planted bugs that change behaviour must be caught.
	RequiredPercent = 90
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
}

// Mutants plants bugs in each system's library, one at a time, and counts those
// that a verification catches. found, if not nil, hears of each.
func Mutants(ctx context.Context, t Target, o MutantOptions, found func(Planted)) (*Measurement, error) {
	w, err := t.open(ctx)
	if err != nil {
		return nil, err
	}
	defer w.close()
	// A run is long, and measures the files as they were when it began.
	frozen := filepath.Join(w.scratch, "frozen")
	if err := w.copy(w.Dir, frozen); err != nil {
		return nil, err
	}
	m := &measurer{workspace: w, MutantOptions: o, Measurement: &Measurement{Result: verdict.Pass, Seed: o.Seed}, found: found}
	if m.tree, err = w.read(frozen); err != nil {
		return nil, err
	}
	clean, err := m.buildWith(ctx, nil)
	if err != nil {
		return nil, err
	}
	systems, err := clean.selected(ctx, frozen)
	for _, system := range systems {
		if err := m.measure(ctx, clean, system); err != nil {
			return nil, fmt.Errorf("%s: %w", system.Name, err)
		}
	}
	if err == nil && len(m.Scores) == 0 {
		err = errors.New("there is no such bug to plant")
	}
	return m.Measurement, err
}

type measurer struct {
	*workspace
	MutantOptions
	*Measurement
	tree        snapshot
	found       func(Planted)
	racesAnyway memo[bool] // by system
}

func (m *measurer) measure(ctx context.Context, clean *program, system listed) error {
	s, err := system.suite(m.tree.dir)
	if err != nil {
		return err
	}
	equivalents, err := readEquivalents(s.Options.Tree.FS, path.Join(s.Manifest.Patches, EquivalentsFile))
	if err != nil {
		return err
	}
	all, err := m.candidates(s.Manifest)
	if err != nil {
		return err
	}
	score, count := Score{System: system.Name, Possible: len(all)}, cmp.Or(m.Count, DefaultMutants)
	for id := range equivalents {
		if !slices.ContainsFunc(all, func(mutant mutate.Mutant) bool { return mutant.ID == id }) {
			score.Notes = append(score.Notes, fmt.Sprintf("%s lists a bug that can no longer be planted: %s", EquivalentsFile, id))
		}
	}
	if len(m.Only) > 0 {
		all = slices.DeleteFunc(all, func(mutant mutate.Mutant) bool {
			return !slices.ContainsFunc(m.Only, func(part string) bool { return strings.Contains(mutant.ID, part) })
		})
		if count = len(all); count == 0 {
			return nil
		}
	}
	m.say("%s: checking the code as it is", system.Name)
	if fate, c, err := m.try(ctx, clean, system, codeStages...); err != nil || fate != Survived {
		return cmp.Or(err, fmt.Errorf("%w: %s does not pass even without a planted bug: %s", checker.ErrIncomplete, c.ID(), c.Cause))
	}
	for _, mutant := range mutate.Shuffle(all, m.MutantOptions.Seed) {
		if score.Planted == count {
			break
		}
		planted, err := m.plant(ctx, system, mutant)
		if err == nil && planted.Fate == Survived && equivalents[mutant.ID] == "" && strings.Contains(strings.ToLower(mutant.Old), "lock()") {
			err = m.race(ctx, system, &planted)
		}
		if errors.Is(err, patch.ErrCompile) {
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", mutant.ID, err)
		}
		score.add(&planted, equivalents[mutant.ID])
		if m.Mutants = append(m.Mutants, planted); m.found != nil {
			m.found(planted)
		}
	}
	score.conclude()
	m.Scores, m.Result = append(m.Scores, score), m.Result.And(score.Result)
	return nil
}

func (m *measurer) candidates(manifest *checker.Manifest) (all []mutate.Mutant, err error) {
	for name := range m.tree.files {
		if !isSource(name) || !manifest.InLibrary(name) || !m.isBuilt(name) {
			continue
		}
		source, err := os.ReadFile(m.tree.path(name))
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

// isBuilt is false of a file in a testdata folder, or in a module of its own.
func (m *measurer) isBuilt(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, nested := m.tree.files[dir+"/go.mod"]; nested || path.Base(dir) == "testdata" {
			return false
		}
	}
	return true
}

func (m *measurer) buildWith(ctx context.Context, mutant *mutate.Mutant) (*program, error) {
	replace, err := m.overlay(func(string) snapshot { return m.tree }, m.tree)
	if err == nil && mutant != nil {
		name := filepath.Join(m.scratch, "mutant.go")
		replace[filepath.Join(m.Dir, filepath.FromSlash(mutant.File))], err = name, writeFile(name, mutant.Source())
	}
	if err != nil {
		return nil, err
	}
	return m.build(ctx, replace)
}

func (m *measurer) plant(ctx context.Context, system listed, mutant mutate.Mutant) (Planted, error) {
	p, err := m.buildWith(ctx, &mutant)
	if err != nil {
		return Planted{}, err
	}
	defer p.remove()
	fate, c, err := m.try(ctx, p, system, codeStages...)
	planted := Planted{Mutant: mutant, System: system.Name, Fate: fate, Cause: c.Cause}
	if c.Name != "" {
		planted.Check = string(c.Stage) + "/" + c.Name
	}
	return planted, err
}

// race runs the workloads again under the race detector: a step that has slipped out from under its lock shows in no schedule of whole steps.
func (m *measurer) race(ctx context.Context, system listed, planted *Planted) error {
	racing := &measurer{workspace: &workspace{Target: m.Target, scratch: m.scratch}, tree: m.tree}
	racing.Program.Race = true
	races := func(mutant *mutate.Mutant) (verdict.Check, bool, error) {
		p, err := racing.buildWith(ctx, mutant)
		if err != nil {
			return verdict.Check{}, false, err
		}
		defer p.remove()
		_, c, err := racing.try(ctx, p, system, verdict.StageHistories)
		return c, strings.Contains(c.Cause, "DATA RACE"), err
	}
	c, found, err := races(&planted.Mutant)
	if errors.Is(err, patch.ErrCompile) {
		planted.Cause = "the race detector cannot be built here"
		return nil
	} else if !found {
		return err
	}
	anyway, err := m.racesAnyway.get(system.Name, func() (bool, error) {
		_, found, err := races(nil)
		return found, err
	})
	if planted.Cause = "the code has a data race even without the bug"; !anyway {
		planted.Fate, planted.Check, planted.Cause = Raced, string(c.Stage)+"/"+c.Name, c.Cause
	}
	return err
}

// try runs some stages, up to the first failure.
func (m *measurer) try(ctx context.Context, p *program, system listed, stages ...verdict.Stage) (Fate, verdict.Check, error) {
	checks, err := p.verify(ctx, request{System: system.Name, Root: m.tree.dir, Stages: stages, Hasty: true})
	if _, crashed := errors.AsType[*CrashError](err); crashed {
		return Caught, verdict.Check{Cause: err.Error()}, nil
	}
	if i := slices.IndexFunc(checks, func(c verdict.Check) bool { return c.Result == verdict.Fail }); i >= 0 {
		return Caught, checks[i], err
	}
	if i := slices.IndexFunc(checks, func(c verdict.Check) bool { return c.Result != verdict.Pass }); i >= 0 {
		return Undecided, checks[i], err
	}
	return Survived, verdict.Check{}, err
}
