package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/replay"
	"github.com/lockstep/lockstep/internal/workload"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// Replay plays one of the system's traces on the code in this process. The error is bad input.
func (s *Suite) Replay(ctx context.Context, file *itf.File) (r *verdict.Replay, err error) {
	note, err := s.vouched(ctx, func(ctx context.Context, s *Suite) (err error) {
		r, err = s.replay(ctx, file)
		return err
	})
	if errors.Is(err, verdict.ErrIncomplete) {
		return s.named(&verdict.Replay{Result: verdict.Undecided, Property: file.Property, Off: file.Off, Cause: causeOf(err)}), nil
	}
	if err == nil && note != "" {
		r.Notes = append(r.Notes, note)
	}
	return r, err
}

func (s *Suite) replay(ctx context.Context, file *itf.File) (*verdict.Replay, error) {
	terms, err := s.terms(file)
	if err != nil {
		return nil, err
	}
	b, err := s.Binding(ctx)
	if err != nil {
		return s.named(&verdict.Replay{Result: verdict.Undecided, Property: file.Property, Off: file.Off, Cause: err.Error()}), nil
	}
	r, err := replay.Play(ctx, b, file.Trace, terms)
	if err != nil {
		return nil, err
	}
	r.Off = file.Off
	subjects := catalog.Subjects(file)
	if r.Result == verdict.Prevented {
		r.MaskedBy = s.maskedBy(ctx, file, r.Behaviour)
	}
	if r.MaskedBy != nil {
		r.Notes = append(r.Notes, fmt.Sprintf("it was %s that prevented it, masking %s", lists.Join(r.MaskedBy), lists.Join(subjects)))
	}
	if !s.Options.Real && s.System.Real != nil && s.Catalog.Manifest.NeedsReal(subjects) {
		code := cmp.Or(s.System.Real.Code, "the code that needs a server")
		r.Notes = append(r.Notes, "replayed on the stand-in: "+code+" was not run")
	}
	return s.named(r), nil
}

// ReplaySchedule runs a saved plan many times. The suite needs Options.Stress if the plan has faults.
func (s *Suite) ReplaySchedule(ctx context.Context, schedule workload.Schedule) (*verdict.Replay, error) {
	workloads := s.Workloads()
	names := lists.Map(workloads, func(w workload.Encoded) string { return w.Name })
	kind := fmt.Sprintf("workload of %s on the %s back end", s.System.Name, s.Options.Backend())
	if err := manifest.CheckNames(kind, []string{schedule.Workload}, names); err != nil {
		return nil, err
	}
	runner, err := s.Runner(ctx, workloads[slices.Index(names, schedule.Workload)])
	if err != nil {
		return s.named(&verdict.Replay{Result: verdict.Undecided, Property: schedule.Workload, Cause: err.Error()}), nil
	}
	r, err := runner.Replay(ctx, schedule)
	if err != nil {
		return nil, err
	}
	return s.named(r), nil
}

// named says in a replay which code it was played on.
func (s *Suite) named(r *verdict.Replay) *verdict.Replay {
	r.System = s.System.Name
	r.Without = s.Options.Lacks
	return r
}

// terms loads the models that a trace is played against.
func (s *Suite) terms(file *itf.File) (terms replay.Terms, err error) {
	setup := catalog.SetupOf(file)
	lacks := s.Options.Lacks
	terms = replay.Terms{Property: file.Property, Goals: s.Catalog.Manifest.Goals, AllSafeguards: len(lacks) == 0}
	if terms.Origin, err = s.Catalog.Load(setup); err != nil {
		return terms, err
	}
	if terms.Reference, err = s.Catalog.Load(setup.Lacking(lacks)); err != nil {
		return terms, err
	}
	if len(file.Off) > 0 {
		terms.Guarded, err = s.Catalog.Load(setup.Lacking(lists.Without(lacks, catalog.Subjects(file))))
	}
	return terms, err
}

// maskedBy returns the maskers in this build that stop a trace sooner than its own safeguard does.
func (s *Suite) maskedBy(ctx context.Context, file *itf.File, trace *tla.Trace) []string {
	stopsAt := func(on ...string) int {
		g, err := s.Catalog.Graph(ctx, catalog.SetupOf(file).Lacking(lists.Without(file.Off, on)))
		if err == nil {
			_, err = g.Follow(trace)
		}
		if misfit, ok := errors.AsType[*graph.Misfit](err); ok {
			return misfit.Step
		}
		return math.MaxInt
	}
	own := lists.Without(catalog.Subjects(file), s.Options.Lacks)
	return lists.Where(lists.Without(file.Maskers, s.Options.Lacks), func(masker string) bool { return stopsAt(masker) < stopsAt(own...) })
}
