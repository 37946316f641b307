package change

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model/itf"
)

// evidence is a trace or a schedule that is meant to show the bug which a change fixes.
type evidence struct {
	name     string
	data     []byte
	hints    catalog.Hints
	recorded catalog.Recorded // once it is identified
}

func readEvidence(name, config string) (*evidence, error) {
	if name == "" {
		return nil, nil
	}
	if filepath.Base(name) == save.History {
		name = filepath.Join(filepath.Dir(name), save.Schedule) // a record cannot be run, but the plan saved beside it can
	}
	data, err := os.ReadFile(name)
	return &evidence{name: name, data: data, hints: catalog.Hints{Config: config}}, err
}

func (e *evidence) isAbout(system string) bool {
	return e != nil && e.recorded.Catalog.System() == system
}

// identify finds the evidence's system, by the base's specs or else by the change's.
func (e *evidence) identify(ctx context.Context, systems []*systemAudit) (err error) {
	if e == nil {
		return nil
	}
	base := lists.Map(systems, func(s *systemAudit) *catalog.Catalog { return s.base })
	e.recorded, err = catalog.Read(ctx, base, e.data, e.hints)
	if err == nil && e.property() != "" {
		return nil
	}
	// It may be about a property that the change adds.
	current := lists.Map(systems, func(s *systemAudit) *catalog.Catalog { return cmp.Or(s.current, s.base) })
	if recorded, err := catalog.Read(ctx, current, e.data, e.hints); err == nil {
		e.recorded = recorded
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	return nil
}

// property names what the evidence breaks. A saved divergence breaks none, and nor does a schedule.
func (e *evidence) property() string {
	if e.recorded.Trace == nil {
		return ""
	}
	return e.recorded.Trace.Property
}

// weighEvidence counts the evidence as a fix only if the code shows it before the change, and not after.
func (s *systemAudit) weighEvidence(ctx context.Context) error {
	e := s.audit.evidence
	s.say("replaying %s before and after the change", e.name)
	check := func(r *verdict.Replay, result verdict.Result) verdict.Check {
		return verdict.Check{
			System: s.system.Name, Stage: verdict.StageTrace, Name: filepath.Base(e.name),
			Result: result, Summary: string(r.Result), Cause: r.Cause, Notes: r.Notes, Replay: r,
		}
	}
	before, files, err := s.showBefore(ctx)
	if err != nil {
		return err
	}
	// Evidence that breaks no property shows its bug by a divergence or a crash.
	shown := before.Result == verdict.Reproduced || before.Result == verdict.Diverged && e.property() == ""
	if !shown {
		c := check(before, verdict.Incomplete)
		c.Cause = fmt.Sprintf("there is no evidence: before the change the result is %s, not reproduced\n%s", before.Result, before.Cause)
		s.audit.recordNew(c)
		return nil
	}
	after, err := s.showAfter(ctx, files)
	if err != nil {
		return err
	}
	s.audit.record(check(before, verdict.Fail), check(after, after.Result.Result()))
	return nil
}

// showBefore plays the evidence on the old code, and returns the files that it fits: the base's, or else
// the change's, which may add the property or the safeguard that it is about.
func (s *systemAudit) showBefore(ctx context.Context) (*verdict.Replay, *catalog.Catalog, error) {
	recorded := s.audit.evidence.recorded
	old := s.audit.before.program
	r, err := s.play(ctx, old, recorded.Against(s.base))
	if err == nil || recorded.Trace == nil || ctx.Err() != nil {
		return r, s.base, err
	}
	r, err = s.play(ctx, old, recorded.Against(s.current))
	return r, s.current, err
}

func (s *systemAudit) showAfter(ctx context.Context, files *catalog.Catalog) (*verdict.Replay, error) {
	recorded := s.audit.evidence.recorded
	r, err := s.play(ctx, s.judged, recorded.Against(files))
	if err != nil || r.Result.Result() == verdict.Pass || r.Result == verdict.Reproduced {
		return r, err
	}
	if recorded.Trace == nil || files != s.base || !s.changesModel() {
		return r, nil
	}
	// The code has left the old spec, which may have had the bug too. So the new spec must judge it.
	if r, err := s.play(ctx, s.judged, recorded.Against(s.current)); err == nil {
		return r, nil
	}
	return s.followNewSpec(ctx, recorded.Trace)
}

// followNewSpec judges a trace that the changed spec no longer has. The code must do what that spec
// makes of the same actions, and the spec must not break the trace's property in any other way.
func (s *systemAudit) followNewSpec(ctx context.Context, old *itf.File) (*verdict.Replay, error) {
	setup := catalog.SetupOf(old).Lacking(nil)
	g, err := s.current.Graph(ctx, setup)
	if err != nil {
		return nil, err
	}
	trace, err := behaviour.Nearest(g, old.Trace)
	if err != nil {
		return nil, err
	}
	r, err := s.play(ctx, s.judged, catalog.Recorded{Catalog: s.current, Trace: s.current.File(setup, "", trace)})
	if err != nil || r.Result != verdict.Conforms || old.Property == "" {
		return r, err
	}
	other, err := s.current.Counterexample(ctx, setup, old.Property)
	switch {
	case err != nil:
		r.Result = verdict.Undecided
		r.Cause = err.Error()
	case other != nil:
		r = behaviour.Describe(other.Trace)
		r.Result = verdict.Diverged
		r.Cause = fmt.Sprintf("the changed spec breaks %s another way", old.Property)
	default:
		r.Result = verdict.Prevented
	}
	return r, nil
}
