package temporal

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/lockstep/lockstep/model/internal/flat"
)

// Block lists consecutive states with their atoms and edges. The zero Block is empty.
type Block struct {
	first               []int // of each state's edges
	targets             []uint32
	stateBits, stepBits []uint64
}

// Reset empties the block, and keeps its memory.
func (b *Block) Reset() {
	*b = Block{first: b.first[:0], targets: b.targets[:0], stateBits: b.stateBits[:0], stepBits: b.stepBits[:0]}
}

// AddState adds a state. Bit i of atoms says whether state atom i holds in it.
func (b *Block) AddState(atoms []uint64) {
	b.first = append(b.first, len(b.targets))
	b.stateBits = append(b.stateBits, atoms...)
}

// AddEdge adds an edge from the last state, unless it repeats a recent one. Two edges to one target
// may differ in their atoms. Each state needs an edge to itself, and the first such is stuttering.
func (b *Block) AddEdge(target uint32, atoms []uint64) {
	const recent = 64
	from := max(b.first[len(b.first)-1], len(b.targets)-recent)
	for i, other := range b.targets[from:] {
		if other == target && slices.Equal(b.stepBits[(from+i)*len(atoms):][:len(atoms)], atoms) {
			return
		}
	}
	b.targets = append(b.targets, target)
	b.stepBits = append(b.stepBits, atoms...)
}

// edgesBefore counts the edges of the first so many states.
func (b *Block) edgesBefore(states int) int {
	if states == len(b.first) {
		return len(b.targets)
	}
	return b.first[states]
}

// drop removes the first so many states.
func (b *Block) drop(states, stateWords, stepWords int) {
	edges := b.edgesBefore(states)
	b.first = b.first[:copy(b.first, b.first[states:])]
	for i := range b.first {
		b.first[i] -= edges
	}
	b.targets = b.targets[:copy(b.targets, b.targets[edges:])]
	b.stateBits = b.stateBits[:copy(b.stateBits, b.stateBits[states*stateWords:])]
	b.stepBits = b.stepBits[:copy(b.stepBits, b.stepBits[edges*stepWords:])]
}

// Builder collects the states of a graph, in breadth-first order.
type Builder struct {
	// Block has the states that are not packed yet.
	Block

	stateWords, stepWords int
	pages                 []page
	pageBytes             int
	labels                []uint32 // for each edge of Block, while it is being packed
}

// NewBuilder returns a builder for atoms of so many words.
func NewBuilder(stateWords, stepWords int) *Builder {
	return &Builder{stateWords: stateWords, stepWords: stepWords}
}

// AddBlock adds a copy of a block's states.
func (b *Builder) AddBlock(block *Block) {
	for _, first := range block.first {
		b.first = append(b.first, len(b.targets)+first)
	}
	b.targets = append(b.targets, block.targets...)
	b.stateBits = append(b.stateBits, block.stateBits...)
	b.stepBits = append(b.stepBits, block.stepBits...)
}

// Bytes returns the memory that the builder holds.
func (b *Builder) Bytes() int {
	waiting := 8*(cap(b.first)+cap(b.stateBits)+cap(b.stepBits)) + 4*(cap(b.targets)+cap(b.labels))
	return waiting + b.pageBytes + cap(b.pages)*int(unsafe.Sizeof(page{}))
}

// InOrder runs tasks one after the other.
func InOrder(count int, task func(i int)) {
	for i := range count {
		task(i)
	}
}

// Pack shrinks the states added so far, which must have all their edges. The tasks that it gives to run may run at once.
func (b *Builder) Pack(run func(count int, task func(i int))) {
	count := len(b.first) / pageStates
	if count == 0 {
		return
	}
	b.labels = slices.Grow(b.labels, len(b.targets))
	b.pages = append(b.pages, make([]page, count)...)
	added := b.pages[len(b.pages)-count:]
	run(count, func(i int) { added[i] = b.pack(i*pageStates, (i+1)*pageStates) })
	for _, p := range added {
		b.pageBytes += 4*cap(p.first) + cap(p.edges) + 8*(cap(p.stateBits)+cap(p.palette))
	}
	b.drop(count*pageStates, b.stateWords, b.stepWords)
}

// Graph returns the states added so far, of which the first so many are initial.
// It leaves out the edges to any later states.
func (b *Builder) Graph(initial int) *Graph {
	b.Pack(InOrder)
	b.labels = slices.Grow(b.labels, len(b.targets))
	return &Graph{
		initial:    initial,
		states:     uint32(len(b.pages)*pageStates + len(b.first)),
		stateWords: b.stateWords,
		stepWords:  b.stepWords,
		pages:      append(slices.Clip(b.pages), b.pack(0, len(b.first))),
	}
}

// pack makes a page of a range of the waiting states.
func (b *Builder) pack(from, to int) page {
	start, end := b.edgesBefore(from), b.edgesBefore(to)
	targets, labels := b.targets[start:end], b.labels[start:end]
	p := page{
		first:     make([]uint32, to-from+1),
		stateBits: slices.Clone(b.stateBits[from*b.stateWords : to*b.stateWords]),
		palette:   label(labels, b.stepBits[start*b.stepWords:end*b.stepWords], b.stepWords),
	}
	for i := range p.first {
		p.first[i] = uint32(b.edgesBefore(from+i) - start)
	}
	for i, target := range targets {
		p.targetMask |= target
		p.labelMask |= labels[i]
	}
	p.shift = uint8(bits.Len32(p.targetMask))
	p.width = (p.shift + uint8(bits.Len32(p.labelMask)) + 7) / 8
	// Each edge is written and read as a whole word, so the last needs room after it.
	p.edges = slices.Grow(p.edges, len(targets)*int(p.width)+8)
	p.edges = p.edges[:cap(p.edges)]
	for i, target := range targets {
		binary.LittleEndian.PutUint64(p.edges[i*int(p.width):], uint64(labels[i])<<p.shift|uint64(target))
	}
	return p
}

// label returns the distinct atoms of some edges, and sets each edge's label to the place of its own among them.
// Where they are very many, some are listed twice.
func label(labels []uint32, stepBits []uint64, words int) (palette []uint64) {
	const slots = 512
	var table [slots]uint32 // 1 + a label
	count := uint32(0)
	for i := range labels {
		atoms := stepBits[i*words:][:words]
		hash := uint64(0)
		for _, word := range atoms {
			hash = flat.Mix(hash, word)
		}
		slot := hash % slots
		for table[slot] != 0 && !slices.Equal(palette[int(table[slot]-1)*words:][:words], atoms) {
			slot = (slot + 1) % slots
		}
		if table[slot] == 0 {
			if count%(slots/2) == 0 {
				clear(table[:])
				slot = hash % slots
			}
			palette = append(palette, atoms...)
			count++
			table[slot] = count
		}
		labels[i] = table[slot] - 1
	}
	return palette
}
