// Package replay plays one trace on the code, and says whether the code reproduced it or prevented it.
//
// It tracks the run in up to three models at once:
//
//   - The origin is the model that the trace came from. The code follows the trace for as long as it fits the trace's states there.
//   - The reference has exactly the safeguards of the code. Code that leaves the trace must still fit it, or it has diverged.
//   - The guarded model has the trace's safeguards on. If the run fits this one too, following the trace proves nothing.
//
// play.go takes the steps, and outcome.go gives the verdict.
package replay

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Terms says what a trace is played against.
type Terms struct {
	Origin    *model.Model
	Reference *model.Model
	Guarded   *model.Model // nil if the trace has no safeguard off

	// Property is what the trace breaks. If it is empty, it is found from the trace.
	Property string
	// Goals names what must hold once the code has settled, by liveness property.
	Goals map[string]string
	// AllSafeguards says that the code lacks none, so that every property must hold.
	AllSafeguards bool
	// MayDeadlock makes a last state with no successor a fault. Only the trace's
	// author can say so, since many a harmless run ends in such a state.
	MayDeadlock bool
}

// Against returns the terms for a model that has no safeguards to switch.
func Against(m *model.Model) Terms { return Terms{Origin: m, Reference: m} }

// Play replays a trace. Its error is an interrupt or bad input: the trace does not fit the model, say.
func Play(ctx context.Context, b binding.Binding, trace *tla.Trace, terms Terms) (*verdict.Replay, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	trace = behaviour.InSignatureOrder(terms.Origin, trace)
	p := &player{terms: terms, subject: b.To(terms.Reference), steps: behaviour.Unrolled(trace), replay: behaviour.Describe(trace)}
	p.replay.Notes = terms.Origin.Notes()
	for i := range p.replay.Steps {
		p.replay.Steps[i].Status = verdict.StepSkipped
	}
	if err := p.prepare(ctx, trace); err != nil {
		return nil, err
	}
	log := &clip.Tail{Size: clip.LogSize}
	err := p.subject.Drive(ctx, trace.Steps[0].State, log, p.playAll)
	r := p.replay
	r.Log = log.String()
	err = cmp.Or(ctx.Err(), p.now.modelError(), err)
	if err == nil {
		r.Result, r.Cause = p.outcome()
		p.explain(ctx)
		return r, nil
	}
	err = fmt.Errorf("step %d, %s: %w", p.at, r.Steps[p.at].Action, err)
	if verdict.IsInputError(err) {
		return nil, err
	}
	r.Step = p.at
	r.Cause = err.Error()
	r.Result = verdict.Undecided
	if !binding.ProvesNothing(ctx, err) {
		r.Result = verdict.Diverged
		r.Steps[p.at].Status = verdict.StepDiverged
		p.explain(ctx)
	}
	return r, nil
}

// prepare finds the trace's states and what they break, and starts tracking in each model.
func (p *player) prepare(ctx context.Context, trace *tla.Trace) error {
	internal := p.subject.Binding.Internal
	origin, err := behaviour.Graph(ctx, p.terms.Origin, internal)
	if err != nil {
		return err
	}
	nodes, property, err := behaviour.Examine(origin, trace, p.terms.Property)
	if err != nil {
		return err
	}
	if property == "" && p.terms.MayDeadlock && behaviour.EndsInDeadlock(origin, trace, nodes) {
		property = graph.Deadlock
	}
	if len(p.steps) > len(nodes) {
		nodes = append(nodes, nodes[trace.Loop.To])
	}
	p.nodes = nodes
	p.replay.Property = property
	p.needsLoop = trace.Loop != nil && property != "" && !origin.Breaks(property, nodes, -1)

	start := func(m *model.Model, allProperties bool) (graph.Set, error) {
		g := origin
		if m != p.terms.Origin {
			if g, err = behaviour.Graph(ctx, m, internal); err != nil {
				return graph.Set{}, err
			}
		}
		init, err := g.Find(trace.Steps[0].State)
		switch {
		case err != nil:
			return graph.Set{}, behaviour.ModelError(err)
		case allProperties:
			return g.Start(init, g.JudgeAll()), nil
		case property != "":
			return g.Start(init, g.JudgeOne(property)), nil
		}
		return g.Start(init, nil), nil
	}
	if p.now.origin, err = start(p.terms.Origin, false); err != nil {
		return err
	}
	if p.now.reference, err = start(p.terms.Reference, p.terms.AllSafeguards); err != nil {
		return err
	}
	if p.terms.Guarded != nil {
		p.now.guarded, err = start(p.terms.Guarded, false)
	}
	return err
}
