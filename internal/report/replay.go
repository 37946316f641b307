package report

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

var statusNotes = map[verdict.StepStatus]string{
	verdict.StepLeft:     "Here the code leaves the trace.",
	verdict.StepDeclined: "The code declines this step.",
	verdict.StepDiverged: "Here the code does what no model allows.",
}

// FromReplay lays out a replay, which must have steps.
func FromReplay(replay *verdict.Replay) Trace {
	behaviour, observed := parseReplay(replay)
	t := traceAround(replay.KeyStep(), behaviour, observed)
	t.System = replay.System
	t.Name = strings.TrimSuffix(filepath.Base(cmp.Or(replay.Trace, "trace")), ".itf.json") + builtHow(replay)
	t.Result = string(replay.Result)
	t.Property = replay.Property
	t.Detail = lines(replay.Cause, lines(replay.Notes...))
	t.File = replay.Trace
	t.Without = replay.Without
	if replay.Loop != nil {
		t.Loop = &Loop{To: *replay.Loop}
	}
	hasLeft := false
	for i, played := range replay.Steps {
		step := t.step(i)
		step.describe(played, replay.Result)
		step.OffTrace = hasLeft && played.Code != nil
		hasLeft = hasLeft || played.Status == verdict.StepLeft || played.Status == verdict.StepDeclined
	}
	if replay.SettledCode != nil {
		t.step(len(replay.Steps)).describeSettling(replay.Result)
		t.Later = max(0, t.Later-1) // that is no step of the trace
	}
	if fault := replay.Fault; fault != nil {
		step := t.step(fault.Step)
		step.Mark = MarkWrong
		step.Note = "Here the code first does what the safeguard forbids."
		step.Mismatches = fault.Mismatches
		if len(fault.Mismatches) == 0 {
			step.Note = lines(step.Note, fault.Text)
		}
	}
	t.explain(replay.Why)
	isUnexplained := replay.Result == verdict.Reproduced && t.keyStep().Mark == "" // no formula explains a deadlock, say
	isModelOnly := replay.Result == ""
	if isUnexplained || isModelOnly {
		t.step(replay.Step).Mark = MarkWrong
	}
	return t
}

// builtHow tells apart the replays of one trace on builds that lack safeguards.
func builtHow(replay *verdict.Replay) string {
	if len(replay.Without) == 0 {
		return ""
	}
	if kept := lists.Without(replay.Off, replay.Without); len(kept) > 0 {
		return " with " + lists.Join(kept) + " (" + lists.Join(replay.Without) + " taken out)"
	}
	return " without " + lists.Join(replay.Without)
}

func (s *Step) describe(played verdict.ReplayStep, result verdict.Outcome) {
	s.Action = played.Action
	s.Note = lines(statusNotes[played.Status], played.Note)
	s.Mismatches = played.Mismatches
	// A driver may write "n1" for n1, and the code may have gone on by internal steps. The replay knows whether it fits.
	for k, row := range s.Rows {
		if row.Differs && played.Status == verdict.StepFollowed {
			s.Rows[k].Differs = false
			s.Rows[k].Unlike = true
		}
	}
	switch played.Status {
	case verdict.StepDiverged:
		s.Mark = MarkWrong
	case verdict.StepLeft:
		s.Mark = markOfLeaving(result)
	case verdict.StepDeclined:
		s.Mark = markOfLeaving(result)
		s.Skipped = true
	case verdict.StepSkipped:
		s.Skipped = true
	}
}

func markOfLeaving(result verdict.Outcome) Mark {
	if result == verdict.Prevented {
		return MarkAvoided
	}
	return MarkNotable
}

func (s *Step) describeSettling(result verdict.Outcome) {
	s.Label = "then"
	s.Action = "(left alone)"
	s.Afterwards = true
	s.OffTrace = true
	s.Mark = markOfLeaving(result)
	s.Note = "The code is now left alone, to see whether it gets out of the loop."
	switch result {
	case verdict.Prevented:
		s.Note = "Left alone, the code gets out of the loop, and reaches the property's goal."
	case verdict.Reproduced:
		s.Note = "Left alone, the code does not reach the property's goal."
		s.Mark = MarkWrong
	}
}

// parseReplay returns a replay's behaviour and observations. If the code was left alone, that is one more step.
func parseReplay(replay *verdict.Replay) (behaviour *tla.Trace, observed []tla.State) {
	values := parser{}
	behaviour = &tla.Trace{Variables: replay.Variables}
	for _, step := range replay.Steps {
		action := tla.Action{Name: actionName(step.Action)}
		for _, arg := range step.Args {
			action.Args = append(action.Args, tla.Arg{Name: arg.Name, Value: values.parse(arg.Value)})
		}
		behaviour.Steps = append(behaviour.Steps, tla.Step{Action: action, State: values.parseState(step.Model)})
		observed = append(observed, values.parseState(step.Code))
	}
	if replay.SettledCode != nil {
		behaviour.Steps = append(behaviour.Steps, tla.Step{State: behaviour.Steps[len(behaviour.Steps)-1].State})
		observed = append(observed, values.parseState(replay.SettledCode))
	}
	return behaviour, observed
}

func actionName(call string) string {
	name, _, _ := strings.Cut(call, "(")
	return name
}

// parser reads each text once, since most values last for many steps.
type parser map[string]tla.Value

func (p parser) parseState(texts map[string]string) tla.State {
	state := make(tla.State, len(texts))
	for name, text := range texts {
		state[name] = p.parse(text)
	}
	return state
}

// parse keeps as text what it cannot take apart, such as Seq(Nat).
func (p parser) parse(text string) tla.Value {
	if value, known := p[text]; known {
		return value
	}
	value, rest, err := model.CutValue(text)
	if err != nil || rest != "" {
		value = tla.Symbolic(text)
	}
	p[text] = value
	return value
}
