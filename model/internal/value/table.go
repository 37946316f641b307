package value

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"unsafe"
)

// An ID means nothing outside its store. Two things do: the hash of a value's content, and a table.
//
// A table is a list of words that has each distinct value once, as its sort, its length, its domain
// and its items. A Boolean or a small integer stands for itself, and any other value is referred to
// by its place. Text is its sort, its length in bytes, a spare word and its bytes. A long value
// has its tree as its one item, and a tree is its items, its halves, or else its home as text.

// ErrUnlisted halts a run that would have to write down a value that cannot be listed. No variable holds one.
var ErrUnlisted = errors.New("the VIEW has a set or a function that cannot be listed, so it cannot be kept on disk")

// Hash is the first 128 bits of the SHA-256 of a value's content.
type Hash [2]uint64

// The sorts of a table's entries. Stored files depend on these numbers.
const (
	sortModelValue ID = iota
	sortString
	sortInt
	sortDecimal
	sortHome
	sortSet // the first that is not text
	sortFunction
	sortLongSet
	sortLongFunction
	sortLeaf
	sortBranch
	sortRead // a Reader has put the value's ID in place of its length
)

// The words of an entry, which its items or its text follow.
const (
	entrySort = iota
	entryLength
	entryDomain
	entryWords
)

func (id ID) standsForItself() bool {
	return id == None || id == False || id == True || id.IsSmallInt()
}

// Packer hashes one heap's values, and writes them into tables.
type Packer struct {
	heap *Heap
	// These hold 1 + the index in known, by a value's address.
	nodes          [chunkCount][]uint32
	models, quoted []uint32
	known          []packed
	digests        map[tree]digest

	// See ReferTo.
	homes          map[tree]home
	fewestReferred int

	table   []ID
	edition uint32 // counts the tables, from 1
	bytes   []byte // a stack of what is being hashed
}

type packed struct {
	hash    Hash // zero until it is asked for
	ref     ID   // in the table of this edition
	edition uint32
}

// NewPacker returns a packer with an empty table.
func NewPacker(heap *Heap) *Packer {
	return &Packer{heap: heap, edition: 1, digests: map[tree]digest{}}
}

// ReferTo has the packer refer to the trees of at least so many items that a reader has found on shelves, and not write them again.
func (p *Packer) ReferTo(r *Reader, fewest int) {
	p.homes = r.homes
	p.fewestReferred = fewest
}

// about returns what is known of a value. The result is valid until the next call.
func (p *Packer) about(id ID) *packed {
	var slots *[]uint32
	var slot int
	switch {
	case id.IsModelValue():
		slots, slot = &p.models, int(id)
	case id.IsString():
		slots, slot = &p.quoted, int(id&scalarMask)
	default:
		// A node takes at least two addresses.
		slots, slot = &p.nodes[id>>placeBits&(chunkCount-1)], int(id&(1<<placeBits-1))/2
	}
	if slot >= len(*slots) {
		*slots = extend(p.heap, *slots, slot+1)
	}
	if (*slots)[slot] == 0 {
		p.known = extend(p.heap, p.known, len(p.known)+1)
		(*slots)[slot] = uint32(len(p.known))
	}
	return &p.known[(*slots)[slot]-1]
}

// extend lengthens a list with zeros, and charges for it.
func extend[T any](h *Heap, list []T, length int) []T {
	longer := append(list, make([]T, length-len(list))...)
	if grown := cap(longer) - cap(list); grown > 0 {
		h.budget.Charge(grown * int(unsafe.Sizeof(longer[0])))
	}
	return longer
}

// takeApart gives a value as the values that it is made of, or else as text.
func (p *Packer) takeApart(id ID) (sort, domain ID, items []ID, text string) {
	h := p.heap
	switch {
	case id.IsModelValue():
		return sortModelValue, None, nil, h.text(id)
	case id.IsString():
		return sortString, None, nil, h.text(id)
	case id.IsListed() && h.IsLong(id):
		return sortLongSet, None, []ID{ID(h.root(id))}, ""
	case id.IsFunction() && h.IsLong(id):
		return sortLongFunction, h.StoredDomain(id), []ID{ID(h.root(id))}, ""
	case id.IsListed():
		return sortSet, None, h.Items(id), ""
	case id.IsFunction():
		domain, items = h.Shape(id)
		return sortFunction, domain, items, ""
	case h.form(id) == formInt:
		return sortInt, None, nil, string(binary.LittleEndian.AppendUint64(nil, uint64(h.AsInt(id))))
	case h.form(id) == formDecimal:
		return sortDecimal, None, nil, h.decimalText(id)
	case h.form(id) >= formTree:
		return p.takeTreeApart(tree(id))
	}
	panic(Halt{ErrUnlisted})
}

func (p *Packer) takeTreeApart(t tree) (sort, domain ID, items []ID, text string) {
	if at, hasHome := p.homes[t]; hasHome && p.heap.size(t) >= p.fewestReferred {
		return sortHome, None, nil, at.text()
	}
	sort = sortBranch
	if p.heap.isLeaf(t) {
		sort = sortLeaf
	}
	return sort, None, p.heap.Items(ID(t))[treeWords:], ""
}

// Hash returns the hash of a list of values, such as a state.
func (p *Packer) Hash(ids []ID) Hash {
	start := len(p.bytes)
	for _, id := range ids {
		p.appendContent(id)
	}
	return p.popHash(start)
}

// appendContent adds a word that tells a value, or a word that no such value has and then its hash.
func (p *Packer) appendContent(id ID) {
	if id.standsForItself() {
		p.bytes = binary.LittleEndian.AppendUint32(p.bytes, uint32(id))
		return
	}
	hash := p.about(id).hash
	if hash == (Hash{}) {
		hash = p.hashParts(id)
		p.about(id).hash = hash
	}
	p.bytes = binary.LittleEndian.AppendUint32(p.bytes, uint32(boxTag))
	p.bytes = binary.LittleEndian.AppendUint64(p.bytes, hash[0])
	p.bytes = binary.LittleEndian.AppendUint64(p.bytes, hash[1])
}

func (p *Packer) hashParts(id ID) Hash {
	sort, domain, items, text := p.takeApart(id)
	start := len(p.bytes)
	p.bytes = append(p.bytes, byte(sort))
	p.appendContent(domain)
	if sort == sortLongSet || sort == sortLongFunction {
		p.appendDigest(id)
		return p.popHash(start)
	}
	for _, item := range items {
		p.appendContent(item)
	}
	p.bytes = append(p.bytes, text...)
	return p.popHash(start)
}

func (p *Packer) popHash(start int) Hash {
	sum := sha256.Sum256(p.bytes[start:])
	p.bytes = p.bytes[:start]
	return Hash{binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])}
}

// Add puts a value in the table, unless it is there, and returns the word that refers to it.
func (p *Packer) Add(id ID) ID {
	if id.standsForItself() {
		return id
	}
	if known := p.about(id); known.edition == p.edition {
		return known.ref
	}
	sort, domain, items, text := p.takeApart(id)
	place := len(p.table)
	p.table = extend(p.heap, p.table, place+entryWords+len(items)+(len(text)+3)/4)
	p.table[place+entrySort] = sort
	p.table[place+entryLength] = ID(len(items) + len(text))
	copy(bytesOf(p.table[place+entryWords:]), text)
	// Add may move the table, so each call ends before its result is put there.
	ref := p.Add(domain)
	p.table[place+entryDomain] = ref
	for i, item := range items {
		ref = p.Add(item)
		p.table[place+entryWords+i] = ref
	}
	known := p.about(id)
	known.ref, known.edition = boxTag|ID(place), p.edition
	return known.ref
}

// Words returns the size of the table so far.
func (p *Packer) Words() int { return len(p.table) }

// Take returns the table, which is valid until the next Add, and starts another.
func (p *Packer) Take() Table {
	table := p.table
	p.table = p.table[:0]
	p.edition++
	return table
}

func bytesOf(words []ID) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}
