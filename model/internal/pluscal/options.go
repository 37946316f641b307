package pluscal

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// options are what a file asks for with a statement such as "PlusCal options (wf, label)".
type options struct {
	fairness    string // "wf", "sf", "wfNext", "nof" or ""
	termination bool
	addLabels   bool
	labelRoot   string
	lineWidth   int
	// keepPC is set for versions of the language that never left pc out.
	keepPC        bool
	noTerminating bool
	// inlineTerminating writes the action Terminating into Next, as older translators did. No file can ask for it.
	inlineTerminating bool
}

var optionsStatement = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`PlusCal\s+options\s*\(([^)]*)\)`)
})

// defaultOptions hold where a file has no statement.
var defaultOptions = options{labelRoot: "Lbl_", lineWidth: 78}

// options reads the statements in a module's comments and outside all modules, which must agree.
// One that does not start its line is prose. The notes tell of options that a reader may not expect, or expect in vain.
func (s *section) options() (o options, notes []string) {
	statements, quoted := findOptions(slices.Concat(s.Comments, s.outside))
	o = defaultOptions
	for i, list := range statements {
		stated := readOptions(list)
		if i > 0 && stated != o {
			fail(list, "these PlusCal options are not those at line %d: keep one statement", lineOf(statements[0]))
		}
		o = stated
	}
	if len(statements) > 0 && !holds(s.Span, statements[0]) {
		notes = append(notes, fmt.Sprintf("%s: the PlusCal options (%s) are in force, from outside the module", statements[0], statements[0].Text()))
	}
	for _, list := range quoted {
		if stated, err := tryOptions(list); err == nil && stated != o {
			return o, append(notes, fmt.Sprintf("%s: the PlusCal options (%s) are ignored, since the statement does not start its line", list, list.Text()))
		}
	}
	return o, notes
}

// findOptions returns the lists of options in some texts: those of statements, and those in the middle of a line.
func findOptions(texts []source.Span) (statements, quoted []source.Span) {
	for _, within := range texts {
		for _, match := range optionsStatement().FindAllStringSubmatchIndex(within.Text(), -1) {
			list := part(within, match[2], match[3])
			if startsLine(within.Text(), match[0]) {
				statements = append(statements, list)
			} else {
				quoted = append(quoted, list)
			}
		}
	}
	return statements, quoted
}

func tryOptions(list source.Span) (o options, err error) {
	defer syntax.Catch(&err)
	return readOptions(list), nil
}

func readOptions(at source.Span) options {
	o := defaultOptions
	words := strings.Fields(strings.ReplaceAll(at.Text(), ",", " "))
	for i := 0; i < len(words); i++ {
		switch name := strings.TrimPrefix(words[i], "-"); name {
		case "wf", "sf", "wfNext", "nof":
			if o.fairness != "" && o.fairness != name {
				fail(at, "the PlusCal options %s and %s contradict each other", o.fairness, name)
			}
			o.fairness = name
		case "termination":
			o.termination = true
		case "label", "reportLabels":
			o.addLabels = true
		case "noDoneDisjunct":
			o.noTerminating = true
		case "nocfg", "unixEOL": // no configuration is ever written, and lines end as the file's do
		case "labelRoot", "lineWidth", "version":
			i++
			if i == len(words) || !o.set(name, words[i]) {
				fail(at, "the PlusCal option %s needs a value, as in: labelRoot L, lineWidth 80, version 1.5", name)
			}
		default:
			fail(at, "the PlusCal option %s is not supported", name)
		}
	}
	return o
}

// set gives an option its value, and reports whether that is a valid one.
func (o *options) set(name, value string) bool {
	switch name {
	case "labelRoot":
		o.labelRoot = value
		return regexp.MustCompile(`^\w*[A-Za-z]\w*$`).MatchString(value)
	case "lineWidth":
		width, err := strconv.Atoi(value)
		o.lineWidth = width
		return err == nil && width > 0
	default:
		version, err := strconv.ParseFloat(value, 64)
		o.keepPC = version < 1.5
		return err == nil
	}
}

func span(file *source.File, start, end int) source.Span {
	return source.Span{File: file, Start: int32(start), End: int32(end)}
}
