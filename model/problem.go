package model

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/model/internal/config"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// Place is a stretch of a file. Lines and columns count from 1, columns in characters.
// In PlusCal it is a stretch of the algorithm. The zero Place is nowhere.
type Place struct {
	File      string `json:"file"`
	Line      int    `json:"line"`
	Column    int    `json:"column"`
	EndLine   int    `json:"end_line"`
	EndColumn int    `json:"end_column"` // of the last character
}

// String returns file:line:column.
func (p Place) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

func placeOf(span source.Span) Place {
	if span.File == nil {
		return Place{}
	}
	at := span.Written()
	p := Place{File: at.File.Path}
	p.Line, p.Column = at.Position()
	p.EndLine, p.EndColumn = at.Last().Position()
	return p
}

// Problem is one mistake in a spec or its configuration.
type Problem struct {
	Place   Place  `json:"place,omitzero"`
	Message string `json:"message"`
	// Kind and Subject spare those who treat some problems apart from reading the message.
	Kind    ProblemKind `json:"-"`
	Subject string      `json:"-"`
}

// ProblemKind is a sort of problem. It is zero for most.
type ProblemKind int

// The kinds, with what their Subject is.
const (
	UnknownName   = ProblemKind(source.UnknownName)   // the name
	UnknownGiven  = ProblemKind(source.UnknownGiven)  // the name in Source.Constants that is not the spec's
	UnsetConstant = ProblemKind(source.UnsetConstant) // the constant that the configuration gives no value
	FailedAssert  = ProblemKind(source.FailedAssert)  // its second argument, in TLA+
)

// Problems takes an error of Load, or a Result's Err, apart into its mistakes, in the
// order of the text. An error with no place is one Problem, and nil is none.
func Problems(err error) []Problem {
	faults := source.Faults(err)
	if err != nil && faults == nil {
		return []Problem{{Message: err.Error()}}
	}
	var problems []Problem
	for _, fault := range faults {
		problems = append(problems, Problem{Place: placeOf(fault.Span), Message: fault.Message, Kind: ProblemKind(fault.Kind), Subject: fault.Subject})
	}
	return problems
}

// IsSyntaxError reports whether Load's first mistake is in a file that cannot even be parsed.
func IsSyntaxError(err error) bool {
	faults := source.Faults(err)
	if len(faults) == 0 || faults[0].Span.File == nil {
		return false
	}
	file := faults[0].Span.File
	if strings.EqualFold(filepath.Ext(file.Path), ".tla") {
		_, err = syntax.Parse(file)
	} else {
		_, err = config.Parse(file, 0)
	}
	return err != nil
}
