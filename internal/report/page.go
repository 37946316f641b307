package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/theme"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/diagram.js
	diagramJS string
	//go:embed page/values.js
	valuesJS string
	//go:embed page/page.js
	pageJS string
)

func (r *Report) page() ([]byte, error) {
	links := r.links()
	problems := r.problems()
	card := func(c Check) string { return cardName(c, problems) }
	layout, err := template.New("page").Funcs(template.FuncMap{
		"round":     func(d time.Duration) time.Duration { return d.Round(time.Millisecond) },
		"link":      func(id string) *link { return links[id] },
		"anchor":    anchor,
		"cardLink":  func(c Check) string { return "#at=" + escape(card(c)) },
		"card":      card,
		"printable": clip.Printable,
		"brief":     func(c Check) string { return verdict.Check{Cause: c.Detail}.BriefCause() },
		"number":    plural.Number,
		"view":      viewOf,
	}).Parse(pageHTML)
	if err != nil {
		return nil, err
	}
	script := strings.ReplaceAll(`"use strict";`+diagramJS+valuesJS+pageJS, "\r", "") // a browser hashes the script without them
	hash := sha256.Sum256([]byte(script))
	var out bytes.Buffer
	err = layout.Execute(&out, struct {
		*Report
		Counts     counts
		Problems   []Check
		Opening    string
		Tables     []coverageTable
		Style      template.CSS
		Script     template.JS
		ScriptHash string
	}{
		Report:     r,
		Counts:     r.totals(),
		Problems:   problems,
		Opening:    r.openingTrace(),
		Tables:     r.coverageTables(),
		Style:      template.CSS(theme.CSS + pageCSS),
		Script:     template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	})
	return out.Bytes(), err
}

// problems returns the checks that did not pass, in the terminal's order: failures first, and of those the shortest traces.
func (r *Report) problems() []Check {
	lengths := map[string]int{}
	for _, t := range r.Traces {
		lengths[t.ID] = t.length()
	}
	rank := func(c Check) int {
		length, hasTrace := lengths[c.Trace]
		switch {
		case c.Result == verdict.Incomplete:
			return math.MaxInt
		case !hasTrace:
			return math.MaxInt - 1
		}
		return length
	}
	problems := lists.Where(r.allChecks(), func(c Check) bool { return c.Result != verdict.Pass })
	slices.SortStableFunc(problems, func(a, b Check) int { return cmp.Compare(rank(a), rank(b)) })
	return problems
}

// length is how many steps it takes to show a failure: all those of a counterexample, or else those up to the last that is wrong.
func (t *Trace) length() int {
	isReproduced := t.Result == string(verdict.Reproduced)
	for _, step := range slices.Backward(t.Steps) {
		switch {
		case step.Afterwards:
		case isReproduced:
			return step.Number + t.Later
		case step.Mark == MarkWrong:
			return step.Number
		}
	}
	return t.keyStep().Number
}

// openingTrace returns the ID of the trace to show when the address names none.
func (r *Report) openingTrace() string {
	if problem, found := lists.Find(r.problems(), func(c Check) bool { return c.Trace != "" }); found {
		return problem.Trace
	}
	if len(r.Traces) == 0 {
		return ""
	}
	return r.Traces[0].ID
}

// link leads to a trace's key step.
type link struct {
	Name string // of the trace in the page's address, which no other has
	Href string
	Step string // such as "step 3" or "line 7"
}

// links returns one for each trace, by ID.
func (r *Report) links() map[string]*link {
	namesakes := map[string]int{}
	for _, t := range r.Traces {
		namesakes[t.System+"/"+t.Name]++
	}
	links := map[string]*link{}
	for _, t := range r.Traces {
		name := t.System + "/" + t.Name
		if namesakes[name] > 1 {
			name += "~" + t.ID
		}
		key := t.keyStep()
		number := strconv.Itoa(key.Number)
		links[t.ID] = &link{Name: name, Href: "#trace=" + escape(name) + "&step=" + number, Step: "step " + number}
		if key.Afterwards {
			links[t.ID].Step = "its end"
		} else if key.Label != "" {
			links[t.ID].Step = key.Label
		}
	}
	return links
}

// cardName names a check's card in the page's address. Shards may run one check with other seeds, and fail in other ways.
func cardName(c Check, problems []Check) string {
	namesakes := lists.Where(problems, func(other Check) bool { return other.Name == c.Name && anchor(other) == anchor(c) })
	place := slices.IndexFunc(namesakes, func(other Check) bool { return other.text() == c.text() && other.Trace == c.Trace })
	if place < 1 {
		return anchor(c)
	}
	return anchor(c) + "~" + strconv.Itoa(place+1)
}

func anchor(c Check) string {
	return verdict.Check{System: c.System, Stage: c.Stage, Name: c.Name}.ID()
}

func escape(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "%2F", "/") }
