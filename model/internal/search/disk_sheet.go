package search

import (
	"slices"
	"sort"
	"unsafe"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/value"
)

// A sheet is a list of states as a file holds it. It has the number of its rows and the size of its
// table, then each row's parent, then in a linked search each row's serial number, then the rows and
// the table that their values are in. A row is a state's view, if there is one, and its variables.
type sheet struct {
	first   int // the number of its first state
	parents []uint64
	serials []uint64
	refs    []value.ID
	table   value.Table
	// shelf is first for a sheet that later ones may refer to, because its round is over.
	shelf value.Shelf
}

// orphan is the parent of an initial state.
const orphan = -1

// span is a run of numbered states: one sheet, or several end to end.
type span struct {
	disk.Part
	First, Count int
	FirstSerial  int
}

// spanOf returns the index of the span that has a state.
func spanOf(spans []span, number int) int {
	return lastUpTo(number, len(spans), func(i int) int { return spans[i].First })
}

// lastUpTo returns the last index whose start is at most a number. The starts must rise.
func lastUpTo(number, count int, start func(i int) int) int {
	return sort.Search(count, func(i int) bool { return start(i) > number }) - 1
}

// format is what all sheets of a search have in common.
type format struct {
	variables int
	hasView   bool
	linked    bool
}

func (f format) width() int {
	if f.hasView {
		return f.variables + 1
	}
	return f.variables
}

func idsOf(words []uint64) []value.ID {
	return unsafe.Slice((*value.ID)(unsafe.Pointer(unsafe.SliceData(words))), 2*len(words))
}

// parse returns the sheet at the start of words, and what follows it.
func (f format) parse(words []uint64, first int) (s sheet, rest []uint64) {
	rows, tableSize := int(words[0]), int(words[1])
	s = sheet{first: first, shelf: value.NoShelf, parents: words[2:][:rows]}
	rest = words[2+rows:]
	if f.linked {
		s.serials, rest = rest[:rows], rest[rows:]
	}
	refs := rows * f.width()
	s.refs = idsOf(rest)[:refs]
	s.table = idsOf(rest)[refs:][:tableSize]
	return s, rest[(refs+tableSize+1)/2:]
}

// read fills in the view and the variables of a row in a searcher's layout.
func (s *sheet) read(a *archive, i int, row []value.ID) {
	refs := s.refs[i*a.width():][:a.width()]
	// The view comes just before the variables, and the parent after them.
	row = row[len(row)-1-len(refs):]
	for k, ref := range refs {
		row[k] = a.reader.Read(s.table, s.shelf, ref)
	}
}

// sheetWriter makes one sheet after another.
type sheetWriter struct {
	format
	packer           *value.Packer
	parents, serials []uint64
	refs             []value.ID
}

// add takes a row in a searcher's layout.
func (w *sheetWriter) add(row []value.ID, parent, serial int) {
	w.parents = append(w.parents, uint64(parent))
	if w.linked {
		w.serials = append(w.serials, uint64(serial))
	}
	for _, id := range row[len(row)-1-w.width() : len(row)-1] {
		w.refs = append(w.refs, w.packer.Add(id))
	}
}

func (w *sheetWriter) rows() int { return len(w.parents) }

func (w *sheetWriter) bytes() int {
	return 8*(len(w.parents)+len(w.serials)) + 4*(len(w.refs)+w.packer.Words())
}

// finish appends the sheet to words.
func (w *sheetWriter) finish(words []uint64) []uint64 {
	words = slices.Grow(words, 3+w.bytes()/8)
	table := w.packer.Take()
	words = append(words, uint64(w.rows()), uint64(len(table)))
	words = append(words, w.parents...)
	words = append(words, w.serials...)
	start := len(words)
	words = append(words, make([]uint64, (len(w.refs)+len(table)+1)/2)...)
	ids := idsOf(words[start:])
	copy(ids, w.refs)
	copy(ids[len(w.refs):], table)
	w.parents = w.parents[:0]
	w.serials = w.serials[:0]
	w.refs = w.refs[:0]
	return words
}
