package dropin

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// showTrace prints the trace of one of a result's findings. TLC numbers states from 1.
func (r *run) showTrace(result, f model.Result) {
	trace := f.Display
	if trace == nil {
		return
	}
	if trace.Loop == nil {
		r.out.message(codeBehaviour, failure, "The behavior up to this point is:")
	} else {
		r.out.message(codeCounterExample, failure, "The following behavior constitutes a counter-example:\n")
	}
	var before tla.State
	for i, step := range trace.Steps {
		title := "<Initial predicate>"
		if i > 0 {
			title = r.stepTitle(result, step.Action)
		}
		r.out.message(codeState, traceState, "%d: %s\n%s", i+1, title, stateText(trace.Variables, step.State, before))
		if r.diffTrace {
			before = step.State
		}
	}
	switch loop := trace.Loop; {
	case loop == nil:
	case loop.Action.Name == "" && loop.To == len(trace.Steps)-1:
		r.out.message(codeStuttering, traceState, "%d: Stuttering", len(trace.Steps)+1)
	case r.tool:
		r.out.message(codeBackToState, traceState, "%d: Back to state: %s\n", loop.To+1, r.stepTitle(result, loop.Action))
	default:
		r.out.line("Back to state %d: %s\n", loop.To+1, r.stepTitle(result, loop.Action))
	}
}

func (r *run) stepTitle(result model.Result, action tla.Action) string {
	site := r.model.ActionSite(result, action.Name)
	return fmt.Sprintf("<%s %s>", actionText(action), location(site.Body))
}

// actionText writes a call as TLC does, with no space between the arguments.
func actionText(action tla.Action) string {
	if action.Name == "" { // a step that changes nothing
		return "Action"
	}
	if len(action.Args) == 0 {
		return action.Name
	}
	var args []string
	for _, arg := range action.Args {
		args = append(args, arg.Value.String())
	}
	return action.Name + "(" + strings.Join(args, ",") + ")"
}

// stateText writes a state as a conjunction, without what it shares with the state before.
func stateText(variables []string, state, before tla.State) string {
	bullet := `/\ `
	if len(state) == 1 {
		bullet = ""
	}
	var text strings.Builder
	for _, name := range variables {
		value, shown := state[name] // an ALIAS need not show the same fields of every state
		if shown && !value.Equal(before[name]) {
			fmt.Fprintf(&text, "%s%s = %s\n", bullet, name, value)
		}
	}
	return text.String()
}
