package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Options describes a driver.
type Options struct {
	Command  string        // a shell command line
	Internal []string      // the actions that the code takes by itself
	Timeout  time.Duration // for one answer; 0 is DefaultTimeout
	Deadlock bool          // the trace for Play may be one of a deadlock
}

const blind = "the driver showed no variable after any step, so nothing was compared"

// Conform is [checker.Conform] for a program. A fault of the driver's is an error, or
// for a hang an undecided result, but never a divergence.
func Conform(ctx context.Context, m *model.Model, driver Options, o checker.ConformOptions) (*verdict.Conformance, error) {
	p, binding, err := bind(ctx, m, driver)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	c, err := checker.Conform(ctx, m, binding, o)
	if err != nil {
		return nil, cmp.Or(p.Err(), err)
	}
	return c, p.amend(m, &c.Result, &c.Cause, &c.Notes)
}

// Play is [checker.Play] for a program.
func Play(ctx context.Context, m *model.Model, trace *tla.Trace, driver Options) (*verdict.Replay, error) {
	p, binding, err := bind(ctx, m, driver)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	play := checker.Play
	if driver.Deadlock {
		play = checker.PlayToDeadlock
	}
	r, err := play(ctx, m, trace, binding)
	if err != nil {
		return nil, cmp.Or(p.Err(), err)
	}
	return r, p.amend(m, &r.Result, &r.Cause, &r.Notes)
}

func bind(ctx context.Context, m *model.Model, o Options) (*Program, checker.Binding, error) {
	var actions []string
	for _, action := range m.Actions() {
		actions = append(actions, action.Name)
	}
	for _, name := range o.Internal {
		if !slices.Contains(actions, name) {
			return nil, checker.Binding{}, fmt.Errorf("the internal action %q is no action of %s; the nearest is %s", name, m.Name(), suggest.Nearest(name, actions))
		}
	}
	p, err := Start(ctx, o.Command, o.Timeout)
	return p, checker.Binding{
		Drive: p.Drive, Timing: checker.Timing{RealTime: true}, Internal: checker.Internal{Actions: o.Internal}, Partial: true,
		Timeout: cmp.Or(o.Timeout, DefaultTimeout) + time.Minute, // so that the program's own limit comes first
	}, err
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
