package validate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// diverge explains why no state fits a line.
func (v *validation) diverge(e *entry) error {
	t := v.tracker
	if t.ruledOut != "" {
		v.result.Position = t.ruledOut
		v.conclude(Diverged, fmt.Sprintf("line %d: Next allows this step, but the part of the spec at %s does not", e.line, t.ruledOut))
		v.show(t.previous[0])
		return nil
	}
	nearest, err := t.nearestStep(e)
	if err != nil {
		return err
	}
	if nearest == nil {
		return v.explainDisabled(e)
	}
	want := t.observedIn(nearest)
	cause := fmt.Sprintf("line %d: no step of the spec leads to this state, and it is not the state before", e.line)
	if nearest.Via.action != nil {
		cause = fmt.Sprintf("line %d: %s does not lead to this state", e.line, nearest.Via.action)
		if e.action == "" {
			cause = fmt.Sprintf("line %d: no step of the spec leads to this state; the nearest is %s", e.line, nearest.Via.action)
		}
		cause += v.why(nearest.Prev.Node, *nearest.Via.action, want)
	}
	for _, o := range t.differences(nearest.Node, e) {
		name := t.variables[o.variable]
		d := diff.Difference{Path: name, Old: t.value(nearest.Node, o.variable), New: want[name]}
		m := Mismatch{Variable: name, Expected: d.Old.String(), Observed: d.New.String()}
		v.result.Mismatches = append(v.result.Mismatches, m)
		if d.IsShort() {
			cause += fmt.Sprintf("\n  %s: %s", name, diff.AsMismatch.Both(m.Expected, m.Observed))
		} else {
			cause += fmt.Sprintf("\n  %s: %s", name, d.Delta(diff.AsMismatch))
		}
	}
	v.conclude(Diverged, cause)
	v.show(nearest)
	return nil
}

// nearestStep returns the step by the line's action that differs from it in the fewest variables, if there is any.
func (t *tracker) nearestStep(e *entry) (nearest *path, err error) {
	least := len(e.state) + 1
	err = t.eachStep(e, nil, func(from *path, via step, to model.State) error {
		distance := len(t.differences(to, e))
		// An action explains more than a stuttering step that is as near.
		if distance < least || distance == least && nearest != nil && nearest.Prev == from && nearest.Via.action == nil {
			nearest = from.Then(via, to)
			least = distance
		}
		return nil
	})
	return nearest, err
}

// explainDisabled explains a line whose action cannot happen at all.
func (v *validation) explainDisabled(e *entry) error {
	const mostListed = 12
	t := v.tracker
	from := t.previous[0]
	steps, err := t.machine.Next(from.Node)
	if err != nil {
		return err
	}
	var possible []string
	examples := map[string][]tla.Value{}
	for _, next := range steps {
		action := t.action(next.Label)
		if text := action.String(); len(possible) <= mostListed && !slices.Contains(possible, text) {
			possible = append(possible, text)
		}
		for _, arg := range action.Args {
			examples[arg.Name] = append(examples[arg.Name], arg.Value)
		}
	}
	asked := tla.Action{Name: e.action}
	for _, arg := range e.args {
		like := append(examples[arg.name], tla.Action{Args: e.guess}.Arg(arg.name))
		asked.Args = append(asked.Args, tla.Arg{Name: arg.name, Value: arg.value.Value(like...)})
	}
	cause := fmt.Sprintf("line %d: no action can happen here with the arguments %s", e.line, asked)
	if e.action != "" {
		cause = fmt.Sprintf("line %d: %s cannot happen here%s", e.line, asked, v.why(from.Node, asked, nil))
	}
	cause += t.describe("before: ", from.Node)
	if len(possible) > mostListed {
		possible[mostListed] = "..."
	}
	if len(possible) > 0 {
		cause += "\n  possible: " + strings.Join(possible, ", ")
	}
	if len(t.previous) > 1 {
		cause += fmt.Sprintf("\n  That is one of %d states that fit the lines before, and none allows it.", len(t.previous))
	}
	v.conclude(Diverged, cause)
	v.show(from.Then(stepFrom(from, &asked, e), from.Node))
	return nil
}

// why records the conjunct that failed. The verdict stands even where none can be named.
func (v *validation) why(from model.State, action tla.Action, want tla.State) string {
	failure, err := v.tracker.machine.Why(from, action, want)
	if err != nil || failure.Text == "" {
		return ""
	}
	v.result.Position = failure.Position
	v.result.Conjunct = failure.Text
	return fmt.Sprintf("\n  %s: %s", failure.Position, strings.Join(strings.Fields(failure.Text), " "))
}

// describe gives a line to each variable of a state.
func (t *tracker) describe(prefix string, state model.State) (lines string) {
	const width = 300
	for i, name := range t.variables {
		lines += fmt.Sprintf("\n  %s%s = %s", prefix, name, diff.Abridge(t.value(state, i), tla.Value{}, width))
	}
	return lines
}

// whyBroken explains the property that a behaviour has broken, if that was in one of the steps that are shown.
func (v *validation) whyBroken(end *path) *verdict.Explanation {
	shown := end.Last(historyLength)
	at := slices.IndexFunc(shown, func(p *path) bool { return !isSound(p) })
	isWhole := shown[0].Via.action == nil && shown[0].Via.entry == nil
	if at == 0 && !isWhole {
		return nil
	}
	trace := &tla.Trace{Variables: v.result.Trace.Variables, Steps: v.result.Trace.Steps[:at+1]}
	result := behaviour.Violation(v.model, end.Broken, trace)
	e := v.model.Explain(v.tracker.ctx, result)
	if e != nil && e.Step == 0 && !isWhole {
		return nil // it may blame an initial predicate, and that is no initial state
	}
	return behaviour.Why(result, e)
}

// withCalls adds the calls that lead to an evaluation error, if it is one that the state before the line gives.
func (v *validation) withCalls(err error) error {
	t := v.tracker
	if len(t.previous) == 0 {
		return err
	}
	return v.model.WithCalls(t.ctx, err, t.machine.Values(t.previous[0].Node))
}

// differences returns the variables of a line that a state does not match.
func (t *tracker) differences(state model.State, e *entry) []observation {
	return slices.DeleteFunc(slices.Clone(e.state), func(o observation) bool { return o.value.Matches(t.value(state, o.variable)) })
}

// observedIn reads a step's line by what the model has there, and had before.
func (t *tracker) observedIn(p *path) tla.State {
	if p.Via.entry == nil {
		return nil
	}
	state := tla.State{}
	for _, o := range p.Via.entry.state {
		var like []tla.Value
		for _, earlier := range slices.Backward(p.Last(historyLength)) {
			like = append(like, t.value(earlier.Node, o.variable))
		}
		state[t.variables[o.variable]] = o.value.Value(like...)
	}
	return state
}

// show puts the last steps of a behaviour in the result.
func (v *validation) show(end *path) {
	t := v.tracker
	r := v.result
	r.Trace = &tla.Trace{Variables: t.variables}
	for _, p := range end.Last(historyLength) {
		shown := tla.Step{State: t.machine.Values(p.Node)}
		if p.Via.action != nil {
			shown.Action = *p.Via.action
		}
		line := 0
		if p.Via.entry != nil {
			line = p.Via.entry.line
		}
		r.Trace.Steps = append(r.Trace.Steps, shown)
		r.Observed = append(r.Observed, t.observedIn(p))
		r.Lines = append(r.Lines, line)
	}
}
