package audit

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/textfile"
)

// text is a model's source as words: enough to tell whether a definition is still the same.
// The engine has loaded it, so it is well formed.
type text struct {
	modules     map[string]string   // those in the spec's folder that the root module reaches, less comments
	definitions map[string][]string // each one's parameters and body
	config      string
	sections    map[string][]string // of the configuration
}

var (
	wordPattern      = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|\w+|/\\|\\/|\\[a-zA-Z]+|[-=<>|.:+*/#@~&%^$?]+|\S`)
	commentPattern   = regexp.MustCompile(`^(?:"(?:[^"\\\n]|\\.)*"|\\\*.*)`)
	importPattern    = regexp.MustCompile(`\b(?:MODULE|INSTANCE|EXTENDS)\s+\w+(?:\s*,\s*\w+)*`)
	headerPattern    = regexp.MustCompile(`-{4,}\s*MODULE\b`)
	subscriptPattern = regexp.MustCompile(`^(?:[WS]F)?_`)
	literalPattern   = regexp.MustCompile(`^==(?:\d+|\.\.|[{},]|"[^"]*")+$`)
	endPattern       = regexp.MustCompile(`^(?:CONSTANTS?|VARIABLES?|ASSUME|ASSUMPTION|AXIOM|THEOREM|LEMMA|RECURSIVE|LOCAL|-{4,}|={4,})$`)
	sectionPattern   = regexp.MustCompile(`^(?:(CONSTANT|INVARIANT|(?:ACTION_)?CONSTRAINT|POSTCONDITION)S?|(PROPERT)(?:Y|IES)|(SPECIFICATION|INIT|NEXT|VIEW|SYMMETRY|CHECK_DEADLOCK|ALIAS))$`)
)

func readText(files fs.FS, setup checker.Setup) (text, error) {
	t := text{modules: map[string]string{}, definitions: map[string][]string{}, sections: map[string][]string{}}
	read := func(name string) (string, error) {
		data, err := fs.ReadFile(files, name)
		if err == nil {
			data, err = textfile.Decode(data)
		}
		if at := headerPattern.FindIndex(data); at != nil && path.Ext(name) == ".tla" {
			data = data[at[0]:]
		}
		return withoutComments(string(data)), err
	}
	for queue := []string{strings.TrimSuffix(path.Base(setup.Spec), ".tla")}; len(queue) > 0; queue = queue[1:] {
		source, err := read(path.Join(path.Dir(setup.Spec), queue[0]+".tla"))
		if _, seen := t.modules[queue[0]]; seen || err != nil {
			continue // a built-in module has no file
		}
		t.modules[queue[0]] = source
		t.define(source)
		queue = append(queue, words(strings.Join(importPattern.FindAllString(source, -1), " "))...)
	}
	var err error
	t.config, err = read(setup.Config)
	section := ""
	for _, word := range words(t.config) {
		if keyword := sectionPattern.FindStringSubmatch(word); keyword != nil {
			section = strings.Join(keyword[1:], "")
		} else {
			t.sections[section] = append(t.sections[section], word)
		}
	}
	return t, err
}

func words(source string) []string { return wordPattern.FindAllString(source, -1) }

// withoutComments blanks comments out, which keeps every column.
func withoutComments(source string) string {
	out, depth := []byte(source), 0
	for i := 0; i < len(source); {
		rest, size, blank := source[i:], 1, depth > 0
		switch {
		case strings.HasPrefix(rest, "(*"):
			depth, size, blank = depth+1, 2, true
		case depth > 0 && strings.HasPrefix(rest, "*)"):
			depth, size = depth-1, 2
		case depth == 0 && (rest[0] == '"' || strings.HasPrefix(rest, `\*`)):
			size, blank = max(1, len(commentPattern.FindString(rest))), rest[0] != '"'
		}
		for end := i + size; i < end; i++ {
			if blank && out[i] != '\n' {
				out[i] = ' '
			}
		}
	}
	return string(out)
}

// define splits a module at each == that is in no LET.
func (t text) define(source string) {
	var name string
	var body []string
	var bullets map[int]int // a junction's column, by its place in body
	finish := func() {
		// Alignment gives a list of junctions its structure, so each is told by the rank of its column.
		columns := slices.Compact(slices.Sorted(maps.Values(bullets)))
		for i, column := range bullets {
			body[i] += fmt.Sprint(slices.Index(columns, column))
		}
		if name != "" {
			t.definitions[name] = append(t.definitions[name], body...)
		}
		name, body, bullets = "", nil, map[int]int{}
	}
	finish()
	spans, all, lets := wordPattern.FindAllStringIndex(source, -1), words(source), 0
	lineStart := func(i int) int { return strings.LastIndexByte(source[:spans[i][0]], '\n') }
	for i, word := range all {
		switch {
		case word == "LET":
			lets++
		case word == "IN":
			lets--
		case word == `/\` || word == `\/`:
			bullets[len(body)] = spans[i][0] - lineStart(i)
		case lets > 0:
		case endPattern.MatchString(word):
			finish()
		case word == "==" && len(body) > 0:
			head := headOf(body)
			defined := head[0]
			if len(head) == 1 && len(body) >= 3 && lineStart(i-3) == lineStart(i) && lineStart(i-4) != lineStart(i) && !endPattern.MatchString(all[i-3]) {
				head, defined = body[len(body)-3:], body[len(body)-2] // an infix operator
			}
			body = body[:len(body)-len(head)]
			maps.DeleteFunc(bullets, func(at, _ int) bool { return at >= len(body) })
			finish()
			name, body = defined, missing(head, []string{defined})
		}
		body = append(body, word)
	}
	finish()
}

// headOf returns the name and the parameters at the end of some words.
func headOf(before []string) []string {
	start := len(before) - 1
	for depth := 0; start > 0; start-- {
		switch before[start] {
		case ")", "]":
			depth++
		case "(", "[":
			depth--
		default:
			if depth == 0 {
				return before[start:]
			}
		}
	}
	return before
}

// meaning writes a definition with all that it uses, less the opaque names. What the helpers are called does not matter.
func (t text) meaning(name string, opaque []string) (meaning []string) {
	if t.definitions[name] == nil {
		for _, module := range slices.Sorted(maps.Keys(t.modules)) {
			meaning = append(meaning, words(t.modules[module])...)
		}
		return meaning
	}
	used, assigned := []string{name}, t.assignments()
	// The configuration may put another operator in a name's place.
	definition := func(name string) []string {
		if other, replaced := strings.CutPrefix(assigned[name], "<-"); replaced {
			return append([]string{other}, t.definitions[name]...)
		}
		return t.definitions[name]
	}
	for next := 0; next < len(used); next++ {
		body, own := definition(used[next]), text{definitions: map[string][]string{}}
		// A module is taken whole. What it does not define may come from the module that instantiates it.
		module, isModule := strings.CutPrefix(used[next], "MODULE ")
		if isModule {
			body = words(t.modules[module])
			own.define(t.modules[module])
		}
		for i, word := range body {
			previous := ""
			if i > 0 {
				previous = body[i-1]
			}
			if mark := subscriptPattern.FindString(word); mark != "" && definition(word) == nil {
				meaning, word = append(meaning, mark), word[len(mark):]
			}
			key := word
			if _, local := t.modules[word]; local && (isModule || previous == "INSTANCE") {
				key = "MODULE " + word
			} else if definition(word) == nil || previous == "!" || previous == "." || slices.Contains(opaque, word) || own.definitions[word] != nil {
				meaning = append(meaning, word)
				continue
			}
			if !slices.Contains(used, key) {
				used = append(used, key)
			}
			meaning = append(meaning, fmt.Sprint("#", slices.Index(used, key)))
		}
		meaning = append(meaning, ";")
	}
	return meaning
}

func isLiteral(definition []string) bool {
	return literalPattern.MatchString(strings.Join(definition, ""))
}

// assignments returns what the configuration puts in the place of each name.
func (t text) assignments() map[string]string {
	assigned, name, all := map[string]string{}, "", t.sections["CONSTANT"]
	for i, word := range all {
		if i+1 < len(all) && (all[i+1] == "=" || all[i+1] == "<-") {
			name = word
		} else {
			assigned[name] += word
		}
	}
	return assigned
}

// renamed returns a module in which it and its neighbours have a prefix.
func (t text) renamed(module, prefix string) string {
	return importPattern.ReplaceAllStringFunc(t.modules[module], func(clause string) string {
		return prefixed(clause, slices.Collect(maps.Keys(t.modules)), prefix)
	})
}

// configWith returns the configuration, in which some names have a prefix.
func (t text) configWith(names []string, prefix string) string {
	return prefixed(t.config, names, prefix)
}

func prefixed(source string, names []string, prefix string) string {
	return wordPattern.ReplaceAllStringFunc(source, func(word string) string {
		if slices.Contains(names, word) {
			return prefix + word
		}
		return word
	})
}
