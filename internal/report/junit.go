package report

import (
	"encoding/xml"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/lists"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string         `xml:"message,attr"`
	Type    verdict.Result `xml:"type,attr"`
	Text    string         `xml:",chardata"`
}

func (r *Report) junit() ([]byte, error) {
	checks := r.allChecks()
	if len(checks) == 0 {
		checks = []Check{{System: "lockstep", Stage: verdict.StageReport, Name: "nothing was checked", Result: verdict.Incomplete}}
	}
	document := struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}{junitCounts: countForJUnit(checks)}
	for _, system := range namesIn(checks, func(c Check) string { return c.System }) {
		own := lists.Where(checks, func(c Check) bool { return c.System == system })
		suite := junitSuite{Name: system, junitCounts: countForJUnit(own)}
		for _, check := range own {
			suite.Cases = append(suite.Cases, newJUnitCase(check))
		}
		document.Suites = append(document.Suites, suite)
	}
	data, err := xml.MarshalIndent(document, "", "  ")
	return slices.Concat([]byte(xml.Header), data, []byte("\n")), err
}

func countForJUnit(checks []Check) junitCounts {
	c := count(checks)
	return junitCounts{Tests: len(checks), Failures: c.Failed, Errors: c.Incomplete}
}

func newJUnitCase(check Check) junitCase {
	c := junitCase{Class: check.System + "." + string(check.Stage), Name: check.Name, Time: strconv.FormatFloat(check.Duration.Seconds(), 'f', 3, 64)}
	firstLine, _, _ := strings.Cut(check.Detail, "\n")
	problem := &junitProblem{Message: clip.Printable(firstLine), Type: check.Result, Text: clip.Printable(check.text())}
	switch check.Result {
	case verdict.Pass:
	case verdict.Incomplete:
		c.Error = problem // not "skipped", which CI systems show as green
	default:
		c.Failure = problem
	}
	return c
}

// namesIn returns the names in items, in the order in which they first appear.
func namesIn[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		if n := name(item); !slices.Contains(names, n) {
			names = append(names, n)
		}
	}
	return names
}
