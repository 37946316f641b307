package consulview_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

func TestStopHandsOverAtOnce(t *testing.T) {
	simulate(t, func(c cluster) {
		a, b := c.started("a"), c.started("b")
		first := a.expectLeads()
		b.expectFollows()
		a.Stop()
		c.expectEnded(first, consulview.ErrStopped)
		pass(0)
		c.expectNewer(b.expectLeads(), first)
		c.expectMembers("b")
	})
}

func TestStopWhileEveryCallFails(t *testing.T) {
	for _, mode := range []wire.Mode{wire.Refuse, wire.Drop, wire.NoLeader} {
		simulate(t, func(c cluster) {
			a := c.started("a")
			term, old, heal, began := a.expectLeads(), a.Session(), a.fail(mode), time.Now()
			var stopped sync.WaitGroup
			stopped.Go(a.Stop)
			pass(0)
			c.expectEnded(term, consulview.ErrStopped)
			if stopped.Wait(); time.Since(began) > 2*callTimeout || a.Session() != "" {
				c.Fatalf("%s: Stop took %v and kept the session %q", mode, time.Since(began), a.Session())
			}
			heal()
			a.made(wire.Read)
			if a.start(); a.Session() == old || a.Session() == "" || len(a.made(wire.Read)) == 0 {
				c.Fatalf("%s: the restart has no new session or no watch", mode)
			}
			a.expectFollows()
			pass(recovery)
			c.expectNewer(a.expectLeads(), term)
		})
	}
}

func TestStartFailsAfterCreatingItsSession(t *testing.T) {
	for _, mode := range []wire.Mode{wire.Refuse, wire.LoseReply, wire.Drop, wire.Deny} {
		simulate(t, func(c cluster) {
			a := c.view("a")
			heal := a.fail(mode, wire.Acquire)
			if err := a.Start(c.Context()); err == nil || !strings.Contains(err.Error(), key) || a.Session() != "" {
				c.Fatalf("%s: Start returned %v and kept the session %q", mode, err, a.Session())
			}
			a.expectFollows()
			c.expectMembers()
			heal()
			a.start()
			a.expectLeads()
		})
	}
}

func TestFailedReleaseStillDestroysTheSession(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.started("a")
		a.fail(wire.Refuse, wire.Release)
		a.Stop()
		c.expectMembers()
	})
}

func TestRepliesToAnEarlierStartAreDropped(t *testing.T) {
	for _, mode := range []wire.Mode{wire.LateReply, wire.LateFailure} {
		simulate(t, func(c cluster) {
			a := c.view("a")
			heal := a.fail(mode, wire.Read, wire.Renew)
			a.start()
			pass(1500 * time.Millisecond) // a renewal's reply is now on its way, and so is an answer after this write
			must(c.operator.KV().Put(&api.KVPair{Key: key}, nil))
			pass(0)
			heal()
			a.Stop()
			a.start()
			pass(100 * time.Millisecond)
			term, session := a.expectLeads(), a.Session()
			a.made(wire.Read)
			pass(2 * time.Second) // twice the delay, and less than a watch's wait
			c.expectEnded(term, nil)
			renewal := wire.Call{Kind: wire.Renew, Session: session}
			confirmation := wire.Call{Kind: wire.Confirm, Session: session, Consistent: true}
			if a.mu.Lock(); !slices.Equal(a.calls, slices.Repeat([]wire.Call{renewal, confirmation}, 2)) {
				c.Errorf("%s: in two seconds it made the calls %v", mode, a.calls)
			}
			a.mu.Unlock()
		})
	}
}

func TestStopJustAfterTheWatchAcquires(t *testing.T) {
	simulate(t, func(c cluster) {
		b, a := c.started("b"), c.started("a")
		listener := a.Listen()
		a.fail(wire.LateReply, wire.Acquire)
		b.Stop()
		pass(0)
		if leader, _, _ := a.Leader(c.Context()); leader.ID != "a" {
			c.Fatalf("the key's holder is %v", leader)
		}
		a.Stop()
		pass(2 * time.Second)
		if a.expectFollows(); due(listener) != nil {
			c.Fatal("the listener was told of a term")
		}
	})
}

func TestStartAndStopAreIdempotent(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.view("a")
		a.Stop()
		a.start()
		term := a.expectLeads()
		a.start()
		c.expectEnded(term, nil)
		c.expectMembers("a")
		a.Stop()
		a.made(wire.Release)
		a.Stop()
		if pass(time.Minute); len(a.calls) > 0 {
			c.Fatalf("a stopped view made the calls %v", a.calls)
		}
	})
}

func TestStartsContextBoundsOnlyStart(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.view("a")
		heal := a.fail(wire.Drop, wire.Create)
		var starts sync.WaitGroup
		for _, patience := range []time.Duration{time.Second, time.Millisecond} { // the second waits for the first
			starts.Go(func() {
				ctx, cancel := context.WithTimeout(c.Context(), patience)
				defer cancel()
				if began, err := time.Now(), a.Start(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != patience {
					c.Errorf("Start returned %v after %v, want a timeout after %v", err, time.Since(began), patience)
				}
			})
			pass(0)
		}
		starts.Wait()
		heal()
		ctx, cancel := context.WithCancel(c.Context())
		if err := a.Start(ctx); err != nil {
			c.Error(err)
		}
		term := a.expectLeads()
		cancel()
		pass(time.Minute)
		c.expectEnded(term, nil)
	})
}

func TestEventsAlternateAndAListenerMayStop(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.started("a")
		var events []consulview.Event
		for event := range a.Events(c.Context()) {
			if events = append(events, event); len(events) == 4 {
				break
			}
			if event.Leading {
				a.Stop()
			} else {
				a.start()
			}
		}
		first, second := events[0].Term, events[2].Term
		if want := []consulview.Event{{Leading: true, Term: first}, {Term: first}, {Leading: true, Term: second}, {Term: second}}; !slices.Equal(events, want) {
			c.Fatalf("the events are %v", events)
		}
		c.expectNewer(second, first)
	})
}

func TestSlowListenerSkipsWholeTerms(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.started("a")
		told, untold := a.Listen(), a.Listen()
		due(told)
		for range 3 {
			a.Stop()
			a.start()
		}
		if got := due(told); !slices.Equal(got, []bool{false, true}) {
			c.Errorf("after three restarts the events are %v", got)
		}
		if a.Stop(); due(untold) != nil {
			c.Error("a gain was handed out after Stop")
		}
	})
}

func TestLeaderAndMembers(t *testing.T) {
	simulate(t, func(c cluster) {
		looker := c.view("looker")
		if leader, found, err := looker.Leader(c.Context()); found || err != nil {
			c.Fatalf("a missing key has the leader %v, %v", leader, err)
		}
		b := c.started(`b "quoted" é`)
		c.started("a")
		other := must(consulview.New(consulview.Config{Key: key + `" a`, ID: "other", Consul: wire.Through(c.consul), Logger: quiet}))
		if err := other.Start(c.Context()); err != nil {
			c.Fatal(err)
		}
		defer other.Stop()
		c.expectMembers("a", b.id)
		if leader, found, err := looker.Leader(c.Context()); !found || leader != (consulview.Member{ID: b.id, Session: b.Session()}) {
			c.Fatalf("the leader is %v, %v", leader, err)
		}
		looker.fail(wire.Drop)
		_, _, leaderErr := looker.Leader(c.Context())
		if _, membersErr := looker.Members(c.Context()); !errors.Is(leaderErr, context.DeadlineExceeded) || !errors.Is(membersErr, context.DeadlineExceeded) {
			c.Fatalf("without Consul the errors are %v and %v", leaderErr, membersErr)
		}
	})
}
