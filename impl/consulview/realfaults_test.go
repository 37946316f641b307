package consulview_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/agent"
	"github.com/lockstep/lockstep/internal/consul/agent/agenttest"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

var rounds = flag.Int("rounds", 100, "how often to race a Start against the end of the leader's session")

// eventually waits for something that must happen.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

// linked returns a link that can be broken, and settings that go through it.
func linked(t testing.TB, address string) (*wire.Link, *api.Config) {
	transport := api.DefaultConfig().Transport
	t.Cleanup(transport.CloseIdleConnections)
	link := &wire.Link{Next: transport}
	settings := wire.Through(link)
	settings.Address = address
	return link, settings
}

// Consul tests the lock-delay before it commits a lock, and a session can end in between.
func TestOnConsulAStartThatRacesTheEndOfASessionNeverOverlaps(t *testing.T) {
	t.Parallel()
	consul := agenttest.Start(t, agent.Options{Durable: true})
	direct := &api.Config{Address: consul.Address}
	operator := must(api.NewClient(direct))
	overlaps := 0
	for round := range *rounds {
		t.Run("", func(t *testing.T) {
			link, breakable := linked(t, consul.Address)
			config := consulview.Config{
				Key: fmt.Sprint("race/", round), ID: "a", Consul: breakable, Logger: quiet,
				SessionTTL: time.Hour, Lease: 50 * time.Second, CallTimeout: patience, // so that a leads throughout, without a renewal
			}
			heal := link.Break(wire.Fault{Mode: wire.Drop, Kinds: []wire.Kind{wire.Read, wire.Renew}})
			defer heal()
			a := join(t, config)
			awaitGain(t, a)
			config.ID, config.Consul = "b", direct

			var destroying sync.WaitGroup
			destroying.Go(func() {
				time.Sleep(rand.N(3 * time.Millisecond))
				must(operator.Session().Destroy(a.Session(), nil))
			})
			b := join(t, config)
			destroying.Wait()
			time.Sleep(5 * time.Millisecond) // for b's watch to have a try too
			if b.IsLeader() && a.IsLeader() {
				overlaps++
			}
			must(operator.KV().Delete(config.Key, nil)) // which frees the connections of the watches
		})
	}
	if overlaps > 0 {
		t.Errorf("two views led at once in %d of %d rounds", overlaps, *rounds)
	}
}

func TestOnConsulTokensRiseAcrossARestoreOntoNewServers(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped in short mode: it starts three servers twice")
	}
	t.Parallel()
	cluster := agenttest.StartCluster(t, agent.Options{})
	consul := cluster.Servers[0]
	snapshot := must(consul.Save(t.Context()))
	config := consulview.Config{Key: key, ID: "a", Consul: &api.Config{Address: consul.Address}, CallTimeout: patience, Logger: quiet}
	operator := must(api.NewClient(config.Consul))
	// On a busy machine the servers may hold an election at any time, and calls then fail.
	lead := func(view *consulview.View) *consulview.Term {
		t.Cleanup(view.Stop)
		eventually(t, "it started", func() bool { return view.Start(t.Context()) == nil })
		return awaitGain(t, view)
	}
	for i := range 300 {
		eventually(t, "a write succeeded", func() bool {
			_, err := operator.KV().Put(&api.KVPair{Key: fmt.Sprint("other/", i)}, nil)
			return err == nil
		})
	}
	a := must(consulview.New(config))
	before := lead(a)
	a.Stop()

	if err := cluster.Rebuild(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := consul.Restore(t.Context(), snapshot); err != nil {
		t.Fatal(err)
	}
	after := lead(a)
	a.Stop()
	config.ID = "newcomer"
	inherited := lead(must(consulview.New(config)))
	if after.Token() <= before.Token() || inherited.Token() <= after.Token() {
		t.Errorf("the tokens are %d, then %d, then %d", before.Token(), after.Token(), inherited.Token())
	}
}

// Consul takes 200 connections from one address.
func TestOnConsulOneProcessHoldsManyElections(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped in short mode: it makes thousands of calls")
	}
	const elections = 250
	for name, settings := range map[string]func() *api.Config{
		"shared connections":   func() *api.Config { return &api.Config{} },
		"a transport for each": api.DefaultConfig,
	} {
		t.Run(name, func(t *testing.T) {
			address := agenttest.Start(t, agent.Options{}).Address
			candidate := func(election int, id string) *consulview.View {
				consul := settings()
				consul.Address = address
				return join(t, consulview.Config{
					Key: fmt.Sprint("shard/", election), ID: id, Consul: consul,
					SessionTTL: time.Hour, CallTimeout: patience, // so that no call fails because the machine is busy
				})
			}
			var leaders []*consulview.View
			for i := range elections {
				leaders = append(leaders, candidate(i, "a"))
			}
			rival := candidate(elections-1, "b")
			joined := time.Now()
			for _, leader := range leaders {
				eventually(t, "it led and renewed", func() bool {
					stats := leader.Stats()
					return stats.Terms > 0 && stats.LastRenewal.After(joined)
				})
			}
			leaders[elections-1].Stop()
			awaitGain(t, rival)
			for _, leader := range leaders {
				leader.Stop()
				if stats := leader.Stats(); stats.Failures > 0 {
					t.Fatalf("got %+v", stats)
				}
			}
		})
	}
}

// Consul goes on counting the connection of a blocking query that its client has left.
func TestOnConsulFollowersThatComeAndGoLeaveConnectionsFree(t *testing.T) {
	t.Parallel()
	consul := &api.Config{Address: agenttest.Start(t, agent.Options{}).Address}
	config := consulview.Config{Key: key, ID: "leader", Consul: consul, CallTimeout: patience, WaitTime: time.Minute}
	awaitGain(t, join(t, config))
	config.ID = "follower"
	for range 250 {
		follower := join(t, config)
		eventually(t, "it read the key", func() bool { return follower.Stats().Leader.ID != "" })
		follower.Stop()
		if err := follower.Stats().LastError; err != nil {
			t.Fatal(err)
		}
	}
}

func TestOnConsulWithRightsThatFallShort(t *testing.T) {
	t.Parallel()
	address, acl := startWithACLs(t)
	candidate := func(id, rules string) (consulview.Config, *api.ACLPolicy) {
		token, policy := grant(acl, id, rules)
		return consulview.Config{Key: key, ID: id, Lease: time.Second, CallTimeout: patience, Consul: &api.Config{Address: address, Token: token}}, policy
	}
	config, policy := candidate("a", sessionRule+keyRule("write"))
	a := join(t, config)
	awaitGain(t, a)
	config, _ = candidate("b", sessionRule+keyRule("write"))
	b := join(t, config)

	policy.Rules = sessionRule
	if _, _, err := acl.PolicyUpdate(policy, nil); err != nil {
		t.Fatal(err)
	}
	awaitGain(t, b)
	if a.IsLeader() || a.Health() == nil {
		t.Errorf("without a right to the key, a leads: %t, and its health is %v", a.IsLeader(), a.Health())
	}

	config, _ = candidate("looker", keyRule("read"))
	if members, err := must(consulview.New(config)).Members(t.Context()); !errors.Is(err, consulview.ErrMembersHidden) {
		t.Errorf("without a right to sessions, the members are %v, %v", members, err)
	}
}
