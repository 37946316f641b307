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
	table   []uint64 // a mark above 1 + what candidate.found would be
	count   int
	pending []pendingState // new in this batch
	touched uint64
	_       [64]byte
}

// pendingState is a new state that is still in its chunk.
type pendingState struct {
	chunk, candidate uint32
	slot, number     uint32
}

func (t *seenSet) init(s *searcher) {
	const minShards, maxShards = 8, 1024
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

func (t *seenSet) hash(key []value.ID) (mark uint32, shard uint16) {
	hash := flat.Hash(0, key)
	return uint32(hash >> 32), uint16(hash) & uint16(len(t.shards)-1)
}

// lookUp sets found and fresh in every candidate. Of equal candidates the first is the fresh one.
func (t *seenSet) lookUp(chunks []*chunk) {
	if len(chunks) == 1 {
		for i := range t.shards {
			t.lookUpShard(i, chunks)
		}
		return
	}
	t.searcher.parallel(len(t.shards), func(_ *worker, i int) { t.lookUpShard(i, chunks) })
}

func (t *seenSet) lookUpShard(shard int, chunks []*chunk) {
	sh, layout := &t.shards[shard], t.searcher.layout
	sh.pending = sh.pending[:0]
	for n, c := range chunks {
		if len(c.candidates) == 0 || len(c.byShard[shard]) == 0 {
			continue
		}
		mine, before := c.byShard[shard], len(sh.pending)
		sh.makeRoom(len(mine), t.searcher.run.Budget)
		// These loads do not depend on each other, so their cache misses overlap.
		touched, mask := uint64(0), uint32(len(sh.table)-1)
		for _, i := range mine {
			touched += sh.table[c.candidates[i].mark&mask]
		}
		sh.touched = touched
		for _, i := range mine {
			candidate := &c.candidates[i]
			found, slot, known := t.find(sh, candidate.mark, c.rows[int(i)*layout.width():][:layout.key], chunks)
			if !known {
				found, candidate.fresh = pendingBit|uint32(len(sh.pending)), true
				sh.table[slot] = uint64(candidate.mark)<<32 | uint64(found+1)
				sh.pending = append(sh.pending, pendingState{chunk: uint32(n), candidate: i, slot: slot})
			}
			candidate.found = found
		}
		sh.count += len(sh.pending) - before
		c.fresh.Add(int64(len(sh.pending) - before))
	}
}

// find returns what is known under key, or else the free slot for it.
func (t *seenSet) find(sh *seenShard, mark uint32, key []value.ID, chunks []*chunk) (found, slot uint32, known bool) {
	mask := uint32(len(sh.table) - 1)
	for slot = mark & mask; sh.table[slot] != 0; slot = (slot + 1) & mask {
		if entry := sh.table[slot]; uint32(entry>>32) == mark {
			var row []value.ID
			if found = uint32(entry) - 1; found&pendingBit == 0 {
				row = t.searcher.states.At(found)
			} else {
				p := &sh.pending[found&^pendingBit]
				row = chunks[p.chunk].rows[int(p.candidate)*t.searcher.layout.width():]
			}
			if slices.Equal(row[:len(key)], key) {
				return found, slot, true
			}
		}
	}
	return 0, slot, false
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
			if slot, found := flat.Place(sh.table, entry), uint32(entry)-1; found&pendingBit != 0 {
				sh.pending[found&^pendingBit].slot = slot
			}
		}
	}
}

// settle records the number of a fresh candidate.
func (t *seenSet) settle(c *candidate, number uint32) {
	sh := &t.shards[c.shard]
	p := &sh.pending[c.found&^pendingBit]
	p.number, sh.table[p.slot] = number, uint64(c.mark)<<32|uint64(number+1)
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
	mark, shard := t.hash(key)
	if t.shards[shard].table == nil {
		return 0, false
	}
	number, _, known := t.find(&t.shards[shard], mark, key, nil)
	return number, known
}
