package validate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// diverge explains why no state fits a line.
func (v *validation) diverge(e *entry) error {
	if v.ruledOut != "" {
		v.result.Position = v.ruledOut
		v.conclude(Diverged, fmt.Sprintf("line %d: Next allows this step, but the part of the spec at %s does not", e.line, v.ruledOut))
		v.show(v.previous[0])
		return nil
	}
	nearest, err := v.nearestStep(e)
	if err != nil {
		return err
	}
	if nearest == nil {
		return v.explainDisabled(e)
	}
	want := v.observedIn(nearest)
	cause := fmt.Sprintf("line %d: no step of the spec leads to this state, and it is not the state before", e.line)
	if nearest.action != nil {
		cause = fmt.Sprintf("line %d: %s does not lead to this state", e.line, nearest.action)
		if e.action == "" {
			cause = fmt.Sprintf("line %d: no step of the spec leads to this state; the nearest is %s", e.line, nearest.action)
		}
		cause += v.why(nearest.before.state, *nearest.action, want)
	}
	for _, o := range v.differences(nearest.state, e) {
		name := v.variables[o.variable]
		m := Mismatch{Variable: name, Expected: v.value(nearest.state, o.variable).String(), Observed: want[name].String()}
		v.result.Mismatches = append(v.result.Mismatches, m)
		cause += fmt.Sprintf("\n  %s: expected %s, observed %s", m.Variable, m.Expected, m.Observed)
	}
	v.conclude(Diverged, cause)
	v.show(nearest)
	return nil
}

// nearestStep returns the step by the line's action that differs from it in the fewest variables, if there is any.
func (v *validation) nearestStep(e *entry) (nearest *node, err error) {
	least := len(e.state) + 1
	offer := func(n *node) {
		if distance := len(v.differences(n.state, e)); distance < least {
			nearest, least = n, distance
		}
	}
	for _, from := range v.previous {
		steps, err := v.steps(from.state, tla.Action{Name: e.action})
		if err != nil {
			return nil, err
		}
		for _, step := range steps {
			if action := v.action(step.Label); e.allows(action) {
				offer(&node{state: step.To, action: action, entry: e, before: from})
			}
		}
		if e.action == "" && len(e.args) == 0 {
			offer(&node{state: from.state, entry: e, before: from})
		}
	}
	return nearest, nil
}

func (v *validation) explainDisabled(e *entry) error {
	const mostListed = 12
	from := v.previous[0]
	steps, err := v.Next(from.state)
	if err != nil {
		return err
	}
	var possible []string
	examples := map[string][]tla.Value{}
	for _, step := range steps {
		action := v.action(step.Label)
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
		cause = fmt.Sprintf("line %d: %s cannot happen here%s", e.line, asked, v.why(from.state, asked, nil))
	}
	for i, name := range v.variables {
		cause += fmt.Sprintf("\n  before: %s = %s", name, v.value(from.state, i))
	}
	if len(possible) > mostListed {
		possible[mostListed] = "..."
	}
	if len(possible) > 0 {
		cause += "\n  possible: " + strings.Join(possible, ", ")
	}
	if len(v.previous) > 1 {
		cause += fmt.Sprintf("\n  That is one of %d states that fit the lines before, and none allows it.", len(v.previous))
	}
	v.conclude(Diverged, cause)
	v.show(&node{state: from.state, action: &asked, entry: e, before: from})
	return nil
}

// why records the conjunct that failed. The verdict stands even where none can be named.
func (v *validation) why(from model.State, action tla.Action, want tla.State) string {
	failure, err := v.Why(from, action, want)
	if err != nil || failure.Text == "" {
		return ""
	}
	v.result.Position, v.result.Conjunct = failure.Position, failure.Text
	return fmt.Sprintf("\n  %s: %s", failure.Position, strings.Join(strings.Fields(failure.Text), " "))
}

func (v *validation) differences(state model.State, e *entry) []observation {
	return slices.DeleteFunc(slices.Clone(e.state), func(o observation) bool { return o.value.Matches(v.value(state, o.variable)) })
}

// observedIn reads a step's line by what the model has there, and had before.
func (v *validation) observedIn(n *node) tla.State {
	if n.entry == nil {
		return nil
	}
	state := tla.State{}
	for _, o := range n.entry.state {
		var like []tla.Value
		for earlier := n; earlier != nil && len(like) < historyLength; earlier = earlier.before {
			like = append(like, v.value(earlier.state, o.variable))
		}
		state[v.variables[o.variable]] = o.value.Value(like...)
	}
	return state
}

// show puts the last steps of a behaviour in the result.
func (v *validation) show(end *node) {
	var nodes []*node
	for n := end; n != nil && len(nodes) < historyLength; n = n.before {
		nodes = append(nodes, n)
	}
	r := v.result
	r.Trace = &tla.Trace{Variables: v.variables}
	for _, n := range slices.Backward(nodes) {
		step, line := tla.Step{State: v.Values(n.state)}, 0
		if n.action != nil {
			step.Action = *n.action
		}
		if n.entry != nil {
			line = n.entry.line
		}
		r.Trace.Steps, r.Observed, r.Lines = append(r.Trace.Steps, step), append(r.Observed, v.observedIn(n)), append(r.Lines, line)
	}
}
