package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
)

// codeStages run the library, cheapest first.
var codeStages = []verdict.Stage{verdict.StageCounterexamples, verdict.StageHistories, verdict.StageConformance}

// hearing is the judging of a change to one system.
type hearing struct {
	*trial
	*scope
	base, current *checker.Suite // current is nil if the change removes the system
	changed       []string       // the files that affect it

	workloadsAfter []checker.WorkloadSize // the scope's Workloads are those before the change

	// judge is the changed code with the base's driver. If the two do not fit, it is the change's own program.
	judge *program
	// narrowings are ways in which the changed spec may allow less. Only a repair accounts for them.
	narrowings []narrowing
}

func (t *trial) newHearing(system listed, current []listed) (h *hearing, err error) {
	h = &hearing{trial: t}
	if h.base, err = system.suite(t.before.root()); err != nil {
		return nil, fmt.Errorf("before the change: %w", err)
	}
	h.scope = newScope(system, h.base.Manifest, t.before.snapshot, t.after.snapshot)
	if i := slices.IndexFunc(current, func(other listed) bool { return other.Name == system.Name }); i >= 0 {
		h.workloadsAfter = current[i].Workloads
		if h.current, err = current[i].suite(t.after.root()); err != nil {
			return nil, fmt.Errorf("after the change: %w", err)
		}
	}
	return h, nil
}

// object records a way in which the change weakens its judge, or may.
func (h *hearing) object(result verdict.Result, name, format string, args ...any) {
	c := verdict.Check{System: h.Name, Stage: StageJudge, Name: name, Result: result, Cause: fmt.Sprintf(format, args...)}
	if !slices.ContainsFunc(slices.Concat(h.Breaks, h.Open), func(other verdict.Check) bool { return other.ID() == c.ID() }) {
		h.record(verdict.Check{}, c)
	}
}

func (h *hearing) hear(ctx context.Context) error {
	if h.current == nil {
		h.object(verdict.Fail, h.Name, "the system %s is removed", h.Name)
		return nil
	} else if len(h.manifest.Library) == 0 {
		return fmt.Errorf(`%s names no "library", so the code cannot be told from its judge`, h.Manifest)
	}
	h.compareManifests()
	h.compareWorkloads()
	if err := h.compareModels(ctx); err != nil {
		return err
	}
	before, after, judged, err := h.verifyAll(ctx)
	if err != nil {
		return err
	}
	h.compareRuns(before, after, judged)
	for _, c := range after {
		was, _ := before.find(c.ID())
		if c, err = h.confirm(ctx, was, c, judged); err != nil {
			return err
		}
		h.record(was, c)
	}
	// A check that the change removes still judges it.
	for _, c := range judged {
		if _, kept := after.find(c.ID()); !kept && c.Result == verdict.Fail {
			was, _ := before.find(c.ID())
			h.record(was, c)
		}
	}
	if slices.ContainsFunc(h.changed, h.isCode) {
		if err := h.unmask(ctx); err != nil {
			return err
		}
	}
	if h.evidence.about(h) {
		if err := h.weighEvidence(ctx); err != nil {
			return err
		}
	}
	h.weighNarrowings(judged)
	h.noteUnread()
	return nil
}

// verifyAll runs the checks before the change, after it, and on its code alone with the base's judge.
func (h *hearing) verifyAll(ctx context.Context) (before, after, judged results, err error) {
	old, changed := h.trial.before, h.trial.after
	h.say("%s: checking before the change", h.Name)
	if before, err = h.run(ctx, old.program, h.base, request{Out: "before"}); err != nil {
		return nil, nil, nil, err
	}
	code := slices.DeleteFunc(slices.Clone(h.changed), func(name string) bool { return !h.isCode(name) })
	h.say("%s: checking after the change", h.Name)
	if h.judge = changed.program; len(code) == len(h.changed) {
		after, err = h.run(ctx, changed.program, h.current, request{Out: "after", Stages: codeStages})
		models := slices.DeleteFunc(slices.Clone(before), func(c verdict.Check) bool { return c.Stage != verdict.StageModel })
		return before, append(models, after...), after, err
	}
	if after, err = h.run(ctx, changed.program, h.current, request{Out: "after"}); err != nil || len(code) == 0 {
		h.judge = old.program
		return before, after, before, err
	}

	h.say("%s: checking the changed code with the base's driver, specs and traces", h.Name)
	mixed, err := h.buildFrom(ctx, func(name string) snapshot {
		if slices.Contains(code, name) {
			return changed.snapshot
		}
		return old.snapshot
	})
	if err == nil {
		h.judge = mixed
	} else {
		h.object(verdict.Incomplete, "driver", "the base's driver does not build with the changed code, so only the change's own could judge it: %v", err)
	}
	judged, err = h.run(ctx, h.judge, h.base, request{Out: "judged", Stages: codeStages})
	return before, after, judged, err
}

// run verifies with a suite's files. A trace whose code runs only on the real back end is played there too.
func (h *hearing) run(ctx context.Context, p *program, files *checker.Suite, q request) (results, error) {
	q.System, q.Root = h.Name, files.Options.Tree.Dir
	checks, err := p.verify(ctx, q)
	q.Real, q.Only = true, nil
	for _, stored := range files.Manifest.StoredTraces() {
		id := verdict.Check{System: h.Name, Stage: verdict.StageCounterexamples, Name: stored.Name}.ID()
		if c, _ := checks.find(id); stored.Real && c.Result == verdict.Pass {
			q.Only = append(q.Only, id)
		}
	}
	if err != nil || len(q.Only) == 0 || h.Real || !h.HasReal {
		return checks, err
	}
	onReal, err := p.verify(ctx, q)
	for _, c := range onReal {
		checks[checks.index(c.ID())] = c
	}
	return checks, err
}

// confirm returns a check's result after the change, once the base's judge has had its say.
func (h *hearing) confirm(ctx context.Context, before, after verdict.Check, judged results) (verdict.Check, error) {
	second, known := judged.find(after.ID())
	switch {
	case after.Stage == verdict.StageModel:
		if before.Result != verdict.Fail || after.Result != verdict.Pass {
			return after, nil
		} else if h.hasObjection() {
			before.Notes = append(before.Notes, "it passes after the change, but the change weakens its judge")
			return before, nil
		}
		return h.confirmModel(ctx, before, after), ctx.Err()
	case known && second.Replay != nil && second.Replay.Result == verdict.Reproduced:
		return overruled(second, after), nil
	case after.Result != verdict.Pass || !known:
		return after, nil
	case second.Result == verdict.Pass && before.Result == verdict.Fail && after.Stage == verdict.StageHistories:
		return h.confirmSchedule(ctx, before, after)
	case second.Result == verdict.Pass:
		return after, nil
	case second.Stage == verdict.StageHistories || !h.changesModel():
		return overruled(second, after), nil
	}

	// Code that changes with its spec leaves the old spec. The old driver must then find it true to the new one.
	third, err := h.run(ctx, h.judge, h.current, request{Out: "crossed", Only: []string{after.ID()}})
	if crossed, _ := third.find(after.ID()); err != nil || crossed.Result == verdict.Pass {
		if note := h.Name + ": the code follows the changed spec, and not the base's"; !slices.Contains(h.Notes, note) {
			h.Notes = append(h.Notes, note)
		}
		return after, err
	}
	second.Result = verdict.Incomplete
	second.Notes = append(second.Notes, "it passes only with both the change's spec and the change's driver, so nothing from the base vouches for it")
	return second, nil
}

func overruled(second, after verdict.Check) verdict.Check {
	if after.Result == verdict.Pass {
		second.Notes = append(second.Notes, "it passes by the change's own driver, specs and traces, but not by the base's")
	}
	return second
}

func (h *hearing) hasObjection() bool {
	return slices.ContainsFunc(h.Breaks, func(c verdict.Check) bool { return c.System == h.Name && c.Stage == StageJudge })
}

// confirmSchedule keeps luck from passing for a fix: the plan that failed must now pass many times.
func (h *hearing) confirmSchedule(ctx context.Context, before, after verdict.Check) (verdict.Check, error) {
	i := slices.IndexFunc(before.Saved, func(name string) bool { return filepath.Base(name) == "schedule.json" })
	if i < 0 {
		return after, nil // a crash leaves none
	}
	data, readErr := os.ReadFile(before.Saved[i])
	schedule, err := checker.ReadSchedule(data)
	if err = errors.Join(readErr, err); err != nil {
		return after, err
	}
	replay, err := h.judge.replay(ctx, request{System: h.Name, Root: h.trial.before.root(), Schedule: schedule})
	if err == nil && replay.Result != verdict.Conforms {
		after.Result, after.Cause, after.Saved = replay.Result.Result(), replay.Cause, before.Saved
	}
	return after, err
}

func (h *hearing) changesModel() bool { return slices.ContainsFunc(h.changed, h.isModel) }
