package explore

import (
	"regexp"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
)

// selection is the flags --run and --skip. As in go test, each is alternatives, of one expression for each level of subtests.
type selection struct{ run, skip []alternative }

type alternative struct {
	top   *regexp.Regexp
	below string // the other levels, each after its slash
}

func newSelection(run, skip string) (*selection, error) {
	s := &selection{}
	var err error
	if s.run, err = parsePattern("--run", run); err != nil || skip == "" {
		return s, err
	}
	s.skip, err = parsePattern("--skip", skip)
	return s, err
}

func parsePattern(flag, pattern string) ([]alternative, error) {
	var alternatives []alternative
	for _, part := range splitOutsideBrackets(pattern, '|') {
		levels := splitOutsideBrackets(part, '/')
		for i, level := range levels {
			compiled, err := regexp.Compile(level)
			if err != nil {
				return nil, verdict.InputErrorf("%s: %w", flag, err)
			}
			if i == 0 {
				alternatives = append(alternatives, alternative{compiled, part[len(level):]})
			}
		}
	}
	return alternatives, nil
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

func (s *selection) has(test string) bool {
	for _, skipped := range s.skip {
		if skipped.below == "" && skipped.top.MatchString(test) {
			return false
		}
	}
	return s.within(test) != ""
}

// within returns a pattern for -test.run that selects the same within one test, and no other test.
func (s *selection) within(test string) string {
	var patterns []string
	for _, wanted := range s.run {
		if wanted.top.MatchString(test) {
			patterns = append(patterns, "^"+test+"$"+wanted.below)
		}
	}
	return strings.Join(patterns, "|")
}
