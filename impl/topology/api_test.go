package topology_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/impl/topology/protocol"
)

func TestAPI(t *testing.T) {
	for name, try := range map[string]func(*bench){
		"a watcher sees every change, and then the end": watching,
		"a watcher that lags is told so":                lagging,
		"a node without listeners can say goodbye":      goodbye,
		"a client finds the cluster by beacons":         clientDiscovers,
		"a node is named after its address":             defaultID,
		"an address has one owner":                      oneOwner,
		"a leave is not held up by a deaf listener":     hurriedLeave,
	} {
		t.Run(name, func(t *testing.T) { onBothNetworks(t, try) })
	}
}

// drain returns the waiting events, and why there are no more.
func drain(w *topology.Watcher) (events []string, err error) {
	for {
		event, err := w.Next(expired)
		if err != nil {
			return events, err
		}
		events = append(events, event.String())
	}
}

func (b *bench) expectEvents(w *topology.Watcher, end error, want string) {
	events, err := drain(w)
	got := strings.Join(events, ", ")
	b.expect(got == want && errors.Is(err, end), "the watcher gave %q and %v, not %q and %v", got, err, want, end)
}

func watching(b *bench) {
	p, other := b.start(b.config(1)), b.start(b.config(2, 1))
	b.await("the bridge", func() bool { return len(p.Bridges()) == 1 && len(other.Bridges()) == 1 })
	all, closed := p.Watch(), p.Watch()
	closed.Close()
	b.must(other.Node.Leave(b.t.Context()))
	b.expect(errors.Is(other.Node.Leave(b.t.Context()), topology.ErrClosed), "a node left twice")
	b.awaitMembers(p, name(1))
	late := p.Watch()
	moved := b.config(3, 1)
	moved.ID = name(2)
	b.start(moved)
	b.await("the bridge", func() bool { return len(p.Bridges()) == 1 && len(p.Members()) == 2 })
	b.must(p.Close())

	b.expectEvents(all, topology.ErrClosed, "UP n1, UP n2, DOWN n2, UP n2")
	b.expectEvents(closed, topology.ErrClosed, "UP n1, UP n2")
	b.expectEvents(late, topology.ErrClosed, "UP n1, UP n2")
	b.expectEvents(p.Watch(), topology.ErrClosed, "")
	b.expect(len(p.Bridges()) == 0 && len(p.Members()) == 2, "once closed, it has the bridges %v and the members %v", p.Bridges(), p.Members())
}

func goodbye(b *bench) {
	hub := b.start(b.unhurried(1))
	b.net.Block(1, 2, network.Drop)
	p := b.start(b.unhurried(2, 1))
	b.awaitMembers(hub, name(1), name(2))
	b.must(p.Node.Leave(b.t.Context()))
	b.awaitMembers(hub, name(1))
	b.expect(hub.Departed()[0].Left, "the departed are %+v", hub.Departed())
}

func lagging(b *bench) {
	const batch, limit = 4000, 4 * protocol.MaxMembers
	p, conn := b.fed()
	w := p.Watch()
	b.say(conn, crowd("x", batch, 1, true), crowd("x", batch, 1, false), crowd("x", batch, 2, true), crowd("x", batch, 2, false), crowd("x", batch, 3, true))
	b.await("the last news", func() bool { members := p.Members(); return len(members) > batch && members[batch].Incarnation == 3 })
	events, err := drain(w)
	b.expect(len(events) == limit && errors.Is(err, topology.ErrLagged), "the watcher gave %d events and %v", len(events), err)
}

func clientDiscovers(b *bench) {
	client := b.follow(b.discovering(9))
	first := b.start(b.discovering(1, 9))
	b.awaitMembers(client, name(1))
	b.expect(len(first.Members()) == 1, "the client joined")
	b.must(first.Close())
	b.start(b.discovering(2, 9))
	b.awaitSurvivors(client, name(2))
}

func defaultID(b *bench) {
	config := b.config(1)
	config.ID, config.Advertise = "", "localhost:7001"
	p := b.start(config)
	b.expect(p.Node.ID() == config.Advertise && p.Node.Addr() == config.Advertise, "it is %s at %s", p.Node.ID(), p.Node.Addr())
	b.awaitMembers(b.follow(b.config(2, 1)), config.Advertise)
}

// oneOwner tells a node of a member at an address where it has a bridge to another, and then of one
// at its own.
func oneOwner(b *bench) {
	answer := b.impersonate()
	p := b.start(b.unhurried(1, stranger))
	conn := answer()
	b.say(conn, replyOf(stranger))
	b.awaitMembers(p, name(1), name(stranger))

	ghost := func(id string, host int) protocol.News {
		return protocol.News{Entries: []protocol.Entry{{Peer: protocol.Peer{ID: id, Addr: addr(host), Incarnation: 1}, Up: true, Distance: 2}}}
	}
	w := p.Watch()
	b.say(conn, ghost("x", 1))
	b.awaitVerdict("x to go", func() bool { return slices.Contains(ids(p.Departed()), "x") })
	b.say(conn, ghost("y", stranger))
	b.awaitHangup(conn)
	b.say(answer(), replyOf(stranger))
	b.awaitVerdict("y to go", func() bool { return slices.Contains(ids(p.Departed()), "y") })
	b.must(p.Close())
	b.expectEvents(w, topology.ErrClosed, fmt.Sprintf("UP n1, UP %s, UP x, DOWN x, UP y, DOWN y", name(stranger)))
}

func hurriedLeave(b *bench) {
	p, conn := b.fed()
	b.hear(b.call(1, protocol.Hello{}))
	b.say(conn, crowd("x", 4000, 1, true))
	b.await("the news", func() bool { return len(p.Members()) > 4000 })
	err := p.Node.Leave(expired)
	b.expect(errors.Is(err, expired.Err()), "Leave returned %v", err)
	b.start(b.config(1))
}
