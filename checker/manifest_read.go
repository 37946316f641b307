package checker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/internal/textfile"
)

const manifestVersion = 1

// plainName is a name that is safe in a path, a selector and a command line.
var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

// ReadManifest reads and checks a manifest. The error is an [InputError].
func ReadManifest(files fs.FS, name string) (*Manifest, error) {
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, &InputError{Err: err}
	}
	m := &Manifest{}
	if err = decodeStrictly(data, m); err == nil {
		err = m.complete(path.Dir(name))
	}
	if err != nil {
		return nil, &InputError{Err: fmt.Errorf("%s: %w", name, err)}
	}
	return m, nil
}

// decodeStrictly reads one JSON value with no unknown fields, and names the line of an error.
func decodeStrictly[T any](data []byte, into *T) error {
	data, err := textfile.Decode(data)
	if err != nil {
		return err
	}
	if err = json.Unmarshal(data, into); err == nil {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		return decoder.Decode(new(T))
	}
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mistyped.Offset
	}
	return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n")), err)
}

// SafeguardNames lists the safeguards, in the manifest's order.
func (m *Manifest) SafeguardNames() []string {
	names := make([]string, len(m.Safeguards))
	for i, safeguard := range m.Safeguards {
		names[i] = safeguard.Name
	}
	return names
}

// Claims returns the safeguard's claim, and those under Also.
func (s Safeguard) Claims() []Claim { return append([]Claim{s.Claim}, s.Also...) }

// Name is the configuration's file name without .cfg.
func (s Setup) Name() string { return strings.TrimSuffix(path.Base(s.Config), ".cfg") }

// completer fills in a manifest's defaults, and collects what is wrong with it.
type completer struct {
	*Manifest
	dir      string
	used     map[string]bool
	problems []error
}

func (m *Manifest) complete(dir string) error {
	if m.Version != manifestVersion {
		return fmt.Errorf(`"version" is %d, and this release reads version %d`, m.Version, manifestVersion)
	}
	c := &completer{Manifest: m, dir: dir, used: map[string]bool{}}
	c.name("system", m.System)
	m.Traces, m.Patches = c.path(cmp.Or(m.Traces, "traces")), c.path(cmp.Or(m.Patches, "patches"))
	for i, library := range m.Library {
		m.Library[i] = c.path(library)
	}
	for i := range m.Models {
		c.model(&m.Models[i])
	}
	for i := range m.Safeguards {
		c.safeguard(&m.Safeguards[i])
	}
	for i := range m.Scenarios {
		scenario := &m.Scenarios[i]
		c.name("scenario", scenario.Name)
		c.files(&scenario.Spec, &scenario.Config)
		c.known(scenario.Without)
		c.require(len(scenario.Actions) > 0, "the scenario %s has no actions", scenario.Name)
	}
	c.known(m.Published)
	if m.Published == nil {
		for _, safeguard := range m.Safeguards {
			if safeguard.Origin == "original" {
				m.Published = append(m.Published, safeguard.Name)
			}
		}
	}
	if m.Spec != "" {
		m.Spec = c.path(m.Spec)
	}
	return errors.Join(c.problems...)
}

func (c *completer) model(m *Model) {
	c.files(&m.Spec, &m.Config)
	c.name("model", m.Name())
	c.known(m.Without)
	c.require(len(m.Roles) > 0, "the model %s has no roles", m.Name())
	c.require(m.Walks >= 0 && m.Steps >= 0, "the model %s has a negative size", m.Name())
	for _, role := range m.Roles {
		c.require(slices.Contains([]Role{RoleCheck, RoleDeep, RoleTour, RoleWalk}, role), "the role %q is not check, deep, tour or walk", role)
		c.require(len(m.Without) == 0 || role == RoleCheck || role == RoleDeep, "the model %s lacks safeguards, so the code cannot conform to it", m.Name())
	}
}

func (c *completer) safeguard(s *Safeguard) {
	c.name("safeguard", s.Name)
	c.require(s.Origin == "original" || s.Origin == "added", `the origin of %s is not "original" or "added"`, s.Name)
	c.require(s.Backend == "" || s.Backend == "sim" || s.Backend == "real", `the back end of %s is not "sim" or "real"`, s.Name)
	claims := []*Claim{&s.Claim}
	for i := range s.Also {
		also := &s.Also[i]
		if also.Spec == "" {
			also.Spec, also.Config = s.Spec, cmp.Or(also.Config, s.Config)
		}
		if also.Maskers == nil {
			also.Maskers = s.Maskers
		}
		claims = append(claims, also)
	}
	for _, claim := range claims {
		c.name("property of "+s.Name, claim.Property)
		c.files(&claim.Spec, &claim.Config)
		c.known(claim.Maskers)
		c.require(!slices.Contains(claim.Maskers, s.Name), "%s cannot mask itself", s.Name)
	}
}

func (c *completer) files(spec, config *string) {
	*spec = cmp.Or(*spec, c.Spec)
	c.require(*spec != "", `an entry names no "spec", and neither does the manifest`)
	*spec, *config = c.path(*spec), c.path(cmp.Or(*config, strings.TrimSuffix(*spec, ".tla")+".cfg"))
}

func (c *completer) path(name string) string {
	resolved := path.Join(c.dir, name)
	if rooted, ok := strings.CutPrefix(name, "/"); ok {
		resolved = path.Clean(rooted)
	}
	c.require(fs.ValidPath(resolved), "the path %s leads out of the module", name)
	return resolved
}

func (c *completer) name(kind, name string) {
	c.require(plainName.MatchString(name), "the %s is %q, which is not a name of letters, digits, '_', '.' and '-'", kind, name)
	c.require(!c.used[kind+" "+name], "the %s %s is listed twice", kind, name)
	c.used[kind+" "+name] = true
}

func (c *completer) known(safeguards []string) {
	c.problems = append(c.problems, checkNames("safeguard of "+c.System, safeguards, c.SafeguardNames()))
}

func (c *completer) require(ok bool, format string, args ...any) {
	if !ok {
		c.problems = append(c.problems, fmt.Errorf(format, args...))
	}
}

// checkNames refuses the first name that is not known, with the nearest that is.
func checkNames(kind string, names, known []string) error {
	for _, name := range names {
		if !slices.Contains(known, name) {
			return &InputError{Err: fmt.Errorf("%s is no %s%s", name, kind, suggest.Hint(name, known))}
		}
	}
	return nil
}
