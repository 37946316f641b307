package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/internal/modules"
	"github.com/lockstep/lockstep/model/internal/pluscal"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// unknown reports a name that a scope does not have, with the likeliest reason.
func (r *resolver) unknown(in *scope, name syntax.Name) *source.Error {
	if name.Text == "@" {
		return source.Errorf(name.Span, "@ has a meaning only in the new value of an EXCEPT")
	}
	if r.faults != nil && (r.faults.IsFull() || r.faults.Knows(source.NameCause(name.Text))) {
		return errEcho // and the search for a hint is saved
	}
	if fault := in.usedTooEarly(name); fault != nil {
		return about(name.Text, fault)
	}
	if in.isIncomplete() {
		return errEcho
	}
	if name.Text == "/" {
		return unknownName(name, `: it needs EXTENDS Reals, and integers are divided with \div`)
	}
	if offering := standardNames()[name.Text]; len(offering) > 0 && !in.isAtPrompt() {
		return r.needsExtends(name, offering[0])
	}
	hint := syntax.ForeignHint(name.Text)
	if hint == "" {
		hint = suggest.Hint(name.Text, in.namesLike(name.Text)) + in.moduleHint(name.Text) + r.headerHint(name)
	}
	return unknownName(name, hint)
}

func unknownName(name syntax.Name, hint string) *source.Error {
	return about(name.Text, source.Errorf(name.Span, "unknown name %s%s", name.Text, hint).Of(source.UnknownName, name.Text))
}

func (s *scope) isAtPrompt() bool { return s != nil && (s.fallback != nil || s.outer.isAtPrompt()) }

// headerHint points at an algorithm that is only a comment, and so defines none of its names.
func (r *resolver) headerHint(unknown syntax.Name) string {
	files := []*source.File{cmp.Or(unknown.Span.File, r.rootFile)}
	for _, m := range r.bound {
		if file := m.parsed.Name.Span.File; m.from != builtIn && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	for _, file := range files {
		if header, found := pluscal.MistypedHeader(file); found {
			return fmt.Sprintf(`; %q at %s is only a comment, since PlusCal starts with "--algorithm Name" or "--fair algorithm Name"`,
				header.Text(), header)
		}
	}
	return ""
}

// usedTooEarly returns a fault if a name is declared in a scope, but not yet.
func (s *scope) usedTooEarly(name syntax.Name) *source.Error {
	for ; s != nil; s = s.outer {
		for i, unit := range s.ahead {
			for _, declared := range declaredBy(unit) {
				if declared.Text != name.Text {
					continue
				}
				if i == 0 {
					return source.Errorf(name.Span, "%s is used in its own definition, so it must first be declared with RECURSIVE", name.Text)
				}
				line, _ := declared.Span.Position()
				return source.Errorf(name.Span, "%s is used before line %d introduces it: in TLA+ that must come first", name.Text, line)
			}
		}
	}
	return nil
}

func declaredBy(unit syntax.Unit) (names []syntax.Name) {
	switch u := unit.(type) {
	case *syntax.Declaration:
		for _, p := range u.Names {
			names = append(names, p.Name)
		}
	case *syntax.Definition:
		names = append(names, u.Name)
	case *syntax.Instance:
		names = append(names, u.Name)
	}
	return names
}

// modulesByName gives for each name those of some built-in modules that offer it, in the same order.
func modulesByName(set modules.Set, among []string) map[string][]string {
	index := map[string][]string{}
	for _, module := range among {
		for _, d := range definitionsOf(builtInModule(set, module)) {
			if !d.Local {
				index[d.Name.Text] = append(index[d.Name.Text], module)
			}
		}
	}
	return index
}

// These parse many modules, so they wait for the first unknown name.
var (
	standardNames = sync.OnceValue(func() map[string][]string {
		likeliestFirst := []string{"Naturals", "Integers", "Sequences", "FiniteSets", "TLC", "Bags", "Reals", "TLCExt", "Randomization", "Json"}
		return modulesByName(modules.Standard, likeliestFirst)
	})
	communityNames = sync.OnceValue(func() map[string][]string {
		return modulesByName(modules.Community, modules.Community.Names())
	})
)

// moduleHint only offers a module, as a name such as Max or Path may well be meant as the spec's own.
func (s *scope) moduleHint(name string) string {
	offering := slices.Concat(standardNames()[name], communityNames()[name])
	if len(offering) == 0 {
		return ""
	}
	anyOf := strings.Join(offering, " or ")
	if !s.isAtPrompt() {
		return "; EXTENDS " + anyOf + " would define it"
	}
	// A lone expression has no place for an EXTENDS.
	return fmt.Sprintf("; module %s defines it: write LET M == INSTANCE %s IN M!%s, or in the repl EXTENDS %[2]s", anyOf, offering[0], name)
}

// needsExtends reports the first use of each standard module that is not extended.
func (r *resolver) needsExtends(name syntax.Name, module string) *source.Error {
	const advice = ": it needs EXTENDS "
	fault := unknownName(name, advice+module)
	if r.faults == nil {
		return fault
	}
	family := strings.Replace(module, "Integers", "Naturals", 1)
	first := r.unextended[family]
	if first == nil {
		r.unextended[family] = fault
		return fault
	}
	if module == "Integers" || strings.HasSuffix(first.Message, "Integers") {
		module = "Integers" // it has all of Naturals too
	}
	// An operator is bound before its left operand, which is earlier in the text.
	if name.Span.File == first.Span.File && name.Span.Start < first.Span.Start {
		*first = *fault
	}
	unknown, _, _ := strings.Cut(first.Message, advice)
	first.Message = unknown + advice + module
	r.excuseName(name.Text)
	return errEcho
}

// namesLike lists the words in scope, or else the operators.
func (s *scope) namesLike(name string) []string {
	known := []string{"TRUE", "FALSE", "BOOLEAN", "STRING"}
	for ; s != nil; s = s.outer {
		known = slices.AppendSeq(known, maps.Keys(s.names))
		known = append(known, namesOf(s.locals)...)
	}
	isWord := func(text string) bool { return strings.ContainsFunc(text, unicode.IsLetter) }
	return slices.DeleteFunc(known, func(text string) bool { return isWord(text) != isWord(name) })
}
