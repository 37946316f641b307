package pluscal

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/source"
)

const (
	beginMarker = "BEGIN TRANSLATION"
	endMarker   = "END TRANSLATION"
)

// stored is the translation that a file holds.
type stored struct {
	begin source.Span // the line with beginMarker, from the marker to its end
	body  source.Span // from there to the line with endMarker
	end   source.Span // that line
}

// findStored returns the translation in a part of a file, or nil.
func findStored(in source.Span) *stored {
	file := in.File
	text := file.Text[:in.End]
	begin := findMarker(text, int(in.Start), beginMarker)
	end := findMarker(text, max(begin, int(in.Start)), endMarker)
	switch {
	case begin < 0 && end < 0:
		return nil
	case begin < 0:
		fail(span(file, end, end), `no line \* %s comes before this one`, beginMarker)
	case end < 0:
		fail(span(file, begin, begin), `no line \* %s comes after this one`, endMarker)
	}
	if second := findMarker(text, begin+1, beginMarker); second >= 0 {
		fail(span(file, second, second), "this is a second translation of one algorithm")
	}
	return &stored{
		begin: span(file, begin, lineEnd(text, begin)),
		body:  span(file, lineEnd(text, begin), lineStart(text, end)),
		end:   span(file, lineStart(text, end), lineEnd(text, end)),
	}
}

// findMarker returns the offset of a marker that starts a comment on a line of its own, or -1.
func findMarker(text string, offset int, marker string) int {
	for {
		found := strings.Index(text[offset:], marker)
		if found < 0 {
			return -1
		}
		offset += found
		opening := strings.TrimSpace(text[lineStart(text, offset):offset])
		rest := text[offset+len(marker) : lineEnd(text, offset)]
		isLineComment := strings.HasPrefix(opening, `\*`) && strings.Trim(opening, `\* `) == ""
		isBlockComment := strings.TrimRight(opening, "*") == "(" && !strings.Contains(rest, endMarker)
		if isLineComment || isBlockComment {
			return offset
		}
		offset = lineEnd(text, offset)
	}
}

// checksum is the Java translator's chksum(tla): a CRC of the lines without their breaks.
func checksum(translation string) string {
	joined := strings.NewReplacer("\r", "", "\n", "").Replace(translation)
	return fmt.Sprintf("%x", crc32.ChecksumIEEE([]byte(strings.TrimSpace(joined))))
}

var (
	checksumPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`chksum\(tla\)\s*=\s*"0*(\w+)"`) })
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
	case match[1] == checksum(s.body.Text()):
		return unedited
	}
	return edited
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
