package syncstate

// A Position is the place of a change in its family's history.
//
// A store that goes back in time gives out revisions again, so a revision does
// not identify a commit. Its stamp does: the database's clock in nanoseconds,
// with random last digits, and raised if need be above the stamp before it.
type Position struct {
	Revision int64
	Stamp    int64 // shared by the changes of one commit
}

// Along one history, revisions and stamps rise together. Two positions whose
// revisions and stamps disagree lie on either side of a rewind.

// covers reports whether q could be p, or in its past.
func (p Position) covers(q Position) bool {
	return q.Revision <= p.Revision && q.Stamp <= p.Stamp
}

// precedes reports whether q could be in p's future.
func (p Position) precedes(q Position) bool {
	return p.Revision < q.Revision && p.Stamp <= q.Stamp
}

// olderThan orders any two positions, even across a rewind.
func (p Position) olderThan(q Position) bool {
	if p.Stamp != q.Stamp {
		return p.Stamp < q.Stamp
	}
	return p.Revision < q.Revision
}
