package audit

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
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
	Properties []Finding      `json:"properties"`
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

// Design finds which properties a subset of the safeguards secures, and plays a
// counterexample to each of the others on code that has only those safeguards.
func Design(ctx context.Context, t Target, o DesignOptions) (*Findings, error) {
	findings := &Findings{Result: verdict.Pass, Properties: []Finding{}}
	err := t.each(ctx, request{Task: taskDesign, Design: o}, func(e event) {
		if f := e.Finding; f != nil {
			f.Trace = nearby(f.Trace)
			findings.Properties, findings.Result = append(findings.Properties, *f), findings.Result.And(f.Result)
		}
	})
	if err == nil && len(findings.Properties) == 0 {
		err = fmt.Errorf("%w: no model names a property", checker.ErrIncomplete)
	}
	return findings, err
}

type designer struct {
	*checker.Suite
	DesignOptions
	build    *checker.Build
	findings []*Finding
}

func auditDesign(ctx context.Context, s *checker.Suite, o DesignOptions) (err error) {
	if len(o.Without) == 0 {
		o.Without = lists.Without(s.Manifest.SafeguardNames(), s.Manifest.Published)
	}
	d := &designer{Suite: s, DesignOptions: o}
	if d.build, err = s.BuildWithout(ctx, o.Without); err != nil {
		return err
	}
	for _, stored := range s.Manifest.StoredTraces() {
		if err := d.tryStored(ctx, stored); err != nil {
			return err
		}
	}
	for _, setup := range searched(s.Manifest, s.Options.Deep) {
		if err := d.search(ctx, checker.Setup{Spec: setup.Spec, Config: setup.Config, Without: o.Without}); err != nil {
			return err
		}
	}
	for _, f := range d.findings {
		switch {
		case f.BrokenIn != "":
			f.Result = verdict.Fail
		case len(f.Unfinished) > 0 || f.Unmodelled != "":
			f.Result = verdict.Incomplete
		}
		tell(event{Finding: f})
	}
	return nil
}

// searched lists the configurations that are small enough to search.
func searched(m *checker.Manifest, deep bool) []checker.Setup {
	return slices.DeleteFunc(m.Setups(), func(setup checker.Setup) bool {
		return !slices.ContainsFunc(m.StoredTraces(), func(t checker.StoredTrace) bool { return t.Safeguard != "" && t.Setup.Config == setup.Config }) &&
			!slices.ContainsFunc(m.Models, func(entry checker.Model) bool { return entry.Config == setup.Config && checked(entry, deep) })
	})
}

func checked(entry checker.Model, deep bool) bool {
	return slices.Contains(entry.Roles, checker.RoleCheck) || deep && slices.Contains(entry.Roles, checker.RoleDeep)
}

func (d *designer) finding(property string) *Finding {
	if i := slices.IndexFunc(d.findings, func(f *Finding) bool { return f.Property == property }); i >= 0 {
		return d.findings[i]
	}
	f := &Finding{System: d.System.Name, Has: lists.Without(d.Manifest.SafeguardNames(), d.Without), Lacks: d.Without, Property: property, Result: verdict.Pass}
	d.findings = append(d.findings, f)
	return f
}

func (d *designer) settled(property string) bool {
	replay := d.finding(property).Replay
	return replay != nil && replay.Result == verdict.Reproduced
}

// tryStored plays a stored counterexample of exactly this design, which a search might not reach.
func (d *designer) tryStored(ctx context.Context, stored checker.StoredTrace) error {
	if stored.Property == "" || !lists.Same(stored.Setup.Without, d.Without) || d.settled(stored.Property) {
		return nil
	}
	file, err := d.ReadTrace(stored)
	if err != nil {
		return fmt.Errorf("%s: %w", stored.Path, err)
	}
	return d.play(ctx, file, stored.Path)
}

// search takes one counterexample after another from a model, until the properties that are left hold.
func (d *designer) search(ctx context.Context, setup checker.Setup) error {
	m, err := d.Load(setup)
	if err != nil {
		return err
	}
	for open := slices.DeleteFunc(promises(m), d.settled); len(open) > 0; {
		limited, stop := context.WithCancel(ctx)
		limit := cmp.Or(d.MaxStates, DefaultMaxStates)
		result := m.Check(limited, model.Options{Only: open, Progress: func(p model.Progress) {
			if p.Distinct > limit {
				stop()
			}
		}})
		cut := limited.Err() != nil
		stop()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if slices.Contains(open, result.Violated) && result.Trace != nil && result.Err == nil {
			open = lists.Without(open, []string{result.Violated})
			meta := itf.Meta{System: d.System.Name, Spec: setup.Spec, Config: setup.Config, Constants: m.Constants(), Property: result.Violated, Off: setup.Without}
			if err := d.play(ctx, &itf.File{Meta: meta, Trace: result.Trace}, ""); err != nil {
				return err
			}
			continue
		}
		for _, property := range open {
			switch f := d.finding(property); {
			case result.Verdict == model.OK:
				f.HoldsIn = append(f.HoldsIn, setup.Name())
			case ruledOut(result):
				f.Unmodelled = filepath.Base(setup.Spec)
			case cut:
				f.Unfinished = append(f.Unfinished, setup.Name())
			default:
				f.Unfinished = append(f.Unfinished, fmt.Sprintf("%s (%v)", setup.Name(), result.Err))
			}
		}
		break
	}
	return nil
}

// ruledOut reports whether an ASSUME is false. A false POSTCONDITION has the same verdict, but comes after a search.
func ruledOut(result model.Result) bool {
	return result.Verdict == model.Assumption && result.Distinct == 0
}

func promises(m *model.Model) []string { return slices.Concat(m.Invariants(), m.Properties()) }

// play replays a counterexample, and saves it unless it has a file already.
func (d *designer) play(ctx context.Context, file *itf.File, name string) (err error) {
	f := d.finding(file.Property)
	f.BrokenIn, f.Steps, f.Trace = checker.Setup{Config: file.Config}.Name(), length(file), name
	if f.Replay, err = d.build.Replay(ctx, file); err != nil || name != "" || d.Options.Out == "" {
		return err
	}
	f.Trace = filepath.Join(d.Options.Out, d.System.Name, strings.ReplaceAll(file.Property, "!", ".")+".itf.json")
	return writeFile(f.Trace, itf.Marshal(file))
}

func length(file *itf.File) int { return len(checker.Describe(file.Trace).Steps) - 1 }

// nearby shortens the path of a file below the working directory.
func nearby(name string) string {
	here, _ := os.Getwd() // without one, the path stays as it is
	if relative, err := filepath.Rel(here, name); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return name
}

func writeFile(name string, data []byte) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, data, 0o644))
}
