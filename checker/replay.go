package checker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Play replays a behaviour of a model on code that has no safeguards to switch.
// The error is an [InputError]: the trace does not fit the model, say.
func Play(ctx context.Context, m *model.Model, trace *tla.Trace, b Binding) (*Replay, error) {
	return play(ctx, b, trace, playbill{origin: m, reference: m})
}

// PlayToDeadlock is [Play] for a trace whose fault, if it has no other, may be that nothing can happen
// in its last state. Only its author can say so, since many a harmless run ends in such a state.
func PlayToDeadlock(ctx context.Context, m *model.Model, trace *tla.Trace, b Binding) (*Replay, error) {
	return play(ctx, b, trace, playbill{origin: m, reference: m, mayDeadlock: true})
}

// playbill says what a trace is played against.
type playbill struct {
	origin    *model.Model // the one that the trace is a behaviour of
	reference *model.Model // with exactly the build's safeguards
	guarded   *model.Model // the reference with the trace's safeguards on; nil if it has none off
	property  string       // found from the trace if empty
	goals     map[string]string
	whole     bool // the build has every safeguard, so every property must hold

	mayDeadlock bool // a last state with no successor is a fault
}

// player is one replay. Its three sets track the run in the playbill's models.
type player struct {
	*Replay
	*session
	bill  playbill
	steps []tla.Step    // with the step that closes a loop
	nodes []*graph.Node // of steps, in origin

	origin, reference, guarded graph.Set

	// What origin and guarded were before the step being played.
	originBefore, guardedBefore graph.Set

	brokenByPrefix bool // the steps break the property, with no need to repeat them

	at         int       // the step being played
	left       string    // why the code left the trace; empty while it follows
	unarranged string    // why that may only have missed the counterexample, rather than prevented it
	strayed    error     // why the reference model stopped fitting
	seen       tla.State // the last observation
	sawAny     bool
	sawChange  bool  // some observation differed from the first state
	settled    *bool // whether the goal was reached, once the code has settled
}

func play(ctx context.Context, b Binding, trace *tla.Trace, bill playbill) (*Replay, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	trace = inSignatureOrder(bill.origin, trace)
	p := &player{bill: bill, steps: unrolled(trace)}
	if err := p.prepare(ctx, b, trace); err != nil {
		return nil, err
	}
	var log logBuffer
	err := b.to(bill.reference).drive(ctx, trace.Steps[0].State, &log, p.playAll)
	p.Log = log.String()
	for _, set := range []graph.Set{p.origin, p.reference, p.guarded} {
		if set.Graph != nil {
			err = cmp.Or(ctx.Err(), modelError(set.Err()), err)
		}
	}
	if err == nil {
		p.judge()
		return p.Replay, nil
	}
	p.Step = p.at
	err = fmt.Errorf("step %d, %s: %w", p.at, p.Steps[p.at].Action, err)
	switch {
	case isInputError(err):
		return nil, err
	case provesNothing(ctx, err):
		p.Result, p.Cause = Undecided, err.Error()
	default:
		p.Result, p.Cause = Diverged, err.Error()
		p.Steps[p.at].Status = StepDiverged
	}
	return p.Replay, nil
}

func (p *player) prepare(ctx context.Context, b Binding, trace *tla.Trace) error {
	g, err := b.graph(ctx, p.bill.origin)
	if err != nil {
		return err
	}
	nodes, property, err := examine(g, trace, p.bill.property)
	if err != nil {
		return err
	}
	if property == "" && p.bill.mayDeadlock && endsInDeadlock(g, trace, nodes) {
		property = graph.Deadlock
	}
	p.Replay = Describe(trace)
	p.Property, p.nodes = property, nodes
	if len(p.steps) > len(nodes) {
		p.nodes = append(nodes, nodes[trace.Loop.To])
	}
	p.brokenByPrefix = property != "" && g.Breaks(property, p.nodes, -1)
	for i := range p.Steps {
		p.Steps[i].Status = StepSkipped
	}

	start := func(m *model.Model, all bool) (graph.Set, error) {
		g := g
		if m != p.bill.origin {
			if g, err = b.graph(ctx, m); err != nil {
				return graph.Set{}, err
			}
		}
		init, err := g.Find(trace.Steps[0].State)
		switch {
		case err != nil:
			return graph.Set{}, modelError(err)
		case all:
			return g.Start(init, g.JudgeAll()), nil
		case property != "":
			return g.Start(init, g.JudgeOne(property)), nil
		}
		return g.Start(init, nil), nil
	}
	if p.origin, err = start(p.bill.origin, false); err != nil {
		return err
	}
	if p.reference, err = start(p.bill.reference, p.bill.whole); err != nil || p.bill.guarded == nil {
		return err
	}
	p.guarded, err = start(p.bill.guarded, false)
	return err
}

// examine checks that a trace is a behaviour that breaks a property, or else finds the one it breaks.
func examine(g *graph.Graph, trace *tla.Trace, property string) ([]*graph.Node, string, error) {
	nodes, err := g.Follow(trace)
	if _, stale := errors.AsType[*graph.Misfit](err); stale {
		return nil, "", &InputError{Err: fmt.Errorf("%w: %w", ErrStale, err)}
	} else if err != nil {
		return nil, "", modelError(err)
	}
	loop := -1
	if trace.Loop != nil {
		loop = trace.Loop.To
	}
	breaks := func(name string) bool { return g.Breaks(name, nodes, loop) }
	checked := slices.Concat(g.Model.Invariants(), g.Model.Properties())
	if property == "" {
		// The trace of a failed Assert, or of any other error, ends before the step that fails.
		if g.EndsInBounds(nodes) {
			checked = append(checked, graph.Assertion)
		}
		if i := slices.IndexFunc(checked, breaks); i >= 0 {
			property = checked[i]
		}
	} else if err := checkProperty(g.Model, property); err != nil && property != graph.Assertion {
		return nil, "", err
	} else if !breaks(property) && g.Err() == nil {
		return nil, "", &InputError{Err: fmt.Errorf("%w: it does not break %s", ErrStale, property)}
	}
	return nodes, property, modelError(g.Err())
}

// endsInDeadlock reports whether a search would stop at the trace's last state, for want of a successor.
func endsInDeadlock(g *graph.Graph, trace *tla.Trace, nodes []*graph.Node) bool {
	return trace.Loop == nil && g.EndsInBounds(nodes) && g.Breaks(graph.Deadlock, nodes, -1)
}

func (p *player) playAll(s *session) error {
	p.session = s
	for i, step := range p.steps {
		p.at = i
		var err error
		switch {
		case i == 0:
			err = p.compare(graph.Set{}, nil)
		case p.internal(i):
			p.Steps[i].Status = StepModel
		case p.left == "" || p.reference.Allows(step.Action.String()):
			err = p.take(step.Action)
		}
		if err != nil {
			return err
		}
	}
	return p.settle()
}

func (p *player) internal(i int) bool {
	name := p.steps[i].Action.Name
	return name == "" || declared(p.Internal.Actions, p.model, name)
}

func (p *player) take(action tla.Action) error {
	label, before := action.String(), p.reference
	p.originBefore, p.guardedBefore = p.origin, p.guarded
	declined, err := p.do(action, func() bool { return !before.Empty() && before.Refusing(label).Empty() })
	if err != nil {
		return err
	}
	for _, set := range []*graph.Set{&p.origin, &p.reference, &p.guarded} {
		if declined != nil {
			*set = set.Refusing(label)
		} else {
			*set = set.After(label)
		}
	}
	if declined != nil && p.reference.Empty() && p.strayed == nil {
		p.strayed = refusal(before, label, declined)
	}
	return p.compare(before, declined)
}

// compare observes the code after the step being played.
func (p *player) compare(before graph.Set, declined error) error {
	o, fitting, err := p.observe(p.reference)
	if err != nil {
		return err
	}
	if fitting.Empty() && p.strayed == nil {
		p.strayed = misfit(before, p.steps[p.at].Action, p.reference, o)
	}
	p.origin, p.reference, p.guarded = p.origin.Fitting(o), fitting, p.guarded.Fitting(o)
	p.record(o)
	p.sawChange = p.sawChange || len(o.Held) > 0 || !p.origin.Agrees(p.nodes[0], o)

	step, leavesNow := &p.Steps[p.at], false
	end := p.at // the code has taken the internal steps that follow, too
	for end+1 < len(p.steps) && p.internal(end+1) {
		end++
	}
	switch {
	case declined != nil:
		step.Status, step.Note = StepDeclined, strings.TrimPrefix(strings.TrimPrefix(declined.Error(), ErrDeclined.Error()), ": ")
		if leavesNow = p.left == ""; leavesNow {
			p.left = "the code is in no position to take it"
			if why := p.whyNot(before); why != "" {
				p.left += ", and the model agrees, since this is false: " + why
			}
		}
	case p.left != "":
		step.Status = StepPlayed
	case p.origin.Passed(p.nodes[end]):
		step.Status = StepFollowed
	default:
		step.Status, leavesNow = StepLeft, true
		step.Mismatches = mismatches(p.origin.Mismatches(p.nodes[end], o))
		p.left = cmp.Or(strings.Join(departures(p.origin.Graph, p.nodes[end], o, "the trace"), "\n"), "the code made another choice than the trace")
	}
	if leavesNow {
		p.Step = p.at
		p.unarranged = p.whyUnarranged(end, o, declined)
	}
	if p.left == "" || p.strayed == nil {
		return nil
	}
	if d, ok := errors.AsType[*divergence](p.strayed); ok && !before.Empty() || p.at == 0 {
		step.Mismatches = mismatches(d.mismatches)
		return p.strayed
	}
	return fmt.Errorf("%s\nand it had left the reference model before: %w", p.left, p.strayed)
}

func (p *player) whyNot(before graph.Set) string {
	if p.reference.Empty() {
		return ""
	}
	return before.Why(p.reference.Paths[0].Node, p.steps[p.at].Action, nil)
}

func (p *player) record(o graph.Observation) {
	step := &p.Steps[p.at]
	step.Code = texts(o.State)
	for _, held := range o.Held {
		step.Held = append(step.Held, held.String())
	}
	for _, value := range o.State {
		p.sawAny = p.sawAny || graph.Known(value)
	}
	if p.left != "" {
		step.Changes = changes(p.Variables, p.seen, o.State)
	}
	p.seen = maps.Clone(o.State)
}

// settle finds out whether the code reaches a liveness property's goal when it is left alone.
func (p *player) settle() error {
	settler, can := p.driver.(Settler)
	goal := p.bill.goals[p.Property]
	if !p.looping() || !can || goal == "" {
		return nil
	}
	if err := settler.Settle(); err != nil {
		return fmt.Errorf("settling: %w", err)
	}
	p.run.Wait()
	base := p.steps[len(p.steps)-1].State
	if !p.reference.Empty() {
		base = p.reference.State(p.reference.Paths[0].Node)
	}
	var reached bool
	var err error
	p.patiently(func() bool {
		var o graph.Observation
		if o, err = p.observation(); err != nil {
			return true
		}
		var last *graph.Node
		if last, err = p.reference.Find(graph.Overlay(base, o.State)); err == nil {
			reached, err = p.reference.Holds(goal, last)
		}
		p.Settled, err = changes(p.Variables, p.seen, o.State), modelError(err)
		return reached || err != nil
	})
	p.settled = &reached
	return err
}

// looping reports whether it takes the trace's endless loop to break the property.
func (p *player) looping() bool { return p.Loop != nil && p.Property != "" && !p.brokenByPrefix }
