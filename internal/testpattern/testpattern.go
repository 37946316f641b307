// Package testpattern reads the values of go test's flags -run and -skip.
package testpattern

import (
	"regexp"
	"strings"
)

// A Pattern is alternatives, each of which has one expression for each level of subtests.
type Pattern [][]*regexp.Regexp

// Parse reads a pattern. The empty one matches every test.
func Parse(text string) (Pattern, error) {
	var pattern Pattern
	for _, alternative := range splitOutsideBrackets(text, '|') {
		var levels []*regexp.Regexp
		for _, level := range splitOutsideBrackets(alternative, '/') {
			compiled, err := regexp.Compile(strings.ReplaceAll(level, " ", "_")) // as in the names of subtests
			if err != nil {
				return nil, err
			}
			levels = append(levels, compiled)
		}
		pattern = append(pattern, levels)
	}
	return pattern, nil
}

func splitOutsideBrackets(pattern string, separator byte) []string {
	var parts []string
	start, depth := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		case separator:
			if depth == 0 {
				parts = append(parts, pattern[start:i])
				start = i + 1
			}
		}
	}
	return append(parts, pattern[start:])
}

// Only returns the pattern that selects exactly one test.
func Only(test string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^") + "$"
}

// Covers reports whether the pattern matches a test and all of its subtests.
func (p Pattern) Covers(test string) bool {
	names := strings.Split(test, "/")
	for _, levels := range p {
		if len(levels) <= len(names) && match(levels, names) {
			return true
		}
	}
	return false
}

// Within returns a pattern that selects the same within one test, and no other test. It is "" if that is nothing.
func (p Pattern) Within(test string) string {
	names := strings.Split(test, "/")
	var alternatives []string
	for _, levels := range p {
		if !match(levels, names) {
			continue
		}
		parts := []string{Only(test)}
		for _, below := range levels[min(len(names), len(levels)):] {
			parts = append(parts, below.String())
		}
		alternatives = append(alternatives, strings.Join(parts, "/"))
	}
	return strings.Join(alternatives, "|")
}

// match looks at as many levels as both have.
func match(levels []*regexp.Regexp, names []string) bool {
	for i := range min(len(levels), len(names)) {
		if !levels[i].MatchString(names[i]) {
			return false
		}
	}
	return true
}
