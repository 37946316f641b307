package search

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/ir"
)

// The premise that most others are part of.
const wholeConfiguration = "the configuration"

// changedPremise returns the name of one that differs, or "".
func changedPremise(before, now map[string]string) string {
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(now)))
	names = slices.DeleteFunc(names, func(name string) bool { return before[name] == now[name] })
	// A change to a module or a constant may bring others with it, so those are named first.
	slices.Sort(names)
	for _, prefix := range []string{"the module", "the constant", ""} {
		isNamed := func(name string) bool { return strings.HasPrefix(name, prefix) && name != wholeConfiguration }
		if i := slices.IndexFunc(names, isNamed); i >= 0 {
			return names[i]
		}
	}
	if len(names) > 0 {
		return wholeConfiguration
	}
	return ""
}

// premises digests what decides a search, other than its data files. The salt keeps a secret from being looked up by its digest.
func premises(salt string, p *ir.Program, options Options) map[string]string {
	all := map[string]string{}
	add := func(name string, facts ...string) {
		all[name] = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q", salt, facts)))
	}
	for name, text := range p.Modules {
		add("the module "+name, text)
	}
	for name, assigned := range p.Assigned {
		add("the constant "+name, assigned.Text)
	}
	var listed []string
	for _, formulas := range formulasOf(p) {
		for _, formula := range formulas {
			listed = append(listed, formula.Name)
		}
		listed = append(listed, "")
	}
	// The order of the strings and model values is that of sets.
	add(wholeConfiguration, slices.Concat(listed, []string{p.Module}, p.ModelValues, p.Words)...)
	add("the choice of invariants and properties", options.Only...)
	add("the choice of whether to check for deadlock", fmt.Sprint(options.Deadlock))
	add("the version of Lockstep", engineVersion())
	add("the seed", fmt.Sprint(options.Seed))
	add("the machine's byte order", string(binary.NativeEndian.AppendUint16(nil, 1)))
	for _, name := range environmentReads(p) {
		text, isSet := os.LookupEnv(name)
		add("the environment variable "+name, text, fmt.Sprint(isSet))
	}
	return all
}

// engineVersion is that of the module with this code. Another may evaluate a spec otherwise, if only by mending a fault.
func engineVersion() string {
	info, isKnown := debug.ReadBuildInfo()
	if !isKnown {
		return ""
	}
	here := reflect.TypeFor[checkpoint]().PkgPath()
	for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if strings.HasPrefix(here, module.Path+"/") {
			return cmp.Or(module.Replace, module).Version
		}
	}
	return ""
}

// formulasOf lists what the configuration names, by its sections.
func formulasOf(p *ir.Program) [][]ir.Named {
	all := [][]ir.Named{p.Invariants, p.Properties, p.Constraints, p.ActionConstraints, p.Postconditions}
	for _, formula := range []*ir.Named{p.Spec, p.Init, p.Next, p.Symmetry, p.View, p.Alias} {
		if formula == nil {
			all = append(all, nil)
		} else {
			all = append(all, []ir.Named{*formula})
		}
	}
	return all
}
