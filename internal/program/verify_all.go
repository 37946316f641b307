package program

import (
	"cmp"
	"context"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/suite"
)

// VerifyAll is [Program.Verify] for all the systems that the target names. A test offers one
// system in each call of package checktest, so each of those needs a process of its own.
func (p *Program) VerifyAll(ctx context.Context, options Verification) (*verdict.Report, error) {
	options.Systems = p.target.Systems
	if p.target.Test == "" {
		return p.Verify(ctx, options)
	}
	planned, err := p.planAll(ctx, options)
	if err != nil {
		return nil, err
	}
	if options.Planned != nil {
		options.Planned(planned)
	}
	options.Planned = nil

	all := &verdict.Report{Seed: p.target.Seed}
	var firstErr error
	for len(planned) > 0 {
		system := planned[0].System
		own := lists.Where(planned, func(c verdict.Check) bool { return c.System == system })
		planned = planned[len(own):]
		options.Systems = []string{system}
		options.Only = lists.Map(own, verdict.Check.ID)
		part, err := p.Verify(ctx, options)
		if part == nil {
			if len(all.Checks) == 0 {
				return nil, err
			}
			ended := verdict.Checks{endOfRun(ctx, system, "start", err)}
			part = &verdict.Report{Result: ended.Result(), Backend: all.Backend, Checks: ended}
		}
		all.Add(*part)
		firstErr = cmp.Or(firstErr, err)
	}
	return all, firstErr
}

// planAll lists the selected checks, system by system.
func (p *Program) planAll(ctx context.Context, options Verification) (verdict.Checks, error) {
	systems, err := p.Selected(ctx, options.Root)
	if err != nil {
		return nil, err
	}
	quiet := *p
	quiet.heard = false
	var all verdict.Checks
	for _, system := range systems {
		q := request{Systems: []string{system.Name}, Root: options.Root, Verify: &verifyRequest{PlanOnly: true, Stages: options.Stages}}
		if err := quiet.ask(ctx, q, func(e event) { all = append(all, e.Planned...) }); err != nil {
			return nil, err
		}
	}
	return suite.Select(all, options.Only)
}
