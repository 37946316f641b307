package pluscal

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/source"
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

func readOptions(in source.Span) options {
	o := options{labelRoot: "Lbl_", lineWidth: 78}
	match := optionsStatement().FindStringSubmatchIndex(in.Text())
	if match == nil {
		return o
	}
	at := span(in.File, int(in.Start)+match[2], int(in.Start)+match[3])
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
