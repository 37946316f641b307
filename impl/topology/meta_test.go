package topology_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/internal/participant"
)

func TestMeta(t *testing.T) {
	for name, try := range map[string]func(*bench){
		"it reaches the end of a chain, and is updated": metaSpreads,
		"a restart replaces it":                         metaAfterRestart,
	} {
		t.Run(name, func(t *testing.T) { onBothNetworks(t, try) })
	}
}

func (b *bench) awaitMeta(p *participant.Process, id, want string) {
	b.t.Helper()
	b.await("the metadata of "+id, func() bool {
		return slices.ContainsFunc(p.Members(), func(m topology.Member) bool { return m.ID == id && m.Meta == want })
	})
}

func metaSpreads(b *bench) {
	var chain []*participant.Process
	for host := 1; host <= 3; host++ {
		config := b.config(host, max(host-1, 1))
		config.DirectOnly = true
		config.Meta = "first of " + name(host)
		chain = append(chain, b.start(config))
	}
	client := b.follow(b.config(4, 3))
	b.awaitMeta(client, name(1), "first of n1")
	b.awaitMeta(chain[0], name(3), "first of n3")
	plain, updates := chain[2].Watch(), chain[2].WatchUpdates()

	largest := strings.Repeat("\x00\xff", protocol.MaxMeta/2)
	b.expect(chain[0].Node.SetMeta(largest+"x") != nil, "metadata past the limit was taken")
	for _, meta := range []string{largest, largest, ""} {
		b.must(chain[0].Node.SetMeta(meta))
		for _, p := range append(chain, client) {
			b.awaitMeta(p, name(1), meta)
		}
	}
	b.must(chain[2].Node.SetMeta("last"))
	b.awaitMeta(chain[1], name(3), "last")
	b.must(chain[2].Node.Leave(b.t.Context()))
	b.expect(errors.Is(chain[2].Node.SetMeta("late"), topology.ErrClosed), "a closed node took metadata")
	b.expectEvents(plain, topology.ErrClosed, "UP n1, UP n2, UP n3")
	b.expectEvents(updates, topology.ErrClosed, "UP n1, UP n2, UP n3, UPDATE n1, UPDATE n1, UPDATE n3")
	b.awaitMembers(chain[0], name(1), name(2))
	b.expect(chain[0].Departed()[0].Meta == "last", "the departed are %+v", chain[0].Departed())
}

// The hub never suspects the node, so the new run has the incarnation of the old.
func metaAfterRestart(b *bench) {
	hub := b.start(b.unhurried(1))
	config := b.config(2, 1)
	config.Meta = "old"
	old := b.start(config)
	b.await("the bridge", func() bool { return len(hub.Bridges()) == 1 })
	for _, c := range b.net.Conns() {
		c.Stall()
	}
	b.must(old.Close())
	time.Sleep(moment)
	config.Meta = "new"
	b.start(config)
	b.awaitMeta(hub, name(2), "new")
}

func TestNamesakeCannotTakeOverWithMeta(t *testing.T) {
	// The namesake's hello reaches its seed after 2 ms, and the reply is back after 4 ms.
	for wait := time.Duration(0); wait < 10*time.Millisecond; wait += time.Millisecond {
		runTrial(t, 4, false, starShape, func(c *trial) {
			holder := c.nodes[2]
			expectListed := func(addr, meta string) {
				if m := c.nodes[0].Members()[2]; m.Addr != addr || m.Meta != meta {
					c.t.Fatalf("with a wait of %v, the member is %+v, want %q at %s", wait, m, meta, addr)
				}
			}
			namesake := start(c.t, on(c.net, 8, holder.ID(), 1))
			time.Sleep(wait)
			must(c.t, namesake.SetMeta("second"))
			time.Sleep(failAfter)
			expectListed(holder.Addr(), "")

			must(c.t, holder.SetMeta("first"))
			time.Sleep(time.Second)
			must(c.t, namesake.SetMeta("second, again"))
			must(c.t, namesake.SetMeta("second, at last"))
			time.Sleep(failAfter)
			expectListed(holder.Addr(), "first")
			c.expectNoDownsAmong(c.hostsBut()...)

			must(c.t, holder.Close())
			time.Sleep(failAfter)
			expectListed(namesake.Addr(), "second, at last")
		})
	}
}

// Metadata waits for the first reply, but not for ever.
func TestMetaSpreadsWhenNoReplyComes(t *testing.T) {
	onFakeTime(t, func(b *bench) {
		called := b.impersonate()
		node := b.start(b.config(1, stranger))
		client := b.follow(b.config(2, 1))
		b.awaitMembers(client, name(1))
		unanswered := called()
		b.must(node.Node.SetMeta("new"))
		b.must(unanswered.Close())
		time.Sleep(2 * failAfter)
		b.awaitMeta(client, name(1), "new")
	})
}
