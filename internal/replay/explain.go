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
	if p.before.guarded.Empty() || !p.now.guarded.Empty() || p.replay.Fault != nil {
		return
	}
	d := binding.Misfit(p.before.guarded, p.call, candidates, o)
	if !errors.Is(d, verdict.ErrIncomplete) {
		p.replay.Fault = &verdict.Departure{Step: p.at, Text: d.Difference, Mismatches: d.Mismatches}
	}
}

// explain gives a replay that has its verdict the reason why a property is broken, if one is.
func (p *player) explain(ctx context.Context) {
	r := p.replay
	if r.Result != verdict.Reproduced {
		r.Fault = nil
	}
	reference := p.now.reference
	bad := broken(reference)
	switch {
	case r.Result == verdict.Reproduced:
		r.Why = behaviour.Explain(ctx, p.now.origin.Graph, r.Behaviour, p.nodes, r.Property)
	case r.Result == verdict.Diverged && len(bad) > 0:
		r.Why = behaviour.Explain(ctx, reference.Graph, reference.Trace(bad[0]), bad[0].Nodes(), bad[0].Broken)
		if r.Why != nil {
			r.Why.Step = p.at // the reference's run numbers its steps in another way, and it is broken by now
		}
	}
}
