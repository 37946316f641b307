package checktest

import (
	"context"
	"os"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/conform"
	"github.com/lockstep/lockstep/internal/foreign"
	"github.com/lockstep/lockstep/internal/replay"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
)

// CheckSpec searches one model exhaustively. It needs no manifest.
func CheckSpec(t *testing.T, source model.Source) {
	t.Helper()
	if child.WasAsked() {
		return // Lockstep started this process to reach a system
	}
	reportTest(t)
	m := load(t, source)
	c := verdict.Check{Stage: verdict.StageModel}
	err := behaviour.Search(t.Context(), m, "the model", &c)
	finish(t, source, m, c, err)
}

// ConformSpec drives code through every transition of one model, or on random
// walks if it is too large. It needs no manifest.
func ConformSpec(t *testing.T, source model.Source, b checker.Binding) {
	t.Helper()
	if child.WasAsked() {
		return // Lockstep started this process to reach a system
	}
	reportTest(t)
	if b.Timing.Seams && handOver(t) {
		return
	}
	m := load(t, source)
	if *replayFile != "" {
		r, err := replayOnSpec(t.Context(), m, binding.Binding{Binding: b}, *replayFile)
		if err != nil {
			t.Fatalf("%s: %v", *replayFile, err)
		}
		concludeReplay(t, m.Name(), *replayFile, r, show)
		return
	}
	r, err := conform.Run(t.Context(), m, binding.Binding{Binding: b}, conform.Options{Seed: *seed})
	if err != nil {
		t.Fatal(err)
	}
	c := verdict.Check{Stage: verdict.StageConformance, Summary: r.Summary(), Notes: r.Notes, Replay: r.Replay}
	finish(t, source, m, c, r.Result.Err(r.Cause))
}

func replayOnSpec(ctx context.Context, m *model.Model, b binding.Binding, name string) (*verdict.Replay, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	written, err := foreign.Read(data)
	if err != nil {
		return nil, err
	}
	trace, err := written.Fit(ctx, m, foreign.MaxSearch)
	if err != nil {
		return nil, err
	}
	terms := replay.Against(m)
	terms.Property = written.Property // so that a counterexample which is cut short does not conform
	terms.MayDeadlock = written.MayBeDeadlock(m)
	return replay.Play(ctx, b, trace, terms)
}

func load(t *testing.T, source model.Source) *model.Model {
	t.Helper()
	m, err := model.Load(source)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func finish(t *testing.T, source model.Source, m *model.Model, c verdict.Check, err error) {
	t.Helper()
	c.System = m.Name()
	c.Name = "spec"
	c.Result, c.Cause = verdict.Of(err)
	if c.Replay != nil {
		meta := itf.Meta{Spec: source.Spec, Config: source.Config, Constants: m.Constants()}
		c.Files = map[string][]byte{save.Trace: itf.Marshal(&itf.File{Meta: meta, Trace: c.Replay.Behaviour})}
	}
	c.Repeat = repeat(t)
	save.Failures{Out: outFolder(), Seed: *seed}.Keep(&c, "sim")
	conclude(t, c, show)
}
