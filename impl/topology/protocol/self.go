package protocol

// This file keeps a node's own entry: it overrules what others say of the node, and spreads its metadata.

// A standing is what a node has heard of its own ID in its present incarnation.
type standing int

const (
	unheard standing = iota
	// accepted says that some peer lists this node.
	accepted
	// displaced says that the ID is listed at another address instead.
	displaced
)

// SetMeta replaces the node's metadata. Once others may know the old, that takes a new incarnation.
func (c *Core) SetMeta(meta string) {
	if meta == c.self.Meta {
		return
	}
	before := c.self.member()
	c.self.Meta = meta
	c.metaUntold = c.introduced
	c.tellMeta()
	c.report(before, c.self.member())
}

// tellMeta spreads new metadata. It waits while the ID may be another running node's, since the new
// incarnation would take that node's place.
func (c *Core) tellMeta() {
	if !c.metaUntold || c.standing == displaced {
		return
	}
	if c.standing == accepted || !c.awaitsReply() {
		c.outbid(c.self.Incarnation)
	}
}

// heardOfSelf drops news about this node (rule 6), but first overrules it if others would believe it.
func (c *Core) heardOfSelf(e Entry) {
	switch {
	case e.Up && e.Addr != c.self.Addr:
		c.heardOfNamesake(e.Peer)
	case e.supersedes(c.self.Entry):
		c.outbid(e.Incarnation)
	case e.Up && e.Incarnation == c.self.Incarnation:
		c.standing = accepted
		// Either the metadata has changed since, or an earlier run reached the same incarnation.
		if e.Meta != c.self.Meta {
			c.outbid(e.Incarnation)
		}
	}
}

// heardOfNamesake takes in that this node's ID is up at another address. That is either an earlier
// run, which will soon be reported down, or a second node, which would overrule this one back.
func (c *Core) heardOfNamesake(p Peer) {
	c.probe(p.Addr)
	tied := p.Incarnation == c.self.Incarnation
	if p.Incarnation > c.self.Incarnation || tied && c.standing != accepted {
		c.standing = displaced
	}
}

// metNamesake reports a node that answers to this node's ID, unless it is this node.
func (c *Core) metNamesake(p Peer) {
	if p.Addr != c.self.Addr {
		c.out.Duplicates = append(c.out.Duplicates, p)
	}
}

// outbid takes an incarnation above the given one, and tells everybody.
func (c *Core) outbid(incarnation uint64) {
	if incarnation >= MaxIncarnation {
		return
	}
	c.self.Incarnation = incarnation + 1
	c.standing = unheard
	c.metaUntold = false
	c.pass(c.self.Entry)
	// Those who believe this node down may have no connection to it left to listen on.
	c.out.Announce = Announce{Incarnation: c.self.Incarnation, Meta: c.self.Meta}
}
