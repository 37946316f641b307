package value

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/tla"
)

// A node is its header and its items, padded to an
// even number of words. An address is a chunk's number and a place within it.
const (
	headerWords     = 3
	placeBits       = 18
	chunkCount      = 1 << (30 - placeBits)
	chunkWords      = 2 << placeBits
	firstChunkWords = 1 << 12
	shardBits       = 6
)

// ErrFull means that a run has made more values than IDs can address.
var ErrFull = errors.New("the run's values take more than the 8 GiB that the engine can address")

// Halt is the panic value that unwinds an evaluation once its store is stopped.
type Halt struct{ Cause error }

// Store holds the values of one run. Goroutines share it, each through a Heap of its own.
type Store struct {
	chunks [chunkCount]unsafe.Pointer
	shards [1 << shardBits]shard
	atoms  atoms
	budget *flat.Budget

	closures closures

	flatItems int // in a set or a function that is not long
	leafSize  int

	chunksUsed  atomic.Int32
	environment atomic.Uint32
	// symbolic is set once a set or a function that cannot be listed may be part of another value.
	symbolic atomic.Bool
}

// shard is part of the intern table. Readers take no lock. An entry is a hash above an ID.
type shard struct {
	table atomic.Pointer[[]atomic.Uint64]
	_     [56]byte // keeps writers off the readers' cache line
	mu    sync.Mutex
	count int
	_     [48]byte
}

// NewStore returns an empty store that sorts these model values and strings in
// the order given, and any others after them by their text. It keeps up to flatItems items of a value side by side.
func NewStore(modelValues, words []string, flatItems int, budget *flat.Budget) *Store {
	s := &Store{budget: budget, flatItems: flatItems, leafSize: min(largestLeaf, flatItems/2+1)}
	s.atoms.init(modelValues, words)
	for i := range s.shards {
		table := make([]atomic.Uint64, 16)
		s.shards[i].table.Store(&table)
	}
	return s
}

// Heap is one goroutine's access to a store.
type Heap struct {
	*Store
	free     []ID // the rest of this heap's current chunk
	address  ID   // of free[0]
	nextSize int
	stack    []ID
	pairs    PairCache
	doubt    doubt
	unlisted int // see UnlistedDoubts
	attempt  func(work func()) error
	// fitting and clashing remember what is known of pairs of sketches.
	fitting, clashing PairCache

	copies        copies
	exportedLogs  recentLogs[tree]
	importedLogs  recentLogs[*tla.Value]
	mostPositions ID // the longest 1..n so far, from which others are cut

	// Scanned is the size up to which a set is searched by ID, and not by content.
	Scanned int
	Thrift  Thrift

	// EmptySet and EmptyTuple are {} and <<>>.
	EmptySet, EmptyTuple ID
}

// NewHeap returns a new way into the store. attempt runs work and returns its fault, as only the evaluator can recover from one.
func (s *Store) NewHeap(scanned int, attempt func(work func()) error) *Heap {
	h := &Heap{Store: s, attempt: attempt, nextSize: firstChunkWords, Scanned: scanned}
	h.EmptySet, h.EmptyTuple = h.intern(setTag, 0, nil), h.intern(functionTag, 0, nil)
	h.mostPositions = h.EmptySet
	return h
}

// Poll unwinds the evaluation if the run has been stopped.
func (s *Store) Poll() {
	if s.budget.Stopped() {
		panic(Halt{s.budget.Err()})
	}
}

type header struct {
	length int32         // negated for a long value
	about  ID            // a function's domain (None for 1..length), or a box's form
	sketch atomic.Uint32 // 0 until it is asked for
}

func (s *Store) node(id ID) *header {
	return (*header)(unsafe.Add(s.chunks[id>>placeBits&(chunkCount-1)], uintptr(id&(1<<placeBits-1))*8))
}

// items panics for a long value.
func (n *header) items() []ID {
	return unsafe.Slice((*ID)(unsafe.Add(unsafe.Pointer(n), 4*headerWords)), n.length)
}

// Items returns a listed set's members or a function's results. Do not modify them.
// It may have to copy those of a long value, so Length and ItemAt are better where they will do.
func (h *Heap) Items(id ID) []ID {
	n := h.node(id)
	if n.isLong() {
		return h.flatCopy(id)
	}
	return n.items()
}

// StoredDomain returns a function's domain, which is None for a sequence.
func (s *Store) StoredDomain(f ID) ID { return s.node(f).about }

// Shape returns StoredDomain and Items.
func (h *Heap) Shape(f ID) (domain ID, results []ID) { return h.StoredDomain(f), h.Items(f) }

// Item returns the i-th result of f, if f is a function of this shape that has one and is not long; otherwise None.
func (s *Store) Item(f, domain ID, i uint32) ID {
	if f >= functionTag {
		if n := s.node(f); n.about == domain && int64(i) < int64(n.length) {
			return *(*ID)(unsafe.Add(unsafe.Pointer(n), 4*(headerWords+uintptr(i))))
		}
	}
	return None
}

func (h *Heap) intern(tag, about ID, items []ID) ID {
	if len(items) > h.flatItems && tag != boxTag {
		return h.internTree(tag, about, h.plant(items))
	}
	hash := flat.Hash(uint64(tag)<<4^uint64(about), items)
	table := *h.shards[hash&(1<<shardBits-1)].table.Load()
	if id, _ := h.find(table, uint32(hash>>32), tag, about, int32(len(items)), items); id != None {
		return id
	}
	return h.insert(hash, tag, about, int32(len(items)), items)
}

// insert stores a node, unless an equal one is there.
func (h *Heap) insert(hash uint64, tag, about ID, length int32, items []ID) ID {
	sh := &h.shards[hash&(1<<shardBits-1)]
	mark := uint32(hash >> 32)
	h.reserve(len(items))
	sh.mu.Lock()
	table := *sh.table.Load()
	id, slot := h.find(table, mark, tag, about, length, items)
	if id == None {
		id = tag | h.place(about, length, items)
		table[slot].Store(uint64(mark)<<32 | uint64(id))
		if sh.count++; sh.count*3 > len(table)*2 {
			h.grow(sh, table)
		}
	}
	sh.mu.Unlock()
	return id
}

// find returns the ID of a node, or None and the free slot where it belongs.
func (s *Store) find(table []atomic.Uint64, mark uint32, tag, about ID, length int32, items []ID) (ID, uint32) {
	mask := uint32(len(table) - 1)
	for slot := mark & mask; ; slot = (slot + 1) & mask {
		entry := table[slot].Load()
		if entry == 0 {
			return None, slot
		}
		if id := ID(entry); uint32(entry>>32) == mark && id&^addressMask == tag {
			n := s.node(id)
			if n.about != about || n.length != length {
				continue
			}
			if length >= 0 && slices.Equal(n.items(), items) || length < 0 && s.hasTree(id, tree(items[0])) {
				return id, slot
			}
		}
	}
}

func (s *Store) grow(sh *shard, old []atomic.Uint64) {
	// The new table is private until it is published, so plain writes fill it.
	entries := flat.Make[uint64](s.budget, 2*len(old))
	for i := range old {
		if entry := old[i].Load(); entry != 0 {
			flat.Place(entries, entry)
		}
	}
	table := unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(&entries[0])), len(entries))
	sh.table.Store(&table)
	s.budget.Charge(-8 * len(old))
}

// reserve makes room for a node. A spare word keeps an empty node's items inside the chunk.
func (h *Heap) reserve(items int) {
	need := headerWords + items + 2
	if need <= len(h.free) {
		return
	}
	// The first chunk is taken while the evaluator is being made, where nothing could catch a halt.
	if h.free != nil {
		h.Poll()
	}
	chunk := h.chunksUsed.Add(1) - 1
	if chunk >= chunkCount {
		panic(Halt{ErrFull})
	}
	h.free = flat.Make[ID](h.budget, max(need, h.nextSize))
	h.nextSize = min(4*h.nextSize, chunkWords)
	h.address = ID(chunk) << placeBits
	h.chunks[chunk] = unsafe.Pointer(&h.free[0])
}

func (h *Heap) place(about ID, length int32, items []ID) ID {
	address, words := h.address, (headerWords+len(items)+1)&^1
	h.free[0], h.free[1] = ID(length), about
	copy(h.free[headerWords:], items)
	h.free, h.address = h.free[words:], address+ID(words/2)
	return address
}

// Mark starts a list on the heap's stack. Push adds to it, and Pop or a
// constructor such as PopSet ends it. Lists nest.
func (h *Heap) Mark() int { return len(h.stack) }

// Push adds an item to the open list.
func (h *Heap) Push(id ID) { h.stack = append(h.stack, id) }

// PushAll adds items to the open list.
func (h *Heap) PushAll(ids []ID) { h.stack = append(h.stack, ids...) }

// Since returns the list that began at mark, leaving it open.
func (h *Heap) Since(mark int) []ID { return h.stack[mark:] }

// Pop ends the list that began at mark. The result is valid until the next Push.
func (h *Heap) Pop(mark int) []ID {
	items := h.stack[mark:]
	h.stack = h.stack[:mark]
	return items
}
