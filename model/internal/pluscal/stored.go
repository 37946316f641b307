package pluscal

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// stored is the translation that a file holds.
type stored struct {
	begin source.Span // the line with beginMarker, from the marker to its end
	body  source.Span // from there to the line with endMarker
	end   source.Span // that line
}

// checksum is the Java translator's chksum(tla): a CRC of the lines without their breaks.
func checksum(translation string) string {
	joined := strings.NewReplacer("\r", "", "\n", "").Replace(translation)
	return fmt.Sprintf("%x", crc32.ChecksumIEEE([]byte(strings.TrimSpace(joined))))
}

var (
	checksumPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`chksum\(tla\)\s*=\s*"0*(\w+)"`) })
	trailingSpace   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[ \t]+([\r\n])`) })
	// anyChecksums matches what translators, old and new, put after the markers.
	anyChecksums = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\s*(\(chksum\(\w+\)[^()]*(chksum\(\w+\)[^()]*)?\)|- the hash of .*: (PCal|TLA)-\w+)`)
	})
)

// history says what the checksum shows about a stored translation.
type history int

const (
	unknown history = iota // there is no checksum
	unedited
	edited
)

// history ignores chksum(pcal), which misses some changes to an algorithm.
func (s *stored) history() history {
	match := checksumPattern().FindStringSubmatch(s.begin.Text())
	switch {
	case match == nil:
		return unknown
	case fitsChecksum(s.body.Text(), match[1]):
		return unedited
	}
	return edited
}

// fitsChecksum reports whether a text has a checksum, or had it before an editor changed its white space.
func fitsChecksum(text, sum string) bool {
	originals := []string{text}
	for _, tabWidth := range []int{8, 4, 2} {
		// Editors put a tab for the spaces up to a tab stop. A search and replace puts one for any run of that width.
		originals = append(originals, expandTabs(text, tabWidth), strings.ReplaceAll(text, "\t", strings.Repeat(" ", tabWidth)))
	}
	return slices.ContainsFunc(originals, func(original string) bool {
		return checksum(original) == sum || checksum(trimLines(original)) == sum
	})
}

// expandTabs replaces each tab by spaces up to the next tab stop.
func expandTabs(text string, tabWidth int) string {
	var expanded strings.Builder
	column := 0
	for _, r := range text {
		switch r {
		case '\t':
			spaces := tabWidth - column%tabWidth
			expanded.WriteString(strings.Repeat(" ", spaces))
			column += spaces
		case '\n', '\r':
			expanded.WriteRune(r)
			column = 0
		default:
			expanded.WriteRune(r)
			column++
		}
	}
	return expanded.String()
}

// trimLines takes away the space at the ends of lines, which editors add and remove unasked.
func trimLines(text string) string { return trailingSpace().ReplaceAllString(text, "$1") }

// hasOwnAside reports whether a stored translation has an aside that a fresh one lacks.
func (s *stored) hasOwnAside(fresh *source.File) bool {
	generated := asidesOf(fresh)
	for aside := range asidesOf(excerpt(s.body)) {
		if !generated[aside] {
			return true
		}
	}
	return false
}

// asidesOf returns the text of a translation that is no part of its meaning: comments, and what the parser drops.
func asidesOf(translation *source.File) map[string]bool {
	file := asModule(translation)
	outlines, _ := syntax.Outlines(file)
	var places []source.Span
	for _, outline := range outlines {
		places = append(places, outline.Comments...)
	}
	if module, err := syntax.Parse(file); err == nil { // a fault is a difference already
		places = append(places, module.Dropped...)
	}
	asides := map[string]bool{}
	for _, place := range places {
		asides[strings.Join(strings.Fields(place.Text()), " ")] = true
	}
	return asides
}

// replacement returns the edit that puts another translation between the markers, whose remarks stay.
func (s *stored) replacement(translation string) (source.Span, string) {
	remarks := anyChecksums().ReplaceAllString(strings.TrimPrefix(s.begin.Text(), beginMarker), "")
	endLine := anyChecksums().ReplaceAllString(s.end.Text(), "")
	return span(s.begin.File, int(s.begin.Start), int(s.end.End)), opening(translation) + remarks + "\n" + translation + endLine
}

// insertion returns the edit that puts a translation and its markers on the lines after a comment.
func insertion(comment source.Span, translation string) (source.Span, string) {
	file, at := comment.File, int(comment.End)
	block := "\n\\* " + opening(translation) + "\n" + translation + `\* ` + endMarker
	end := lineEnd(file.Text, at)
	if strings.TrimSpace(file.Text[at:end]) != "" {
		return span(file, at, at), block + "\n"
	}
	return span(file, end, end), block
}

// opening is the marker with its checksums. The one for the algorithm tells other tools not to compare it.
func opening(translation string) string {
	return fmt.Sprintf(`%s (chksum(pcal) \in STRING /\ chksum(tla) = "%s")`, beginMarker, checksum(translation))
}
