package checker

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model/tla"
)

// judge gives the verdict on a replay that was played to its end.
func (p *player) judge() {
	switch {
	case !p.sawAny:
		p.Result, p.Cause = Undecided, "the driver observed nothing, so nothing was compared"
	case p.left == "":
		p.Step = len(p.steps) - 1
		p.Result, p.Cause = p.judgeFollowed()
	default:
		var cause string
		p.Result, cause = p.judgeLeft()
		p.Cause = fmt.Sprintf("the code left the trace at step %d, %s: %s\n%s", p.Step, p.Steps[p.Step].Action, p.left, cause)
	}
}

func (p *player) judgeFollowed() (Outcome, string) {
	goal := p.bill.goals[p.Property]
	switch {
	case p.settled != nil && !*p.settled:
		return Reproduced, fmt.Sprintf("the code went round the loop, and did not reach %s when left alone: %s is broken", goal, p.Property)
	case p.strayed != nil && (p.Property == "" || p.settled != nil):
		if errors.Is(p.strayed, ErrIncomplete) {
			return Undecided, p.strayed.Error()
		}
		return Diverged, "the code followed the trace, which a build with its safeguards must not: " + p.strayed.Error()
	case p.Property == "" && !p.sawChange && slices.ContainsFunc(p.nodes, func(n *graph.Node) bool { return n != p.nodes[0] }):
		return Undecided, nothingChanged
	case p.Property == "":
		return Conforms, "the code followed the trace, which breaks no property"
	case p.settled != nil:
		if !p.origin.SurelyPassed(p.nodes[len(p.nodes)-1]) {
			p.unarranged = p.internalSteps(len(p.steps) - 1)
		}
		return p.judgeProperties(fmt.Sprintf("the code only paused where the counterexample is stuck: left alone, it reached %s", goal))
	case p.looping() && !p.guarded.Empty():
		return Undecided, p.cannotSettle()
	case p.looping() && !slices.ContainsFunc(p.nodes[*p.Loop:], p.origin.Has):
		return Undecided, fmt.Sprintf("the code reached the loop that breaks %s, but left it by an internal step, which the model allows too", p.Property)
	case p.looping():
		return Reproduced, fmt.Sprintf("the code went round the loop that breaks %s", p.Property)
	case !p.guarded.Empty():
		return Undecided, "the observations fit the counterexample, but also the model with the safeguard on: the driver must observe what tells them apart"
	case len(broken(p.origin).Paths) < len(p.origin.Paths):
		return Undecided, fmt.Sprintf("the observations fit the counterexample, but also a run that does not break %s: the driver must observe what tells them apart", p.Property)
	case p.Property == graph.Assertion:
		return Reproduced, "the code followed the counterexample to its end, where the spec's next step fails an assertion"
	}
	return Reproduced, fmt.Sprintf("the code followed the counterexample to its end, and breaks %s", p.Property)
}

func (p *player) judgeLeft() (Outcome, string) {
	goal := p.bill.goals[p.Property]
	switch {
	case p.settled != nil && !*p.settled:
		return Diverged, fmt.Sprintf("but left alone it did not reach %s, so %s is broken another way", goal, p.Property)
	case p.settled != nil:
		return p.judgeProperties("from there it did what the reference model does and, left alone, reached " + goal)
	case p.looping() && p.bill.guarded != nil:
		return Undecided, p.cannotSettle()
	case p.Property == "" && p.bill.guarded == nil:
		return Undecided, "the model allows that too, so the trace was neither followed nor contradicted"
	}
	return p.judgeProperties("from there it did what the reference model does, and no property broke")
}

func (p *player) judgeProperties(ifHeld string) (Outcome, string) {
	switch bad := broken(p.reference).Paths; len(bad) {
	case 0:
		if p.unarranged != "" && !p.origin.Empty() {
			return Undecided, "but faulty code could have done all the same, since " + p.unarranged +
				"\nlet the driver decide that, by an action or a parameter of one"
		}
		return Prevented, ifHeld
	case len(p.reference.Paths):
		return Diverged, fmt.Sprintf("but it broke %s another way", bad[0].Broken)
	default:
		return Undecided, fmt.Sprintf("but the observations do not rule out that it broke %s another way", bad[0].Broken)
	}
}

// whyUnarranged tells prevention from luck, at the step where the code leaves the trace. Leaving shows
// something only if the code was brought to the trace's own state, and there kept from what the safeguard
// forbids. It returns "" if so. end is that step, or the last of the internal steps that follow it in the trace.
func (p *player) whyUnarranged(end int, o graph.Observation, declined error) string {
	if why := p.internalSteps(end); why != "" && p.mayHaveMissedInternalStep(end) {
		return why
	}
	if p.mayHaveRunAhead(o, declined) {
		return "the counterexample needs the code to put off an internal step, which the checker cannot arrange"
	}
	if !p.safeguardForbids(end, o) {
		return "the counterexample needs a choice that the model leaves to the code, and that no safeguard forbids"
	}
	return ""
}

// mayHaveMissedInternalStep reports whether the trace goes on by internal steps, or the code may not have taken an earlier one.
func (p *player) mayHaveMissedInternalStep(end int) bool {
	return end > p.at || p.at > 0 && !p.originBefore.SurelyPassed(p.nodes[p.at-1])
}

// mayHaveRunAhead reports whether an internal step that the trace lacks may explain what the code did.
// None is needed if the step has that outcome in the trace's own state.
func (p *player) mayHaveRunAhead(o graph.Observation, declined error) bool {
	label := p.steps[p.at].Action.String()
	choseOtherwise := p.at > 0 && declined == nil && p.origin.LeadsTo(p.nodes[p.at-1], label, o)
	return !choseOtherwise && len(p.Internal.Actions) > 0
}

// safeguardForbids reports whether the model with the safeguard on rules out the trace's step, in the variables that the driver shows.
func (p *player) safeguardForbids(end int, o graph.Observation) bool {
	if p.bill.guarded == nil {
		return false
	}
	expected := graph.Observation{State: tla.State{}}
	for name, value := range o.State {
		if graph.Known(value) {
			expected.State[name] = p.steps[end].State[name]
		}
	}
	return p.guardedBefore.After(p.steps[p.at].Action.String()).Fitting(expected).Empty()
}

// internalSteps says which of the trace's steps, up to end, the checker cannot make the code take.
func (p *player) internalSteps(end int) string {
	for i := end; i > 0; i-- {
		if action := p.steps[i].Action; action.Name != "" && p.internal(i) {
			return fmt.Sprintf("the counterexample needs the internal step %s as step %d, which the checker cannot arrange", action, i)
		}
	}
	return ""
}

func (p *player) cannotSettle() string {
	return fmt.Sprintf("to judge %s, the driver must implement Settler and the manifest must name the property's goal", p.Property)
}

func broken(states graph.Set) graph.Set {
	return states.Where(func(p *graph.Path) bool { return p.Broken != "" })
}
