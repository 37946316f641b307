package consulview_test

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// snapshot saves one, and moves Consul's index far on. Rebuild restores it onto a new server.
func (c cluster) snapshot() (rebuild func()) {
	stream, _, err := c.operator.Snapshot().Save(nil)
	saved := must(io.ReadAll(must(stream, err)))
	for flags := range uint64(300) {
		must(c.operator.KV().Put(&api.KVPair{Key: "other", Flags: flags}, nil))
	}
	return func() {
		if err := c.consul.Rebuild(saved); err != nil {
			c.Fatal(err)
		}
	}
}

func (c cluster) raiseFloor(floor uint64) {
	c.Helper()
	if err := c.view("operator").RaiseFloor(c.Context(), floor); err != nil {
		c.Fatal(err)
	}
	pass(time.Second)
}

func (m *member) expectTokenAbove(floor uint64) {
	m.t.Helper()
	if token := m.expectLeads().Token(); token <= floor {
		m.t.Fatalf("%s leads with the token %d, want one above %d", m.id, token, floor)
	}
}

func TestTokensRiseAcrossARestoreAndRivalsInheritThem(t *testing.T) {
	for name, leave := range map[string]func(cluster, *member){
		"by a release":      func(_ cluster, a *member) { a.Stop() },
		"by a dead session": func(c cluster, a *member) { a.fail(wire.Refuse); c.invalidate(a) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(c cluster) {
				rebuild := c.snapshot()
				a := c.started("a")
				before := a.expectLeads()
				rebuild()
				pass(recovery)
				after := a.expectLeads()
				c.expectNewer(after, before)
				if terms := a.Stats().Terms; terms != 2 {
					c.Fatalf("it took %d terms to get above its old token", terms-1)
				}
				leave(c, a)
				newcomer := c.started("newcomer")
				pass(recovery)
				c.expectNewer(newcomer.expectLeads(), after)
			})
		})
	}
}

func TestFollowerLiftsANewcomerThatWonAfterARestore(t *testing.T) {
	simulate(t, func(c cluster) {
		rebuild := c.snapshot()
		a := c.started("a")
		before := a.expectLeads()
		heal := a.fail(wire.Refuse)
		rebuild()
		newcomer := c.started("newcomer")
		low := newcomer.expectLeads()
		heal()
		pass(recovery)
		c.expectEnded(low, consulview.ErrFloorRaised)
		c.expectNewer(newcomer.expectLeads(), before)
	})
}

// The newcomer repeats the steps of the leader that the restore took back, and so gets its token.
func TestFollowerLiftsANewcomerWhoseTokenEqualsAnEarlierOne(t *testing.T) {
	simulate(t, func(c cluster) {
		c.raiseFloor(1000)
		rebuild := c.snapshot()
		a := c.started("a")
		before := a.expectLeads()
		follower := c.started("follower")
		a.fail(wire.Refuse)
		heal := follower.fail(wire.Refuse)
		rebuild()
		newcomer := c.started("newcomer")
		same := newcomer.expectLeads()
		if same.Token() != before.Token() {
			c.Fatalf("the test needs equal tokens, and got %d and %d", before.Token(), same.Token())
		}
		heal()
		pass(recovery)
		c.expectEnded(same, consulview.ErrFloorRaised)
		c.expectNewer(newcomer.expectLeads(), before)
		if terms := newcomer.Stats().Terms; terms != 2 {
			c.Errorf("the newcomer had %d terms", terms)
		}
	})
}

// The restore comes between a read and its write, and the next holder's key has the index that was read.
func TestFloorWrittenAcrossARestoreKeepsTheNewLeadersName(t *testing.T) {
	simulate(t, func(c cluster) {
		rebuild := c.snapshot()
		rebuild()
		a, operator := c.started("a"), c.view("operator")
		before := a.expectLeads()
		var restore sync.Once
		operator.Next = wire.Transport(func(request *http.Request) (*http.Response, error) {
			if must(wire.ParseCall(request)).Kind == wire.Raise {
				restore.Do(func() {
					a.fail(wire.Refuse)
					rebuild()
					b := c.started("b")
					if token := b.expectLeads().Token(); token != before.Token() {
						c.Errorf("the test needs equal indexes, and got %d and %d", before.Token(), token)
					}
					b.fail(wire.Refuse) // or it would write its name back
				})
			}
			return c.consul.RoundTrip(request)
		})
		if err := operator.RaiseFloor(c.Context(), 1000); err != nil {
			c.Fatal(err)
		}
		pair, _, err := c.operator.KV().Get(key, nil)
		if string(must(pair, err).Value) != "b" || pair.Flags != 1000 {
			c.Errorf("the key names %q, and has the floor %d", pair.Value, pair.Flags)
		}
	})
}

func TestOperatorRaisesTheFloor(t *testing.T) {
	simulate(t, func(c cluster) {
		c.raiseFloor(1000) // before the key exists
		a := c.started("a")
		a.expectTokenAbove(1000)

		term := a.expectLeads()
		c.raiseFloor(500)
		c.raiseFloor(term.Token())
		c.expectEnded(term, nil)

		c.raiseFloor(2000)
		c.expectEnded(term, consulview.ErrFloorRaised)
		a.expectTokenAbove(2000)

		must(c.operator.KV().Put(&api.KVPair{Key: key, Flags: 3000}, nil)) // consul kv put -flags=3000
		pass(time.Second)
		a.expectTokenAbove(3000)
		if leader, _, err := a.Leader(c.Context()); leader.ID != "a" {
			c.Errorf("the leader is %v, %v", leader, err)
		}

		c.raiseFloor(consulview.MaxFloor)
		a.Stop()
		c.started("b").expectTokenAbove(consulview.MaxFloor + 1)
		if a.RaiseFloor(c.Context(), consulview.MaxFloor+1) == nil {
			c.Error("it took a floor above the limit")
		}
	})
}

func TestReleaseKeepsAFloorThatTheLeaderHasNotSeen(t *testing.T) {
	simulate(t, func(c cluster) {
		a := c.started("a")
		a.fail(wire.Drop, wire.Read)
		c.raiseFloor(1000)
		a.Stop()
		c.started("b").expectTokenAbove(1000) // at once, so the key was released
	})
}

func TestRaisingTheFloorOutlastsAHandover(t *testing.T) {
	simulate(t, func(c cluster) {
		a, b, operator := c.started("a"), c.started("b"), c.view("operator")
		var handover sync.Once
		operator.Next = wire.Transport(func(request *http.Request) (*http.Response, error) {
			if must(wire.ParseCall(request)).Kind == wire.Raise {
				handover.Do(func() { a.Stop(); pass(0) })
			}
			return c.consul.RoundTrip(request)
		})
		if err := operator.RaiseFloor(c.Context(), 1000); err != nil {
			c.Fatal(err)
		}
		pass(time.Second)
		b.expectTokenAbove(1000)
	})
}

func TestMarkOfAnotherLockIsNoFloor(t *testing.T) {
	for _, mark := range []uint64{api.LockFlagValue, api.SemaphoreFlagValue} {
		simulate(t, func(c cluster) {
			must(c.operator.KV().Put(&api.KVPair{Key: key, Flags: mark}, nil))
			token := c.started("a").expectLeads().Token()
			if pair, _, err := c.operator.KV().Get(key, nil); must(pair, err).ModifyIndex != token {
				c.Errorf("the token is %d, and the key is %+v", token, pair)
			}
		})
	}
}

// The command consul kv put -flags also empties the value, which holds the leader's ID.
func TestLeaderKeepsItsNameWhenAnOperatorSetsAFloorThatItIsAbove(t *testing.T) {
	simulate(t, func(c cluster) {
		c.raiseFloor(1000)
		a := c.started("a")
		term := a.expectLeads()
		var told []string
		go func() {
			for leader := range c.view("looker").Leaders(c.Context()) {
				told = append(told, leader.ID)
			}
		}()
		for _, flags := range []uint64{term.Token(), 5} {
			pass(time.Second)
			must(c.operator.KV().Put(&api.KVPair{Key: key, Flags: flags}, nil))
			pass(time.Second)
			pair, _, err := c.operator.KV().Get(key, nil)
			if string(must(pair, err).Value) != "a" || pair.Flags != term.Token() {
				c.Errorf("after a floor of %d, the key is %+v", flags, pair)
			}
		}
		c.expectEnded(term, nil)
		if !slices.Equal(told, []string{"a"}) {
			c.Errorf("Leaders yielded %q", told)
		}
	})
}
