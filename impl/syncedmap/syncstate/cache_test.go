package syncstate

import (
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func newCache() *cache[int64] {
	return &cache[int64]{entries: map[string]entry[int64]{}, ahead: map[string]int64{}, recording: true}
}

// However deltas, replies and snapshots are lost, repeated and reordered, the
// cache equals the table at its revision, plus the own writes beyond that.
func TestCacheIsTheTableAtItsRevisionPlusOwnWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := make([]edit[int64], rapid.IntRange(1, 10).Draw(t, "writes"))
		for i := range log {
			log[i] = edit[int64]{key: rapid.SampledFrom([]string{"x", "y"}).Draw(t, "key"), revision: int64(i + 1)}
			if rapid.Bool().Draw(t, "set") {
				log[i].entry = entry[int64]{log[i].revision, uint64(log[i].revision)}
			}
		}
		own := map[int64]bool{}
		tableAt := func(revision int64, plus map[int64]bool) map[string]entry[int64] {
			rows := map[string]entry[int64]{}
			for _, e := range log {
				if e.revision <= revision || plus[e.revision] {
					store(rows, e.key, e.entry)
				}
			}
			return rows
		}
		c, mirror, revision := newCache(), map[string]entry[int64]{}, int64(0)
		anyEdit := rapid.SampledFrom(log)
		t.Repeat(map[string]func(*rapid.T){
			"delta": func(t *rapid.T) {
				e := anyEdit.Draw(t, "edit")
				c.receive(update[int64]{first: e.revision, last: e.revision, edits: []edit[int64]{e}})
			},
			"reply": func(t *rapid.T) {
				e := anyEdit.Draw(t, "edit")
				own[e.revision] = true
				c.overlay(e)
			},
			"snapshot": func(t *rapid.T) {
				at := anyEdit.Draw(t, "edit").revision
				c.install(tableAt(at, nil), at)
			},
			"": func(t *rapid.T) {
				for _, event := range c.events {
					store(mirror, event.Key, entry[int64]{event.Value, uint64(event.Value)})
				}
				if want := tableAt(c.revision, own); c.revision < revision || !maps.Equal(c.entries, want) || !maps.Equal(mirror, want) {
					t.Fatalf("revision %d after %d: the cache is %v and its events give %v, want %v", c.revision, revision, c.entries, mirror, want)
				}
				c.events, revision = nil, c.revision
			},
		})
	})
}

func TestHeldDeltasAreBoundedAndStillShowTheGap(t *testing.T) {
	c := newCache()
	for revision := int64(2); revision < 100; revision++ {
		c.receive(update[int64]{first: revision, last: revision, bytes: maxHeldBytes / 4})
		if len(c.held) > 5 || !c.behind() {
			t.Fatalf("%d deltas are held", len(c.held))
		}
	}
}
