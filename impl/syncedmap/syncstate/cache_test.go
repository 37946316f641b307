package syncstate

import (
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func newCache() *cache[int64] {
	return &cache[int64]{entries: map[string]entry[int64]{}, recording: true}
}

func positionOf(revision int64) Position { return Position{Revision: revision, Stamp: 10 * revision} }

// However deltas, replies and snapshots are lost, repeated and reordered, the
// cache equals the table at its revision, plus the own writes beyond that. That
// holds too when a second server takes over, and loses nothing.
func TestCacheIsTheTableAtItsRevisionPlusOwnWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := make([]edit[int64], rapid.IntRange(1, 10).Draw(t, "writes"))
		handover := rapid.Int64Range(0, 20).Draw(t, "the first server's last revision")
		toldAt := func(revision, server int64) Position {
			at := positionOf(revision)
			at.Server = server
			if revision > handover {
				at.Server = 2
			}
			return at
		}
		for i := range log {
			log[i] = edit[int64]{key: rapid.SampledFrom([]string{"x", "y"}).Draw(t, "key"), at: toldAt(int64(i+1), 1)}
			if rapid.Bool().Draw(t, "set") {
				log[i].entry = entry[int64]{value: int64(i + 1), sum: uint64(i + 1)}
			}
		}
		own := map[int64]bool{}
		tableAt := func(revision int64, plus map[int64]bool) map[string]entry[int64] {
			rows := map[string]entry[int64]{}
			for _, e := range log {
				if e.at.Revision <= revision || plus[e.at.Revision] {
					store(rows, e.key, e.entry)
				}
			}
			return rows
		}
		c, mirror, revision := newCache(), map[string]entry[int64]{}, int64(0)
		c.at.Server = 1
		var known, floor int64 // a snapshot has all that was known when it was asked for
		anyEdit := rapid.SampledFrom(log)
		t.Repeat(map[string]func(*rapid.T){
			"delta": func(t *rapid.T) {
				e := anyEdit.Draw(t, "edit")
				known = max(known, e.at.Revision)
				c.receive(update[int64]{previous: toldAt(e.at.Revision-1, e.at.Server), at: e.at, edits: []edit[int64]{e}})
			},
			"reply": func(t *rapid.T) {
				e := anyEdit.Draw(t, "edit")
				known = max(known, e.at.Revision)
				own[e.at.Revision] = true
				c.overlay(e, basis{Position{Revision: -1, Server: 1}, Position{Revision: -1}}) // the write began long ago
			},
			"begin a hydrate": func(*rapid.T) {
				c.beginHydrate()
				floor = known
			},
			"snapshot": func(t *rapid.T) {
				if c.trail == nil {
					t.Skip("no hydrate is under way")
				}
				at := rapid.Int64Range(floor, int64(len(log))).Draw(t, "revision")
				known = max(known, at)
				done := c.install(tableAt(at, nil), toldAt(at, c.at.Server))
				for _, key := range []string{"x", "y"} {
					if done.replaced != nil && !done.kept[key] {
						store(mirror, key, tableAt(at, nil)[key])
					}
				}
			},
			"": func(t *rapid.T) {
				for _, change := range c.changes {
					store(mirror, change.key, change.entry)
				}
				if want := tableAt(c.at.Revision, own); c.at.Revision < revision || !maps.Equal(c.entries, want) || !maps.Equal(mirror, want) {
					t.Fatalf("revision %d after %d: the cache is %v and its events give %v, want %v", c.at.Revision, revision, c.entries, mirror, want)
				}
				if c.doubt != nil && known <= handover {
					t.Fatalf("the store never went back, yet: %v", c.doubt)
				}
				c.changes, revision = nil, c.at.Revision
			},
		})
	})
}

func TestHeldDeltasAreBoundedAndStillShowTheGap(t *testing.T) {
	c := newCache()
	for revision := int64(2); revision < 100; revision++ {
		c.receive(update[int64]{previous: positionOf(revision - 1), at: positionOf(revision), bytes: maxHeldBytes / 4})
		if len(c.held) > 5 || !c.needsHydrate() {
			t.Fatalf("%d deltas are held", len(c.held))
		}
	}
}

// The cache goes from the first server to the third, while the second makes a write and loses it.
func TestALostWriteOfAServerInBetweenHidesNoLaterOne(t *testing.T) {
	write := func(value, server int64) edit[int64] {
		return edit[int64]{"x", entry[int64]{value: value, sum: uint64(value)}, Position{1, 10 * value, server}}
	}
	for _, replyFirst := range []bool{false, true} {
		c := newCache()
		c.at.Server = 1
		before := c.basis("x")
		c.beginHydrate()
		if replyFirst {
			c.overlay(write(1, 2), before)
		}
		c.install(map[string]entry[int64]{}, Position{Server: 3})
		if !replyFirst {
			c.overlay(write(1, 2), before)
		}

		later := write(2, 3)
		before = c.basis("x")
		c.receive(update[int64]{previous: c.at, at: later.at, edits: []edit[int64]{later}})
		c.overlay(later, before)
		if got := c.entries["x"].value; got != 2 {
			t.Errorf("with the reply first (%v), the cache has %d, want 2", replyFirst, got)
		}
	}
}
