package search

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

// archive gives one searcher any state of a search on disk. It halts the evaluation if it cannot.
type archive struct {
	format
	store  disk.Store
	heap   *value.Heap
	budget *flat.Budget
	reader *value.Reader
	// search is the stage's, when the reader learnt what it knows of the sheets.
	search string

	spans []span // in order
	// allSpans, if not nil, is for a state that spans does not have.
	allSpans func() []span
	added    []span // those that follow, which the task in hand has written
	// numbers has the number of the state in each of the searcher's rows.
	numbers []int

	opened      map[disk.Part][]sheet
	openedBytes int
	mostBytes   int // for opened
}

// orHalt ends an evaluation for a cause that says nothing about the spec.
func orHalt(err error) {
	if err != nil {
		panic(value.Halt{Cause: err})
	}
}

// reset starts on a task.
func (a *archive) reset(at *stage) {
	if at.Search != a.search {
		a.search = at.Search
		a.reader.Forget()
	}
	a.spans = at.States
	a.allSpans = at.allStates
	a.added = nil
	a.numbers = a.numbers[:0]
	a.closeAll()
}

func (a *archive) closeAll() {
	a.budget.Charge(-a.openedBytes)
	a.openedBytes = 0
	clear(a.opened)
}

func (a *archive) open(s span) []sheet {
	sheets, isOpen := a.opened[s.Part]
	if isOpen {
		return sheets
	}
	if a.openedBytes+8*s.Words > a.mostBytes {
		a.closeAll()
	}
	a.openedBytes += 8 * s.Words
	a.budget.Charge(8 * s.Words)
	a.heap.Poll()
	words, err := s.Append(a.store, nil)
	orHalt(err)
	for first := s.First; len(words) > 0; {
		var next sheet
		next, words = a.parse(words, first)
		sheets = append(sheets, next)
		first += len(next.parents)
	}
	a.opened[s.Part] = sheets
	return sheets
}

// sheetOf returns the sheet that has a state.
func (a *archive) sheetOf(number int) *sheet {
	spans := a.spans
	if len(a.added) > 0 && number >= a.added[0].First {
		spans = a.added
	} else if a.allSpans != nil && (number >= countOf(spans) || number < spans[0].First) {
		spans = a.allSpans()
	}
	sheets := a.open(spans[spanOf(spans, number)])
	return &sheets[lastUpTo(number, len(sheets), func(i int) int { return sheets[i].first })]
}

func (a *archive) tableOn(shelf value.Shelf) value.Table { return a.sheetOf(int(shelf)).table }

// read fills a row with a state.
func (a *archive) read(number int, row []value.ID) {
	s := a.sheetOf(number)
	s.read(a, number-s.first, row)
}

// lineage returns the numbers of a state and its ancestors, the initial one last.
func (a *archive) lineage(number int) (numbers []uint64) {
	for number != orphan {
		numbers = append(numbers, uint64(number))
		s := a.sheetOf(number)
		number = int(s.parents[number-s.first])
	}
	return numbers
}

// numberBySerial finds a state of a linked search by the serial number that it had as a candidate.
func (a *archive) numberBySerial(serial int) int {
	within := lastUpTo(serial, len(a.spans), func(i int) int { return a.spans[i].FirstSerial })
	sheets := a.open(a.spans[within])
	s := &sheets[lastUpTo(serial, len(sheets), func(i int) int { return int(sheets[i].serials[0]) })]
	i, _ := slices.BinarySearch(s.serials, uint64(serial))
	return s.first + i
}
