package topology_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
)

// failAfter is the default of Config.FailAfter.
const failAfter = 5 * time.Second

// A trial is a cluster with default settings on fake time, which has formed. Hosts count from 0.
type trial struct {
	t        *testing.T
	net      *network.Network
	nodes    []*topology.Node
	watchers []*topology.Watcher
}

// shapes give a host its seed.
var (
	starShape  = func(int, int) int { return 0 }
	chainShape = func(host, _ int) int { return max(host-1, 0) }
	ringShape  = func(host, size int) int { return (host + 1) % size }
)

func runTrial(t *testing.T, size int, direct bool, seedOf func(host, size int) int, try func(*trial)) {
	synctest.Test(t, func(t *testing.T) {
		latency := func(from, to int) time.Duration { return time.Duration(from*to%3) * time.Millisecond }
		c := &trial{t: t, net: network.New(network.Options{Latency: latency})}
		for host := range size {
			config := on(c.net, host, fmt.Sprintf("n%03d", host), seedOf(host, size))
			config.DirectOnly = direct
			c.nodes = append(c.nodes, start(t, config))
			// Real nodes do not tick in step.
			time.Sleep(7 * time.Millisecond)
		}
		time.Sleep(3 * time.Second)
		c.expectWhole()
		for _, n := range c.nodes {
			c.watchers = append(c.watchers, n.Watch())
		}
		try(c)
	})
}

func (c *trial) hostsBut(except ...int) []int {
	var hosts []int
	for host := range c.nodes {
		if !slices.Contains(except, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// expectGroup wants each of the hosts to list just those hosts.
func (c *trial) expectGroup(hosts ...int) {
	c.t.Helper()
	var want []string
	for _, host := range hosts {
		want = append(want, c.nodes[host].ID())
	}
	for _, host := range hosts {
		if got := ids(c.nodes[host].Members()); !slices.Equal(got, want) {
			c.t.Fatalf("host %d lists %v, want %v", host, got, want)
		}
	}
}

func (c *trial) expectWhole() {
	c.t.Helper()
	c.expectGroup(c.hostsBut()...)
}

// expectNoDownsAmong wants none of the hosts to have reported another of them down.
func (c *trial) expectNoDownsAmong(hosts ...int) {
	c.t.Helper()
	for _, host := range hosts {
		events, _ := drain(c.watchers[host])
		for _, other := range hosts {
			if slices.Contains(events, "DOWN "+c.nodes[other].ID()) {
				c.t.Fatalf("host %d reported host %d down", host, other)
			}
		}
	}
}

// expectQuiet wants no news for a while: a fault that lasts must not be argued over for ever.
func (c *trial) expectQuiet(d time.Duration) {
	c.t.Helper()
	before := sent(c.nodes).Messages
	time.Sleep(d)
	if count := sent(c.nodes).Messages - before; count > 0 {
		c.t.Fatalf("the cluster sent %d messages in %v", count, d)
	}
}

func (c *trial) sever(a, b int, barrier network.Barrier) {
	c.net.Block(a, b, barrier)
	c.net.Block(b, a, barrier)
}

func (c *trial) strand(host, peer int) {
	for _, other := range c.hostsBut(host, peer) {
		c.sever(host, other, network.Drop)
	}
}

func (c *trial) healAndExpectWhole() {
	c.t.Helper()
	c.net.Heal()
	time.Sleep(2 * failAfter)
	c.expectWhole()
}

func atBothSizes(t *testing.T, try func(*trial)) {
	sizes := []int{12, 64}
	if testing.Short() {
		sizes = sizes[:1]
	}
	for _, size := range sizes {
		t.Run(fmt.Sprint(size), func(t *testing.T) { runTrial(t, size, false, starShape, try) })
	}
}

func TestNodeOffTheNetwork(t *testing.T) {
	for _, outage := range []time.Duration{8 * time.Second, 20 * time.Second} {
		atBothSizes(t, func(c *trial) {
			const sick = 5
			healthy := c.hostsBut(sick)
			c.net.Split(sick)
			time.Sleep(failAfter)
			c.expectGroup(healthy...)
			time.Sleep(3 * time.Second)
			c.expectGroup(sick)
			time.Sleep(outage - 8*time.Second)
			c.healAndExpectWhole()
			c.expectNoDownsAmong(healthy...)
			for _, m := range c.nodes[0].Members() {
				if m.ID != c.nodes[sick].ID() && m.Incarnation > 1 {
					c.t.Fatalf("%s had to refute an accusation", m.ID)
				}
			}
		})
	}
}

// Whenever the outage ends, and with whatever the node then believes.
func TestShortOutages(t *testing.T) {
	for outage := time.Second; outage < 8*time.Second; outage += 700 * time.Millisecond {
		for _, sick := range []int{0, 5} {
			runTrial(t, 12, false, starShape, func(c *trial) {
				c.net.Split(sick)
				time.Sleep(outage)
				c.healAndExpectWhole()
				c.expectNoDownsAmong(c.hostsBut(sick)...)
			})
		}
	}
}

// The node hears that the far member is up while it still suspects it, and drops it before the hub
// has called back to be told of that.
func TestReturnAtTheEndOfGrace(t *testing.T) {
	runTrial(t, 3, true, starShape, func(c *trial) {
		c.net.Split(1)
		await(c.t, "a suspicion", func() bool { return c.nodes[1].Members()[2].Suspect })
		c.net.Heal()
		c.net.Block(0, 1, network.Refuse)
		time.Sleep(grace + time.Second)
		c.healAndExpectWhole()
	})
}

func TestNodeReachesOnePeer(t *testing.T) {
	atBothSizes(t, func(c *trial) {
		c.strand(5, 9)
		time.Sleep(15 * time.Second)
		c.expectQuiet(15 * time.Second)
		c.healAndExpectWhole()
		c.expectNoDownsAmong(c.hostsBut()...)
	})
}

func TestOneLinkFails(t *testing.T) {
	for _, barrier := range []network.Barrier{network.Drop, network.Refuse} {
		atBothSizes(t, func(c *trial) {
			c.sever(5, 6, barrier)
			time.Sleep(15 * time.Second)
			c.expectQuiet(15 * time.Second)
			c.healAndExpectWhole()
			c.expectNoDownsAmong(c.hostsBut()...)
		})
	}
}

func TestFirewalledNodeStaysUp(t *testing.T) {
	for name, route := range map[string]func(other int) (from, to int){
		"it accepts no call": func(other int) (int, int) { return other, 2 },
		"it makes no call":   func(other int) (int, int) { return 2, other },
	} {
		t.Run(name, func(t *testing.T) {
			runTrial(t, 6, false, starShape, func(c *trial) {
				for _, other := range c.hostsBut(2) {
					from, to := route(other)
					c.net.Block(from, to, network.Refuse)
				}
				time.Sleep(10 * time.Second)
				c.expectQuiet(time.Minute)
				c.expectNoDownsAmong(c.hostsBut()...)

				c.net.Split(2)
				time.Sleep(3 * failAfter)
				c.expectGroup(c.hostsBut(2)...)
				c.expectGroup(2)
			})
		})
	}
}

func TestStrandedNodeIsStillWatched(t *testing.T) {
	for _, test := range []struct {
		name   string
		silent int
		within time.Duration
	}{
		{"it falls silent", 5, failAfter + time.Second},
		{"its only peer does", 9, 3 * failAfter},
	} {
		t.Run(test.name, func(t *testing.T) {
			runTrial(t, 12, false, starShape, func(c *trial) {
				c.strand(5, 9)
				time.Sleep(20 * time.Second)
				c.net.Split(test.silent)
				time.Sleep(test.within)
				c.expectGroup(c.hostsBut(5, test.silent)...)
				time.Sleep(3*failAfter - test.within)
				c.expectGroup(5)
				c.expectNoDownsAmong(c.hostsBut(5, test.silent)...)
			})
		})
	}
}

// A silent split: each side drops the other in time, and none of its own.
func TestPartitions(t *testing.T) {
	for _, test := range []struct {
		name   string
		size   int
		direct bool
		shape  func(int, int) int
		side   []int
		within time.Duration
	}{
		{"two nodes", 2, false, starShape, []int{1}, failAfter},
		{"a minority", 12, false, starShape, []int{3, 4, 5, 6}, 8 * time.Second},
		{"two halves", 12, false, starShape, []int{0, 2, 4, 6, 8, 10}, 8 * time.Second},
		{"a chain", 8, true, chainShape, []int{5, 6, 7}, failAfter},
		{"a leaf of a star", 8, true, starShape, []int{6}, failAfter + time.Second},
		{"a ring", 8, true, ringShape, []int{2, 3, 4}, failAfter},
	} {
		t.Run(test.name, func(t *testing.T) {
			runTrial(t, test.size, test.direct, test.shape, func(c *trial) {
				c.net.Split(test.side...)
				time.Sleep(test.within)
				c.expectGroup(test.side...)
				c.expectGroup(c.hostsBut(test.side...)...)
				c.healAndExpectWhole()
				c.expectNoDownsAmong(test.side...)
				c.expectNoDownsAmong(c.hostsBut(test.side...)...)
			})
		})
	}
}

func TestRingSurvivesACutLink(t *testing.T) {
	runTrial(t, 8, true, ringShape, func(c *trial) {
		c.sever(2, 3, network.Drop)
		time.Sleep(15 * time.Second)
		c.expectQuiet(15 * time.Second)
		c.healAndExpectWhole()
		c.expectNoDownsAmong(c.hostsBut()...)
	})
}

func TestLeftAndFailed(t *testing.T) {
	runTrial(t, 12, false, starShape, func(c *trial) {
		client, err := topology.Follow(on(c.net, 50, "", 0))
		must(t, err)
		defer client.Close()
		time.Sleep(time.Second)
		views := []*topology.View{c.nodes[0].View, client.View}
		var watchers []*topology.Watcher
		for _, v := range views {
			w := v.Watch()
			_, _ = drain(w)
			watchers = append(watchers, w)
		}
		expectDown := func(id string, left bool) {
			for _, w := range watchers {
				event, err := w.Next(expired)
				if err != nil || event.Up || event.Member.ID != id || event.Member.Left != left {
					c.t.Fatalf("got %+v and %v, want %s down with Left %t", event, err, id, left)
				}
			}
		}

		must(t, c.nodes[3].Leave(c.t.Context()))
		time.Sleep(50 * time.Millisecond)
		c.expectGroup(c.hostsBut(3)...)
		expectDown("n003", true)

		must(t, c.nodes[4].Close())
		time.Sleep(grace + 100*time.Millisecond)
		c.expectGroup(c.hostsBut(3, 4)...)
		expectDown("n004", false)

		if gone := c.nodes[0].Departed(); len(gone) != 2 || !gone[0].Left || gone[1].Left {
			c.t.Fatalf("the departed are %+v", gone)
		}
	})
}

func TestIdleTrafficAndSocketsDoNotGrow(t *testing.T) {
	atBothSizes(t, func(c *trial) {
		before := sent(c.nodes).Heartbeats
		c.expectQuiet(time.Minute)
		size := len(c.nodes)
		if each := (sent(c.nodes).Heartbeats - before) / uint64(60*size); each > 6 {
			c.t.Errorf("a node sends %d heartbeats a second", each)
		}
		// The first few members have a socket each way.
		if sockets, most := len(c.net.Conns()), size*(size-1)/2+40; sockets > most {
			c.t.Errorf("%d nodes have %d connections, want at most %d", size, sockets, most)
		}
		awaitCluster(c.t, c.nodes...)
	})
}
