// Package report writes results for people and for CI: one self-contained HTML page,
// JUnit XML, a Markdown summary, and the JSON from which shards are merged.
package report

import (
	"reflect"
	"slices"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
)

// Report is the results of one or more commands. Fill in whichever parts apply.
type Report struct {
	Commands   []string    `json:"commands,omitempty"` // the command lines that gave these results
	Checks     []Check     `json:"checks,omitempty"`
	Safeguards []Safeguard `json:"safeguards,omitempty"`
	Coverage   []Coverage  `json:"coverage,omitempty"`
	Traces     []Trace     `json:"traces,omitempty"`
}

// Check is one thing that passed or did not.
type Check struct {
	System   string         `json:"system"`
	Stage    verdict.Stage  `json:"stage"`
	Name     string         `json:"name"`
	Result   verdict.Result `json:"result"`
	Detail   string         `json:"detail,omitempty"` // what was covered, or the cause of a failure
	Repeat   string         `json:"repeat,omitempty"` // a command that repeats only this check
	Duration time.Duration  `json:"nanoseconds,omitempty"`
}

// Safeguard is a row of the audit table. It counts as a check, so it needs no Check beside it.
type Safeguard struct {
	System   string         `json:"system"`
	Name     string         `json:"name"`
	Origin   string         `json:"origin,omitempty"`
	Property string         `json:"property"`
	Maskers  []string       `json:"maskers,omitempty"`
	Without  string         `json:"without"` // the replay's result with the safeguard taken out
	With     string         `json:"with"`
	Result   verdict.Result `json:"result"`
	Detail   string         `json:"detail,omitempty"`
}

// Coverage says how often an action was taken. Rows with the same names add up.
type Coverage struct {
	System string `json:"system"`
	Source string `json:"source"` // the column: "model", "conformance", "log", ...
	Action string `json:"action"`
	Steps  int    `json:"steps"`
}

// Add appends everything in other, except traces that r has: an audit plays those that a verification does.
func (r *Report) Add(other *Report) {
	r.Commands = append(r.Commands, other.Commands...)
	r.Checks = append(r.Checks, other.Checks...)
	r.Safeguards = append(r.Safeguards, other.Safeguards...)
	r.Coverage = append(r.Coverage, other.Coverage...)
	for _, trace := range other.Traces {
		if !slices.ContainsFunc(r.Traces, func(t Trace) bool { return reflect.DeepEqual(t, trace) }) {
			r.Traces = append(r.Traces, trace)
		}
	}
}

// Result is the worst result in r. A report that checked nothing is Incomplete.
func (r *Report) Result() verdict.Result {
	counts := count(r.allChecks())
	switch {
	case counts.Failed > 0:
		return verdict.Fail
	case counts.Incomplete > 0 || counts.Passed == 0:
		return verdict.Incomplete
	default:
		return verdict.Pass
	}
}

// allChecks returns the checks, and the audit's rows as checks.
func (r *Report) allChecks() []Check {
	checks := slices.Clone(r.Checks)
	for _, s := range r.Safeguards {
		detail := s.Property + ": " + s.Without + " without it, " + s.With + " with it"
		if s.Detail != "" {
			detail += "\n" + s.Detail
		}
		checks = append(checks, Check{System: s.System, Stage: verdict.StageAudit, Name: s.Name, Result: s.Result, Detail: detail})
	}
	return checks
}

type counts struct{ Passed, Failed, Incomplete int }

// count takes a result that it does not know, as a stored report may have, for a failure.
func count(checks []Check) (c counts) {
	for _, check := range checks {
		switch check.Result {
		case verdict.Pass:
			c.Passed++
		case verdict.Incomplete:
			c.Incomplete++
		default:
			c.Failed++
		}
	}
	return c
}
