// Package crosscheck runs TLC on a system's configurations, and compares its results with our engine's.
package crosscheck

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/internal/tlc"
	"github.com/lockstep/lockstep/model"
)

// Stage names these checks in a report.
const Stage verdict.Stage = "crosscheck"

// Case is one configuration to compare.
type Case struct {
	manifest.Setup
	// Property, if set, is all that is checked: of several broken ones, the two engines may meet either first.
	Property string
}

// Name describes the case.
func (c Case) Name() string {
	name := c.Setup.Name()
	if len(c.Without) > 0 {
		name += "-without-" + strings.Join(c.Without, "+")
	}
	return strings.TrimSuffix(name+"."+c.Property, ".")
}

// Cases lists every configuration with its safeguards on, and each claim's with its safeguard off and with only its maskers off.
func Cases(m *manifest.Manifest, deep bool) []Case {
	var cases []Case
	add := func(c Case) {
		if !slices.ContainsFunc(cases, func(other Case) bool { return reflect.DeepEqual(other, c) }) {
			cases = append(cases, c)
		}
	}
	listed := map[string]bool{}
	for _, entry := range m.Models {
		listed[entry.Config] = true
		if entry.IsSearched(deep) || entry.Has(manifest.RoleTour) && !entry.DeepOnly() {
			add(Case{Setup: entry.Setup})
		}
	}
	for _, stored := range m.StoredTraces() {
		if stored.Property != "" {
			add(Case{stored.Setup, stored.Property})
		}
		if !listed[stored.Setup.Config] {
			add(Case{Setup: stored.Setup.Lacking(nil)})
		}
		if len(stored.Maskers) > 0 {
			add(Case{stored.Setup.Lacking(stored.Maskers), stored.Property})
		}
	}
	return cases
}

// Run checks one case with both engines. command is a shell command line that
// starts TLC; it is given "-config FILE SPEC" in a folder of its own.
func Run(ctx context.Context, files *catalog.Catalog, c Case, command string) (verdict.Check, error) {
	start := time.Now()
	check := verdict.Check{System: files.System(), Stage: Stage, Name: c.Name(), Result: verdict.Incomplete}
	dir, err := os.MkdirTemp("", "lockstep-")
	if err != nil {
		return check, err
	}
	defer os.RemoveAll(dir)
	m, err := prepare(files, c, dir)
	if err != nil {
		return check, err
	}
	cmd := child.Command(ctx, "sh", "-c", "exec env "+command+` "$@"`, "sh", "-config", configName, path.Base(c.Spec))
	cmd.Dir = dir
	output, _ := cmd.CombinedOutput() // a violation has a status too, so the output decides
	theirs, err := tlc.Parse(output)
	if err != nil {
		return check, cmp.Or(ctx.Err(), fmt.Errorf("%s: running TLC: %w", check.ID(), err))
	}
	ours := m.Check(ctx, model.Options{})
	if theirs.Verdict == model.Invariant && ours.Verdict == model.Property && theirs.Violated == ours.Violated {
		theirs.Verdict = model.Property // TLC calls a broken []P an invariant
	}
	check.Seconds = time.Since(start).Seconds()
	check.Summary = summary(ours.Verdict, ours.Violated, ours.Distinct)
	switch {
	case ours.Verdict == model.Incomplete || theirs.Verdict == model.Incomplete:
		check.Cause = fmt.Sprintf("a search was cut short: %v", cmp.Or(ours.Err, fmt.Errorf("TLC: %s", theirs.Message)))
	case ours.Verdict == model.Error || ours.Verdict != theirs.Verdict || ours.Verdict == model.OK && ours.Distinct != theirs.Distinct:
		check.Result = verdict.Fail
		check.Cause = strings.TrimSpace(fmt.Sprintf("we say %s; TLC says %s\n%s", check.Summary, summary(theirs.Verdict, theirs.Violated, theirs.Distinct), theirs.Message))
	default:
		check.Result = verdict.Pass
	}
	return check, ctx.Err()
}

func summary(found model.Verdict, violated string, states int) string {
	if found == model.OK {
		return fmt.Sprintf("ok, %d states", states)
	}
	return strings.TrimSpace(string(found) + " " + violated)
}

const configName = "crosscheck.cfg"

// prepare writes the spec's modules and the case's configuration into dir, and loads them from there.
func prepare(files *catalog.Catalog, c Case, dir string) (*model.Model, error) {
	committed, err := files.Load(c.Setup)
	if err != nil {
		return nil, err
	}
	if err := copyModules(files, committed, path.Dir(c.Spec), dir); err != nil {
		return nil, err
	}
	text, err := configFor(c, files, committed)
	if err != nil {
		return nil, err
	}
	config := filepath.Join(dir, configName)
	if err := os.WriteFile(config, []byte(text), 0o644); err != nil {
		return nil, err
	}
	m, err := model.Load(model.Source{Spec: filepath.Join(dir, path.Base(c.Spec)), Config: config})
	if err != nil {
		return nil, err
	}
	for _, name := range files.Manifest.SafeguardNames() {
		if !m.Constants()[name].Equal(committed.Constants()[name]) {
			return nil, fmt.Errorf("%s must set %s to TRUE or FALSE, so that it can be switched for TLC", c.Config, name)
		}
	}
	return m, nil
}

// copyModules copies the modules in the spec's folder, and those that the model takes from the manifest's other folders.
func copyModules(files *catalog.Catalog, m *model.Model, specFolder, dir string) error {
	entries, err := fs.ReadDir(files.Tree.FS, specFolder)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		if path.Ext(entry.Name()) == ".tla" {
			names = append(names, path.Join(specFolder, entry.Name()))
		}
	}
	for _, name := range m.Files() {
		if filepath.IsAbs(name) {
			names = append(names, files.Tree.Name(name))
		}
	}
	for _, name := range names {
		text, err := fs.ReadFile(files.Tree.FS, name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, path.Base(name)), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// configFor returns the case's configuration with the safeguards as m has them, and with only the case's property.
func configFor(c Case, files *catalog.Catalog, m *model.Model) (string, error) {
	text, err := fs.ReadFile(files.Tree.FS, c.Config)
	if err != nil {
		return "", err
	}
	text, err = textfile.Decode(text)
	if err != nil {
		return "", err
	}
	switches := map[string]string{}
	for _, name := range files.Manifest.SafeguardNames() {
		switches[name] = m.Constants()[name].String()
	}
	if c.Property == "" || c.Property == graph.Deadlock {
		return model.EditConfig(string(text), switches)
	}
	section := "PROPERTY"
	if slices.Contains(m.Invariants(), c.Property) {
		section = "INVARIANT"
	}
	rest, err := model.EditConfig(string(text), switches, "INVARIANT", "INVARIANTS", "PROPERTY", "PROPERTIES", "CHECK_DEADLOCK")
	return fmt.Sprintf("%s%s %s\nCHECK_DEADLOCK FALSE\n", rest, section, c.Property), err
}
