package pluscal

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// maxMentions bounds the headers in a file, since each may be parsed to tell it from prose.
const maxMentions = 1000

var (
	headerPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`--(fair\s+)?algorithm\b`) })
	// openingPattern matches what may follow an algorithm's header. Its group is set if no sentence goes on so.
	openingPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s+\w+(?:(\s*\{|[ \t]*[\r\n])|\s*(?:\(\*|\\\*|(?:variables?|begin|define|macro|procedure|process|fair)\b))`)
	})
)

// mayHoldPlusCal is a quick test that spares other specs the search.
func mayHoldPlusCal(text string) bool {
	return strings.Contains(text, "--algorithm") || strings.Contains(text, "--fair") || strings.Contains(text, beginMarker)
}

// section is a module with what it holds of PlusCal.
type section struct {
	*syntax.Outline
	markers
	// algorithms should have at most one element.
	algorithms []mention
	// outside is the file's text that is in no module, where options may stand.
	outside []source.Span
}

// mention is a header such as --algorithm, which starts an algorithm or is a word of prose.
type mention struct {
	header source.Span
	within source.Span // its comment, or its stretch of text outside the modules
	weight weight
}

// weight is how much speaks for an algorithm after a header.
type weight int

const (
	prose   weight = iota
	suspect        // a malformed algorithm, if the module has markers and nothing better
	certain        // an algorithm, well formed or not
)

// findSections returns a section for each module, and the algorithms that belong to none.
func findSections(file *source.File) (sections []*section, strays []mention) {
	if headers := headerPattern().FindAllStringIndex(file.Text, maxMentions+1); len(headers) > maxMentions {
		fail(span(file, headers[maxMentions][0], headers[maxMentions][1]), "the file has --algorithm more than %d times", maxMentions)
	}
	modules, outside := syntax.Outlines(file)
	var marked []*section
	for _, module := range modules {
		s := &section{Outline: module, markers: findMarkers(module.Comments), outside: outside}
		s.algorithms = findAlgorithms(module.Comments, s.marked())
		sections = append(sections, s)
		if s.marked() {
			marked = append(marked, s)
		}
	}
	// An algorithm may stand above or below its module, if nothing else can be meant.
	if len(marked) == 1 && !slices.ContainsFunc(sections, (*section).hasAlgorithm) {
		marked[0].algorithms = findAlgorithms(outside, true)
		return sections, nil
	}
	return sections, findAlgorithms(outside, false)
}

func (s *section) hasAlgorithm() bool { return len(s.algorithms) > 0 }

// findAlgorithms returns the algorithms in some texts. If one is expected and none is certain, it returns the first suspect.
func findAlgorithms(texts []source.Span, expected bool) []mention {
	byWeight := map[weight][]mention{}
	for _, m := range findMentions(texts) {
		byWeight[m.weight] = append(byWeight[m.weight], m)
	}
	if expected && len(byWeight[certain]) == 0 && len(byWeight[suspect]) > 0 {
		return byWeight[suspect][:1]
	}
	return byWeight[certain]
}

func findMentions(texts []source.Span) (mentions []mention) {
	for _, within := range texts {
		text := within.Text()
		for _, match := range headerPattern().FindAllStringIndex(text, -1) {
			before := strings.TrimSpace(text[lineStart(text, match[0]):match[0]])
			if strings.HasPrefix(before, `\*`) { // commented out
				continue
			}
			m := mention{header: part(within, match[0], match[1]), within: within}
			opening := openingPattern().FindStringSubmatch(text[match[1]:])
			leads := startsLine(text, match[0])
			switch {
			case opening != nil && (leads || parses(m.header)):
				m.weight = certain
			case leads || opening != nil && opening[1] != "":
				m.weight = suspect
			}
			mentions = append(mentions, m)
		}
	}
	return mentions
}

func parses(header source.Span) bool {
	attempt := func() (err error) {
		defer syntax.Catch(&err)
		parse(header)
		return nil
	}
	return attempt() == nil
}

// ownSpec says what shows that a module has a spec with no help from a translator, or returns "".
func (s *section) ownSpec() string {
	module, err := syntax.ParseAt(s.File, int(s.Start))
	if err != nil {
		panic(err)
	}
	for _, unit := range module.Units {
		switch u := unit.(type) {
		case *syntax.Declaration:
			if u.Keyword == "VARIABLE" {
				return "the module declares variables itself"
			}
		case *syntax.Definition:
			if u.Name.Text == "Init" {
				return "the module defines Init itself"
			}
		}
	}
	return ""
}

// part returns a span by its offsets in another.
func part(of source.Span, start, end int) source.Span {
	return span(of.File, int(of.Start)+start, int(of.Start)+end)
}

func holds(outer, inner source.Span) bool {
	return outer.Start <= inner.Start && inner.End <= outer.End
}

// startsLine reports whether only space and the signs of comments come before an offset on its line.
func startsLine(text string, offset int) bool {
	return atLineStart(strings.TrimRight(text[:offset], " \t\\(*"))
}

// atLineStart reports whether a line starts after a text.
func atLineStart(before string) bool {
	return before == "" || strings.HasSuffix(before, "\n") || strings.HasSuffix(before, "\r")
}

func lineStart(text string, offset int) int { return strings.LastIndexAny(text[:offset], "\r\n") + 1 }

// lineEnd returns the offset of the line break after an offset, or of the end of the text.
func lineEnd(text string, offset int) int {
	if i := strings.IndexAny(text[offset:], "\r\n"); i >= 0 {
		return offset + i
	}
	return len(text)
}

// lineBreak returns how the line that holds an offset ends.
func lineBreak(text string, offset int) string {
	switch rest := text[lineEnd(text, offset):]; {
	case strings.HasPrefix(rest, "\r\n"):
		return "\r\n"
	case strings.HasPrefix(rest, "\r"):
		return "\r"
	}
	return "\n"
}
