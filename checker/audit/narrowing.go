package audit

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/model/itf"
)

// narrowing is a way in which a changed spec may have fewer behaviours, and so ask less of the code.
type narrowing struct{ name, what string }

// weighNarrowings accepts them only beside a fix that does not rest on the narrower spec itself.
func (h *hearing) weighNarrowings(judged results) {
	repaired := slices.ContainsFunc(h.Fixes, func(fix verdict.Check) bool {
		second, _ := judged.find(fix.ID())
		reproduced := fix.Replay != nil && fix.Replay.Result == verdict.Reproduced
		return fix.System == h.Name && (fix.Stage == verdict.StageModel || reproduced || second.Result == verdict.Pass)
	})
	for _, n := range h.narrowings {
		if repaired {
			h.Notes = append(h.Notes, h.Name+": "+n.what)
		} else {
			h.object(verdict.Incomplete, n.name, "%s, which may hide a bug, and no fix that the base vouches for calls for it", n.what)
		}
	}
}

// confirmModel plays the counterexample that a model no longer has. A spec that only looks away repairs nothing.
func (h *hearing) confirmModel(ctx context.Context, before, after verdict.Check) verdict.Check {
	i := slices.IndexFunc(before.Saved, func(name string) bool { return filepath.Base(name) == "trace.itf.json" })
	if i < 0 || before.Replay == nil || before.Replay.Property == "" {
		return after // it broke no property: it could not be evaluated
	}
	switch replay, err := h.playSaved(ctx, before.Saved[i]); {
	case err != nil:
		after.Result, after.Cause = verdict.Incomplete, fmt.Sprintf("the model now passes, but its old counterexample could not be tried on the code: %v", err)
	case replay.Result == verdict.Reproduced:
		before.Replay, before.Notes = replay, append(before.Notes, "the changed spec no longer has this counterexample, but the code still reproduces it")
		return before
	case replay.Result == verdict.Undecided:
		after.Result, after.Cause = verdict.Incomplete, "the model now passes, but its old counterexample is undecided on the code: "+replay.Cause
	}
	return after
}

func (h *hearing) playSaved(ctx context.Context, name string) (*verdict.Replay, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	file, err := itf.Read(data)
	if err != nil {
		return nil, err
	}
	return h.play(ctx, h.judge, h.base, file)
}
