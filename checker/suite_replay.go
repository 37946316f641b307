package checker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// Replay plays one of the system's traces on the code in this program. The error is an [InputError].
func (s *Suite) Replay(ctx context.Context, file *itf.File) (*Replay, error) {
	bill, err := s.playbill(file)
	if err != nil {
		return nil, err
	}
	b, err := s.Binding(ctx)
	r := &Replay{Result: Undecided, Property: file.Property}
	if err != nil {
		r.Cause = err.Error()
	} else if r, err = play(ctx, b, file.Trace, bill); err != nil {
		return nil, err
	}
	r.System, r.Off, r.Without = s.System.Name, file.Off, s.lacks
	if r.Result == Prevented {
		if r.MaskedBy = s.maskedBy(ctx, &itf.File{Meta: file.Meta, Trace: r.Behaviour}); r.MaskedBy != nil {
			r.Notes = append(r.Notes, fmt.Sprintf("it was %s that prevented it, masking %s", names(r.MaskedBy), names(subjects(file))))
		}
	}
	if !s.Options.Real && s.System.Real != nil && s.Manifest.needsReal(subjects(file)) {
		code := s.System.Real.Code
		if code == "" {
			code = "the code that needs a server"
		}
		r.Notes = append(r.Notes, "replayed on the stand-in: "+code+" was not run")
	}
	return r, nil
}

func (s *Suite) playbill(file *itf.File) (bill playbill, err error) {
	bill = playbill{property: file.Property, goals: s.Manifest.Goals, whole: len(s.lacks) == 0}
	load := func(without []string) *model.Model {
		m, loadErr := s.Load(Setup{file.Spec, file.Config, without})
		if err == nil {
			err = loadErr
		}
		return m
	}
	bill.origin, bill.reference = load(file.Off), load(s.lacks)
	if len(file.Off) > 0 {
		bill.guarded = load(lists.Without(s.lacks, subjects(file)))
	}
	return bill, err
}

// subjects are the safeguards that a trace is about: those that are off, less the maskers.
func subjects(file *itf.File) []string { return lists.Without(file.Off, file.Maskers) }

// maskedBy returns the maskers in this build that stop a trace sooner than its own safeguard does.
func (s *Suite) maskedBy(ctx context.Context, file *itf.File) []string {
	stopsAt := func(on ...string) int {
		g, err := s.graph(ctx, Setup{file.Spec, file.Config, lists.Without(file.Off, on)})
		if err == nil {
			_, err = g.Follow(file.Trace)
		}
		if misfit, ok := errors.AsType[*graph.Misfit](err); ok {
			return misfit.Step
		}
		return math.MaxInt
	}
	var found []string
	for _, masker := range lists.Without(file.Maskers, s.lacks) {
		if stopsAt(masker) < stopsAt(lists.Without(subjects(file), s.lacks)...) {
			found = append(found, masker)
		}
	}
	return found
}

func (s *Suite) offIn(m *model.Model) []string {
	return slices.DeleteFunc(s.Manifest.SafeguardNames(), func(name string) bool { return !m.Constants()[name].Equal(tla.Bool(false)) })
}

// Setups lists each configuration that the manifest names, once, with every safeguard on.
func (m *Manifest) Setups() []Setup {
	var all []Setup
	add := func(setup Setup) {
		if !slices.ContainsFunc(all, func(other Setup) bool { return other.Spec == setup.Spec && other.Config == setup.Config }) {
			all = append(all, Setup{Spec: setup.Spec, Config: setup.Config})
		}
	}
	for _, entry := range m.Models {
		add(entry.Setup)
	}
	for _, stored := range m.StoredTraces() {
		add(stored.Setup)
	}
	return all
}

func names(list []string) string { return strings.Join(list, ", ") }
