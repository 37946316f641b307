package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/binding"
	"github.com/lockstep/lockstep/internal/conform"
	"github.com/lockstep/lockstep/internal/foreign"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/replay"
	"github.com/lockstep/lockstep/model"
)

// Options describes a driver.
type Options struct {
	Command  string        // a shell command line
	Internal []string      // the actions that the code takes by itself
	Timeout  time.Duration // for one answer; 0 is DefaultTimeout
}

const blind = "the driver showed no variable after any step, so nothing was compared"

// Conform is [conform.Run] for a program. A fault of the driver's is an error, or
// for a hang an undecided result, but never a divergence.
func Conform(ctx context.Context, m *model.Model, driver Options, o conform.Options) (*verdict.Conformance, error) {
	p, b, err := bind(ctx, m, driver)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	c, err := conform.Run(ctx, m, b, o)
	if err != nil {
		return nil, cmp.Or(p.Err(), err)
	}
	return c, p.amend(m, &c.Result, &c.Cause, &c.Notes)
}

// Play is [replay.Play] for a program, and a trace from any tool.
func Play(ctx context.Context, m *model.Model, written *foreign.Trace, driver Options) (*verdict.Replay, error) {
	trace, err := written.Fit(ctx, m, foreign.MaxSearch)
	if err != nil {
		return nil, behaviour.Stale("%w", err)
	}
	p, b, err := bind(ctx, m, driver)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	terms := replay.Against(m)
	terms.MayDeadlock = written.MayBeDeadlock(m)
	r, err := replay.Play(ctx, b, trace, terms)
	if err != nil {
		return nil, cmp.Or(p.Err(), err)
	}
	if err := p.amend(m, &r.Result, &r.Cause, &r.Notes); err != nil {
		return nil, err
	}
	if r.Result == verdict.Conforms && written.Property != "" {
		return nil, fmt.Errorf("the trace is said to break %s, but breaks nothing here: it is cut short, or the configuration differs", written.Property)
	}
	return r, nil
}

func bind(ctx context.Context, m *model.Model, o Options) (p *Program, b binding.Binding, err error) {
	if err := manifest.CheckNames("action of "+m.Name()+", so it cannot be internal", o.Internal, behaviour.Actions(m)); err != nil {
		return nil, b, err
	}
	p, err = Start(ctx, o.Command, o.Timeout)
	b.Binding = checker.Binding{
		Drive:    p.Drive,
		Timing:   checker.Timing{RealTime: true},
		Internal: checker.Internal{Actions: o.Internal},
		Partial:  true,
		Timeout:  cmp.Or(o.Timeout, DefaultTimeout) + time.Minute, // so that the program's own limit comes first
	}
	return p, b, err
}

// amend adds what only the program knows. A divergence stands even if the program failed while it was being shrunk.
func (p *Program) amend(m *model.Model, result *verdict.Outcome, cause *string, notes *[]string) error {
	unobserved := p.Unobserved(m.Variables())
	switch fault := p.Err(); {
	case fault != nil && *result == verdict.Diverged:
		*notes = append(*notes, "Later, "+fault.Error())
	case errors.Is(fault, checker.ErrIncomplete):
		*result, *cause = verdict.Undecided, fault.Error()
	case fault != nil:
		return fault
	case *result == verdict.Diverged || *result == verdict.Undecided:
	case p.Blind():
		*result, *cause = verdict.Undecided, blind
	case len(unobserved) > 0:
		*notes = append(*notes, "The driver never shows "+strings.Join(unobserved, ", ")+".")
	}
	return nil
}
