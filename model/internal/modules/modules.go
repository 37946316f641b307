// Package modules holds the standard modules, and our own versions of the community's. An
// operator whose body is Placeholder has no definition in TLA+: the engine supplies it.
package modules

import (
	"embed"
	"strings"
)

// Placeholder is the body of an operator that the engine supplies.
const Placeholder = "BUILTIN"

//go:embed tla/*.tla community/*.tla
var files embed.FS

// Set is a group of built-in modules.
type Set string

const (
	// Standard are the modules that come with TLC.
	Standard Set = "tla"
	// Community are the community modules, and the proof system's library less its theorems.
	Community Set = "community"
)

// Text returns the text of a module in the set.
func (s Set) Text(name string) (text string, ok bool) {
	data, err := files.ReadFile(string(s) + "/" + name + ".tla")
	return string(data), err == nil
}

// Names lists the modules in the set.
func (s Set) Names() []string {
	entries, _ := files.ReadDir(string(s)) // embedded, so it cannot fail
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), ".tla")
	}
	return names
}

// InTLC returns the identifiers in TLC's version of a built-in module, and the modules that it
// instantiates. TLC sorts a string by when it first met that text, even as an identifier, so these
// decide which of "e" and "s" a CHOOSE picks. Of a standard module, only parameters and bound names are listed.
func InTLC(name string) (identifiers, instances []string) {
	if known, isStandard := inTLC[name]; isStandard {
		return strings.Fields(known.identifiers), strings.Fields(known.instances)
	}
	_, line, _ := strings.Cut(communityInTLC, "\n"+name+":")
	line, _, _ = strings.Cut(line, "\n")
	instantiated, words, _ := strings.Cut(line, ";")
	return strings.Fields(words), strings.Fields(instantiated)
}

//go:embed identifiers.txt
var communityInTLC string

var inTLC = map[string]struct{ identifiers, instances string }{
	"Bags":          {"B n S e B1 B2 d f elt x y i r s BB F", "Naturals"},
	"FiniteSets":    {"S seq s n CS T x", "Naturals Sequences"},
	"Integers":      {"a", ""},
	"Json":          {"F D d value absoluteFilename val ndJsonSerialize ndJsonDeserialize", "Sequences FiniteSets TLC"},
	"Naturals":      {"a b n", ""},
	"Randomization": {"k S T n i", "Naturals FiniteSets"},
	"RealTime":      {"now A v D E t Av Dv r", ""},
	"Reals":         {"a b m i r", ""},
	"Sequences":     {"S n s t i e m F", "Naturals"},
	"TLC":           {"out val v n i d e x f g S w s Op p j a b", "Naturals Sequences FiniteSets"},
	"TLCExt":        {"a b err exp e s key defaultVal n Op val oldVal v CE str expression bool closure var i definitionName", "TLC Integers"},
	"Toolbox":       {"f", "Naturals FiniteSets TLC"},
}
