package replay

import (
	"context"
	"errors"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/graph"
)

// noteFault keeps the step at which the guarded model stops fitting. candidates are its states before the observation.
func (p *player) noteFault(candidates graph.Set, o graph.Observation) {
	if p.before.guarded.Empty() || !p.now.guarded.Empty() || p.fault != nil {
		return
	}
	d := binding.Misfit(p.before.guarded, p.call, candidates, o)
	if !errors.Is(d, verdict.ErrIncomplete) {
		p.fault = &verdict.Departure{Step: p.at, Text: d.Difference, Mismatches: d.Mismatches}
	}
}

// explain gives a replay that has its verdict the step at which the code went wrong, and the reason why a property is broken.
func (p *player) explain(ctx context.Context) {
	r := p.replay
	// A divergence has its own cause, so only an earlier fault adds to it.
	if r.Result == verdict.Reproduced || r.Result == verdict.Diverged && p.fault != nil && p.fault.Step < r.Step {
		r.Fault = p.fault
	}
	reference := p.now.reference
	bad := broken(reference)
	switch {
	case r.Result == verdict.Reproduced:
		r.Why = behaviour.Explain(ctx, p.now.origin.Graph, r.Behaviour, p.nodes, r.Property)
	case r.Result == verdict.Diverged && len(bad) > 0 && len(bad) == len(reference.Paths):
		r.Why = behaviour.Explain(ctx, reference.Graph, reference.Trace(bad[0]), bad[0].Nodes(), bad[0].Broken)
		if r.Why != nil {
			r.Why.Step = p.at // the reference's run numbers its steps in another way, and it is broken by now
		}
	}
}
