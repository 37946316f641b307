package syncstate

// A Position is the place of a change in its family's history.
//
// A store that goes back in time gives out revisions again, so a revision does
// not identify a commit. Its stamp does: the database's clock in nanoseconds,
// with random last digits, and raised if need be above the stamp before it.
type Position struct {
	Revision int64
	Stamp    int64 // shared by the changes of one commit
	// Server names the running server that told of this position, whichever made
	// the commit. A server whose tables were restored counts as a new one. It is
	// zero if unknown.
	Server int64
}

// sameServer reports whether nothing says that p and q come from two servers.
func (p Position) sameServer(q Position) bool {
	return p.Server == q.Server || p.Server == 0 || q.Server == 0
}

func (p Position) is(q Position) bool {
	return p.Revision == q.Revision && p.Stamp == q.Stamp && p.sameServer(q)
}

// Along one history, revisions and stamps rise together. Two positions whose
// revisions and stamps disagree lie on either side of a rewind.

// covers reports whether q could be p, or in its past.
func (p Position) covers(q Position) bool {
	return q.Revision <= p.Revision && q.Stamp <= p.Stamp
}

// precedes reports whether q could be in p's future.
func (p Position) precedes(q Position) bool {
	return p.Revision < q.Revision && p.Stamp <= q.Stamp && p.sameServer(q)
}

// before orders any two positions. The clocks of two servers may be far apart, so
// it goes by known, which was heard before either: its server is the earlier one.
// Only if neither is from that server must it trust their clocks.
func (p Position) before(q, known Position) bool {
	if p.sameServer(q) || known.Server != p.Server && known.Server != q.Server {
		return p.olderThan(q)
	}
	return p.Server == known.Server
}

// carried returns an own write's position for a cache that has moved meanwhile. A
// server other than the cache's counts as the later, but if the cache has changed
// servers, a third may be earlier or later, and so becomes unknown.
func (p Position) carried(from, to Position) Position {
	if !from.sameServer(to) && !p.sameServer(to) {
		p.Server = 0
	}
	return p
}

// olderThan orders two positions by one clock, even across a rewind.
func (p Position) olderThan(q Position) bool {
	if p.Stamp != q.Stamp {
		return p.Stamp < q.Stamp
	}
	return p.Revision < q.Revision
}
