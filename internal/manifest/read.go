package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/textfile"
)

const version = 1

// Read reads and checks a manifest. Its error is a [verdict.InputError].
func Read(tree module.Tree, name string) (*Manifest, error) {
	data, err := fs.ReadFile(tree.FS, name)
	if err != nil {
		return nil, &verdict.InputError{Err: err}
	}
	c := &completer{manifest: &Manifest{}, tree: tree, dir: path.Dir(name)}
	err = textfile.DecodeJSON(data, c.manifest)
	if err == nil {
		err = c.complete()
	}
	if err != nil {
		return nil, verdict.InputErrorf("%s: %w", name, err)
	}
	return c.manifest, nil
}

// completer fills in a manifest's defaults, and collects what is wrong with it.
type completer struct {
	manifest *Manifest
	tree     module.Tree
	dir      string
	problems []error
}

func (c *completer) complete() error {
	m := c.manifest
	if m.Version != version {
		return fmt.Errorf(`"version" is %d, and this release reads version %d`, m.Version, version)
	}
	m.Traces = c.path(cmp.Or(m.Traces, "traces"))
	m.Patches = c.path(cmp.Or(m.Patches, "patches"))
	m.Library = lists.Map(m.Library, c.path)
	m.Modules = lists.Map(m.Modules, c.path)
	c.mutants(&m.Mutants)
	for i := range m.Models {
		c.model(&m.Models[i])
	}
	for i := range m.Safeguards {
		c.safeguard(&m.Safeguards[i])
	}
	for i := range m.Scenarios {
		c.scenario(&m.Scenarios[i])
	}
	c.note(CheckNewNames("system", []string{m.System}))
	c.note(CheckNewNames("model", lists.Map(m.Models, Model.Name)))
	c.note(CheckNewNames("safeguard", m.SafeguardNames()))
	c.note(CheckNewNames("scenario", lists.Map(m.Scenarios, func(s Scenario) string { return s.Name })))
	c.note(m.CheckSafeguards(m.Published))
	if m.Published == nil {
		for _, safeguard := range m.Safeguards {
			if safeguard.Origin == "original" {
				m.Published = append(m.Published, safeguard.Name)
			}
		}
	}
	if m.Spec != "" {
		m.Spec = c.path(m.Spec) // last, since each entry that names no spec resolves this one itself
	}
	return errors.Join(c.problems...)
}

func (c *completer) mutants(m *Mutants) {
	place := func(written string) string {
		name, function, _ := strings.Cut(written, ":")
		return strings.TrimSuffix(c.path(name)+":"+function, ":")
	}
	m.In = lists.Map(m.In, place)
	m.Except = lists.Map(m.Except, place)
	m.Percent = cmp.Or(m.Percent, new(DefaultPercent))
	c.require(*m.Percent >= 0 && *m.Percent <= 100, `the "percent" of "mutants" is %d, not from 0 to 100`, *m.Percent)
}

func (c *completer) model(m *Model) {
	c.files(&m.Spec, &m.Config)
	c.note(c.manifest.CheckSafeguards(m.Without))
	c.require(len(m.Roles) > 0, "the model %s has no roles", m.Name())
	c.require(m.Walks >= 0 && m.Steps >= 0, "the model %s has a negative size", m.Name())
	c.require(len(m.Without) == 0 || !m.DrivesCode(true), "the model %s lacks safeguards, so the code cannot conform to it", m.Name())
	for _, role := range m.Roles {
		c.require(slices.Contains([]Role{RoleCheck, RoleDeep, RoleTour, RoleWalk}, role), "the role %q is not check, deep, tour or walk", role)
	}
}

func (c *completer) safeguard(s *Safeguard) {
	c.require(s.Origin == "original" || s.Origin == "added", `the origin of %s is not "original" or "added"`, s.Name)
	c.require(s.Backend == "" || s.Backend == "sim" || s.Backend == "real", `the back end of %s is not "sim" or "real"`, s.Name)
	claims := []*Claim{&s.Claim}
	for i := range s.Also {
		also := &s.Also[i]
		if also.Spec == "" {
			also.Spec = s.Spec
			also.Config = cmp.Or(also.Config, s.Config)
		}
		if also.Maskers == nil {
			also.Maskers = s.Maskers
		}
		claims = append(claims, also)
	}
	c.note(CheckNewNames("property of "+s.Name, lists.Map(claims, func(claim *Claim) string { return claim.Property })))
	for _, claim := range claims {
		c.files(&claim.Spec, &claim.Config)
		c.note(c.manifest.CheckSafeguards(claim.Maskers))
		c.require(!slices.Contains(claim.Maskers, s.Name), "%s cannot mask itself", s.Name)
	}
}

func (c *completer) scenario(s *Scenario) {
	c.files(&s.Spec, &s.Config)
	c.note(c.manifest.CheckSafeguards(s.Without))
	c.require(len(s.Actions) > 0, "the scenario %s has no actions", s.Name)
}

func (c *completer) files(spec, config *string) {
	named := cmp.Or(*spec, c.manifest.Spec)
	c.require(named != "", `an entry names no "spec", and neither does the manifest`)
	*spec = c.path(named)
	*config = c.path(cmp.Or(*config, strings.TrimSuffix(named, ".tla")+".cfg"))
}

// path returns a path from the module's root.
func (c *completer) path(name string) string {
	resolved := path.Join(c.dir, name)
	if rooted, ok := strings.CutPrefix(name, "/"); ok {
		resolved = path.Clean(rooted)
	}
	if c.tree.Dir != "" {
		return c.tree.Name(c.tree.OnDisk(resolved)) // it may have led out of the module, and back in
	}
	c.require(fs.ValidPath(resolved), "the path %s leads out of the module", name)
	return resolved
}

func (c *completer) require(ok bool, format string, args ...any) {
	if !ok {
		c.note(fmt.Errorf(format, args...))
	}
}

func (c *completer) note(problem error) { c.problems = append(c.problems, problem) }
