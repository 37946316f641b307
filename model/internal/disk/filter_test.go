package disk

import (
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

// countingStore counts the files that are opened.
type countingStore struct {
	Store
	opened map[string]int
}

func (s countingStore) Open(name string) (File, error) {
	s.opened[name]++
	return s.Store.Open(name)
}

func randomBatch(random *rand.Rand, size int) []candidate {
	batch := make([]candidate, size)
	for i := range batch {
		batch[i].key = [2]uint64{random.Uint64(), random.Uint64()}
	}
	return batch
}

func TestFilterSparesReads(t *testing.T) {
	const rounds = 100
	store := countingStore{openFolder(t, t.TempDir(), 1<<30), map[string]int{}}
	sifter := Sifter{Filters: NewFilters(1 << 20)}
	random := rand.New(rand.NewPCG(1, 0))
	seen := must(sifter.Do(store, newSift(store, 0, false, nil, 1, randomBatch(random, 10_000)))).Seen
	for round := range rounds {
		must(sifter.Do(store, newSift(store, 1+round, false, seen, 1, randomBatch(random, 1))))
	}
	if opened := store.opened[seen[0].File]; opened > rounds/10 {
		t.Errorf("the run was opened %d times for %d keys that it lacks", opened, rounds)
	}
}

func TestCoarseFiltersDenyNoKey(t *testing.T) {
	folder := openFolder(t, t.TempDir(), 1<<30)
	rapid.Check(t, func(t *rapid.T) {
		const mostKeys = 600
		sifter := Sifter{Filters: NewFilters(16 * mostKeys)}
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		keys := map[Run][]candidate{}
		for partition := range rapid.IntRange(1, 80).Draw(t, "runs") {
			batch := randomBatch(random, blockEntries+1+random.IntN(mostKeys-blockEntries))
			seen := must(sifter.Do(folder, newSift(folder, 2*partition, false, nil, 1, batch))).Seen
			keys[seen[0]] = batch
			must(sifter.Do(folder, newSift(folder, 2*partition+1, false, seen, 1, batch[:1])))
		}
		bytes := 0
		for run, batch := range keys {
			f, isKnown := sifter.Filters.get(run)
			if !isKnown {
				t.Fatalf("a run of %d keys got no filter", run.Entries)
			}
			bytes += 8 * len(f)
			for _, c := range batch {
				if len(f) > 0 && !f.mayHave(c.key[:]) {
					t.Fatalf("a filter of %d words denies one of its %d keys", len(f), run.Entries)
				}
			}
		}
		if bytes > sifter.Filters.mostBytes {
			t.Fatalf("the filters take %d bytes of %d", bytes, sifter.Filters.mostBytes)
		}
	})
}
