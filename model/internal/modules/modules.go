// Package modules holds the standard modules. An operator whose body is
// Placeholder has no definition in TLA+: the engine supplies it.
package modules

import (
	"embed"
	"strings"
)

// Placeholder is the body of an operator that the engine supplies.
const Placeholder = "BUILTIN"

//go:embed tla/*.tla
var files embed.FS

// Text returns the text of a standard module.
func Text(name string) (text string, ok bool) {
	data, err := files.ReadFile("tla/" + name + ".tla")
	return string(data), err == nil
}

// Names lists the standard modules.
func Names() []string {
	entries, _ := files.ReadDir("tla") // embedded, so it cannot fail
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), ".tla")
	}
	return names
}

// InTLC returns the parameters and bound names in TLC's version of a standard module, and the
// modules that it instantiates. TLC sorts a string by when it first met that text, even as an
// identifier, so these decide which of "e" and "s" a CHOOSE picks.
func InTLC(name string) (identifiers, instances []string) {
	return strings.Fields(inTLC[name].identifiers), strings.Fields(inTLC[name].instances)
}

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
