package replay

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
)

// outcome gives the verdict on a replay that was played to its end.
func (p *player) outcome() (verdict.Outcome, string) {
	if !p.sawAny {
		return verdict.Undecided, binding.NothingObserved
	}
	if p.left == "" {
		return p.outcomeIfFollowed()
	}
	outcome, cause := p.outcomeIfLeft()
	step := p.replay.Step
	return outcome, fmt.Sprintf("the code left the trace at step %d, %s: %s\n%s", step, p.replay.Steps[step].Action, p.left, cause)
}

func (p *player) outcomeIfFollowed() (verdict.Outcome, string) {
	property := p.replay.Property
	// There is no fault to show if the trace breaks nothing, or if the code got out of its loop.
	harmless := property == "" || p.reachedGoal
	switch {
	case p.settled && !p.reachedGoal:
		return verdict.Reproduced, fmt.Sprintf("the code went round the loop, and did not reach %s when left alone: %s is broken", p.goal(), property)
	case harmless && p.strayed != nil && errors.Is(p.strayed, verdict.ErrIncomplete):
		return verdict.Undecided, p.strayed.Error()
	case harmless && p.strayed != nil:
		return verdict.Diverged, "the code followed the trace, which a build with its safeguards must not: " + p.strayed.Error()
	case property == "" && !p.sawChange && p.traceMoves():
		return verdict.Undecided, binding.NothingChanged
	case property == "":
		return verdict.Conforms, "the code followed the trace, which breaks no property"
	case p.reachedGoal:
		last := len(p.steps) - 1
		if !p.now.origin.SurelyPassed(p.nodes[last]) {
			p.unarranged = p.neededInternalStep(last)
		}
		return p.prevented("the code only paused where the counterexample is stuck: left alone, it reached " + p.goal())
	case p.needsLoop:
		return p.outcomeOfUnsettledLoop()
	}
	return p.outcomeOfCounterexample()
}

func (p *player) traceMoves() bool {
	return slices.ContainsFunc(p.nodes, func(n *graph.Node) bool { return n != p.nodes[0] })
}

// outcomeOfUnsettledLoop judges code that went round a loop, and that could not be left alone afterwards.
func (p *player) outcomeOfUnsettledLoop() (verdict.Outcome, string) {
	property := p.replay.Property
	switch {
	case !p.now.guarded.Empty():
		return verdict.Undecided, p.cannotSettle()
	case !slices.ContainsFunc(p.nodes[*p.replay.Loop:], p.now.origin.Has):
		return verdict.Undecided, fmt.Sprintf("the code reached the loop that breaks %s, but left it by an internal step, which the model allows too", property)
	}
	return verdict.Reproduced, "the code went round the loop that breaks " + property
}

// outcomeOfCounterexample judges code that followed a finite counterexample. It is at fault only if nothing harmless fits what it showed.
func (p *player) outcomeOfCounterexample() (verdict.Outcome, string) {
	const ambiguous = "the observations fit the counterexample, but also %s: the driver must observe what tells them apart"
	property := p.replay.Property
	switch {
	case !p.now.guarded.Empty():
		return verdict.Undecided, fmt.Sprintf(ambiguous, "the model with the safeguard on")
	case len(broken(p.now.origin)) < len(p.now.origin.Paths):
		return verdict.Undecided, fmt.Sprintf(ambiguous, "a run that does not break "+property)
	case property == graph.Assertion:
		return verdict.Reproduced, "the code followed the counterexample to its end, where the spec's next step fails an assertion"
	}
	return verdict.Reproduced, "the code followed the counterexample to its end, and breaks " + property
}

func (p *player) outcomeIfLeft() (verdict.Outcome, string) {
	property := p.replay.Property
	switch {
	case p.settled && !p.reachedGoal:
		return verdict.Diverged, fmt.Sprintf("but left alone it did not reach %s, so %s is broken another way", p.goal(), property)
	case p.settled:
		return p.prevented("from there it did what the reference model does and, left alone, reached " + p.goal())
	case p.needsLoop && p.terms.Guarded != nil:
		return verdict.Undecided, p.cannotSettle()
	case property == "" && p.terms.Guarded == nil:
		return verdict.Undecided, "the model allows that too, so the trace was neither followed nor contradicted"
	}
	return p.prevented("from there it did what the reference model does, and no property broke")
}

// prevented returns that outcome with its cause, unless a property broke all the same, or the code was only lucky.
func (p *player) prevented(cause string) (verdict.Outcome, string) {
	bad := broken(p.now.reference)
	switch {
	case len(bad) == 0 && p.unarranged != "" && !p.now.origin.Empty():
		return verdict.Undecided, "but faulty code could have done all the same, since " + p.unarranged +
			"\nlet the driver decide that, by an action or a parameter of one"
	case len(bad) == 0:
		return verdict.Prevented, cause
	case len(bad) == len(p.now.reference.Paths):
		return verdict.Diverged, fmt.Sprintf("but it broke %s another way", bad[0].Broken)
	}
	return verdict.Undecided, fmt.Sprintf("but the observations do not rule out that it broke %s another way", bad[0].Broken)
}

func (p *player) cannotSettle() string {
	return fmt.Sprintf("to judge %s, the driver must implement Settler and the manifest must name the property's goal", p.replay.Property)
}

// broken returns the runs that have broken a property.
func broken(states graph.Set) []*graph.Path {
	return lists.Where(states.Paths, func(p *graph.Path) bool { return p.Broken != "" })
}
