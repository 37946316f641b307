package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// evidence is a trace or a schedule that is meant to show a bug.
type evidence struct {
	name, config string
	data         []byte

	system   string
	schedule *checker.Schedule
	file     *itf.File
}

func readEvidence(o ChangeOptions) (*evidence, error) {
	if o.Trace == "" {
		return nil, nil
	}
	e := &evidence{name: o.Trace, config: o.Config}
	if filepath.Base(e.name) == "history.jsonl" {
		e.name = filepath.Join(filepath.Dir(e.name), "schedule.json") // a record cannot be run, but the plan saved beside it can
	}
	var err error
	if e.data, err = os.ReadFile(e.name); err != nil {
		return nil, err
	}
	if e.schedule, err = checker.ReadSchedule(e.data); err != nil {
		return nil, fmt.Errorf("%s: %w", e.name, err)
	}
	return e, nil
}

func (e *evidence) about(h *hearing) bool { return e != nil && e.system == h.Name }

// identify finds the evidence's system, by the base's specs or else by the change's.
func (e *evidence) identify(ctx context.Context, hearings []*hearing) error {
	if e == nil {
		return nil
	}
	if e.schedule != nil {
		if e.system = e.schedule.System; !slices.ContainsFunc(hearings, e.about) {
			return fmt.Errorf("%s: it is a schedule of %s, which is no system here", e.name, e.system)
		}
		return nil
	}
	var old, current []*checker.Suite
	for _, h := range hearings {
		old, current = append(old, h.base), append(current, cmp.Or(h.current, h.base))
	}
	s, file, err := checker.Identify(ctx, old, e.data, checker.Hints{Config: e.config})
	if err != nil || file.Property == "" {
		if other, found, otherErr := checker.Identify(ctx, current, e.data, checker.Hints{Config: e.config}); otherErr == nil {
			s, file, err = other, found, nil
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	e.system, e.file, e.data = s.System.Name, file, itf.Marshal(file)
	return nil
}

// weighEvidence counts the evidence as a fix only if the code shows it before the change, and not after.
func (h *hearing) weighEvidence(ctx context.Context) error {
	e := h.evidence
	h.say("%s: replaying %s before and after the change", h.Name, e.name)
	before, files, err := h.showBefore(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	check := func(r *verdict.Replay, result verdict.Result) verdict.Check {
		return verdict.Check{System: h.Name, Stage: StageTrace, Name: filepath.Base(e.name), Result: result, Summary: string(r.Result), Cause: r.Cause, Notes: r.Notes, Replay: r}
	}
	// A saved divergence breaks no property, and a saved schedule may end in a crash.
	if shown := before.Result == verdict.Reproduced || before.Result == verdict.Diverged && (e.file == nil || e.file.Property == ""); !shown {
		c := check(before, verdict.Incomplete)
		c.Cause = fmt.Sprintf("there is no evidence: before the change the result is %s, not reproduced\n%s", before.Result, before.Cause)
		h.record(verdict.Check{}, c)
		return nil
	}
	after, err := h.showAfter(ctx, files)
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	h.record(check(before, verdict.Fail), check(after, after.Result.Result()))
	return nil
}

func (h *hearing) play(ctx context.Context, p *program, files *checker.Suite, trace *itf.File) (*verdict.Replay, error) {
	q := request{System: h.Name, Root: files.Options.Tree.Dir}
	if trace != nil && len(trace.Maskers) > 0 {
		return h.playWithoutMaskers(ctx, p, files, trace)
	} else if trace != nil {
		q.Trace, q.Real = itf.Marshal(trace), needsServer(files.Manifest, trace)
	} else {
		q.Schedule = h.evidence.schedule
	}
	return p.replay(ctx, q)
}

// showBefore plays the evidence on the old code, and returns the files that it fits: the base's, or else
// the change's, which may add the property or the safeguard that it is about.
func (h *hearing) showBefore(ctx context.Context) (*verdict.Replay, *checker.Suite, error) {
	old := h.trial.before.program
	r, err := h.play(ctx, old, h.base, h.evidence.file)
	if err == nil || h.evidence.file == nil || ctx.Err() != nil || errors.Is(err, checker.ErrIncomplete) {
		return r, h.base, err
	}
	r, err = h.play(ctx, old, h.current, h.evidence.file)
	return r, h.current, err
}

func (h *hearing) showAfter(ctx context.Context, files *checker.Suite) (*verdict.Replay, error) {
	file := h.evidence.file
	r, err := h.play(ctx, h.judge, files, file)
	if err != nil || r.Result.Result() == verdict.Pass || r.Result == verdict.Reproduced || file == nil || files != h.base || !h.changesModel() {
		return r, err
	}
	// The code has left the old spec, which may have had the bug too. It must do what the new one makes of the same steps.
	if r, err := h.play(ctx, h.judge, h.current, file); err == nil {
		return r, nil
	}
	m, err := h.current.Load(checker.Setup{Spec: file.Spec, Config: file.Config})
	if err != nil {
		return nil, err
	}
	steps, err := retrace(ctx, m, file.Trace)
	if err != nil {
		return nil, err
	}
	if r, err = h.play(ctx, h.judge, h.current, &itf.File{Meta: itf.Meta{System: h.Name, Spec: file.Spec, Config: file.Config}, Trace: steps}); err != nil || r.Result != verdict.Conforms || file.Property == "" {
		return r, err
	}
	switch other, err := h.current.Counterexample(ctx, checker.Setup{Spec: file.Spec, Config: file.Config}, file.Property); {
	case err != nil:
		r.Result, r.Cause = verdict.Undecided, err.Error()
	case other != nil:
		r = checker.Describe(other.Trace)
		r.Result, r.Cause = verdict.Diverged, fmt.Sprintf("the changed spec breaks %s another way", file.Property)
	default:
		r.Result = verdict.Prevented
	}
	return r, nil
}

// retrace takes those of a trace's actions that another model allows.
func retrace(ctx context.Context, m *model.Model, trace *tla.Trace) (*tla.Trace, error) {
	machine, err := m.NewMachine()
	if err != nil {
		return nil, err
	}
	defer machine.StopWith(ctx)()
	inits, err := machine.Init()
	if err != nil || len(inits) == 0 {
		return nil, cmp.Or(err, errors.New("the changed spec has no initial state"))
	}
	distance := func(s model.State, want tla.State) (differing int) {
		for name, value := range machine.Values(s) {
			if !value.Equal(want[name]) {
				differing++
			}
		}
		return differing
	}
	first := trace.Steps[0].State
	at := slices.MinFunc(inits, func(a, b model.State) int { return distance(a, first) - distance(b, first) })
	retraced := &tla.Trace{Variables: m.Variables(), Steps: []tla.Step{{State: machine.Values(at)}}}
	for _, step := range trace.Steps[1:] {
		ways, err := machine.NextBy(at, step.Action)
		if err != nil {
			return nil, err
		} else if len(ways) > 0 {
			way := slices.MinFunc(ways, func(a, b model.Step) int { return distance(a.To, step.State) - distance(b.To, step.State) })
			at = way.To
			retraced.Steps = append(retraced.Steps, tla.Step{Action: machine.Action(way.Label), State: machine.Values(at)})
		}
	}
	return retraced, nil
}
