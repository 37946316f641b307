package consulview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/script"
)

var errWork = errors.New("the work's own error")

// A leading is one call of Lead, in an election of its own. Its work returns only when it is told to.
type leading struct {
	*pair
	view     *linkedView
	cancel   context.CancelFunc
	shifts   chan shift
	results  chan error // for the work to return
	returned chan error // by Lead
}

// A shift is one call of the work.
type shift struct {
	ctx   context.Context
	token uint64
}

type leadKey struct{}

// lead takes Lead through a late join or a lost term, and then ends it in one of its ways.
func (p *pair) lead(step script.Step) error {
	view, err := p.newView("solo", "n")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.WithValue(p.env.Context, leadKey{}, true))
	l := &leading{pair: p, view: view, cancel: cancel, shifts: make(chan shift, 8), results: make(chan error), returned: make(chan error, 1)}
	defer view.Stop()
	defer close(l.results)
	defer cancel()
	heal := func() {}
	if step.A%3 > 0 {
		heal = view.link.Break(wire.Fault{Mode: wire.Refuse, Kinds: script.Pick([][]wire.Kind{nil, {wire.Acquire}}, step.A)})
	}
	go func() { l.returned <- view.Lead(ctx, l.work) }()
	time.Sleep(4 * p.MaxBackoff)
	if step.A%9 == 1 {
		return l.endBeforeJoining(step)
	}
	heal()
	current, err := l.awaitShift()
	if err == nil && step.B%2 == 1 {
		current, err = l.loseTerm(current, step)
	}
	if err != nil {
		return err
	}
	hasty, cancelHasty := context.WithTimeout(ctx, time.Second)
	defer cancelHasty()
	if view.Lead(hasty, func(context.Context, uint64) error { return nil }) == nil || current.ctx.Err() != nil {
		return errors.New("a second Lead on one view was not refused, or disturbed the first")
	}
	return l.end(current, step)
}

func (l *leading) work(ctx context.Context, token uint64) error {
	l.shifts <- shift{ctx, token}
	return <-l.results
}

func (l *leading) awaitShift() (shift, error) {
	select {
	case s := <-l.shifts:
		term, leads := l.view.Term()
		fits := leads && term.Token() == s.token && s.ctx.Err() == nil && s.ctx.Value(leadKey{}) != nil
		return s, script.Expect(fits, "the work was given the token %d, and a context that is not its term's", s.token)
	case err := <-l.returned:
		return shift{}, fmt.Errorf("instead of calling the work, Lead returned %s", fmt.Sprint(err))
	case <-time.After(2*(l.Lease+l.MaxBackoff) + l.RenewInterval):
		return shift{}, errors.New("the work was not called")
	}
}

// loseTerm has the work return late, when the next term may have begun already.
func (l *leading) loseTerm(old shift, step script.Step) (shift, error) {
	if err := l.view.RaiseFloor(l.env.Context, old.token+10); err != nil {
		return old, err
	}
	time.Sleep(2 * (l.MinBackoff + l.MaxBackoff))
	if cause := context.Cause(old.ctx); !errors.Is(cause, consulview.ErrFloorRaised) || len(l.shifts) > 0 {
		return old, fmt.Errorf("after its term, the work's context has the cause %s, and %d more calls of it have begun", fmt.Sprint(cause), len(l.shifts))
	}
	l.results <- script.Pick([]error{nil, old.ctx.Err(), errWork}, step.B/2)
	return l.awaitShift()
}

func (l *leading) endBeforeJoining(step script.Step) error {
	if step.C%2 == 0 {
		l.cancel()
		return l.expectReturn(nil)
	}
	l.view.Stop()
	return l.expectReturn(consulview.ErrStopped)
}

func (l *leading) end(current shift, step script.Step) error {
	result := script.Pick([]error{nil, errWork}, step.C/3)
	want := result
	var err error
	switch step.C % 3 {
	case 0: // the work returns by itself
	case 1:
		l.cancel()
		time.Sleep(2 * l.Lease)
		kept := current.ctx.Err() != nil && l.view.IsLeader()
		err = script.Expect(kept, "after Lead's context had ended, the work's went on, or the view lost the key before the work returned")
		result = cmp.Or(result, fmt.Errorf("interrupted: %w", context.Canceled))
	default:
		l.view.Stop() // which does not wait for the work
		err = script.Expect(errors.Is(context.Cause(current.ctx), consulview.ErrStopped), "Stop did not end the work's context")
		want = consulview.ErrStopped
	}
	script.Rest()
	if len(l.returned) > 0 {
		return errors.New("the work has not returned, but Lead has")
	}
	l.results <- result
	return cmp.Or(err, l.expectReturn(want))
}

// expectReturn asks that Lead has returned at once, and has left the election.
func (l *leading) expectReturn(want error) error {
	script.Rest()
	if len(l.returned) == 0 {
		return errors.New("there is nothing left for Lead to do, but it has not returned")
	}
	got := <-l.returned
	pair, _, err := l.operator.KV().Get("solo", nil)
	return cmp.Or(
		err,
		script.Expect(errors.Is(got, want), "Lead returned %s, not %s", fmt.Sprint(got), fmt.Sprint(want)),
		script.Expect(pair == nil || pair.Session == "", "Lead has returned, but the key is still held"),
		l.view.checkStopped(),
	)
}
