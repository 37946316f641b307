package topology_test

import (
	"fmt"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
)

// Each test is a scenario from a public bug report against HornetQ or its successor, Artemis.

func addr(host int) string { return fmt.Sprint("127.0.0.1:", 7000+host) }

func on(memory *network.Network, host int, id string, seeds ...int) topology.Config {
	config := topology.Config{ID: id, Listen: addr(host), Network: memory.Host(host), Logger: slog.New(slog.DiscardHandler)}
	for _, seed := range seeds {
		config.Seeds = append(config.Seeds, addr(seed))
	}
	return config
}

// inMemory starts a, b and c, which all dial a, on fake time.
func inMemory(t *testing.T, test func(t *testing.T, memory *network.Network, a, b, c *topology.Node)) {
	synctest.Test(t, func(t *testing.T) {
		memory := network.New(network.Options{})
		a, b, c := start(t, on(memory, 1, "a")), start(t, on(memory, 2, "b", 1)), start(t, on(memory, 3, "c", 1))
		awaitCluster(t, a, b, c)
		test(t, memory, a, b, c)
	})
}

// vanish ends a node so that the given hosts notice only when their connections time out.
func vanish(t *testing.T, memory *network.Network, node *topology.Node, host int, unaware ...int) {
	for _, c := range memory.Conns() {
		for _, from := range unaware {
			if c.From == from && c.To == host {
				c.Stall()
			}
		}
	}
	must(t, node.Close())
}

// ARTEMIS-5382: after network trouble, subgroups never merged, as they dialled only known members.
func TestSubgroupsMerge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := network.New(network.Options{})
		var nodes []*topology.Node
		for host := range 4 {
			config := on(memory, host, "")
			config.Discovery = topology.Discovery{Listen: addr(host), Targets: []string{addr(0), addr(1), addr(2), addr(3)}}
			nodes = append(nodes, start(t, config))
		}
		awaitCluster(t, nodes...)
		memory.Split(2, 3)
		awaitCluster(t, nodes[:2]...)
		awaitCluster(t, nodes[2:]...)
		memory.Split()
		awaitCluster(t, nodes...)
	})
}

// ARTEMIS-6153: a node's return was heard of before its old bridge was cleaned up, and left no bridge.
func TestReturnBeforeOldBridgeFails(t *testing.T) {
	inMemory(t, func(t *testing.T, memory *network.Network, a, b, c *topology.Node) {
		vanish(t, memory, c, 3, 2)
		await(t, "b to hear that c is down", func() bool { return b.Members()[2].Suspect })
		c = start(t, on(memory, 3, "c", 1))
		await(t, "b to hear that c is back", func() bool { return b.Members()[2].Incarnation == 2 })
		if old := b.Bridges()[1]; old.Incarnation != 1 {
			t.Fatalf("the old bridge should still stand, but it is %+v", old)
		}
		await(t, "a new bridge", func() bool { bridges := b.Bridges(); return len(bridges) == 2 && bridges[1].Incarnation > 1 })
		awaitCluster(t, a, b, c)
	})
}

// ARTEMIS-4305: a replacement reused an address under a new ID, and peers listed both.
func TestAddressReusedUnderNewID(t *testing.T) {
	inMemory(t, func(t *testing.T, memory *network.Network, a, b, c *topology.Node) {
		vanish(t, memory, c, 3, 1, 2)
		began := time.Now()
		awaitCluster(t, a, b, start(t, on(memory, 3, "d", 1)))
		if waited := time.Since(began); waited > grace+time.Second/10 {
			t.Fatalf("both were listed for %v, until the old connections timed out", waited)
		}
	})
}

// ARTEMIS-978: a restarted node found its own stale entry, and took it for another running node.
func TestRestartFindsItsStaleEntry(t *testing.T) {
	inMemory(t, func(t *testing.T, memory *network.Network, a, b, c *topology.Node) {
		vanish(t, memory, c, 3, 1, 2)
		c = start(t, on(memory, 4, "c", 1))
		await(t, "the new address", func() bool { members := a.Members(); return len(members) == 3 && members[2].Addr == addr(4) })
		awaitCluster(t, a, b, c)
		if count := c.Stats().DuplicateIDs; count > 0 {
			t.Fatalf("it reported its earlier run as a duplicate %d times", count)
		}
	})
}

// tappedNetwork keeps the discovery socket, to tell which free port it got.
type tappedNetwork struct {
	topology.SystemNetwork
	socket net.PacketConn
}

func (n *tappedNetwork) ListenPacket(addr string) (_ net.PacketConn, err error) {
	n.socket, err = n.SystemNetwork.ListenPacket(addr)
	return n.socket, err
}

// HORNETQ-1446: a datagram that could not be parsed ended discovery.
func TestDiscoverySurvivesBadDatagram(t *testing.T) {
	tap := new(tappedNetwork)
	a := start(t, topology.Config{ID: "a", Network: tap, Discovery: topology.Discovery{Listen: "127.0.0.1:0"}})
	target := tap.socket.LocalAddr().String()
	conn, err := net.Dial("udp", target)
	must(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte("not a beacon"))
	must(t, err)
	await(t, "the count", func() bool { return a.Stats().Foreign == 1 })
	awaitCluster(t, a, start(t, topology.Config{ID: "b", Discovery: topology.Discovery{Listen: "127.0.0.1:0", Targets: []string{target}}}))
}
