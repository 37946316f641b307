package pluscal

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// nearHeaderPattern matches the start of a line that is like a header. Its group is that header.
var nearHeaderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|[\r\n])[ \t(*]*(\p{Pd}*[ \t]*(?:fair[ \t-]*)?\w*(?:alg|thm)\w*)`)
})

// MistypedHeader finds what seems meant to start an algorithm, such as "-- algorithm", in a module that has no spec for lack of one.
func MistypedHeader(file *source.File) (header source.Span, found bool) {
	// This only adds to the report of another fault, so a file with faults of its own just has no such header.
	var ignored error
	defer syntax.Catch(&ignored)
	sections, _ := findSections(file)
	for _, s := range slices.DeleteFunc(sections, (*section).hasAlgorithm) {
		headers := nearHeaders(s.Comments)
		first := slices.IndexFunc(headers, func(near source.Span) bool { return strings.HasPrefix(near.Text(), "--") || parses(near) })
		if first >= 0 && s.ownSpec() == "" {
			return headers[first], true
		}
	}
	return source.Span{}, false
}

func nearHeaders(comments []source.Span) (headers []source.Span) {
	for _, comment := range comments {
		for _, match := range nearHeaderPattern().FindAllStringSubmatchIndex(comment.Text(), maxMentions-len(headers)) {
			headers = append(headers, part(comment, match[2], match[3]))
		}
	}
	return headers
}
