package pluscal

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/source"
)

const (
	beginMarker = "BEGIN TRANSLATION"
	endMarker   = "END TRANSLATION"
)

var (
	markerPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\\(]\*[\\* \t]*(` + beginMarker + `|` + endMarker + `)\b[^\r\n]*$`)
	})
	// sentencePattern matches a marker with words after it, where a translator would put a checksum or nothing.
	sentencePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + beginMarker + `\s*[\pL,.:;]`) })
)

// markers are the lines of a module that may enclose a translation, each from its first word to its end.
type markers struct{ begins, ends []source.Span }

// findMarkers takes only comments that have one line to themselves, so that no comment reaches across a marker.
func findMarkers(comments []source.Span) (m markers) {
	for _, comment := range comments {
		match := markerPattern().FindStringSubmatchIndex(comment.Text())
		if match == nil || !aloneOnLine(comment) {
			continue
		}
		text := comment.File.Text
		line := span(comment.File, int(comment.Start)+match[2], lineEnd(text, int(comment.End)))
		if strings.HasPrefix(line.Text(), beginMarker) {
			m.begins = append(m.begins, line)
		} else {
			m.ends = append(m.ends, line)
		}
	}
	// A marker may have a remark, so a sentence is taken for prose only beside a plain one.
	plain := slices.DeleteFunc(slices.Clone(m.begins), func(line source.Span) bool { return sentencePattern().MatchString(line.Text()) })
	if len(plain) > 0 {
		m.begins = plain
	}
	return m
}

func aloneOnLine(comment source.Span) bool {
	before := strings.TrimRight(comment.File.Text[:comment.Start], " \t")
	after := strings.TrimLeft(comment.File.Text[comment.End:], " \t")
	return atLineStart(before) && (after == "" || after[0] == '\n' || after[0] == '\r')
}

func (m markers) marked() bool { return len(m.begins) > 0 }

// enclosed returns the translation between the markers, nil if there are none, or what is wrong with them.
func (m markers) enclosed(algorithm source.Span) (*stored, *source.Error) {
	switch {
	case len(m.begins) > 1:
		fail(m.begins[1], "this is a second translation of one algorithm")
	case !m.marked() && len(m.ends) == 0:
		return nil, nil
	case !m.marked():
		return nil, source.Errorf(m.ends[0], `no line \* %s comes before this one, in its module and outside other comments`, beginMarker)
	}
	begin := m.begins[0]
	next := slices.IndexFunc(m.ends, func(end source.Span) bool { return end.Start > begin.Start })
	if next < 0 {
		return nil, source.Errorf(begin, `no line \* %s comes after this one, in its module and outside other comments`, endMarker)
	}
	file, end := begin.File, m.ends[next]
	endLine := lineStart(file.Text, int(end.Start))
	s := &stored{begin: begin, body: span(file, int(begin.End), endLine), end: span(file, endLine, int(end.End))}
	if holds(s.body, algorithm) {
		return nil, source.Errorf(begin, `the algorithm stands between this line and \* %s, where a translation would replace it`, endMarker)
	}
	return s, nil
}
