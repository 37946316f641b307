package consulview_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// lead runs Lead in the background. Finish ends its context, and returns what it did.
func (m *member) lead(work consulview.Work) (finish func() error) {
	ctx, cancel := context.WithCancel(m.t.Context())
	result := make(chan error, 1)
	go func() { result <- m.Lead(ctx, work) }()
	pass(0)
	return func() error {
		cancel()
		return <-result
	}
}

// A workshop is where leaders work, one at a time.
type workshop struct {
	t      *testing.T
	busy   sync.Mutex
	tokens []uint64
	causes []error
}

// job returns work that takes so long to wind down.
func (w *workshop) job(windDown time.Duration) consulview.Work {
	return func(ctx context.Context, token uint64) error {
		if !w.busy.TryLock() {
			w.t.Error("two leaders work at once")
			return nil
		}
		defer w.busy.Unlock()
		<-ctx.Done()
		time.Sleep(windDown)
		w.tokens = append(w.tokens, token)
		w.causes = append(w.causes, context.Cause(ctx))
		return ctx.Err()
	}
}

func TestLeadKeepsTheKeyUntilItsWorkHasReturned(t *testing.T) {
	simulate(t, func(c cluster) {
		shop := &workshop{t: c.T}
		a, b := c.view("a"), c.view("b")
		finishA := a.lead(shop.job(time.Minute)) // far longer than the lease and the TTL
		finishB := b.lead(shop.job(0))
		if err := finishA(); err != nil {
			c.Fatal(err)
		}
		pass(0)
		b.expectLeads()
		if err := finishB(); err != nil || len(shop.tokens) != 2 || !slices.IsSorted(shop.tokens) {
			c.Fatalf("got %v, after the tokens %v", err, shop.tokens)
		}
		c.expectMembers()
	})
}

func TestLeadKeepsTryingToJoin(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.view("a")
		heal := a.fail(wire.Refuse)
		shop := &workshop{t: c.T}
		if err := a.lead(shop.job(0))(); err != nil {
			c.Fatalf("giving up on joining: %v", err)
		}
		finish := a.lead(shop.job(0))
		pass(time.Minute)
		heal()
		pass(time.Second)
		a.expectLeads()
		if err := finish(); err != nil || len(shop.tokens) != 1 {
			c.Fatalf("got %v, after the tokens %v", err, shop.tokens)
		}
	})
}

func TestLeadWorksAgainInTheNextTerm(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.view("a")
		shop := &workshop{t: c.T}
		finish := a.lead(shop.job(3 * time.Second)) // the next term begins meanwhile
		heal := a.fail(wire.Refuse)
		pass(lease)
		heal()
		pass(time.Minute)
		err := finish()
		if want := []error{consulview.ErrLeaseExpired, context.Canceled}; err != nil || !slices.Equal(shop.causes, want) {
			c.Fatalf("got %v, and the work ended for %v", err, shop.causes)
		}
	})
}

func TestLeadReturnsWhatItsWorkDoes(t *testing.T) {
	broken := errors.New("the disk is full")
	simulate(t, func(c cluster) {
		a := c.view("a")
		for _, want := range []error{nil, broken} {
			if err := a.Lead(c.Context(), func(context.Context, uint64) error { return want }); !errors.Is(err, want) {
				c.Errorf("got %v, want %v", err, want)
			}
			c.expectMembers()
		}
		finish := a.lead(func(ctx context.Context, _ uint64) error {
			<-ctx.Done()
			return broken
		})
		if err := finish(); !errors.Is(err, broken) {
			c.Errorf("work that fails as it winds down: got %v", err)
		}
	})
}

func TestLeadLeavesTheElectionWhenItsWorkPanics(t *testing.T) {
	simulate(t, func(c cluster) {
		defer func() {
			if recover() == nil {
				c.Error("the panic was swallowed")
			}
			c.expectMembers()
		}()
		_ = c.view("a").Lead(c.Context(), func(context.Context, uint64) error { panic("a bug") })
	})
}

func TestStopEndsLeadAndASecondLeadIsRefused(t *testing.T) {
	simulate(t, func(c cluster) {
		shop := &workshop{t: c.T}
		a, b := c.view("a"), c.view("b")
		finishA, finishB := a.lead(shop.job(0)), b.lead(shop.job(0))
		if err := a.Lead(c.Context(), shop.job(0)); err == nil || !a.IsLeader() {
			c.Errorf("a second Lead returned %v, and the view leads: %t", err, a.IsLeader())
		}
		b.Stop()
		a.Stop()
		pass(0)
		for _, err := range []error{finishA(), finishB()} {
			if !errors.Is(err, consulview.ErrStopped) {
				c.Errorf("got %v", err)
			}
		}
	})
}

func TestStopEndsALeadThatHasNotJoinedYet(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.view("a")
		heal := a.fail(wire.Refuse)
		finish := a.lead((&workshop{t: c.T}).job(0))
		pass(time.Second)
		a.Stop()
		heal()
		pass(time.Minute)
		led := a.IsLeader()
		if err := finish(); led || !errors.Is(err, consulview.ErrStopped) {
			c.Errorf("Lead returned %v, and the view led after Stop: %t", err, led)
		}
	})
}

// After a process has been paused, its work can fail before the timer has ended the term.
func TestLeadGoesOnIfItsWorkFailsJustAsTheLeaseEnds(t *testing.T) {
	for range 50 { // as either may run first
		simulate(t, func(c cluster) {
			a := c.view("a")
			finish := a.lead(func(context.Context, uint64) error {
				a.fail(wire.Refuse)
				time.Sleep(lease)
				return errors.New("the resource refused the token")
			})
			pass(lease + time.Second)
			if err := finish(); err != nil {
				c.Fatalf("Lead gave up with %v", err)
			}
		})
	}
}
