package syncstate

import (
	"errors"
	"testing"

	"pgregory.net/rapid"
)

func TestOwnWritesAnswerAsIfEachWereLookedAt(t *testing.T) {
	anyKey := rapid.SampledFrom([]string{"w", "x", "y", "z"})
	anyPosition := rapid.Custom(func(t *rapid.T) Position {
		at := positionOf(rapid.Int64Range(0, 6).Draw(t, "revision"))
		at.Stamp += rapid.SampledFrom([]int64{0, 0, 0, 25}).Draw(t, "delay")
		at.Server = rapid.SampledFrom([]int64{1, 1, 1, 1, 0, 2}).Draw(t, "server")
		return at
	})
	rapid.Check(t, func(t *rapid.T) {
		var writes ownWrites
		plain := map[string]Position{}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				key := anyKey.Draw(t, "key")
				plain[key] = anyPosition.Draw(t, "write")
				writes.add(key, ownWrite{at: plain[key]})
			},
			"delete": func(t *rapid.T) {
				key := anyKey.Draw(t, "key")
				delete(plain, key)
				writes.delete(key)
			},
			"": func(t *rapid.T) {
				at := anyPosition.Draw(t, "cache")
				want := true
				for _, own := range plain {
					want = want && at.precedes(own)
				}
				if got := writes.allFollow(at); got != want {
					t.Fatalf("all of %v follow %v: got %v, want %v", plain, at, got, want)
				}
			},
		})
	})
}

func TestWritesOfOneHistoryAreNoForkInWhateverOrderTheyReturn(t *testing.T) {
	var writes ownWrites
	writes.add("x", ownWrite{at: positionOf(3)})
	writes.add("y", ownWrite{at: positionOf(1)})
	writes.add("z", ownWrite{at: positionOf(2)})
	if writes.forked {
		t.Error("every delta would look at every write")
	}
}

// The store goes back between two writes, and then a delta from before that arrives.
func TestADeltaThatPassesAnyOwnWriteRaisesADoubt(t *testing.T) {
	c := newCache()
	c.overlay(edit[int64]{key: "x", at: positionOf(2)}, c.basis("x"))
	c.overlay(edit[int64]{key: "y", at: Position{Revision: 1, Stamp: 30}}, c.basis("y"))
	c.receive(update[int64]{at: positionOf(1)})
	if !errors.Is(c.err(), errLostWrite) || !c.needsHydrate() {
		t.Errorf("the cache's doubt is %v, and it wants a hydrate: %v", c.err(), c.needsHydrate())
	}
}
