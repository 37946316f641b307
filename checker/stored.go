package checker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

const traceSuffix = ".itf.json"

// StoredTrace is a trace that the manifest calls for: a claim's or a scenario's.
type StoredTrace struct {
	Name      string // NAME, NAME.PROPERTY or scenarios/NAME
	Path      string // from the module's root
	Summary   string
	Safeguard string // empty for a scenario
	Property  string
	Setup     Setup // Without has the safeguard, then its maskers
	Maskers   []string
	Real      bool     // its patch shows only on the real back end
	Actions   []string // a scenario's
}

// StoredTraces lists the claims' traces, then the scenarios.
func (m *Manifest) StoredTraces() []StoredTrace {
	var all []StoredTrace
	add := func(t StoredTrace) {
		t.Path, t.Real = path.Join(m.Traces, t.Name+traceSuffix), m.needsReal(t.Setup.Without)
		all = append(all, t)
	}
	for _, safeguard := range m.Safeguards {
		for i, claim := range safeguard.Claims() {
			name := safeguard.Name
			if i > 0 {
				name += "." + claim.Property
			}
			add(StoredTrace{
				Name: name, Summary: safeguard.Summary, Safeguard: safeguard.Name, Property: claim.Property, Maskers: claim.Maskers,
				Setup: Setup{claim.Spec, claim.Config, append([]string{safeguard.Name}, claim.Maskers...)},
			})
		}
	}
	for _, scenario := range m.Scenarios {
		add(StoredTrace{Name: "scenarios/" + scenario.Name, Summary: scenario.Summary, Property: scenario.Property, Setup: scenario.Setup, Actions: scenario.Actions})
	}
	return all
}

func (m *Manifest) needsReal(without []string) bool {
	return slices.ContainsFunc(m.Safeguards, func(s Safeguard) bool { return s.Backend == "real" && slices.Contains(without, s.Name) })
}

// ReadTrace reads a stored trace, and checks that it is the one that the manifest describes.
func (s *Suite) ReadTrace(stored StoredTrace) (*itf.File, error) {
	file, err := s.readTrace(stored)
	switch {
	case err != nil:
	case file.System != s.System.Name || file.Spec != stored.Setup.Spec || file.Config != stored.Setup.Config || file.Property != stored.Property ||
		!slices.Equal(file.Off, stored.Setup.Without) || !slices.Equal(file.Maskers, stored.Maskers):
		err = errors.New("its model, property or safeguards are not those in the manifest")
	case stored.Actions != nil && !graph.Matches(stored.Actions, file.Trace.Steps[1:]):
		err = errors.New("its actions are not those in the manifest")
	}
	if err != nil {
		return nil, &InputError{Err: fmt.Errorf("%w: %w", ErrStale, err)}
	}
	return file, nil
}

func (s *Suite) readTrace(stored StoredTrace) (*itf.File, error) {
	data, err := fs.ReadFile(s.Options.Tree.FS, stored.Path)
	if err != nil {
		return nil, err
	}
	file, err := itf.Read(data)
	if m, loadErr := s.Load(stored.Setup); err == nil && loadErr == nil { // whoever uses the trace reports loadErr
		file.Trace = inSignatureOrder(m, file.Trace)
	}
	return file, err
}

// inSignatureOrder returns a trace with each action's arguments in the order of
// its parameters, which a JSON object need not keep.
func inSignatureOrder(m *model.Model, trace *tla.Trace) *tla.Trace {
	signatures := m.Actions()
	order := func(action *tla.Action) {
		if i := slices.IndexFunc(signatures, func(s model.Signature) bool { return s.Name == action.Name }); i >= 0 {
			action.Args = slices.SortedStableFunc(slices.Values(action.Args), func(a, b tla.Arg) int {
				return slices.Index(signatures[i].Params, a.Name) - slices.Index(signatures[i].Params, b.Name)
			})
		}
	}
	ordered := &tla.Trace{Variables: trace.Variables, Steps: slices.Clone(trace.Steps)}
	for i := range ordered.Steps {
		order(&ordered.Steps[i].Action)
	}
	if trace.Loop != nil {
		ordered.Loop = new(*trace.Loop)
		order(&ordered.Loop.Action)
	}
	return ordered
}

// Counterexample searches a model for a shortest run that breaks a property. It returns nil if there is none.
func (s *Suite) Counterexample(ctx context.Context, setup Setup, property string) (*itf.File, error) {
	m, err := s.Load(setup)
	if err == nil {
		err = checkProperty(m, property)
	}
	if err != nil {
		return nil, err
	}
	options := model.Options{Only: []string{property}}
	if property == graph.Deadlock {
		options.Only = nil
	}
	result := m.Check(ctx, options)
	if err := searchError(ctx, result); err != nil || result.Verdict == model.OK {
		return nil, err
	}
	if broken := violated(result); broken != property {
		return nil, &InputError{Err: fmt.Errorf("the search for %s in %s ended at %s", property, setup.Config, broken)}
	}
	return s.file(m, StoredTrace{Setup: setup, Property: property}, result.Trace), nil
}

func violated(result model.Result) string {
	if result.Verdict == model.Deadlock {
		return graph.Deadlock
	}
	return cmp.Or(result.Violated, string(result.Verdict))
}

// searchError returns why a search has no verdict.
func searchError(ctx context.Context, result model.Result) error {
	switch result.Verdict {
	case model.Error:
		return &InputError{Err: result.Err}
	case model.Incomplete:
		return fmt.Errorf("%w: %w", ErrIncomplete, cmp.Or(ctx.Err(), result.Err, errors.New("the search was cut short")))
	}
	return nil
}

func (s *Suite) file(m *model.Model, stored StoredTrace, trace *tla.Trace) *itf.File {
	return &itf.File{Trace: trace, Meta: itf.Meta{
		Description: stored.Summary, System: s.System.Name, Spec: stored.Setup.Spec, Config: stored.Setup.Config,
		Constants: m.Constants(), Property: stored.Property, Off: stored.Setup.Without, Maskers: stored.Maskers,
	}}
}

// Refresh derives a stored trace's states again from its actions, or searches
// afresh if they no longer fit. It writes the file if that changed it, and
// returns what changed, or "".
func (s *Suite) Refresh(ctx context.Context, stored StoredTrace) (string, error) {
	if s.Options.Tree.Dir == "" {
		return "", &InputError{Err: errors.New("traces can be written only inside a checkout")}
	}
	g, err := s.graph(ctx, stored.Setup)
	if err == nil && stored.Property != "" {
		err = checkProperty(g.Model, stored.Property)
	}
	if err != nil {
		return "", err
	}
	old, readErr := s.readTrace(stored)
	var trace *tla.Trace
	var change string
	switch {
	case stored.Actions != nil:
		trace, err = deriveScenario(ctx, g, stored)
		change = "derived from the manifest's actions"
	case readErr != nil:
		trace, err = s.search(ctx, stored)
		change = "searched, since there was none to read"
	default:
		change = "derived again from the same actions"
		if trace, err = rederive(ctx, g, old.Trace, stored.Property); err != nil && g.Err() == nil {
			change = fmt.Sprintf("searched afresh, since its %d steps no longer fit (%v)", len(old.Trace.Steps)-1, err)
			trace, err = s.search(ctx, stored)
		}
	}
	if err != nil {
		return "", cmp.Or(modelError(g.Err()), err)
	}
	data := itf.Marshal(s.file(g.Model, stored, trace))
	if readErr == nil && bytes.Equal(data, itf.Marshal(old)) {
		return "", nil
	}
	name := filepath.Join(s.Options.Tree.Dir, filepath.FromSlash(stored.Path))
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return "", &InputError{Err: err}
	}
	return fmt.Sprintf("%d steps, %s", len(trace.Steps)-1, change), modelError(os.WriteFile(name, data, 0o644))
}

func (s *Suite) search(ctx context.Context, stored StoredTrace) (*tla.Trace, error) {
	file, err := s.Counterexample(ctx, stored.Setup, stored.Property)
	if err != nil {
		return nil, err
	} else if file == nil {
		return nil, fmt.Errorf("%s holds in %s without %v, so that safeguard is not what secures it", stored.Property, stored.Setup.Config, stored.Setup.Without)
	}
	return file.Trace, nil
}

func deriveScenario(ctx context.Context, g *graph.Graph, stored StoredTrace) (*tla.Trace, error) {
	if stored.Property == "" || stored.Property == graph.Deadlock || !g.Model.IsLiveness(stored.Property) {
		return derive(ctx, g, stored.Actions, stored.Property, nil)
	}
	return derive(ctx, g, stored.Actions, stored.Property, func(steps int) tla.Loop { return tla.Loop{To: steps} })
}

func rederive(ctx context.Context, g *graph.Graph, old *tla.Trace, property string) (*tla.Trace, error) {
	if _, _, err := examine(g, old, property); err == nil {
		return old, nil
	}
	var actions []string
	for _, step := range old.Steps[1:] {
		actions = append(actions, step.Action.String())
	}
	if old.Loop == nil {
		return derive(ctx, g, actions, property, nil)
	}
	return derive(ctx, g, actions, property, func(int) tla.Loop { return *old.Loop })
}

// derive finds a run with these actions that breaks a property, if one is named. loop, if not nil, closes it.
func derive(ctx context.Context, g *graph.Graph, actions []string, property string, loop func(steps int) tla.Loop) (*tla.Trace, error) {
	write := func(p *graph.Path) *tla.Trace {
		trace := g.Trace(p)
		if loop != nil {
			trace.Loop = new(loop(len(trace.Steps) - 1))
		}
		return trace
	}
	var judge graph.Judge
	var accept func(*graph.Path) bool
	if loop != nil {
		accept = func(p *graph.Path) bool {
			_, _, err := examine(g, write(p), property)
			return err == nil
		}
	} else if property != "" {
		judge, accept = g.JudgeOne(property), func(p *graph.Path) bool { return p.Broken != "" }
	}
	found, err := g.Derive(ctx, actions, judge, accept)
	if errors.Is(err, graph.ErrNotAccepted) {
		return nil, fmt.Errorf("the actions can happen, but do not break %s", property)
	} else if err != nil {
		return nil, err
	}
	return write(found), nil
}
