package search

import (
	"iter"
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
)

// With Options.Continue, a violation is noted and the search goes on. Each chunk notes its own, and
// they are gathered in the order of the chunks after each phase. So the first violation of each
// formula is the one that a single worker would meet, and its trace is a shortest one.

// keptViolation is the first violation of one formula, or the first deadlock.
type keptViolation struct {
	*failure
	outcome *Outcome // nil until it is described
}

// judge returns the first of the checks that does not hold. If the search
// goes on after a violation, it notes all that do not hold, and returns nil.
func (w *worker) judge(c *chunk, place *failure, checks []*eval.Formula) *eval.Formula {
	check := w.firstBroken(checks)
	if check == nil || !w.searcher.options.Continue {
		return check
	}
	w.noteFrom(check, checks, c, place)
	return nil
}

// noteFrom notes a check that does not hold, and the later ones that do not.
func (w *worker) noteFrom(check *eval.Formula, checks []*eval.Formula, c *chunk, place *failure) {
	for broken := range w.brokenFrom(check, checks) {
		c.note(w.broken(broken), place)
	}
}

// brokenFrom yields a check that does not hold, and the later ones that do not.
func (w *worker) brokenFrom(check *eval.Formula, checks []*eval.Formula) iter.Seq[*eval.Formula] {
	return func(yield func(*eval.Formula) bool) {
		for check != nil && yield(check) {
			checks = checks[slices.Index(checks, check)+1:]
			check = w.firstBroken(checks)
		}
	}
}

// stopsAtDeadlock reports whether a deadlock at a place ends the search, and otherwise notes it.
func (w *worker) stopsAtDeadlock(c *chunk, place *failure) bool {
	if w.searcher.options.Continue {
		c.note(&failure{verdict: Deadlock}, place)
		return false
	}
	place.verdict = Deadlock
	return true
}

func (c *chunk) note(f, place *failure) {
	if !slices.ContainsFunc(c.noted, f.repeats) {
		f.last = place.last
		f.beyond = slices.Clone(place.beyond)
		c.noted = append(c.noted, f)
	}
}

func (f *failure) repeats(other *failure) bool {
	return f.verdict == other.verdict && f.violated == other.violated
}

// gather keeps the violations that the chunks have noted in a phase.
func (s *searcher) gather(chunks []*chunk) {
	for _, c := range chunks {
		for _, f := range c.noted {
			s.keep(f)
		}
		c.noted = nil
	}
}

func (s *searcher) hasFound(f *failure) bool {
	return slices.ContainsFunc(s.findings, func(known keptViolation) bool { return f.repeats(known.failure) })
}

// keep adds a violation, unless its formula has one.
func (s *searcher) keep(f *failure) {
	if s.hasFound(f) {
		return
	}
	s.findings = append(s.findings, keptViolation{failure: f})
	// Naming a trace's steps takes them again. That cannot be done once a limit has
	// halted the run, but must wait if it would change the registers under the search.
	if !s.plan.Serial {
		s.describeFindings()
	}
}

func (s *searcher) describeFindings() {
	output := s.run.Output
	for i := range s.findings {
		found := &s.findings[i]
		if found.outcome == nil {
			found.outcome = &Outcome{}
			s.describe(found.failure, found.outcome)
		}
	}
	s.run.Output = output
}

// leadWithFindings makes the first violation the result, whatever ended the search after it.
func (s *searcher) leadWithFindings(outcome *Outcome) {
	if len(s.findings) == 0 {
		return
	}
	s.describeFindings()
	var all []Finding
	for _, found := range s.findings {
		all = append(all, found.outcome.Finding)
		outcome.addNotes(found.outcome.Notes)
	}
	if outcome.Verdict != OK {
		all = append(all, outcome.Finding)
	} else if s.doubt != nil {
		all = append(all, Finding{Verdict: Incomplete, Err: s.doubt})
	}
	outcome.Finding = all[0]
	outcome.Further = all[1:]
}
