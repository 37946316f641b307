package search

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

const pendingBit = 1 << 31

// seenSet finds states by their keys. It compares whole keys, so two states are
// never taken for one. In a phase each shard belongs to one worker, so it needs no lock.
type seenSet struct {
	searcher *searcher
	shards   []seenShard
}

type seenShard struct {
	table   []uint64 // see entryFor
	count   int
	pending []pendingState // new in this batch
	fetched uint64         // keeps the compiler from dropping the loads of fetch
	_       [64]byte
}

// pendingState is a new state that is still in its chunk.
type pendingState struct {
	key          []value.ID
	slot, number uint32
}

// probe asks a shard about a candidate, and takes its answer. A shard's probes
// lie together, so that no two workers write to one cache line.
type probe struct {
	mark      uint32
	candidate uint32
	found     uint32
	fresh     bool
}

// entryFor makes a table's entry, which is never 0.
func entryFor(mark, found uint32) uint64 { return uint64(mark)<<32 | uint64(found+1) }

func foundIn(entry uint64) uint32 { return uint32(entry) - 1 }

func (t *seenSet) init(s *searcher) {
	const minShards, maxShards = 8, 64 // each shard visits each chunk
	t.searcher = s
	t.shards = make([]seenShard, min(max(1<<bits.Len(uint(4*s.options.Workers-1)), minShards), maxShards))
}

// reset forgets all states. It keeps the tables, unless they are far larger than they had to be.
func (t *seenSet) reset() {
	for i := range t.shards {
		sh := &t.shards[i]
		if len(sh.table) > 64+16*sh.count {
			t.searcher.run.Budget.Charge(-8 * len(sh.table))
			sh.table = nil
		}
		clear(sh.table)
		sh.count = 0
	}
}

// free ends the use of the set.
func (t *seenSet) free() {
	for _, sh := range t.shards {
		t.searcher.run.Budget.Charge(-8 * len(sh.table))
	}
	t.shards = nil
}

// split takes apart the hash of a key.
func (t *seenSet) split(hash uint64) (mark uint32, shard uint16) {
	return uint32(hash >> 32), uint16(hash) & uint16(len(t.shards)-1)
}

// lookUp answers every probe. Of equal candidates the first is the fresh one.
func (t *seenSet) lookUp(chunks []*chunk) {
	if len(chunks) == 1 {
		for i := range t.shards {
			t.lookUpShard(i, chunks)
		}
		return
	}
	t.searcher.parallel(len(t.shards), func(_ *worker, i int) { t.lookUpShard(i, chunks) })
}

// lookUpShard takes a few chunks at a time: enough for their cache misses to overlap.
func (t *seenSet) lookUpShard(shard int, chunks []*chunk) {
	const together = 64 // probes
	sh := &t.shards[shard]
	sh.pending = sh.pending[:0]
	for len(chunks) > 0 {
		taken, probes := 0, 0
		for ; taken < len(chunks) && probes < together; taken++ {
			probes += len(chunks[taken].probes[shard])
		}
		sh.makeRoom(probes, t.searcher.run.Budget)
		t.fetch(shard, chunks[:taken])
		for _, c := range chunks[:taken] {
			t.answer(sh, c, c.probes[shard])
		}
		chunks = chunks[taken:]
	}
}

// fetch reads the slots that some probes will need, and then the keys. No load
// waits for another of its loop, so the processor has many under way at once.
func (t *seenSet) fetch(shard int, chunks []*chunk) {
	sh := &t.shards[shard]
	width, mask := t.searcher.layout.width(), uint32(len(sh.table)-1)
	var sum uint64
	for _, c := range chunks {
		for _, p := range c.probes[shard] {
			sum += sh.table[p.mark&mask] + uint64(flat.Fetch(c.rows[int(p.candidate)*width:][:width]))
		}
	}
	for _, c := range chunks {
		for _, p := range c.probes[shard] {
			if entry := sh.table[sh.seek(p.mark, p.mark)]; entry != 0 {
				sum += uint64(flat.Fetch(t.keyOf(sh, entry)))
			}
		}
	}
	sh.fetched = sum
}

// answer looks up the probes that a chunk has for a shard, and adds those that are new.
func (t *seenSet) answer(sh *seenShard, c *chunk, probes []probe) {
	layout, before := t.searcher.layout, len(sh.pending)
	for i := range probes {
		p := &probes[i]
		key := c.rows[int(p.candidate)*layout.width():][:layout.key]
		slot := t.find(sh, p.mark, key)
		p.fresh = sh.table[slot] == 0
		if p.fresh {
			sh.table[slot] = entryFor(p.mark, pendingBit|uint32(len(sh.pending)))
			sh.pending = append(sh.pending, pendingState{key: key, slot: slot})
		}
		p.found = foundIn(sh.table[slot])
	}
	if fresh := len(sh.pending) - before; fresh > 0 {
		sh.count += fresh
		c.fresh.Add(int64(fresh))
	}
}

// find returns the slot that has a key, or else the free slot for it.
func (t *seenSet) find(sh *seenShard, mark uint32, key []value.ID) (slot uint32) {
	slot = sh.seek(mark, mark)
	for sh.table[slot] != 0 && !slices.Equal(t.keyOf(sh, sh.table[slot]), key) {
		slot = sh.seek(mark, slot+1)
	}
	return slot
}

// seek returns the first slot, from some place on, that is free or has a mark.
func (sh *seenShard) seek(mark, from uint32) (slot uint32) {
	mask := uint32(len(sh.table) - 1)
	for slot = from & mask; sh.table[slot] != 0 && uint32(sh.table[slot]>>32) != mark; {
		slot = (slot + 1) & mask
	}
	return slot
}

func (t *seenSet) keyOf(sh *seenShard, entry uint64) []value.ID {
	found := foundIn(entry)
	if found&pendingBit != 0 {
		return sh.pending[found&^pendingBit].key
	}
	return t.searcher.states.At(found)[:t.searcher.layout.key]
}

func (sh *seenShard) makeRoom(more int, budget *flat.Budget) {
	if (sh.count+more)*4 <= len(sh.table)*3 {
		return
	}
	old := sh.table
	sh.table = flat.Make[uint64](budget, max(64, 1<<bits.Len(uint((sh.count+more)*4/3))))
	budget.Charge(-8 * len(old))
	for _, entry := range old {
		if entry != 0 {
			slot := flat.Place(sh.table, entry)
			if found := foundIn(entry); found&pendingBit != 0 {
				sh.pending[found&^pendingBit].slot = slot
			}
		}
	}
}

// settle records the number of a fresh candidate.
func (t *seenSet) settle(c *candidate, number uint32) {
	sh := &t.shards[c.shard]
	p := &sh.pending[c.found&^pendingBit]
	p.number = number
	sh.table[p.slot] = entryFor(c.mark, number)
}

// number returns the state that a candidate is, once its batch is stored.
func (t *seenSet) number(c candidate) uint32 {
	if c.found&pendingBit == 0 {
		return c.found
	}
	return t.shards[c.shard].pending[c.found&^pendingBit].number
}

// numberOf finds the state in a worker's Current, between batches.
func (t *seenSet) numberOf(w *worker) (uint32, bool) {
	key := w.Current
	if t.searcher.layout.start > 0 {
		key = w.appendKey(nil)
	}
	mark, shard := t.split(flat.Hash(0, key))
	sh := &t.shards[shard]
	if sh.table == nil {
		return 0, false
	}
	entry := sh.table[t.find(sh, mark, key)]
	return foundIn(entry), entry != 0
}
