package consulview_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

func (m *member) expectHealth(want error) {
	m.t.Helper()
	if err := m.Health(); !errors.Is(err, want) {
		m.t.Fatalf("the health of %s is %v, want %v", m.id, err, want)
	}
}

func TestHealthSaysWhetherTheViewIsCurrent(t *testing.T) {
	simulate(t, func(c cluster) {
		a, b := c.started("a"), c.view("b")
		b.expectHealth(consulview.ErrStopped)
		b.start()
		a.expectHealth(nil)
		b.expectHealth(nil)

		for kind, want := range map[wire.Kind]error{wire.Renew: consulview.ErrLeaseExpired, wire.Read: wire.ErrInjected} {
			heal := b.fail(wire.Refuse, kind)
			pass(lease)
			b.expectHealth(want)
			heal()
			pass(2 * time.Second)
			b.expectHealth(nil)
		}

		b.fail(wire.Refuse, wire.Acquire)
		a.Stop()
		pass(time.Second)
		a.expectHealth(consulview.ErrStopped)
		b.expectHealth(wire.ErrInjected)
	})
}

// Such a view gives up one session after another, and the cause must show between two of them too.
func TestHealthKeepsNamingWhyTheKeyCannotBeRead(t *testing.T) {
	simulate(t, func(c cluster) {
		c.started("a")
		b := c.started("b")
		b.fail(wire.Refuse, wire.Read)
		pass(lease)
		for range 2000 {
			b.expectHealth(wire.ErrInjected)
			pass(10 * time.Millisecond)
		}
		if b.Stats().SessionsLost == 0 {
			t.Fatal("b gave up no session")
		}
	})
}

// Renewals go on, so only the watch's own deadline shows that the view no longer follows the key.
func TestHealthFailsWithinALeaseWhenOnlyTheWatchHangs(t *testing.T) {
	simulate(t, func(c cluster) {
		c.started("a")
		b := c.started("b")
		b.fail(wire.Drop, wire.Read)
		pass(lease)
		b.expectHealth(context.DeadlineExceeded)
	})
}

func TestStatsCountWhatHappened(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.started("a")
		want := consulview.Stats{
			Leading: true, Token: a.expectLeads().Token(), Leader: consulview.Member{ID: "a", Session: a.Session()},
			Floor: a.expectLeads().Token(), Terms: 1, LastRenewal: time.Now(),
		}
		if got := a.Stats(); got != want {
			c.Fatalf("got %+v, want %+v", got, want)
		}

		heal := a.fail(wire.Refuse)
		pass(lease)
		c.invalidate(a)
		heal()
		pass(recovery)
		got := a.Stats()
		if got.Terms != 2 || got.LeasesExpired != 1 || got.SessionsLost != 1 || got.Failures == 0 || got.Token <= want.Token ||
			!errors.Is(got.LastError, wire.ErrInjected) || !got.LastRenewal.After(got.LastFailure) {
			c.Fatalf("after an outage: %+v", got)
		}
	})
}
