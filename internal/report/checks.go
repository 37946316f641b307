package report

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// FromChecks returns the report of a verification or a stress campaign, with its coverage and traces.
func FromChecks(outcome *verdict.Report) *Report {
	r := &Report{}
	for _, c := range outcome.Checks {
		r.Checks = append(r.Checks, Check{
			System:   c.System,
			Stage:    c.Stage,
			Name:     c.Name,
			Result:   c.Result,
			Detail:   lines(c.Summary, c.Cause, lines(c.Notes...)),
			Repeat:   c.Repeat,
			Duration: time.Duration(c.Seconds * float64(time.Second)),
		})
		for _, action := range c.Coverage {
			r.Coverage = append(r.Coverage, Coverage{System: c.System, Source: string(c.Stage), Action: action.Action, Steps: action.Steps})
		}
		if c.Replay != nil && len(c.Replay.Steps) > 0 {
			trace := FromReplay(c.Replay)
			trace.System = c.System
			trace.Name = c.Name
			r.Traces = append(r.Traces, trace)
		}
	}
	// A run that ended early may hold only checks that passed.
	if outcome.Result != verdict.Pass && r.Result() == verdict.Pass {
		r.Checks = append(r.Checks, Check{System: "lockstep", Stage: verdict.StageRun, Name: "as a whole", Result: outcome.Result})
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
	t.System = replay.System
	t.Name = strings.TrimSuffix(filepath.Base(cmp.Or(replay.Trace, "trace")), ".itf.json")
	t.Result = string(replay.Result)
	t.Property = replay.Property
	t.Detail = lines(replay.Cause, lines(replay.Notes...))
	if len(replay.Without) > 0 {
		t.Name += " without " + strings.Join(replay.Without, ", ")
	}
	for i := range t.Steps {
		step := &t.Steps[i]
		played := replay.Steps[step.Number]
		step.Action = played.Action
		step.Note = lines(statusNotes[played.Status], played.Note)
		step.Skipped = played.Status == verdict.StepSkipped || played.Status == verdict.StepDeclined
		// A driver may write a value in another way than the model, as "n1" for n1. The replay knows whether they match.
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
	value, rest, err := model.CutValue(text)
	if err != nil || rest != "" {
		return tla.Symbolic(text)
	}
	return value
}

// lines puts each text that is not empty on a line of its own.
func lines(texts ...string) (joined string) {
	for _, text := range texts {
		joined = strings.TrimSpace(joined + "\n" + text)
	}
	return joined
}
