package audit

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
)

// DefaultMaxStates bounds each search of a design, whose models may have no end.
const DefaultMaxStates = 1_000_000

// DesignOptions says which design is audited.
type DesignOptions struct {
	// Without lists the safeguards that the design lacks. Empty selects the manifest's published design.
	Without   []string
	MaxStates int // 0 for [DefaultMaxStates]
}

// Findings is the outcome of [Design]. It fails if the design leaves a property broken.
type Findings struct {
	Result     verdict.Result `json:"result"`
	Properties []*Finding     `json:"properties"`
}

// Finding says whether a design secures a property.
type Finding struct {
	System   string         `json:"system"`
	Has      []string       `json:"has"` // the design's safeguards
	Lacks    []string       `json:"lacks"`
	Property string         `json:"property"`
	Result   verdict.Result `json:"result"`

	HoldsIn    []string `json:"holds_in,omitempty"`   // configurations that were searched to the end
	Unfinished []string `json:"unfinished,omitempty"` // those that were too large, or ended in the error given
	Unmodelled string   `json:"unmodelled,omitempty"` // a spec that has the property, but whose assumptions rule the design out
	BrokenIn   string   `json:"broken_in,omitempty"`
	Steps      int      `json:"steps,omitempty"`
	// Trace is the counterexample's file, and Replay its run on the code without the same safeguards.
	Trace  string          `json:"trace,omitempty"`
	Replay *verdict.Replay `json:"replay,omitempty"`
}

// Check returns the finding as a check.
func (f *Finding) Check() verdict.Check {
	c := verdict.Check{System: f.System, Stage: verdict.StageDesign, Name: f.Property, Result: f.Result, Replay: f.Replay}
	switch {
	case f.BrokenIn != "":
		c.Summary = fmt.Sprintf("in %s, in %s: %s on the code", f.BrokenIn, plural.Count(f.Steps, "step"), f.Replay.Result)
	case f.Unmodelled != "":
		c.Summary = f.Unmodelled + " does not describe this design: one of its assumptions is false"
	case len(f.Unfinished) == 0:
		c.Summary = "in " + lists.Join(f.HoldsIn)
	case len(f.HoldsIn) == 0:
		c.Summary = "searched in part: " + lists.Join(f.Unfinished)
	default:
		c.Summary = "searched in part: " + lists.Join(f.Unfinished) + "; holds in " + lists.Join(f.HoldsIn)
	}
	return c
}

// Design finds which properties a subset of the safeguards secures, and plays a
// counterexample to each of the others on code that has only those safeguards.
func Design(ctx context.Context, target checker.Target, o DesignOptions) (*Findings, error) {
	findings := &Findings{Result: verdict.Pass}
	err := eachSystem(ctx, target, func(s *subject) error {
		m := s.files.Manifest
		a := &designAudit{subject: s, lacks: o.Without, maxStates: cmp.Or(o.MaxStates, DefaultMaxStates)}
		if len(a.lacks) == 0 {
			a.lacks = lists.Without(m.SafeguardNames(), m.Published)
		}
		err := a.run(ctx)
		findings.Properties = append(findings.Properties, a.findings...)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(findings.Properties) == 0 {
		return nil, verdict.Incompletef("no model names a property")
	}
	for _, f := range findings.Properties {
		switch {
		case f.BrokenIn != "":
			f.Result = verdict.Fail
		case len(f.Unfinished) > 0 || f.Unmodelled != "":
			f.Result = verdict.Incomplete
		}
		findings.Result = findings.Result.And(f.Result)
	}
	return findings, nil
}

type designAudit struct {
	*subject
	lacks     []string
	maxStates int

	code     *program.Program
	findings []*Finding
}

func (a *designAudit) run(ctx context.Context) (err error) {
	a.code, err = a.without(ctx, a.lacks)
	if err != nil {
		return err
	}
	for _, stored := range a.files.Manifest.StoredTraces() {
		if err := a.tryStored(ctx, stored); err != nil {
			return err
		}
	}
	for _, setup := range lists.Where(a.files.Manifest.Setups(), a.isSmall) {
		if err := a.search(ctx, setup.Lacking(a.lacks)); err != nil {
			return err
		}
	}
	return nil
}

// isSmall reports whether a configuration is one that gets searched: by a verification, or for a safeguard's claim.
func (a *designAudit) isSmall(setup manifest.Setup) bool {
	m := a.files.Manifest
	claimed := func(t manifest.StoredTrace) bool { return t.Safeguard != "" && t.Setup.Config == setup.Config }
	verified := func(e manifest.Model) bool { return e.Config == setup.Config && e.IsSearched(a.workspace.Target.Deep) }
	return slices.ContainsFunc(m.StoredTraces(), claimed) || slices.ContainsFunc(m.Models, verified)
}

func (a *designAudit) finding(property string) *Finding {
	f, known := lists.Find(a.findings, func(f *Finding) bool { return f.Property == property })
	if !known {
		has := lists.Without(a.files.Manifest.SafeguardNames(), a.lacks)
		f = &Finding{System: a.system.Name, Has: has, Lacks: a.lacks, Property: property, Result: verdict.Pass}
		a.findings = append(a.findings, f)
	}
	return f
}

// isOpen reports whether the code has yet to be shown to break a property.
func (a *designAudit) isOpen(property string) bool {
	replay := a.finding(property).Replay
	return replay == nil || replay.Result != verdict.Reproduced
}

// tryStored plays a stored counterexample of exactly this design, which a search might not reach.
func (a *designAudit) tryStored(ctx context.Context, stored manifest.StoredTrace) error {
	if stored.Property == "" || !lists.Same(stored.Setup.Without, a.lacks) || !a.isOpen(stored.Property) {
		return nil
	}
	file, err := a.files.ReadTrace(stored)
	if err != nil {
		return fmt.Errorf("%s: %w", stored.Path, err)
	}
	return a.play(ctx, file, stored.Path)
}

// search takes one counterexample after another from a model, until the properties that are left hold.
func (a *designAudit) search(ctx context.Context, setup manifest.Setup) error {
	m, err := a.files.Load(setup)
	if err != nil {
		return err
	}
	open := lists.Where(behaviour.Properties(m), a.isOpen)
	for len(open) > 0 {
		result, tooLarge := a.searchWithin(ctx, m, open)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !slices.Contains(open, result.Violated) || result.Trace == nil || result.Err != nil {
			for _, property := range open {
				a.finding(property).noteSearch(setup, result, tooLarge)
			}
			return nil
		}
		file := a.files.File(setup, result.Violated, result.Trace)
		name, err := a.save(file)
		if err != nil {
			return err
		}
		if err := a.play(ctx, file, name); err != nil {
			return err
		}
		open = lists.Without(open, []string{result.Violated})
	}
	return nil
}

func (a *designAudit) searchWithin(ctx context.Context, m *model.Model, properties []string) (result model.Result, tooLarge bool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	result = m.Check(ctx, model.Options{Only: properties, Progress: func(p model.Progress) {
		if p.Distinct > a.maxStates {
			stop()
		}
	}})
	return result, ctx.Err() != nil
}

// noteSearch takes in a search that found no counterexample to the property.
func (f *Finding) noteSearch(setup manifest.Setup, result model.Result, tooLarge bool) {
	switch {
	case result.Verdict == model.OK:
		f.HoldsIn = append(f.HoldsIn, setup.Name())
	case result.Verdict == model.Assumption && result.Distinct == 0: // a false POSTCONDITION has that verdict too, but after a search
		f.Unmodelled = path.Base(setup.Spec)
	case tooLarge:
		f.Unfinished = append(f.Unfinished, setup.Name())
	default:
		f.Unfinished = append(f.Unfinished, fmt.Sprintf("%s (%v)", setup.Name(), result.Err))
	}
}

// save writes a counterexample, and returns its name, or "" if failures are not saved.
func (a *designAudit) save(file *itf.File) (string, error) {
	folder := a.workspace.AuditFolder(a.system.Name)
	if folder == "" {
		return "", nil
	}
	name := filepath.Join(folder, strings.ReplaceAll(file.Property, "!", ".")+manifest.TraceSuffix)
	return save.Nearby(name), save.File(name, itf.Marshal(file))
}

func (a *designAudit) play(ctx context.Context, file *itf.File, name string) (err error) {
	f := a.finding(file.Property)
	f.BrokenIn = catalog.SetupOf(file).Name()
	f.Steps = steps(file)
	f.Trace = name
	f.Replay, err = a.code.Replay(ctx, catalog.Recorded{Catalog: a.files, Trace: file})
	if err == nil {
		f.Replay.Trace = name
	}
	return err
}
