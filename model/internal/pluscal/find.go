package pluscal

import (
	"regexp"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

var (
	headerPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`--(fair\s+)?algorithm\b`) })
	// openingPattern tells an algorithm from prose about one, by what follows its header.
	openingPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s+\w+\s*(\{|\(\*|\\\*|(variables?|begin|define|macro|procedure|process|fair)\b)`)
	})
)

// mayHoldPlusCal is a quick test that spares other specs the search.
func mayHoldPlusCal(text string) bool {
	return strings.Contains(text, "--algorithm") || strings.Contains(text, "--fair") || strings.Contains(text, beginMarker)
}

// section is the part of a file that belongs to one algorithm. It is the whole file, unless several modules there have one.
type section struct {
	source.Span
	header source.Span
	// likely is set if an algorithm seems to follow the header. Otherwise that is prose, or the algorithm is malformed.
	likely bool
}

// findSections returns a section for the first algorithm of each module, or for the first mention of one if there is none.
func findSections(file *source.File) (sections []section) {
	var mention []section
	for _, match := range headerPattern().FindAllStringIndex(file.Text, -1) {
		before := strings.TrimSpace(file.Text[lineStart(file.Text, match[0]):match[0]])
		if strings.HasPrefix(before, `\*`) { // commented out
			continue
		}
		s := section{Span: span(file, 0, len(file.Text)), header: span(file, match[0], match[1])}
		s.likely = openingPattern().MatchString(file.Text[match[1]:])
		switch {
		case !s.likely:
			mention = append(mention, s)
		case len(sections) == 0:
			sections = append(sections, s)
		default:
			last := &sections[len(sections)-1]
			footer := strings.Index(file.Text[last.header.End:match[0]], "\n====")
			if footer >= 0 {
				last.End = last.header.End + int32(footer)
				s.Start = last.End
				sections = append(sections, s)
			}
		}
	}
	if len(sections) == 0 && len(mention) > 0 {
		return mention[:1]
	}
	return sections
}

// placeFor returns the comment after which an algorithm's translation belongs, where no markers say.
// If the algorithm is not meant to be translated, it returns the reason.
func placeFor(header source.Span) (comment source.Span, whyNot string) {
	comment, offset, err := syntax.CommentAround(header)
	if err != nil {
		panic(err)
	}
	if offset < 0 {
		return comment, "it is not in a (* comment *) of the module"
	}
	module, err := syntax.ParseAt(header.File, offset)
	if err != nil {
		panic(err)
	}
	for _, unit := range module.Units {
		switch u := unit.(type) {
		case *syntax.Declaration:
			if u.Keyword == "VARIABLE" {
				return comment, "the module declares variables itself"
			}
		case *syntax.Definition:
			if u.Name.Text == "Init" {
				return comment, "the module defines Init itself"
			}
		}
	}
	return comment, ""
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
