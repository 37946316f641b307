package syntax

import (
	"strings"

	"github.com/lockstep/lockstep/model/internal/source"
)

// Outline says where a module and its comments are.
type Outline struct {
	// Span runs from the header to the footer, or to the end of the file if there is none.
	source.Span
	// Comments are the outermost ones of both kinds, without those of nested modules.
	Comments []source.Span
}

// Outlines returns a file's modules, nested ones too, in the order of their headers, and the text outside them.
// It passes over faults, so that a part which is about to be replaced may hold anything.
func Outlines(file *source.File) (modules []*Outline, outside []source.Span) {
	s := scanner{file: file, text: file.Text, lexicon: lexicon()}
	for gap := firstModule(s.text); gap >= 0; gap = FindHeader(s.text[s.at:], "MODULE", "") {
		start := s.at
		s.at += gap
		outside = append(outside, s.span(start))
		modules = append(modules, s.outlines()...)
	}
	start := s.at
	s.at = len(s.text)
	return modules, append(outside, s.span(start))
}

// outlines moves past the module whose header is next, and returns it with those inside it.
func (s *scanner) outlines() (modules []*Outline) {
	var open []*Outline
	for s.at < len(s.text) {
		start, rest := s.at, s.text[s.at:]
		switch {
		case isHeader(rest, "MODULE", ""):
			module := &Outline{Span: source.Span{File: s.file, Start: int32(start), End: int32(len(s.text))}}
			modules = append(modules, module)
			open = append(open, module)
			s.skipToken()
		case strings.HasPrefix(rest, footer):
			s.skipToken()
			open[len(open)-1].End = int32(s.at)
			open = open[:len(open)-1]
			if len(open) == 0 {
				return modules
			}
		case s.passComment():
			module := open[len(open)-1]
			module.Comments = append(module.Comments, s.span(start))
		case rest[0] <= ' ':
			s.at++
		default:
			s.skipToken()
		}
	}
	return modules
}

// passComment moves past a comment, if one is next. One that is never closed takes the rest of the file.
func (s *scanner) passComment() bool {
	switch rest := s.text[s.at:]; {
	case strings.HasPrefix(rest, `\*`):
		s.skip(func(c byte) bool { return c != '\n' && c != '\r' })
	case strings.HasPrefix(rest, "(*"):
		length := commentLength(rest)
		if length < 0 {
			length = len(rest)
		}
		s.at += length
	default:
		return false
	}
	return true
}

// skipToken moves past a token, or past the start of one that is malformed.
func (s *scanner) skipToken() {
	var ignored error
	defer Catch(&ignored)
	s.token()
}
