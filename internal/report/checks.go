package report

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/tlatext"
	"github.com/lockstep/lockstep/model/tla"
)

// FromChecks returns the report of a verification or a stress campaign, with its coverage and traces.
func FromChecks(outcome *verdict.Report) *Report {
	r := &Report{}
	for _, c := range outcome.Checks {
		r.Checks = append(r.Checks, Check{
			System: c.System, Stage: string(c.Stage), Name: c.Name, Result: Result(c.Result), Repeat: c.Repeat,
			Detail: lines(c.Summary, c.Cause, lines(c.Notes...)), Duration: time.Duration(c.Seconds * float64(time.Second)),
		})
		for _, action := range c.Coverage {
			r.Coverage = append(r.Coverage, Coverage{System: c.System, Source: string(c.Stage), Action: action.Action, Steps: action.Steps})
		}
		if c.Replay != nil && len(c.Replay.Steps) > 0 {
			trace := FromReplay(c.Replay)
			trace.System, trace.Name = c.System, c.Name
			r.Traces = append(r.Traces, trace)
		}
	}
	if outcome.Result != verdict.Pass && r.Result() == Pass {
		r.Checks = append(r.Checks, Check{System: "lockstep", Stage: "run", Name: "as a whole", Result: Result(outcome.Result)})
	}
	return r
}

var statusNotes = map[verdict.StepStatus]string{
	verdict.StepLeft:     "Here the code leaves the trace.",
	verdict.StepDeclined: "The code declines this step.",
	verdict.StepDiverged: "Here the code does what no model allows.",
}

// FromReplay lays out a replay.
func FromReplay(replay *verdict.Replay) Trace {
	behaviour := &tla.Trace{Variables: replay.Variables}
	var observed []tla.State
	for _, step := range replay.Steps {
		var action tla.Action
		action.Name, _, _ = strings.Cut(step.Action, "(")
		for _, arg := range step.Args {
			action.Args = append(action.Args, tla.Arg{Name: arg.Name, Value: parse(arg.Value)})
		}
		behaviour.Steps = append(behaviour.Steps, tla.Step{Action: action, State: parseState(step.Model)})
		observed = append(observed, parseState(step.Code))
	}
	if replay.Loop != nil {
		behaviour.Loop = &tla.Loop{To: *replay.Loop}
	}
	t := NewTrace(behaviour, observed)
	t.System, t.Name = replay.System, strings.TrimSuffix(filepath.Base(cmp.Or(replay.Trace, "trace")), ".itf.json")
	t.Result, t.Property, t.Detail = string(replay.Result), replay.Property, lines(replay.Cause, lines(replay.Notes...))
	if len(replay.Without) > 0 {
		t.Name += " without " + strings.Join(replay.Without, ", ")
	}
	for i := range t.Steps {
		step, played := &t.Steps[i], replay.Steps[t.Steps[i].Number]
		step.Action, step.Note = played.Action, lines(statusNotes[played.Status], played.Note)
		step.Skipped = played.Status == verdict.StepSkipped || played.Status == verdict.StepDeclined
		for k := range step.Rows {
			step.Rows[k].Differs = step.Rows[k].Differs && played.Status != verdict.StepFollowed
		}
	}
	return t
}

func parseState(texts map[string]string) tla.State {
	state := make(tla.State, len(texts))
	for name, text := range texts {
		state[name] = parse(text)
	}
	return state
}

// parse keeps as text what it cannot take apart, such as Seq(Nat).
func parse(text string) tla.Value {
	if value, err := tlatext.Parse(text); err == nil {
		return value
	}
	return tla.Symbolic(text)
}

func lines(texts ...string) (joined string) {
	for _, text := range texts {
		joined = strings.TrimSpace(joined + "\n" + text)
	}
	return joined
}
