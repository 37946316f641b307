package syncstate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// maxHeldBytes bounds the deltas kept while a hydrate is under way. Any may be
// dropped but the latest, which shows that another is needed.
const maxHeldBytes = 64 << 20

// Reasons to doubt a cache.
var (
	errGap       = errors.New("a delta does not follow from the cache")
	errLostWrite = errors.New("the store lost a write of this map's")
	errOldWrite  = errors.New("a write does not follow from the cache, so the store went back or changed servers")
)

// An edit is a decoded change.
type edit[V any] struct {
	key   string
	entry entry[V]
	at    Position
}

// An update is a decoded delta. It spans the revisions of all its changes, but
// has edits only for the keys that this map sees.
type update[V any] struct {
	previous, at Position // of the store, before and after
	edits        []edit[V]
	bytes        int
}

// A trail is the way that the cache has come since a hydrate began.
type trail struct {
	positions []Position // the first is where it was then
	keys      map[string]bool
}

// A cache is the replica's side of the protocol, with no locks, clock or I/O.
type cache[V any] struct {
	entries   map[string]entry[V]
	at        Position    // every change up to here is in entries
	ahead     ownWrites   // keys that show an own write beyond that
	held      []update[V] // deltas that do not follow from at
	heldBytes int

	wanted    bool   // a hydrate is due
	doubt     error  // why entries may be wrong, since the last hydrate began
	repairing error  // the same from before it began, until it succeeds
	hydrates  int    // how many have begun
	trail     *trail // of the one under way

	recording bool
	changes   []change[V] // for OnApply
}

func (c *cache[V]) needsHydrate() bool { return c.wanted || len(c.held) > 0 }

// suspect asks for a hydrate because the cache may be wrong.
func (c *cache[V]) suspect(cause error) {
	c.wanted = true
	c.doubt = cause
}

// err returns why the cache may be wrong, or nil.
func (c *cache[V]) err() error {
	if len(c.held) > 0 {
		return cmp.Or(c.repairing, errGap)
	}
	return cmp.Or(c.doubt, c.repairing)
}

func (c *cache[V]) put(key string, e entry[V]) {
	if c.recording && c.entries[key].sum != e.sum {
		c.changes = append(c.changes, change[V]{key, e, c.entries[key].present()})
	}
	store(c.entries, key, e)
}

func store[V any](entries map[string]entry[V], key string, e entry[V]) {
	if e.present() {
		entries[key] = e
	} else {
		delete(entries, key)
	}
}

// A basis is what the cache knew of a key when a write of it began.
type basis struct{ cache, own Position }

func (c *cache[V]) basis(key string) basis {
	own, _ := c.ahead.get(key)
	return basis{c.at, own.at}
}

// overlay shows a committed write of this replica before its delta arrives.
func (c *cache[V]) overlay(e edit[V], before basis) {
	// Whatever the database's clock says, a write is newer than its basis.
	supersedes := func(now, then Position) bool { return now.before(e.at, before.cache) || now.is(then) }
	now := c.basis(e.key)
	if !supersedes(now.cache, before.cache) || !supersedes(now.own, before.own) {
		return
	}
	c.ahead.add(e.key, ownWrite{e.at.carried(before.cache, c.at), c.hydrates})
	c.put(e.key, e.entry)
	if !c.at.precedes(e.at) {
		c.suspect(errOldWrite)
	}
}

// receive takes a delta from the bus.
func (c *cache[V]) receive(u update[V]) {
	if c.includes(u) {
		return
	}
	// Only the next revision may be applied: the cache claims every change up
	// to its position, and discards snapshots on the strength of that claim.
	if !c.follows(u) {
		c.hold(u)
		return
	}
	c.apply(u)
}

// includes distrusts another server's delta, which a slow clock can make look old.
func (c *cache[V]) includes(u update[V]) bool { return c.at.covers(u.at) && c.at.sameServer(u.at) }

func (c *cache[V]) follows(u update[V]) bool { return u.previous.is(c.at) }

func (c *cache[V]) apply(u update[V]) {
	for _, e := range u.edits {
		own, _ := c.ahead.get(e.key)
		if !e.at.before(own.at, c.at) {
			c.ahead.delete(e.key)
			c.put(e.key, e.entry)
		}
	}
	c.at = u.at
	c.extendTrail(u)
	c.checkOwnWrites()
}

func (c *cache[V]) extendTrail(u update[V]) {
	if c.trail == nil {
		return
	}
	c.trail.positions = append(c.trail.positions, u.at)
	for _, e := range u.edits {
		c.trail.keys[e.key] = true
	}
}

func (c *cache[V]) hold(u update[V]) {
	if c.heldBytes > maxHeldBytes {
		c.takeHeld()
	}
	c.held = append(c.held, u)
	c.heldBytes += u.bytes
}

func (c *cache[V]) takeHeld() []update[V] {
	held := c.held
	c.held, c.heldBytes = nil, 0
	return held
}

// checkOwnWrites notices an own write that the cache has passed without meeting
// its delta. The store took it back, and no delta will undo it.
func (c *cache[V]) checkOwnWrites() {
	if !c.ahead.allFollow(c.at) {
		c.suspect(errLostWrite)
	}
}

// beginHydrate is called before the store is asked. Whatever the cache has
// heard so far is then in the snapshot, or else the store has lost it.
func (c *cache[V]) beginHydrate() {
	c.repairing = c.err()
	c.wanted, c.doubt = false, nil
	c.hydrates++
	c.trail = &trail{[]Position{c.at}, map[string]bool{}}
	c.takeHeld()
}

// An installation says what came of a snapshot.
type installation[V any] struct {
	rewind   error               // not nil if the store had gone back in time
	replaced map[string]entry[V] // the former entries; nil if the snapshot was discarded
	kept     map[string]bool     // keys whose cached value is newer than the snapshot
}

// install takes a snapshot, and then the deltas that waited for one. It does not
// record what the snapshot changed, which takes too long to do under a lock.
func (c *cache[V]) install(rows map[string]entry[V], at Position) (done installation[V]) {
	way := c.trail
	c.trail = nil
	began := way.positions[0]
	switch {
	case !at.covers(began):
		done = c.replace(rows, at)
		done.rewind = fmt.Errorf("the store went back from revision %d to %d", began.Revision, at.Revision)
		c.suspect(done.rewind) // its new deltas may have looked stale
	case at.before(c.at, c.at):
		done = c.mergeOlder(rows, at, way)
	default:
		done = c.replace(rows, at)
	}
	c.repairing = nil
	for _, u := range c.takeHeld() {
		c.receive(u)
	}
	return done
}

// mergeOlder takes from a snapshot that deltas have overtaken only the keys that
// they did not touch. Those differ if somebody edited the table, and on a busy
// map every snapshot is overtaken.
func (c *cache[V]) mergeOlder(rows map[string]entry[V], at Position, way *trail) installation[V] {
	c.checkEarlierWrites()
	if !slices.ContainsFunc(way.positions, at.is) {
		// It is from a history that the store has left, so whoever asked for it still waits.
		c.wanted = true
		return installation[V]{}
	}
	done := installation[V]{replaced: c.entries, kept: way.keys}
	for key := range c.ahead.all() {
		done.kept[key] = true
	}
	for key := range done.kept {
		store(rows, key, c.entries[key])
	}
	c.entries = rows
	return done
}

// checkEarlierWrites is for a cache that has passed the snapshot, and so should
// have met every own write from before the hydrate.
func (c *cache[V]) checkEarlierWrites() {
	if c.ahead.anyBeforeHydrate(c.hydrates) {
		c.suspect(errLostWrite)
	}
}

func (c *cache[V]) replace(rows map[string]entry[V], at Position) installation[V] {
	done := installation[V]{replaced: c.entries, kept: map[string]bool{}}
	var ahead []keyed[ownWrite]
	for key, own := range c.ahead.all() {
		if own.hydrates == c.hydrates && at.before(own.at, c.at) {
			store(rows, key, c.entries[key])
			done.kept[key] = true
			ahead = append(ahead, keyed[ownWrite]{key, ownWrite{own.at.carried(c.at, at), own.hydrates}})
		}
	}
	c.ahead = ownWrites{} // a fork among them may have ended
	for _, own := range ahead {
		c.ahead.add(own.key, own.value)
	}
	c.entries, c.at = rows, at
	c.checkOwnWrites()
	return done
}
