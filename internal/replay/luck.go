package replay

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model/tla"
)

// whyUnarranged tells prevention from luck, at the step where the code leaves the trace. Leaving shows
// something only if the code was brought to the trace's own state, and there kept from what the safeguard
// forbids. It returns "" if so.
func (p *player) whyUnarranged(o graph.Observation, declined error) string {
	if why := p.neededInternalStep(p.lastUnasked()); why != "" && p.mayHaveMissedInternalStep() {
		return why
	}
	if p.mayHaveRunAhead(o, declined) {
		return "the counterexample needs the code to put off an internal step, which the checker cannot arrange"
	}
	forbidden := p.safeguardForbids(o)
	if !forbidden && len(p.unmatched) > 0 {
		return fmt.Sprintf("the counterexample needs the code to put off %s, which it takes in the same call", p.unmatched[0])
	}
	if !forbidden {
		return "the counterexample needs a choice that the model leaves to the code, and that no safeguard forbids"
	}
	return ""
}

// neededInternalStep says which of the trace's steps, up to end, the checker cannot make the code take.
func (p *player) neededInternalStep(end int) string {
	for i := end; i > 0; i-- {
		if action := p.steps[i].Action; action.Name != "" && p.isInternal(i) {
			return fmt.Sprintf("the counterexample needs the internal step %s as step %d, which the checker cannot arrange", action, i)
		}
	}
	return ""
}

// mayHaveMissedInternalStep reports whether the trace goes on by internal steps, or the code may not have taken an earlier one.
func (p *player) mayHaveMissedInternalStep() bool {
	return p.lastUnasked() > p.at || p.at > 0 && !p.before.origin.SurelyPassed(p.nodes[p.at-1])
}

// mayHaveRunAhead reports whether an internal step that the trace lacks may explain what the code did.
// None is needed if the step has that outcome in the trace's own state.
func (p *player) mayHaveRunAhead(o graph.Observation, declined error) bool {
	label := p.steps[p.at].Action.String()
	choseOtherwise := p.at > 0 && declined == nil && p.now.origin.LeadsTo(p.nodes[p.at-1], label, o)
	return !choseOtherwise && len(p.subject.Binding.Internal.Actions) > 0
}

// safeguardForbids reports whether the model with the safeguard on rules out the trace's step, in the variables that the driver shows.
func (p *player) safeguardForbids(o graph.Observation) bool {
	if p.terms.Guarded == nil {
		return false
	}
	end := p.lastJudged()
	expected := graph.Observation{State: tla.State{}}
	for name, value := range o.State {
		if diff.Known(value) {
			expected.State[name] = p.steps[end].State[name]
		}
	}
	guarded := p.before.guarded.After(p.steps[p.at].Action.String())
	for i := p.at + 1; i <= end; i++ {
		if !p.isInternal(i) {
			guarded = guarded.After(p.steps[i].Action.String())
		}
	}
	return guarded.Fitting(expected).Empty()
}

// lastJudged returns the last of the trace's steps that the code had its chance to take.
// It had none after the call went another way, or after a reported action that the call left out.
func (p *player) lastJudged() int {
	if len(p.unmatched) > 0 {
		return p.through
	}
	end := p.lastUnasked()
	for i := p.through + 1; i < end; i++ {
		if !p.isInternal(i) {
			return i
		}
	}
	return end
}
