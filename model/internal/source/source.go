// Package source locates text in TLA+ modules and configuration files, for error messages.
package source

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// File is the decoded text of one file.
type File struct {
	Path string
	Text string
	// Origins is set if the text was generated, so that positions are given in the file that it was made from.
	Origins []Origin
}

// Span is a range of bytes in a file. The zero Span is nowhere.
type Span struct {
	File       *File
	Start, End int32
}

// Text returns the text that the span covers.
func (s Span) Text() string {
	if s.File == nil {
		return ""
	}
	return s.File.Text[s.Start:s.End]
}

// Last returns the span's last character. That of an empty span is the span itself.
func (s Span) Last() Span {
	_, size := utf8.DecodeLastRuneInString(s.Text())
	s.Start = s.End - int32(size)
	return s
}

// Position returns where the span starts. Lines and columns count from 1, columns in characters.
func (s Span) Position() (line, column int) {
	s = s.Written()
	before := s.File.Text[:s.Start]
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
}

// String returns file:line:column.
func (s Span) String() string {
	if s.File == nil {
		return "(no position)"
	}
	line, column := s.Position()
	return fmt.Sprintf("%s:%d:%d", s.File.Path, line, column)
}

// Error is a fault in a spec or a configuration, with its place.
type Error struct {
	Span    Span
	Message string
	// Cause, if not empty, is the same for faults that are probably one mistake. Errors keeps the first of them.
	Cause string
	// Kind and Subject spare those who treat some faults apart from reading the message.
	Kind    Kind
	Subject string
}

// Kind is a sort of fault. Most are of none.
type Kind int

// The kinds, with what their Subject is.
const (
	UnknownName   Kind = iota + 1 // the name
	UnknownGiven                  // the name that is given a value from outside the configuration, but is not the spec's
	UnsetConstant                 // the constant that the configuration gives no value
	FailedAssert                  // its second argument, in TLA+
)

// Of sets the fault's kind and subject, and returns it.
func (e *Error) Of(kind Kind, subject string) *Error {
	e.Kind = kind
	e.Subject = subject
	return e
}

// NameCause is the Cause of the faults that come from a name's declaration being wrong or absent.
func NameCause(name string) string { return "name " + name }

// Errorf returns an error at a place.
func Errorf(at Span, format string, args ...any) *Error {
	return &Error{Span: at, Message: fmt.Sprintf(format, args...)}
}

// Error gives the place and the cause, then the source line with a caret under the column.
func (e *Error) Error() string {
	if e.Span.File == nil {
		return e.Message
	}
	const context = 120 // characters kept on each side of a very long line
	at := e.Span.Written()
	text := at.File.Text
	before := []rune(text[strings.LastIndexByte(text[:at.Start], '\n')+1 : at.Start])
	rest, _, _ := strings.Cut(text[at.Start:], "\n")
	after := []rune(strings.TrimRight(rest, "\r"))
	before, after = before[max(0, len(before)-context):], after[:min(len(after), context)]
	indent := strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, string(before))
	return fmt.Sprintf("%s: %s\n    %s%s\n    %s^", e.Span, e.Message, string(before), string(after), indent)
}
