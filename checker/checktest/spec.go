package checktest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
)

// CheckSpec searches one model exhaustively. It needs no manifest.
func CheckSpec(t *testing.T, source model.Source) {
	t.Helper()
	m := load(t, source)
	result := m.Check(t.Context(), model.Options{})
	c := verdict.Check{System: m.Name(), Stage: verdict.StageModel, Result: verdict.Pass, Summary: fmt.Sprint(result.Distinct, " states"), Notes: result.Notes}
	if result.Verdict != model.OK {
		c.Result = verdict.Fail
		c.Cause = cmp.Or(result.Err, fmt.Errorf("the model breaks %s", cmp.Or(result.Violated, string(result.Verdict)))).Error()
	}
	if result.Verdict == model.Incomplete {
		c.Result = verdict.Incomplete
	}
	if result.Trace != nil && len(result.Trace.Steps) > 0 {
		c.Replay = checker.Describe(result.Trace)
	}
	finish(t, source, m, c)
}

// ConformSpec drives code through every transition of one model, or on random
// walks if it is too large. It needs no manifest.
func ConformSpec(t *testing.T, source model.Source, binding checker.Binding) {
	t.Helper()
	m := load(t, source)
	r, err := checker.Conform(t.Context(), m, binding, checker.ConformOptions{Seed: *seed, EveryAction: true})
	if err != nil {
		t.Fatal(err)
	}
	finish(t, source, m, verdict.Check{
		System: m.Name(), Stage: verdict.StageConformance, Result: r.Result.Result(), Cause: r.Cause, Notes: r.Notes, Replay: r.Replay,
		Summary: fmt.Sprintf("%d of %d transitions, in %d walks", r.Covered, r.Transitions, r.Walks),
	})
}

func load(t *testing.T, source model.Source) *model.Model {
	t.Helper()
	m, err := model.Load(source)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func finish(t *testing.T, source model.Source, m *model.Model, c verdict.Check) {
	t.Helper()
	c.Name, c.Repeat = "spec", repeat(t.Name())
	if c.Replay != nil {
		tree, _ := checker.FindTree() // outside a module, out/ is in the working directory
		dir := filepath.Join(outDir(tree), c.System, string(c.Stage))
		name := filepath.Join(dir, "trace.itf.json")
		data := itf.Marshal(&itf.File{Meta: itf.Meta{Spec: source.Spec, Config: source.Config, Constants: m.Constants()}, Trace: c.Replay.Behaviour})
		if err := cmp.Or(os.MkdirAll(dir, 0o755), os.WriteFile(name, data, 0o644)); err != nil {
			t.Error(err)
		} else {
			c.Saved = []string{name}
		}
	}
	conclude(t, c)
}

// ReplayDir replays every file in a folder: saved traces and schedules, and
// counterexamples from TLC, Apalache or Quint. Each must be prevented, or conform.
func ReplayDir(t *testing.T, system checker.System, dir string, options ...Option) {
	t.Helper()
	s := open(t, system, options)
	entries, err := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return entry.IsDir() || entry.Name()[0] == '.' })
	if err != nil || len(entries) == 0 {
		t.Fatal(cmp.Or(err, fmt.Errorf("%s holds no trace", dir)))
	}
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			r, err := replayFile(t, s, filepath.Join(dir, entry.Name()))
			if err != nil {
				t.Fatal(err)
			}
			conclude(t, verdict.Check{
				System: system.Name, Stage: "replay", Name: entry.Name(), Result: r.Result.Result(), Summary: string(r.Result),
				Cause: fmt.Sprintf("%s: %s", r.Result, r.Cause), Notes: r.Notes, Replay: r, Repeat: repeat(t.Name()),
			})
		})
	}
}

func replayFile(t *testing.T, s *checker.Suite, name string) (*verdict.Replay, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	if schedule, err := checker.ReadSchedule(data); err != nil {
		return nil, err
	} else if schedule != nil {
		return s.ReplaySchedule(t.Context(), schedule)
	}
	_, file, err := checker.Identify(t.Context(), []*checker.Suite{s}, data, checker.Hints{})
	if err != nil {
		return nil, err
	}
	return s.Replay(t.Context(), file)
}
