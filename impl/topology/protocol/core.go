// Package protocol is the topology protocol as deterministic state machines, without network,
// clock or goroutines. [Core] is a cluster node and [Follower] a client. Package topology runs them
// over TCP; spec/tla/topology specifies them, and numbers the rules that the comments cite.
//
// A connection has a caller and a target. The caller names it by the address that it dialled; to
// the target it is a listener. After each input, collect the work to do with Drain. Inputs must not
// be concurrent, and each connection must deliver in order.
package protocol

import (
	"cmp"
	"slices"
)

// A Core is the state of one cluster node.
type Core struct {
	table
	self   *record
	direct bool
	// introduced is set once the node has told anyone of itself.
	introduced bool
	// metaUntold says that the metadata has changed within an incarnation that others may know.
	metaUntold bool
	standing   standing
	seeds      map[string]bool
	links      map[string]*link
	// excused holds the IDs of the members that a failed dial has already made this node suspect.
	excused map[string]bool
}

// NewCore starts a node that keeps a connection to each seed. With direct set, it bridges only to
// its seeds and to nodes that connect to it.
func NewCore(id, addr string, seeds []string, direct bool) *Core {
	c := &Core{direct: direct, links: map[string]*link{}, excused: map[string]bool{}}
	c.self = c.put(Entry{Peer: Peer{ID: id, Addr: addr, Incarnation: 1}, Up: true}, origin{})
	c.SetSeeds(seeds)
	return c
}

// SetSeeds replaces the seeds. A connection to a former seed stays for as long as it lasts.
func (c *Core) SetSeeds(seeds []string) {
	c.seeds = map[string]bool{}
	for _, seed := range seeds {
		if seed != c.self.Addr {
			c.seeds[seed] = true
			c.dial(seed)
		}
	}
}

// Greeted answers an incoming connection (rule 2). The caller becomes a listener after this input's
// effects and before the next input, so that it misses nothing and hears nothing twice.
func (c *Core) Greeted(h Hello) Reply {
	c.introduced = true

	if h.From.ID == c.self.ID {
		c.metNamesake(h.From)
	} else if h.Join {
		c.Announced(h.From)
	}
	reply := Reply{From: c.self.Peer}
	reply.Entries = c.topology()
	return reply
}

// Announced records the caller of a cluster connection, at distance 1 (rules 3 and 4).
func (c *Core) Announced(p Peer) {
	if r := c.learn(Entry{Peer: p, Up: true, Distance: 1}, origin{}); r != nil {
		c.bridge(r)
	}
}

// topology lists what a new listener is told.
func (c *Core) topology() []Entry {
	entries := make([]Entry, 0, len(c.records))
	for _, r := range c.records {
		e := r.Entry
		if e.Up {
			e.Distance++
			entries = append(entries, e)
		} else if !r.hushed {
			// A copy is older than its source, or newcomers could hand a tombstone on for ever.
			e.Life = max(e.Life-1, 0)
			entries = append(entries, e)
		}
	}
	return nearestFirst(entries)
}

// nearestFirst orders a reply so that the reader's topology has grown enough, by the time it gets
// to an entry, for rule 8 to let that entry through.
func nearestFirst(entries []Entry) []Entry {
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Distance, b.Distance) })
	return entries
}

// Sweep ages the tombstones, and forgets those whose life is over.
func (c *Core) Sweep() {
	for _, r := range c.records {
		if !r.listed() {
			r.Life--
		}
	}
	c.forget(func(r *record) bool { return r.Life < 0 })
}

// Leave tells the listeners and the targets that this node has left. It must be the last input.
func (c *Core) Leave() {
	farewell := tombstone(c.self.Peer)
	farewell.Left = true
	c.pass(farewell)
	// A node that has only just joined has no listener yet.
	c.out.Announce = Announce{Incarnation: farewell.Incarnation, Left: farewell.Left}
}

// CallerLeft records that the caller of a cluster connection has announced its leave.
func (c *Core) CallerLeft(p Peer) {
	left := tombstone(p)
	left.Left = true
	c.learn(left, origin{})
}
