package change

import (
	"context"
	"fmt"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/workload"
	"github.com/lockstep/lockstep/model/itf"
)

// confirmCode returns the result of a check that runs the code, once the base's judge has had its say.
func (s *systemAudit) confirmCode(ctx context.Context, before, after verdict.Check) (verdict.Check, error) {
	judged, known := s.runs.Judged.Find(after.ID())
	usesSpec := after.Stage == verdict.StageCounterexamples || after.Stage == verdict.StageConformance
	switch {
	case isReproduced(judged):
		return overruled(judged, after), nil
	case after.Result != verdict.Pass || !known:
		return after, nil
	case judged.Result == verdict.Pass:
		return s.confirmSchedule(ctx, before, after)
	case !usesSpec || !s.changesModel():
		return overruled(judged, after), nil
	}

	// Code that changes with its spec leaves the old spec. The old driver must then find it true to the new one.
	crossed, err := s.audit.verify(ctx, run{name: "crossed", program: s.judged, system: s.system, files: s.current, only: []string{after.ID()}})
	if err != nil {
		return after, err
	}
	if crossed.Result() == verdict.Pass {
		s.audit.note("%s: the code follows the changed spec, and not the base's", s.system.Name)
		return after, nil
	}
	judged.Result = verdict.Incomplete
	judged.Notes = append(judged.Notes, "it passes only with both the change's spec and the change's driver, so nothing from the base vouches for it")
	return judged, nil
}

func overruled(judged, after verdict.Check) verdict.Check {
	if after.Result == verdict.Pass {
		judged.Notes = append(judged.Notes, "it passes by the change's own driver, specs, traces and tests, but not by the base's")
	}
	return judged
}

// confirmSchedule keeps luck from passing for a fix: a plan that failed before must now pass many times.
func (s *systemAudit) confirmSchedule(ctx context.Context, before, after verdict.Check) (verdict.Check, error) {
	schedule, err := workload.ReadSchedule(before.Files[save.Schedule])
	if schedule == nil {
		return after, err
	}
	replay, err := s.judged.Replay(ctx, catalog.Recorded{Catalog: s.base, Schedule: schedule})
	if err == nil && replay.Result != verdict.Conforms {
		after.Result = replay.Result.Result()
		after.Cause = replay.Cause
		after.Saved = before.Saved
	}
	return after, err
}

// confirmModel plays the counterexample that a model no longer has. A spec that only looks away repairs nothing.
func (s *systemAudit) confirmModel(ctx context.Context, before, after verdict.Check, weakened bool) verdict.Check {
	if before.Result != verdict.Fail || after.Result != verdict.Pass {
		return after
	}
	if weakened {
		before.Notes = append(before.Notes, "it passes after the change, but the change weakens its judge")
		return before
	}
	if before.Replay == nil || before.Replay.Property == "" {
		return after // it broke no property: it could not be evaluated
	}
	var replay *verdict.Replay
	file, err := itf.Read(before.Files[save.Trace])
	if err == nil {
		replay, err = s.play(ctx, s.judged, catalog.Recorded{Catalog: s.base, Trace: file})
	}
	switch {
	case err != nil:
		after.Result = verdict.Incomplete
		after.Cause = fmt.Sprintf("the model now passes, but its old counterexample could not be tried on the code: %v", err)
	case replay.Result == verdict.Undecided:
		after.Result = verdict.Incomplete
		after.Cause = "the model now passes, but its old counterexample is undecided on the code: " + replay.Cause
	case replay.Result == verdict.Reproduced:
		before.Replay = replay
		before.Notes = append(before.Notes, "the changed spec no longer has this counterexample, but the code still reproduces it")
		return before
	}
	return after
}
