package syncstate

// An ownWrite has returned to its caller, and its delta has not yet arrived.
type ownWrite struct {
	at       Position
	hydrates int // how many had begun when it returned
}

// ownWrites holds the latest own write of each key, lowest revision first. While
// they lie on one history the first speaks for all, so a delta need not look at each.
type ownWrites struct {
	orderedMap[ownWrite]
	forked bool // some may lie on either side of a rewind, or come from two servers
}

// add is quick because writes return in nearly the order of their commits.
func (w *ownWrites) add(key string, own ownWrite) {
	w.delete(key)
	if w.len() == 0 {
		w.forked = false
	}
	w.set(key, own)
	// This meets both neighbours of the write's place, and the rest are in line with those.
	w.advance(key, func(other ownWrite) bool {
		passes := own.at.Revision < other.at.Revision
		inLine := own.at.covers(other.at)
		if passes {
			inLine = other.at.covers(own.at)
		}
		if !inLine || own.at.Server != other.at.Server {
			w.forked = true
		}
		return passes
	})
}

// allFollow reports whether every write could be in the future of at.
func (w *ownWrites) allFollow(at Position) bool {
	for _, own := range w.all() {
		if !at.precedes(own.at) {
			return false
		}
		if !w.forked {
			break
		}
	}
	return true
}

// anyBeforeHydrate reports whether a write returned before the nth hydrate began.
func (w *ownWrites) anyBeforeHydrate(n int) bool {
	for _, own := range w.all() {
		if own.hydrates < n {
			return true
		}
	}
	return false
}
