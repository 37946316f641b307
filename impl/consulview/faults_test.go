package consulview_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// https://github.com/hashicorp/consul/issues/18271
func TestLeaderWhosePacketsVanishStepsDownFirst(t *testing.T) {
	simulate(t, func(c cluster) {
		a, b := c.started("a"), c.started("b")
		term := a.expectLeads()
		a.fail(wire.Drop)
		pass(lease - 1)
		c.expectEnded(term, nil)
		pass(1)
		c.expectEnded(term, consulview.ErrLeaseExpired)
		c.watchOverlap(recovery, a, b)
		c.expectNewer(b.expectLeads(), term)
	})
}

// https://github.com/hashicorp/consul/issues/1162
func TestLeaderOutlastsAServerElection(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.started("a")
		term := a.expectLeads()
		heal := a.fail(wire.NoLeader)
		must(c.operator.KV().Put(&api.KVPair{Key: key}, nil)) // so that the watch meets the errors too
		pass(lease - time.Second)
		heal()
		pass(time.Minute)
		c.expectEnded(term, nil)
	})
}

// https://github.com/hashicorp/consul/issues/2371
func TestLeaderResumesAfterAnOutageThatItsSessionSurvives(t *testing.T) {
	for _, kinds := range [][]wire.Kind{nil, {wire.Renew}} { // the second leaves the watch blocked
		simulate(t, func(c cluster) {
			a, b := c.started("a"), c.started("b")
			term, session := a.expectLeads(), a.Session()
			heal := a.fail(wire.Refuse, kinds...)
			pass(lease + time.Second)
			c.expectEnded(term, consulview.ErrLeaseExpired)
			heal()
			c.watchOverlap(time.Second, a, b)
			if c.expectNewer(a.expectLeads(), term); a.Session() != session {
				c.Fatal("it replaced a live session")
			}
		})
	}
}

// https://github.com/docker-archive/classicswarm/issues/1025
func TestStandbyWithADeadSessionTakesOver(t *testing.T) {
	simulate(t, func(c cluster) {
		a, b := c.started("a"), c.started("b")
		pass(time.Hour)
		c.invalidate(b)
		a.Stop()
		pass(2 * time.Second)
		b.expectLeads()
		c.expectMembers("b")
	})
}

// https://github.com/NishanthSpShetty/lignum/issues/34
func TestLeaderWhoseSessionIsInvalidatedStepsDown(t *testing.T) {
	for deaf, cause := range map[wire.Kind]error{
		wire.Read:  consulview.ErrSessionLost,
		wire.Renew: consulview.ErrKeyLost,
		"":         consulview.ErrLeaseExpired,
	} {
		simulate(t, func(c cluster) {
			a, b := c.started("a"), c.started("b")
			term := a.expectLeads()
			if a.fail(wire.Drop, deaf, wire.Acquire); deaf == "" {
				a.fail(wire.Drop)
			}
			c.invalidate(a)
			c.watchOverlap(lease+time.Second, a, b)
			c.expectEnded(term, cause)
			c.expectNewer(b.expectLeads(), term)
		})
	}
}

func TestLeaseIsTimedFromTheRequest(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.started("a")
		term := a.expectLeads()
		heal := a.fail(wire.LateReply, wire.Confirm)
		pass(time.Second) // the first renewal leaves now, and is confirmed a second later
		heal()
		a.fail(wire.Refuse)
		pass(lease - 1)
		c.expectEnded(term, nil)
		pass(1)
		c.expectEnded(term, consulview.ErrLeaseExpired)
	})
}

func TestLostReplyToAnAcquireIsReadBack(t *testing.T) {
	simulate(t, func(c cluster) {
		b, a := c.started("b"), c.started("a")
		heal := a.fail(wire.LoseReply, wire.Acquire)
		b.Stop()
		pass(0)
		a.expectFollows()
		heal()
		pass(100 * time.Millisecond)
		a.expectLeads()
	})
}

func TestDeletedKeyIsTakenWithAHigherToken(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.started("a")
		term := a.expectLeads()
		must(c.operator.KV().Delete(key, nil))
		pass(0)
		c.expectEnded(term, consulview.ErrKeyLost)
		c.expectNewer(a.expectLeads(), term)
	})
}

func TestWatchStartsAfreshWhenTheIndexFalls(t *testing.T) {
	simulate(t, func(c cluster) {
		c.started("a").fail(wire.Refuse, wire.Raise) // which would take the index up again
		b := c.started("b")
		snapshot, _, err := c.operator.Snapshot().Save(nil)
		must(c.operator.KV().Put(&api.KVPair{Key: key}, nil))
		pass(time.Second)
		b.made(wire.Read)
		if err := c.operator.Snapshot().Restore(nil, must(snapshot, err)); err != nil {
			c.Fatal(err)
		}
		pass(3 * time.Second) // the next query has too high an index, and sleeps for WaitTime
		if reads := b.made(wire.Read); len(reads) < 3 || reads[0].Index == 0 || reads[1].Index != 0 {
			c.Fatalf("after a restore its reads are %v", reads)
		}
	})
}

func TestReadsAreFew(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.started("a")
		expectReads := func(when string, least, most int) {
			if reads := len(a.made(wire.Read)); reads < least || reads > most {
				c.Errorf("%s it made %d reads, want %d to %d", when, reads, least, most)
			}
		}
		pass(time.Minute)
		expectReads("in a quiet minute", 23, 26)
		for i := range 1000 {
			must(c.operator.KV().Put(&api.KVPair{Key: key, Value: []byte("a"), Flags: uint64(i % 2)}, nil))
			pass(time.Millisecond)
		}
		expectReads("in a second of constant change", 40, 44)
		a.fail(wire.NoLeader, wire.Read)
		pass(time.Minute)
		expectReads("in a minute of failures", 100, 200)
	})
}

func TestTermSurvivesTheDocumentedOutages(t *testing.T) {
	for mode, outage := range map[wire.Mode]time.Duration{wire.Refuse: 3499 * time.Millisecond, wire.Drop: 1999 * time.Millisecond} {
		for offset := time.Duration(0); offset < time.Second; offset += 111 * time.Millisecond {
			simulate(t, func(c cluster) {
				a := c.started("a")
				term := a.expectLeads()
				pass(offset)
				heal := a.fail(mode)
				pass(outage)
				heal()
				pass(lease)
				c.expectEnded(term, nil)
			})
		}
	}
}

func TestLockThatPassedTheDelayTestFailsIfTheSessionEndsBeforeItsCommit(t *testing.T) {
	simulate(t, func(c cluster) {
		a, b := c.started("a"), c.view("b")
		term := a.expectLeads()
		a.fail(wire.Drop)
		b.fail(wire.SlowCommit, wire.Acquire)
		time.AfterFunc(time.Second/2, func() { c.invalidate(a) })
		b.start()
		c.watchOverlap(recovery, a, b)
		c.expectNewer(b.expectLeads(), term)
	})
}

func TestRenewalByADeposedServerExtendsNoLease(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.view("a")
		a.Next = wire.Transport(func(request *http.Request) (*http.Response, error) {
			if call := must(wire.ParseCall(request)); call.Kind == wire.Renew {
				return wire.Respond(http.StatusOK, fmt.Sprintf(`[{"ID":%q}]`, call.Session)), nil
			}
			return c.consul.RoundTrip(request)
		})
		a.fail(wire.Drop, wire.Read)
		a.start()
		term, b := a.expectLeads(), c.started("b")
		c.invalidate(a)
		c.watchOverlap(recovery, a, b)
		c.expectEnded(term, consulview.ErrLeaseExpired)
		a.expectHealth(consulview.ErrLeaseExpired)
	})
}

func TestLeaderThatCannotSeeItsKeyGoLeadsForALeaseAtMost(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.started("a")
		term := a.expectLeads()
		a.fail(wire.Drop, wire.Read)
		must(c.operator.KV().Delete(key, nil))
		pass(lease)
		c.expectEnded(term, consulview.ErrLeaseExpired)
	})
}

func TestViewThatCannotUseItsKeyLetsARivalLead(t *testing.T) {
	for name, fault := range map[string]wire.Fault{
		"it has no right to the key": {Mode: wire.DenyKey},
		"it may only read the key":   {Mode: wire.Deny, Kinds: []wire.Kind{wire.Acquire}},
		"its reads hang":             {Mode: wire.Drop, Kinds: []wire.Kind{wire.Read}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(c cluster) {
				a, b := c.started("a"), c.started("b")
				resume := a.fail(wire.Refuse, wire.Renew)
				a.Break(fault)
				pass(lease + time.Second)
				resume()
				c.watchOverlap(recovery, a, b)
				b.expectLeads()
			})
		})
	}
}

// Its lease lapses every few seconds, so it never has eight failed tries under one lease.
func TestViewThatCannotUseItsKeyMakesWayThoughItsLeaseComesAndGoes(t *testing.T) {
	simulate(t, func(c cluster) {
		a, b := c.started("a"), c.started("b")
		heal := a.fail(wire.Refuse, wire.Renew)
		a.fail(wire.Drop, wire.Read)
		for range 12 {
			pass(2 * lease)
			heal()
			pass(time.Second)
			heal = a.fail(wire.Refuse, wire.Renew)
		}
		b.expectLeads()
	})
}

func TestViewBearsWithSevenFailedTriesAtTheKey(t *testing.T) {
	simulate(t, func(c cluster) {
		c.started("a")
		b := c.view("b")
		b.fail(wire.Deny, wire.Read)
		b.start()
		for session := b.Session(); b.Stats().Failures < 8; pass(time.Millisecond) {
			if entry, _, _ := c.operator.Session().Info(session, nil); entry == nil {
				c.Fatalf("it gave up after %d failures", b.Stats().Failures)
			}
		}
		c.expectMembers("a")
	})
}

// Each renewal reaches Consul and keeps the session alive, but it or its confirmation is answered too late.
func TestLeaderThatIsTooSlowToKeepALeaseMakesWay(t *testing.T) {
	for _, latency := range []time.Duration{callTimeout * 6 / 10, 2 * callTimeout} {
		simulate(t, func(c cluster) {
			var delay atomic.Int64
			a := c.view("a")
			a.Next = wire.Transport(func(request *http.Request) (*http.Response, error) {
				response, err := c.consul.RoundTrip(request)
				select {
				case <-time.After(time.Duration(delay.Load())):
					return response, err
				case <-request.Context().Done():
					return nil, request.Context().Err()
				}
			})
			a.start()
			b := c.started("b")
			delay.Store(int64(latency))
			for try := 0; try < 20 && !b.IsLeader(); try++ { // by chance, a can take the key again
				c.watchOverlap(recovery, a, b)
			}
			if !b.IsLeader() {
				c.Errorf("nobody leads while a's replies take %v", latency)
			}
		})
	}
}
