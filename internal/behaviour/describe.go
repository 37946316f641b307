package behaviour

import (
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/model/tla"
)

// Describe lays out a behaviour of a model alone, for [verdict.Replay.Table].
func Describe(trace *tla.Trace) *verdict.Replay {
	steps := Unrolled(trace)
	r := &verdict.Replay{Behaviour: trace, Variables: trace.Variables, Step: len(steps) - 1}
	if trace.Loop != nil {
		r.Loop = &trace.Loop.To
	}
	for i, step := range steps {
		row := verdict.ReplayStep{Action: step.Action.String(), Status: verdict.StepModel, Model: Texts(step.State)}
		for _, arg := range step.Action.Args {
			row.Args = append(row.Args, verdict.Argument{Name: arg.Name, Value: arg.Value.String()})
		}
		if i == 0 {
			row.Action = "Init"
		} else {
			row.Changes = Changes(trace.Variables, steps[i-1].State, step.State)
		}
		r.Steps = append(r.Steps, row)
	}
	return r
}

// Unrolled returns a trace's steps, and the one that closes its loop.
func Unrolled(trace *tla.Trace) []tla.Step {
	loop := trace.Loop
	if loop == nil || loop.Action.Name == "" || loop.To < 0 || loop.To >= len(trace.Steps) {
		return trace.Steps
	}
	return append(slices.Clip(trace.Steps), tla.Step{Action: loop.Action, State: trace.Steps[loop.To].State})
}

// Texts writes each variable in TLA+.
func Texts(state tla.State) map[string]string {
	written := make(map[string]string, len(state))
	for name, value := range state {
		written[name] = value.String()
	}
	return written
}

// Changes lists the parts that differ between two states, of which either may be partial.
func Changes(variables []string, before, after tla.State) []verdict.Change {
	var found []verdict.Change
	for _, d := range diff.Changes(variables, before, after) {
		found = append(found, verdict.Change{Path: d.Path, From: d.Old.String(), To: d.New.String(), Delta: d.Delta(diff.AsChange)})
	}
	return found
}

// Mismatches writes out where an observation differs from a state.
func Mismatches(differences []diff.Difference) []verdict.Mismatch {
	var found []verdict.Mismatch
	for _, d := range differences {
		found = append(found, verdict.Mismatch{Path: d.Path, Expected: d.Old.String(), Observed: d.New.String(), Delta: d.Delta(diff.AsMismatch)})
	}
	return found
}
