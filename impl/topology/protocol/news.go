package protocol

import "slices"

// Notified takes in news from the outbound connection to addr. The node passes on what is new, and
// bridges to the nodes that are up (rule 5).
func (c *Core) Notified(addr string, entries []Entry) { c.learnAll(entries, origin{via: addr}) }

func (c *Core) learnAll(entries []Entry, from origin) {
	for _, e := range entries {
		if !c.withinBound(&e, entries) {
			continue
		}
		if r := c.learn(e, from); r != nil {
			c.bridge(r)
		}
	}
}

// withinBound is rule 8: news from farther away than the topology is large must be an echo. That
// holds only until the first fault: afterwards a near node's news may have come the long way round,
// and so stand behind a far one's in a reply. Then the distance is only cut down to the size.
func (c *Core) withinBound(e *Entry, message []Entry) bool {
	if e.Distance <= len(c.records) || e.Distance <= c.sizeWith(*e) {
		return true
	}
	if !slices.ContainsFunc(message, showsFault) && !slices.ContainsFunc(c.Entries(), showsFault) {
		return false
	}
	e.Distance = min(e.Distance, c.sizeWith(message...))
	return true
}

// sizeWith counts the nodes in the topology or the entries, this node and tombstones included.
func (c *Core) sizeWith(entries ...Entry) int {
	size := len(c.records)
	for _, e := range entries {
		if c.find(e.ID) == nil {
			size++
		}
	}
	return min(size, MaxMembers)
}

func showsFault(e Entry) bool { return !e.Up || e.Incarnation > 1 }

// learn merges one entry into the topology. It returns the record to consider for a bridge, if any.
func (c *Core) learn(e Entry, from origin) *record {
	if e.ID == c.self.ID {
		c.heardOfSelf(e)
		return nil
	}

	r := c.find(e.ID)
	if r != nil && r.hushed {
		r = nil
	}
	if r != nil && e.namesakeLeft(r.Entry) {
		return nil
	}
	if r != nil && r.suspect {
		r.noteDispute(e, from.via)
	}
	if r == nil && !e.Up && e.Life == 0 {
		return nil
	}

	if r == nil || e.supersedes(r.Entry) {
		return c.accept(e, from)
	}

	if r.suspect && from.heard(e).Left && e.Incarnation == r.Incarnation {
		// The farewell itself has come after a reply that named it.
		return c.accept(e, from)
	}

	if e.Up && !r.Up {
		// The others may have forgotten this tombstone, and then its node could never refute it.
		c.pass(r.retold())
	}
	if !e.Up || !r.Up || e.Peer != r.Peer {
		return nil
	}

	// A duplicate is not passed on, which is what ends the echoes.
	return c.heardAgain(r, e.Distance, from.via)
}

func (c *Core) accept(e Entry, from origin) *record {
	r := c.put(e, from)
	if r == nil {
		return nil
	}
	e = from.heard(e)
	if e.Left {
		c.rearm(func(string) bool { return true })
	}
	c.route(r, e.Distance, from.via)
	c.pass(e)
	return r
}

// heardAgain keeps the shorter route: a neighbour's own word may come after hearsay about it.
func (c *Core) heardAgain(r *record, distance int, via string) *record {
	if distance < r.Distance {
		c.route(r, distance, via)
	}
	return r
}

func (c *Core) route(r *record, distance int, via string) {
	r.Distance = distance
	r.source = via
	r.via = ""
	if c.direct && distance > 1 {
		r.via = via
	}
}

// pass tells the listeners, to whom the node is one connection farther away (rule 4).
func (c *Core) pass(e Entry) {
	if e.Up {
		e.Distance++
	}
	c.out.Notify = append(c.out.Notify, e)
}
