package syncstate

import (
	"maps"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Whatever is merged, each key's values are told in order, and end as the cache has them.
func TestABacklogAddsUpToTheCache(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const keys = 6
		b := backlog[int]{limit: rapid.IntRange(1, 8*changeOverhead).Draw(t, "limit")}
		cached, told, newest := map[string]entry[int]{}, map[string]entry[int]{}, map[string]int{}
		pop := func() bool {
			c, found := b.pop()
			if c.entry.present() {
				if c.entry.value <= newest[c.key] {
					t.Fatalf("%s is told %d after %d", c.key, c.entry.value, newest[c.key])
				}
				newest[c.key] = c.entry.value
			}
			store(told, c.key, c.entry)
			return found
		}
		for i, step := range rapid.SliceOf(rapid.IntRange(0, 3*keys-1)).Draw(t, "steps") {
			key, after := strconv.Itoa(step%keys), entry[int]{}
			switch step / keys {
			case 0:
				pop()
				continue
			case 1:
				after = entry[int]{value: i + 1, sum: uint64(i + 1), size: 10}
			}
			b.push(change[int]{key, after, cached[key].present()})
			store(cached, key, after)
			if b.bytes > b.limit+keys*(changeOverhead+11) {
				t.Fatalf("%d bytes wait", b.bytes)
			}
		}
		for pop() {
		}
		if !maps.Equal(told, cached) || b.bytes != 0 || b.fleetingBytes != 0 {
			t.Fatalf("told %v of %v, and %d and %d bytes are left", told, cached, b.bytes, b.fleetingBytes)
		}
	})
}

func TestKeysThatComeAndGoDoNotGrowABacklog(t *testing.T) {
	b := backlog[int]{limit: 10_000}
	for i := range 10_000 {
		b.push(change[int]{key: strconv.Itoa(i), entry: entry[int]{sum: 1}})
		b.push(change[int]{key: strconv.Itoa(i), existed: true})
	}
	if b.bytes > 2*b.limit+2*changeOverhead || b.len()+int(b.merged) != 20_000 {
		t.Errorf("%d changes wait in %d bytes, and %d were merged", b.len(), b.bytes, b.merged)
	}
}
