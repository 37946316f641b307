package topology_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
)

const service = "peers.test"

func ip(host int) string { return fmt.Sprint("127.0.0.", host) }

// pod is a node behind a headless service: all have one port, and one seed name.
func pod(memory *network.Network, host int) topology.Config {
	return topology.Config{Listen: ip(host) + ":7000", Seeds: []string{service + ":7000"}, Open: true, Network: memory.Host(host), Logger: slog.New(slog.DiscardHandler)}
}

func TestOneSeedNameWithFiveAddresses(t *testing.T) {
	for trial := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(trial, 0))
			memory := network.New(network.Options{})
			var records []string
			for _, i := range random.Perm(5) {
				records = append(records, ip(i+1))
			}
			memory.SetName(service, records...)
			var nodes []*topology.Node
			for _, i := range random.Perm(5) {
				config := pod(memory, i+1)
				config.DirectOnly = trial%2 == 1
				nodes = append(nodes, start(t, config))
				time.Sleep(time.Duration(random.IntN(3)) * 100 * time.Millisecond)
			}
			awaitCluster(t, nodes...)
		})
	}
}

func TestSeedNameIsLookedUpAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := network.New(network.Options{})
		a, b := start(t, pod(memory, 1)), start(t, pod(memory, 2))
		time.Sleep(time.Minute)
		if a.Stats().FailedDials == 0 {
			t.Error("a name without an address went unreported")
		}
		memory.SetName(service, ip(1))
		awaitCluster(t, a, b)

		// A node that has no seed is found once the name leads to it, although the others are not alone.
		loner := pod(memory, 3)
		loner.Seeds = nil
		c := start(t, loner)
		memory.SetName(service, ip(3), ip(4))
		awaitCluster(t, a, b, c)

		// An address that the name has lost is dialled no more.
		memory.SetName(service, ip(3))
		time.Sleep(2 * failAfter)
		failed := a.Stats().FailedDials
		time.Sleep(time.Minute)
		if more := a.Stats().FailedDials - failed; more > 0 {
			t.Errorf("%d more dials failed", more)
		}
	})
}

func TestClientTriesEveryAddressOfAName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := network.New(network.Options{})
		memory.SetName(service, ip(1), ip(2), ip(3))
		start(t, pod(memory, 3))
		client, err := topology.Follow(pod(memory, 9))
		must(t, err)
		defer client.Close()
		await(t, "the client", func() bool { return len(client.Members()) == 1 })
	})
}

// roundRobin is a Network without a Resolver, on which one seed leads to one host after another.
type roundRobin struct {
	topology.Network
	seed  string
	dials atomic.Int64
}

func (r *roundRobin) Dial(ctx context.Context, addr string) (net.Conn, error) {
	if addr == r.seed {
		addr = ip(int(r.dials.Add(1))) + ":7000"
	}
	return r.Network.Dial(ctx, addr)
}

func TestSeedThatLedToOneselfIsDialledAgain(t *testing.T) {
	for kind, seed := range map[string]string{"a name": service + ":7000", "a load balancer": outside} {
		t.Run(kind, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				memory := network.New(network.Options{})
				first, second := pod(memory, 1), pod(memory, 2)
				first.Seeds = []string{seed}
				first.Network = &roundRobin{Network: first.Network, seed: seed}
				second.Seeds = nil
				awaitCluster(t, start(t, second), start(t, first))
			})
		})
	}
}

func TestJoin(t *testing.T) {
	inMemory(t, func(t *testing.T, memory *network.Network, a, b, c *topology.Node) {
		d, e := start(t, on(memory, 4, "d")), start(t, on(memory, 5, "e", 4))
		awaitCluster(t, d, e)
		for _, bad := range []string{"nowhere", outside} {
			if err := e.Join(addr(2), bad); err == nil || !strings.Contains(err.Error(), bad) {
				t.Fatalf("joining %s gave %v", bad, err)
			}
		}
		time.Sleep(failAfter)
		awaitCluster(t, d, e)

		must(t, e.Join(addr(2), addr(2), e.Addr()))
		awaitCluster(t, a, b, c, d, e)

		// It stays a seed, which mends a split.
		memory.Split(4, 5)
		awaitCluster(t, d, e)
		time.Sleep(time.Minute)
		memory.Heal()
		awaitCluster(t, a, b, c, d, e)

		must(t, e.Close())
		if err := e.Join(addr(1)); !errors.Is(err, topology.ErrClosed) {
			t.Fatalf("a closed node's Join gave %v", err)
		}
	})
}

func TestJoinBeyondLoopbackNeedsListen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := start(t, topology.Config{Advertise: addr(1), Open: true, Network: network.New(network.Options{}).Host(1)})
		if err := a.Join(outside); err == nil || !strings.Contains(err.Error(), "Listen: must be set") {
			t.Fatalf("got %v", err)
		}
	})
}
