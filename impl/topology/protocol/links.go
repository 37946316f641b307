package protocol

import (
	"cmp"
	"slices"
)

// A link is an outbound connection, from the decision to dial until it is lost.
type link struct {
	// peer is who answered, with the incarnation that it had then.
	peer Peer
	// greeted is set once the hello is sent.
	greeted bool
	// open is set once the reply has been taken in. The link is then a bridge.
	open bool
	// probe marks a link that only asks who is at the address.
	probe bool
}

// Bridges returns the nodes that this one has an open connection to, in order of ID.
func (c *Core) Bridges() []Peer {
	var peers []Peer
	for _, l := range c.links {
		if l.open {
			peers = append(peers, l.peer)
		}
	}
	slices.SortFunc(peers, func(a, b Peer) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(b.Incarnation, a.Incarnation), cmp.Compare(a.Addr, b.Addr))
	})
	// A node that is known under two addresses can have two links.
	return slices.CompactFunc(peers, func(a, b Peer) bool { return a.ID == b.ID })
}

// Connected returns the first message for a dial that succeeded.
func (c *Core) Connected(addr string) Hello {
	c.introduced = true
	l := c.links[addr]
	l.greeted = true
	return Hello{From: c.self.Peer, Join: !l.probe}
}

// awaitsReply reports whether some hello has yet to be answered.
func (c *Core) awaitsReply() bool {
	for _, l := range c.links {
		if l.greeted && !l.open {
			return true
		}
	}
	return false
}

// Replied takes in the answer to the hello sent to addr.
func (c *Core) Replied(addr string, reply Reply) {
	l := c.links[addr]
	if reply.From.ID == c.self.ID {
		c.metNamesake(reply.From)
		if reply.From.Addr == c.self.Addr {
			delete(c.seeds, addr)
		}
	} else if !l.probe {
		l.peer = reply.From
		delete(c.excused, l.peer.ID)
		c.learnAll(reply.Entries, origin{via: addr, inReply: true})
	}
	for _, r := range c.absent(addr, reply.From.ID) {
		c.learn(tombstone(r.Peer), origin{})
	}
	l.open = l.peer.ID != ""
	if !l.open {
		c.hangUp(addr)
		c.repair(addr)
	}
}

// Lost reports that the dial to addr failed, or that the connection was closed or reset.
func (c *Core) Lost(addr string) {
	l := c.unlink(addr)

	// The end of a bridge accuses nobody, as this node may be the one that was away. If the peer
	// has gone, the next dial will fail.
	if !l.open {
		c.unreachable(addr)
	}

	c.replace(addr)
}

// Silent reports that the connection to addr was given up, because the peer did not answer.
func (c *Core) Silent(addr string) {
	l := c.unlink(addr)
	c.unreachable(cmp.Or(l.peer.Addr, addr))
	c.replace(addr)
}

func (c *Core) unlink(addr string) *link {
	l := c.links[addr]
	delete(c.links, addr)
	return l
}

// replace deals with what depended on a connection that has ended.
func (c *Core) replace(addr string) {
	c.withdraw(addr)

	c.repair(addr)

	c.recheck(addr)
}

// Discovered takes in a beacon. It is a hint, good for one dial.
func (c *Core) Discovered(p Peer) {
	if p.ID == c.self.ID {
		c.probe(p.Addr)
	} else if len(c.links) < MaxMembers && !c.reaches(p) {
		c.dial(p.Addr)
	}
}

// withdraw suspects the members known only through addr, since their end would go unheard.
// Those that another route still reaches will refute it.
func (c *Core) withdraw(addr string) {
	for _, r := range slices.Clone(c.records) {
		if r.via == addr {
			c.learn(tombstone(r.Peer), origin{})
		}
	}
}

// repair replaces a link that has gone, if it is still needed.
func (c *Core) repair(addr string) {
	if c.seeds[addr] {
		c.dial(addr)
	}

	// News of a node's return is not repeated, and may have come while its old link stood.
	for _, r := range slices.Clone(c.records) {
		if r != c.self {
			c.bridge(r)
		}
	}
}

// bridge connects to a member, if the mode calls for that (rule 7) and nothing does yet.
func (c *Core) bridge(r *record) {
	if c.direct && r.Distance != 1 {
		return
	}
	if !r.Up {
		return
	}
	l := c.links[r.Addr]
	if l != nil && (!l.open || l.peer.ID == r.ID) || c.reaches(r.Peer) {
		return
	}
	if l != nil {
		// Two nodes claim one address. A new connection will show which is there.
		c.hangUp(r.Addr)
		c.withdraw(r.Addr)
	}
	c.dial(r.Addr)
}

// reaches reports whether p has answered on some link, perhaps under another name for its address.
func (c *Core) reaches(p Peer) bool {
	for _, l := range c.links {
		if l.peer.ID == p.ID && l.peer.Addr == p.Addr {
			return true
		}
	}
	return false
}

func (c *Core) dial(addr string) {
	if c.links[addr] == nil {
		c.links[addr] = new(link)
		c.out.Dial = append(c.out.Dial, addr)
	}
}

func (c *Core) probe(addr string) {
	if addr != c.self.Addr && c.links[addr] == nil && len(c.links) < MaxMembers {
		c.dial(addr)
		c.links[addr].probe = true
	}
}

func (c *Core) hangUp(addr string) {
	delete(c.links, addr)
	c.out.Hangup = append(c.out.Hangup, addr)
}
