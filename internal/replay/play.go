package replay

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

// tracked is the states that fit the run, in each of the models.
type tracked struct{ origin, reference, guarded graph.Set }

func (t tracked) each(step func(graph.Set) graph.Set) tracked {
	return tracked{step(t.origin), step(t.reference), step(t.guarded)}
}

// modelError returns what went wrong in evaluating any of the models.
func (t tracked) modelError() error {
	for _, set := range []graph.Set{t.origin, t.reference, t.guarded} {
		if set.Graph != nil && set.Err() != nil {
			return behaviour.ModelError(set.Err())
		}
	}
	return nil
}

// player is one replay.
type player struct {
	terms     Terms
	subject   *binding.Subject
	replay    *verdict.Replay
	steps     []tla.Step    // with the step that closes a loop
	nodes     []*graph.Node // of steps, in the origin
	needsLoop bool          // it takes the trace's endless loop to break the property

	session *binding.Session
	at      int     // the step being played
	before  tracked // that step; empty at the start
	now     tracked

	call      graph.Call   // what the code did for the step being played
	through   int          // the last of the trace's steps that this call took
	unmatched []tla.Action // the call's actions after those

	left       string              // why the code left the trace; empty while it follows
	unarranged string              // why that may only have missed the counterexample, rather than prevented it
	strayed    *binding.Divergence // why the reference model stopped fitting
	fault      *verdict.Departure  // why the guarded model stopped fitting
	seen       tla.State           // the last observation
	sawAny     bool
	sawChange  bool // some observation differed from the first state

	settled     bool // the code was left alone after the last step
	reachedGoal bool // and then reached the property's goal
}

func (p *player) playAll(session *binding.Session) error {
	p.session = session
	for i, step := range p.steps {
		if 0 < i && i <= p.through {
			p.replay.Steps[i].Status = p.statusWithinCall()
			continue
		}
		p.at = i
		p.through = i
		var err error
		switch {
		case i == 0:
			err = p.compare(nil)
		case p.isInternal(i):
			p.replay.Steps[i].Status = verdict.StepModel
		case p.isUnasked(i): // and the code did not report it
		case p.left == "" || p.now.reference.Allows(step.Action.String()):
			// Once it has left the trace, the code still takes those of its steps that can happen.
			err = p.take(p.request(i))
		}
		if err != nil {
			return err
		}
	}
	return p.settle()
}

// statusWithinCall is the status of a step that the code took as part of an earlier one's call.
func (p *player) statusWithinCall() verdict.StepStatus {
	if p.left != "" {
		return verdict.StepPlayed
	}
	return verdict.StepFollowed
}

func (p *player) take(request graph.Request) error {
	p.before = p.now
	call, declined, err := p.session.Do(request, p.before.reference)
	if err != nil {
		return err
	}
	p.call = call
	p.matchCall()
	if declined == nil {
		p.now = p.before.each(func(s graph.Set) graph.Set { return s.AfterCall(call) })
		return p.compare(nil)
	}
	p.now = p.before.each(func(s graph.Set) graph.Set { return s.Refusing(call.Request) })
	if p.now.reference.Empty() && p.strayed == nil {
		p.strayed = binding.Refusal(p.before.reference, call.Request, declined)
	}
	return p.compare(declined)
}

// compare observes the code after the step being played. It returns an error once the code fits neither the trace nor the reference.
func (p *player) compare(declined error) error {
	if err := p.now.modelError(); err != nil {
		return err
	}
	o, fitting, err := p.session.Narrow(p.now.reference)
	if err != nil {
		return err
	}
	if fitting.Empty() && p.strayed == nil {
		p.strayed = binding.Misfit(p.before.reference, p.call, p.now.reference, o)
	}
	guarded := p.now.guarded
	p.now = tracked{p.now.origin.Fitting(o), fitting, guarded.Fitting(o)}
	p.noteFault(guarded, o)
	p.record(o)

	step := &p.replay.Steps[p.at]
	expected := p.nodes[p.lastUnasked()] // the code has had time for the internal steps too
	switch {
	case declined != nil:
		step.Status = verdict.StepDeclined
		step.Note = strings.TrimPrefix(strings.TrimPrefix(declined.Error(), checker.ErrDeclined.Error()), ": ")
		if p.left == "" {
			p.leave(p.whyDeclined(), o, declined)
		}
	case p.left != "":
		step.Status = verdict.StepPlayed
	case p.now.origin.Passed(expected), p.ranPastTheEnd():
		step.Status = verdict.StepFollowed
	default:
		step.Status = verdict.StepLeft
		step.Mismatches = behaviour.Mismatches(p.now.origin.Mismatches(expected, o))
		departures := strings.Join(binding.Departures(p.now.origin.Graph, expected, o, "the trace"), "\n")
		p.leave(cmp.Or(departures, "the code made another choice than the trace"), o, nil)
	}

	// Faulty code strays from the reference while it follows the trace, and correct code leaves the trace. Only both are a divergence.
	if p.left == "" || p.strayed == nil {
		return nil
	}
	if p.at > 0 && p.before.reference.Empty() {
		return fmt.Errorf("%s\nand it had left the reference model before: %w", p.left, p.strayed)
	}
	step.Mismatches = p.strayed.Mismatches
	return p.strayed
}

// leave notes that the code leaves the trace at the step being played.
func (p *player) leave(why string, o graph.Observation, declined error) {
	p.left = why
	p.replay.Step = p.at
	p.unarranged = p.whyUnarranged(o, declined)
}

func (p *player) whyDeclined() string {
	const text = "the code is in no position to take it"
	if p.now.reference.Empty() {
		return text
	}
	conjunct := p.now.reference.Why(p.now.reference.Paths[0].Node, p.steps[p.at].Action, nil)
	if conjunct == "" {
		return text
	}
	return text + ", and the model agrees, since this is false: " + conjunct
}

func (p *player) record(o graph.Observation) {
	step := &p.replay.Steps[p.at]
	step.Code = behaviour.Texts(o.State)
	step.Note = p.describeCall()
	step.Held = lists.Map(o.Held, tla.Action.String)
	if p.left != "" {
		step.Changes = behaviour.Changes(p.replay.Variables, p.seen, o.State)
	}
	p.seen = maps.Clone(o.State)
	for _, value := range o.State {
		if diff.Known(value) {
			p.sawAny = true
		}
	}
	if len(o.Held) > 0 || !p.now.origin.Agrees(p.nodes[0], o) {
		p.sawChange = true
	}
}

func (p *player) goal() string { return p.terms.Goals[p.replay.Property] }

// settle finds out whether the code reaches a liveness property's goal when it is left alone.
// Going round the trace's loop shows nothing yet, since correct code may pause there too.
func (p *player) settle() (err error) {
	if !p.needsLoop || p.goal() == "" {
		return nil
	}
	p.settled, err = p.session.Settle()
	if !p.settled {
		return err
	}
	p.session.Patiently(func() bool {
		p.reachedGoal, err = p.observeGoal()
		return p.reachedGoal || err != nil
	})
	return err
}

// observeGoal evaluates the goal on what the driver shows. What it hides is taken from the last state that fitted.
func (p *player) observeGoal() (bool, error) {
	o, err := p.session.Observe()
	if err != nil {
		return false, err
	}
	p.replay.Settled = behaviour.Changes(p.replay.Variables, p.seen, o.State)
	p.replay.SettledCode = behaviour.Texts(o.State)
	reference := p.now.reference
	last := p.steps[len(p.steps)-1].State
	if !reference.Empty() {
		last = reference.State(reference.Paths[0].Node)
	}
	node, err := reference.Find(diff.Overlay(last, o.State))
	if err != nil {
		return false, behaviour.ModelError(err)
	}
	reached, err := reference.Holds(p.goal(), node)
	return reached, behaviour.ModelError(err)
}
