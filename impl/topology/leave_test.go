package topology_test

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
)

func TestNamesakeThatLeavesTakesNobodyDown(t *testing.T) {
	runTrial(t, 4, false, starShape, func(c *trial) {
		namesake := start(c.t, on(c.net, 9, c.nodes[2].ID(), 0))
		time.Sleep(time.Second)
		must(c.t, namesake.Leave(c.t.Context()))
		time.Sleep(2 * failAfter)
		c.expectWhole()
		c.expectNoDownsAmong(c.hostsBut()...)
	})
}

// The hub restarts, and meets the new run of a node before it meets one that remembers the old run's farewell.
func TestOldFarewellTakesNoNewRunDown(t *testing.T) {
	inMemory(t, func(t *testing.T, memory *network.Network, hub, leaver, witness *topology.Node) {
		must(t, leaver.Leave(t.Context()))
		awaitCluster(t, hub, witness)
		memory.Split(3)
		must(t, hub.Close())
		hub = start(t, on(memory, 1, "a"))
		leaver = start(t, on(memory, 2, "b", 1))
		client, err := topology.Follow(on(memory, 4, "", 1))
		must(t, err)
		defer client.Close()
		awaitCluster(t, hub, leaver)
		watchers := []*topology.Watcher{hub.Watch(), client.Watch()}

		memory.Heal()
		time.Sleep(2 * failAfter)
		awaitCluster(t, hub, leaver, witness)
		for _, w := range watchers {
			if events, _ := drain(w); slices.Contains(events, "DOWN b") {
				t.Errorf("the events are %v", events)
			}
		}
	})
}

// It learns of the leave from a reply, and so only after a grace period.
func TestMissedFarewellStillCountsAsLeft(t *testing.T) {
	runTrial(t, 3, true, chainShape, func(c *trial) {
		c.net.Block(0, 1, network.Refuse)
		must(c.t, c.nodes[2].Leave(c.t.Context()))
		time.Sleep(100 * time.Millisecond)
		c.net.Heal()
		time.Sleep(failAfter)
		if gone := c.nodes[0].Departed(); len(gone) != 1 || !gone[0].Left {
			c.t.Fatalf("the departed are %+v", gone)
		}
	})
}

// lateReader is a Network whose readers get the processor after its writers.
type lateReader struct {
	topology.Network
	// reset makes writes fail, as they do on a socket that the peer has closed.
	reset atomic.Bool
}

func (n *lateReader) Dial(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := n.Network.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	return &lateConn{Conn: conn, network: n}, nil
}

type lateConn struct {
	net.Conn
	network *lateReader
	closed  atomic.Bool
}

func (c *lateConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	time.Sleep(10 * time.Millisecond)
	if c.closed.Load() {
		return 0, net.ErrClosed
	}
	return n, err
}

func (c *lateConn) Write(p []byte) (int, error) {
	if c.network.reset.Load() {
		return 0, syscall.EPIPE
	}
	return c.Conn.Write(p)
}

func (c *lateConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}

func TestFailedWriteDoesNotLoseAFarewell(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := network.New(network.Options{})
		// The farewell has only one socket to come by.
		memory.Block(1, 2, network.Refuse)
		leaver := start(t, on(memory, 1, "leaver"))
		late := &lateReader{Network: memory.Host(2)}
		config := on(memory, 2, "stayer", 1)
		config.Network = late
		stayer := start(t, config)
		time.Sleep(failAfter)

		must(t, leaver.Leave(t.Context()))
		late.reset.Store(true)
		must(t, stayer.SetMeta("something to write"))
		time.Sleep(failAfter)
		if gone := stayer.Departed(); len(gone) != 1 || !gone[0].Left {
			t.Fatalf("the departed are %+v", gone)
		}
	})
}
