package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
)

// ChangeOptions names a change: a patch to the working tree, or a revision.
type ChangeOptions struct {
	Patch string // a file of `git diff` output, with paths from the module's root
	// Rev is judged from its merge base with Base. The default is HEAD or, if HEAD has Rev already, the main branch.
	Rev, Base string
	// Trace is the file of a counterexample or a saved schedule that shows the bug which the change should fix.
	Trace string
	// Config is the configuration that a Trace from another tool came from.
	Config string
}

// Verdict is the outcome of [Change]. It passes only if Breaks and Open are empty.
type Verdict struct {
	Result  verdict.Result `json:"result"`
	Checked []string       `json:"systems"`
	Checks  int            `json:"checks"` // how many pass after the change
	// Fixes failed before and pass after, by the base's judge too. Each shows how it failed.
	Fixes []verdict.Check `json:"fixes"`
	// Breaks fail after and did not before. Those of [StageJudge] are ways in which the change weakens its judge.
	Breaks []verdict.Check `json:"breaks"`
	// Open has what fails both before and after, and what could not be decided.
	Open  []verdict.Check `json:"open"`
	Notes []string        `json:"notes,omitempty"`
}

// The stages of findings that are no check of a verification.
const (
	StageJudge verdict.Stage = "judge"
	StageTrace verdict.Stage = "trace"
)

// side is the module before or after the change, and its program.
type side struct {
	snapshot
	*program
}

func (s side) root() string { return s.snapshot.dir }

// trial is the judging of one change.
type trial struct {
	*workspace
	*Verdict
	before, after side
	changed       []string
	evidence      *evidence
}

// Change checks the systems that a change affects, before and after it. The
// changed code also faces the base's drivers, traces and properties, so a change
// cannot choose its own judge. An error is bad input, unless it wraps [checker.ErrIncomplete].
func Change(ctx context.Context, target Target, o ChangeOptions) (*Verdict, error) {
	if (o.Patch == "") == (o.Rev == "") {
		return nil, errors.New("name either a patch or a revision")
	}
	w, err := target.open(ctx)
	if err != nil {
		return nil, err
	}
	defer w.close()
	// Confirming a fix needs the saved failure, whether or not the caller wants it.
	w.Out = cmp.Or(w.Out, filepath.Join(w.scratch, "out"))
	t := &trial{workspace: w, Verdict: &Verdict{Result: verdict.Pass, Fixes: []verdict.Check{}, Breaks: []verdict.Check{}, Open: []verdict.Check{}}}
	if t.evidence, err = readEvidence(o); err != nil {
		return nil, err
	}
	if err := t.prepare(ctx, o); err != nil {
		return nil, err
	}
	if err := t.judgeAll(ctx); err != nil {
		return nil, err
	}
	for _, c := range slices.Concat(t.Breaks, t.Open) {
		t.Result = t.Result.And(c.Result)
	}
	for _, checks := range [][]verdict.Check{t.Fixes, t.Breaks, t.Open} {
		for i := range checks {
			if target.Out == "" {
				checks[i].Saved = nil
			}
			for k, name := range checks[i].Saved {
				checks[i].Saved[k] = nearby(name)
			}
		}
	}
	return t.Verdict, nil
}

func (t *trial) prepare(ctx context.Context, o ChangeOptions) (err error) {
	if t.before.snapshot, t.after.snapshot, err = t.sides(ctx, o); err != nil {
		return err
	}
	if t.changed = t.after.changedFrom(t.before.snapshot); len(t.changed) == 0 {
		return errors.New("the change leaves the module as it is")
	}
	t.say("building before and after a change to %s", abridged(t.changed))
	if t.before.program, err = t.buildFrom(ctx, func(string) snapshot { return t.before.snapshot }); err != nil {
		return fmt.Errorf("before the change: %w", err)
	}
	if t.after.program, err = t.buildFrom(ctx, func(string) snapshot { return t.after.snapshot }); err != nil {
		return fmt.Errorf("after the change: %w", err)
	}
	return nil
}

func (t *trial) buildFrom(ctx context.Context, source func(name string) snapshot) (*program, error) {
	replace, err := t.overlay(source, t.before.snapshot, t.after.snapshot)
	if err != nil {
		return nil, err
	}
	p, err := t.build(ctx, replace)
	if err == nil {
		p.source = source
	}
	return p, err
}

func (t *trial) judgeAll(ctx context.Context) error {
	old, err := t.before.systems(ctx, t.before.root())
	if err != nil {
		return fmt.Errorf("before the change: %w", err)
	}
	current, err := t.after.systems(ctx, t.after.root())
	if err != nil {
		return fmt.Errorf("after the change: %w", err)
	}
	if _, err := pick(slices.Concat(old, current), t.Systems); err != nil {
		return err
	}
	var hearings []*hearing
	var scopes []*scope
	for _, system := range old {
		h, err := t.newHearing(system, current)
		if err != nil {
			return err
		}
		hearings, scopes = append(hearings, h), append(scopes, h.scope)
	}
	if err := t.evidence.identify(ctx, hearings); err != nil {
		return err
	}

	// Prose changes no check. If there is nothing else, every system is checked rather than none.
	telling := slices.DeleteFunc(slices.Clone(t.changed), func(name string) bool { return path.Ext(name) == ".md" })
	for _, h := range hearings {
		h.changed = slices.DeleteFunc(slices.Clone(telling), func(name string) bool { return !h.affects(name, scopes) })
		affected := len(h.changed) > 0 || len(telling) == 0
		switch named := slices.Contains(t.Systems, h.Name); {
		case named || t.evidence.about(h) || affected && len(t.Systems) == 0:
			t.Checked = append(t.Checked, h.Name)
			if err := h.hear(ctx); err != nil {
				return fmt.Errorf("%s: %w", h.Name, err)
			}
		case affected:
			t.Notes = append(t.Notes, h.Name+" may be affected too, but was not named, so it was not checked")
		}
	}
	for _, system := range current {
		isNew := !slices.ContainsFunc(old, func(other listed) bool { return other.Name == system.Name })
		if isNew && (len(t.Systems) == 0 || slices.Contains(t.Systems, system.Name)) {
			if err := t.judgeNew(ctx, system); err != nil {
				return fmt.Errorf("%s: %w", system.Name, err)
			}
		}
	}
	return nil
}

func (t *trial) judgeNew(ctx context.Context, system listed) error {
	t.Checked, t.Notes = append(t.Checked, system.Name), append(t.Notes, system.Name+" is new, so it has only its own checks")
	checks, err := t.after.verify(ctx, request{System: system.Name, Root: t.after.root(), Out: "after"})
	for _, c := range checks {
		t.record(verdict.Check{}, c)
	}
	return err
}

// record files a check's result after the change, given the one before, if any.
func (t *trial) record(before, after verdict.Check) {
	switch {
	case after.Result == verdict.Pass:
		if t.Checks++; before.Result == verdict.Fail {
			before.Result, before.Summary = verdict.Pass, after.Summary
			t.Fixes = append(t.Fixes, before)
		}
	case after.Result == verdict.Fail && before.Result != verdict.Fail:
		t.Breaks = append(t.Breaks, after)
	case after.Result == verdict.Fail:
		after.Notes = append(after.Notes, "it failed before the change too")
		fallthrough
	default:
		t.Open = append(t.Open, after)
	}
}

func abridged(names []string) string {
	const shown = 4
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown-1], ", "), len(names)-shown+1)
	}
	return strings.Join(names, ", ")
}
