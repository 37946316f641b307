package audit

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/model/itf"
)

// unmask plays the trace of each masked safeguard on the changed code without the
// maskers. No other check could tell that the change has taken such a safeguard out.
func (h *hearing) unmask(ctx context.Context) error {
	for _, stored := range h.manifest.StoredTraces() {
		if len(stored.Maskers) == 0 {
			continue
		}
		h.say("%s: replaying %s without %s", h.Name, stored.Name, strings.Join(stored.Maskers, ", "))
		after := h.unmasked(ctx, h.judge, h.base, stored.Name)
		// The change may have moved the maskers' code, or changed the spec, and brought new patches or traces.
		if after.Result != verdict.Pass && (after.Replay == nil || after.Replay.Result != verdict.Reproduced) && slices.ContainsFunc(h.changed, h.isEvidence) {
			after = h.unmasked(ctx, h.judge, h.current, stored.Name)
		}
		var before verdict.Check
		if after.Result == verdict.Fail {
			before = h.unmasked(ctx, h.trial.before.program, h.base, stored.Name)
		}
		h.record(before, after)
	}
	return ctx.Err()
}

func (h *hearing) unmasked(ctx context.Context, p *program, files *checker.Suite, name string) verdict.Check {
	c := verdict.Check{System: h.Name, Stage: verdict.StageCounterexamples, Name: name + "+unmasked"}
	traces, err := files.Manifest.StoredTraces(), errors.New("it is removed")
	if i := slices.IndexFunc(traces, func(t checker.StoredTrace) bool { return t.Name == name }); i >= 0 {
		var file *itf.File
		if file, err = files.ReadTrace(traces[i]); err == nil {
			c.Replay, err = h.playWithoutMaskers(ctx, p, files, file)
		}
	}
	if err != nil {
		c.Result, c.Cause = verdict.Incomplete, fmt.Sprintf("the safeguard is masked, and could not be tried without its maskers: %v", err)
	} else {
		c.Result, c.Cause, c.Notes = c.Replay.Result.Result(), c.Replay.Cause, []string{"the code was built without " + strings.Join(c.Replay.Without, ", ")}
	}
	return c
}

// playWithoutMaskers builds a program again, with the patches that a suite has for a trace's maskers.
func (h *hearing) playWithoutMaskers(ctx context.Context, p *program, files *checker.Suite, file *itf.File) (*verdict.Replay, error) {
	o := files.Options
	o.Program, o.Timeout, o.Address = h.Program, h.Timeout, h.Addresses[h.Flag]
	o.Real = h.Real || o.Address != "" || needsServer(files.Manifest, file)
	o.Build = func(ctx context.Context, patches []patch.Patch, scratch string) (string, error) {
		code := h.trial.after.root()
		if p == h.trial.before.program {
			code = h.trial.before.root()
		}
		patched, err := patch.Copies(ctx, code, patches, filepath.Join(scratch, "src"))
		if err != nil {
			return "", err
		}
		replace, err := h.overlay(p.source, h.trial.before.snapshot, h.trial.after.snapshot)
		if err != nil {
			return "", err
		}
		for original, replacement := range patched {
			replace[h.Dir+strings.TrimPrefix(original, code)] = replacement
		}
		return patch.Compile(ctx, h.Dir, h.Program, replace, scratch)
	}
	s, err := checker.Open(files.System, o)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	build, err := s.BuildWithout(ctx, file.Maskers)
	if err != nil {
		return nil, err
	}
	return build.Replay(ctx, file)
}

func needsServer(m *checker.Manifest, file *itf.File) bool {
	return slices.ContainsFunc(m.Safeguards, func(s checker.Safeguard) bool { return s.Backend == "real" && slices.Contains(file.Off, s.Name) })
}
