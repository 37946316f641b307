package manifest

import (
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/module"
)

// TraceSuffix ends the name of a stored trace.
const TraceSuffix = ".itf.json"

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
		t.Path = path.Join(m.Traces, t.Name+TraceSuffix)
		t.Real = m.NeedsReal(t.Setup.Without)
		all = append(all, t)
	}
	for _, safeguard := range m.Safeguards {
		for i, claim := range append([]Claim{safeguard.Claim}, safeguard.Also...) {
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
	for _, s := range m.Scenarios {
		add(StoredTrace{Name: "scenarios/" + s.Name, Summary: s.Summary, Property: s.Property, Setup: s.Setup, Actions: s.Actions})
	}
	return all
}

// StoredTrace returns the stored trace with a name.
func (m *Manifest) StoredTrace(name string) (stored StoredTrace, found bool) {
	return lists.Find(m.StoredTraces(), func(t StoredTrace) bool { return t.Name == name })
}

// Setups lists each configuration that the manifest names, once, with every safeguard on.
func (m *Manifest) Setups() []Setup {
	var all []Setup
	add := func(setup Setup) {
		if !slices.ContainsFunc(all, setup.SameFiles) {
			all = append(all, setup.Lacking(nil))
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

// SafeguardNames lists the safeguards, in the manifest's order.
func (m *Manifest) SafeguardNames() []string {
	return lists.Map(m.Safeguards, func(s Safeguard) string { return s.Name })
}

// CheckSafeguards refuses the first name that is no safeguard.
func (m *Manifest) CheckSafeguards(names []string) error {
	return CheckNames("safeguard of "+m.System, names, m.SafeguardNames())
}

// NeedsReal reports whether the loss of some of these safeguards shows only on the real back end.
func (m *Manifest) NeedsReal(without []string) bool {
	return slices.ContainsFunc(m.Safeguards, func(s Safeguard) bool {
		return s.Backend == "real" && slices.Contains(without, s.Name)
	})
}

// InLibrary reports whether a file, by its path from the module's root, is library code.
func (m *Manifest) InLibrary(name string) bool { return len(m.LibraryEntries(name)) > 0 }

// LibraryEntries lists the entries of the library that have a file.
func (m *Manifest) LibraryEntries(name string) []string {
	if strings.HasSuffix(name, "_test.go") || IsModelFile(name) {
		return nil
	}
	return lists.Where(m.Library, func(entry string) bool {
		// A harness is no part of the library that it is nested in.
		return name == entry || Within(name, entry) && module.LeadsOut(name) == module.LeadsOut(entry)
	})
}

// HasOutsideLibrary reports whether some of the library is in another module.
func (m *Manifest) HasOutsideLibrary() bool { return slices.ContainsFunc(m.Library, module.LeadsOut) }

// IsModelFile reports whether a file is named as modules and configurations are.
func IsModelFile(name string) bool { return path.Ext(name) == ".tla" || path.Ext(name) == ".cfg" }

// Within reports whether a file is somewhere below a folder.
func Within(name, dir string) bool {
	if dir == "." || path.Base(dir) == ".." {
		return levelsUp(name) <= levelsUp(dir)
	}
	return strings.HasPrefix(name, dir+"/")
}

// levelsUp counts the ".." at the start of a path.
func levelsUp(name string) int {
	return len(lists.Where(strings.Split(name, "/"), func(part string) bool { return part == ".." }))
}

// Bare returns the name of an internal action or variable without its module.
func Bare(name string) string { return name[strings.IndexByte(name, '!')+1:] }

// Name is the configuration's file name without .cfg.
func (s Setup) Name() string { return strings.TrimSuffix(path.Base(s.Config), ".cfg") }

// SameFiles reports whether two setups differ at most in their safeguards.
func (s Setup) SameFiles(other Setup) bool { return s.Spec == other.Spec && s.Config == other.Config }

// Among returns the setup with the paths that its files have in a list. If they are not there, they may
// have moved to another folder: they are then known by their names, if just one setup in the list has those.
func (s Setup) Among(setups []Setup) (moved Setup, found bool) {
	var namesakes []Setup
	for _, other := range setups {
		if other.SameFiles(s) {
			return s, true
		}
		sameNames := path.Base(other.Spec) == path.Base(s.Spec) && path.Base(other.Config) == path.Base(s.Config)
		if sameNames && !slices.ContainsFunc(namesakes, other.SameFiles) {
			namesakes = append(namesakes, other)
		}
	}
	if len(namesakes) != 1 {
		return s, false
	}
	return namesakes[0].Lacking(s.Without), true
}

// Lacking returns the setup with exactly these safeguards off.
func (s Setup) Lacking(safeguards []string) Setup { return Setup{s.Spec, s.Config, safeguards} }

// Has reports whether the model has a role.
func (m Model) Has(role Role) bool { return slices.Contains(m.Roles, role) }

// DeepOnly reports whether only a deep check uses the model.
func (m Model) DeepOnly() bool { return m.Has(RoleDeep) && !m.Has(RoleCheck) }

// IsSearched reports whether the model stage uses the model.
func (m Model) IsSearched(deep bool) bool { return m.Has(RoleCheck) || deep && m.Has(RoleDeep) }

// DrivesCode reports whether the conformance stage uses the model.
func (m Model) DrivesCode(deep bool) bool {
	return (m.Has(RoleTour) || m.Has(RoleWalk)) && (deep || !m.DeepOnly())
}
