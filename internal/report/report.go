// Package report writes results for people and for CI: one self-contained HTML page,
// JUnit XML, a Markdown summary, and the JSON from which shards are merged.
package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
)

// Report is the results of one or more commands. Fill in whichever parts apply.
type Report struct {
	Commands   []string    `json:"commands,omitempty"` // the command lines that gave these results
	Checks     []Check     `json:"checks,omitempty"`
	AlsoPassed int         `json:"also_passed,omitempty"` // checks that passed, and are not listed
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
	Saved    []string       `json:"saved,omitempty"`  // the files of a failure
	Trace    string         `json:"trace,omitempty"`  // the ID of its trace
	Duration time.Duration  `json:"nanoseconds,omitempty"`
	// SumsUp says that it is the verdict on other checks, so it is left out of the totals.
	SumsUp bool `json:"sums_up,omitempty"`
}

// Safeguard is a row of the audit table. It counts as a check, so it needs no Check beside it.
// The rows for its other claims follow it, named SAFEGUARD.PROPERTY, and count with it.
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
	Repeat   string         `json:"repeat,omitempty"`

	// The IDs of the two replays.
	TraceWithout string `json:"trace_without,omitempty"`
	TraceWith    string `json:"trace_with,omitempty"`
}

// Add appends everything in other, except traces that r has: an audit plays those that a verification does.
func (r *Report) Add(other *Report) {
	r.Commands = append(r.Commands, other.Commands...)
	r.Checks = append(r.Checks, other.Checks...)
	r.AlsoPassed += other.AlsoPassed
	r.Safeguards = append(r.Safeguards, other.Safeguards...)
	r.Coverage = append(r.Coverage, other.Coverage...)
	for _, trace := range other.Traces {
		r.AddTrace(trace)
	}
}

// AddTrace adds a trace unless r has it, and returns its ID.
func (r *Report) AddTrace(t Trace) string {
	if t.ID == "" {
		t.ID = t.digest()
	}
	if !slices.ContainsFunc(r.Traces, func(other Trace) bool { return other.ID == t.ID }) {
		r.Traces = append(r.Traces, t)
	}
	return t.ID
}

// MadeBy notes the command that gave r. It also repeats whatever has no command of its own.
func (r *Report) MadeBy(command string) {
	r.Commands = append(r.Commands, command)
	r.repeatBy(command)
}

func (r *Report) repeatBy(command string) {
	for i, c := range r.Checks {
		if c.Result != verdict.Pass {
			r.Checks[i].Repeat = cmp.Or(c.Repeat, command)
		}
	}
	for i, s := range r.Safeguards {
		if s.Result != verdict.Pass {
			r.Safeguards[i].Repeat = cmp.Or(s.Repeat, command)
		}
	}
	for i, t := range r.Traces {
		r.Traces[i].Repeat = cmp.Or(t.Repeat, command)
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

// allChecks returns the checks, and each safeguard as one.
func (r *Report) allChecks() []Check {
	var audited []Check
	for _, s := range r.Safeguards {
		claim := s.check()
		name, _, isFurtherClaim := strings.Cut(s.Name, ".")
		last := len(audited) - 1
		if !isFurtherClaim || last < 0 || audited[last].Name != name {
			audited = append(audited, claim)
			continue
		}
		whole := &audited[last]
		whole.Result = whole.Result.And(claim.Result)
		whole.Detail = lines(whole.Detail, claim.Detail)
		whole.Trace = cmp.Or(whole.Trace, claim.Trace)
	}
	return slices.Concat(r.Checks, audited)
}

// check has the replay that went wrong, if one did.
func (s Safeguard) check() Check {
	detail := lines(s.Property+": "+s.Without+" without it, "+s.With+" with it", s.Detail)
	c := Check{System: s.System, Stage: verdict.StageAudit, Name: s.Name, Result: s.Result, Detail: detail, Repeat: s.Repeat}
	if s.Without != string(verdict.Reproduced) {
		c.Trace = s.TraceWithout
	} else if s.With != string(verdict.Prevented) {
		c.Trace = s.TraceWith
	}
	return c
}

// text is all that a check has to say, ending with the command that repeats it.
func (c Check) text() string { return lines(c.Detail, lines(c.Saved...), c.Repeat) }

// totals counts as the commands do.
func (r *Report) totals() counts {
	total := count(lists.Where(r.allChecks(), func(c Check) bool { return !c.SumsUp }))
	total.Passed += r.AlsoPassed
	return total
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
