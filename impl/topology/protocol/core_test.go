package protocol

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// The core's behaviour is checked against its spec by `lockstep verify topology`. These tests cover
// what lies beyond that spec's models.

func at(id string, incarnation uint64, distance int) Entry {
	return Entry{Peer: Peer{ID: id, Addr: id + ":1", Incarnation: incarnation}, Up: true, Distance: distance}
}

// bridgedTo returns a node in direct mode that has read the reply of its seed "s".
func bridgedTo(entries ...Entry) *Core {
	c := NewCore("self", "self:1", []string{"s:1"}, true)
	seed := at("s", 1, 1)
	c.Replied("s:1", Reply{From: seed.Peer, Entries: append([]Entry{seed}, entries...)})
	return c
}

func TestOrderOfNewsDoesNotMatter(t *testing.T) {
	entry := rapid.Custom(func(t *rapid.T) Entry {
		e := at(fmt.Sprint("n", rapid.IntRange(0, 3).Draw(t, "node")), rapid.Uint64Range(1, 3).Draw(t, "incarnation"), 2)
		if rapid.Bool().Draw(t, "down") {
			return tombstone(e.Peer)
		}
		return e
	})
	rapid.Check(t, func(t *rapid.T) {
		news := rapid.SliceOf(entry).Draw(t, "news")
		a, b := bridgedTo(news...), bridgedTo(rapid.Permutation(news).Draw(t, "order")...)
		if !slices.Equal(a.Entries(), b.Entries()) {
			t.Fatalf("one order gives %v, and another %v", a.Entries(), b.Entries())
		}
		a.Drain()
		if a.Notified("s:1", news); slices.ContainsFunc(a.Drain().Notify, func(e Entry) bool { return e.Up }) {
			t.Fatal("news heard before was passed on")
		}
	})
}

// The route to "far" runs through p and q, whose refutations have since come the long way round.
// Nearest-first order then puts "far" before them, while the topology is still too small for it.
func TestRule8KeepsNewsAfterAFault(t *testing.T) {
	c := bridgedTo(at("far", 1, 4), at("p", 2, 5), at("q", 2, 6))
	if r := c.find("far"); r == nil || r.Distance != 4 {
		t.Fatalf("far is %+v", r)
	}
	if c := bridgedTo(at("echo", 1, 4)); c.find("echo") != nil {
		t.Fatal("before any fault, news from beyond the size must be discarded")
	}
}

func TestIncarnationDoesNotOverflow(t *testing.T) {
	c := bridgedTo(tombstone(at("self", MaxIncarnation-1, 0).Peer), tombstone(at("self", MaxIncarnation, 0).Peer))
	if got := c.self.Incarnation; got != MaxIncarnation {
		t.Fatalf("the incarnation is %d", got)
	}
}

// Each node hands the tombstone to a newcomer and leaves, before any sweep can age it.
func TestTombstonesAreMortal(t *testing.T) {
	c := bridgedTo(tombstone(at("gone", 1, 0).Peer))
	for range TombstoneLife {
		if c.find("gone") == nil {
			t.Fatal("the tombstone was dropped early")
		}
		c = bridgedTo(c.Greeted(Hello{}).Entries...)
	}
	if c.find("gone") != nil {
		t.Fatal("the tombstone outlived its life")
	}
}

// A node that returns just before its tombstone expires is overruled by it, so it must be told.
func TestLastMomentOfATombstone(t *testing.T) {
	back := at("back", 1, 0).Peer
	c := bridgedTo(tombstone(back))
	for range TombstoneLife {
		c.Sweep()
	}
	returned := NewCore(back.ID, back.Addr, []string{"self:1"}, true)
	returned.Replied("self:1", c.Greeted(returned.Connected("self:1")))
	if got := returned.Drain().Announce.Incarnation; got != 2 {
		t.Fatalf("it announced incarnation %d, want 2", got)
	}
}

func TestFarewellInAReplyIsOnlyASuspicion(t *testing.T) {
	leaver := at("leaver", 1, 2)
	farewell := tombstone(leaver.Peer)
	farewell.Left = true
	isFarewell := func(e Entry) bool { return e.Left }

	c := bridgedTo(leaver, farewell)
	c.Notified("s:1", []Entry{leaver})
	if !c.find("leaver").suspect || slices.ContainsFunc(c.Drain().Notify, isFarewell) {
		t.Fatal("a remembered farewell was believed, or passed on as news")
	}
	c.Notified("s:1", []Entry{farewell})
	if c.find("leaver").listed() || !slices.ContainsFunc(c.Drain().Notify, isFarewell) {
		t.Fatal("the farewell itself was not believed, or not passed on")
	}

	f := NewFollower([]string{"s:1"})
	f.Replied("s:1", Reply{Entries: []Entry{leaver}})
	f.Replied("s:1", Reply{Entries: []Entry{farewell}})
	if members := f.Members(); len(members) != 1 || !members[0].Suspect {
		t.Fatalf("the client has %+v", members)
	}
}
