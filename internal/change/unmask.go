package change

import (
	"context"
	"errors"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/program"
)

// unmask plays the trace of each masked safeguard on the changed code without the
// maskers. No other check could tell that the change has taken such a safeguard out.
func (s *systemAudit) unmask(ctx context.Context) {
	for _, stored := range s.base.Manifest.StoredTraces() {
		if len(stored.Maskers) == 0 {
			continue
		}
		s.say("replaying %s without %s", stored.Name, lists.Join(stored.Maskers))
		after := s.unmasked(ctx, s.judged, s.base, stored.Name)
		// The change may have moved the maskers' code, or changed the spec, and brought new patches or traces.
		if after.Result != verdict.Pass && !isReproduced(after) && slices.ContainsFunc(s.changed, s.scope.isEvidence) {
			after = s.unmasked(ctx, s.judged, s.current, stored.Name)
		}
		var before verdict.Check
		if after.Result == verdict.Fail {
			before = s.unmasked(ctx, s.audit.before.program, s.base, stored.Name)
		}
		s.audit.record(before, after)
	}
}

func (s *systemAudit) unmasked(ctx context.Context, p *program.Program, files *catalog.Catalog, trace string) verdict.Check {
	name := trace + "+unmasked"
	replay, err := s.playStored(ctx, p, files, trace)
	if err != nil {
		return s.finding(verdict.StageCounterexamples, name, verdict.Incompletef("the safeguard is masked, and could not be tried without its maskers: %v", err))
	}
	c := s.finding(verdict.StageCounterexamples, name, replay.Result.Err(replay.Cause))
	c.Replay = replay
	c.Notes = []string{"the code was built without " + lists.Join(replay.Without)}
	return c
}

func (s *systemAudit) playStored(ctx context.Context, p *program.Program, files *catalog.Catalog, trace string) (*verdict.Replay, error) {
	stored, kept := files.Manifest.StoredTrace(trace)
	if !kept {
		return nil, errors.New("it is removed")
	}
	file, err := files.ReadTrace(stored)
	if err != nil {
		return nil, err
	}
	return s.play(ctx, p, catalog.Recorded{Catalog: files, Trace: file})
}

// play replays a trace where it can show: without its maskers, by the patches of its catalog, and on a server if it needs one.
func (s *systemAudit) play(ctx context.Context, p *program.Program, recorded catalog.Recorded) (_ *verdict.Replay, err error) {
	trace := recorded.Trace
	if trace == nil {
		return p.Replay(ctx, recorded)
	}
	if len(trace.Maskers) > 0 {
		p, err = s.audit.workspace.BuildWithout(ctx, p.Source, recorded.Catalog, trace.Maskers)
		if err != nil {
			return nil, err
		}
		defer p.Remove()
	}
	return p.OnRealIf(recorded.Catalog.Manifest.NeedsReal(trace.Off)).Replay(ctx, recorded)
}
