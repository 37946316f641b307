package disk

import (
	"math/bits"
	"sync"
)

// filter is a Bloom filter of a run's keys, with all the bits of a key in one word. It may
// claim a key that the run lacks, but never denies one that it has. It does not change once built.
type filter []uint64

const (
	mostBitsPerKey  = 16 // at which it claims one absent key in 200
	leastBitsPerKey = 4  // below this, it claims most
)

func (f filter) word(key []uint64) *uint64 {
	index, _ := bits.Mul64(key[0], uint64(len(f)))
	return &f[index]
}

// bitsOf uses the end of a key that neither the partition nor the word depends on.
func bitsOf(key []uint64) uint64 {
	k := key[1]
	return 1<<(k&63) | 1<<(k>>6&63) | 1<<(k>>12&63) | 1<<(k>>18&63)
}

func (f filter) mayHave(key []uint64) bool { return *f.word(key)&bitsOf(key) == bitsOf(key) }

// halved returns a filter of the same keys in half the words, whose number must be even.
func (f filter) halved() filter {
	half := make(filter, len(f)/2)
	for i := range half {
		half[i] = f[2*i] | f[2*i+1]
	}
	return half
}

func (r *runReader) buildFilter() (filter, error) {
	const halvings = mostBitsPerKey / leastBitsPerKey // so that each is exact
	f := make(filter, (r.Entries*leastBitsPerKey/64+1)*halvings)
	for index := range r.blocks() {
		block, err := r.block(index)
		if err != nil {
			return nil, err
		}
		for ; len(block) > 0; block = block[r.width:] {
			*f.word(block) |= bitsOf(block)
		}
	}
	return f, nil
}

// Filters spare most reads of the runs. Without them, each new state would cost a read
// from each run, and a search would crawl once the runs outgrow the system's cache.
// They are safe for concurrent use.
type Filters struct {
	mostBytes int

	mu    sync.Mutex
	byRun map[Run]filter // empty for a run whose filter did not fit
	bytes int
}

// NewFilters returns filters that grow coarser to stay within so many bytes.
func NewFilters(mostBytes int) *Filters {
	return &Filters{mostBytes: mostBytes, byRun: map[Run]filter{}}
}

func (s *Filters) get(run Run) (f filter, isKnown bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, isKnown = s.byRun[run]
	return f, isKnown
}

// couldHold reports whether a run's filter may be built: it starts at its finest, on top of all the others.
func (s *Filters) couldHold(run Run) bool {
	const share = 8
	return run.Entries*mostBitsPerKey/8 <= s.mostBytes/share
}

func (s *Filters) put(run Run, f filter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replace(run, f)
	for s.bytes > s.mostBytes {
		s.coarsenFinest()
	}
}

func (s *Filters) replace(run Run, f filter) {
	s.bytes += 8 * (len(f) - len(s.byRun[run]))
	s.byRun[run] = f
}

func (s *Filters) coarsenFinest() {
	var finest Run
	var mostBits float64
	for run, f := range s.byRun {
		if bitsPerKey := float64(64*len(f)) / float64(run.Entries); bitsPerKey > mostBits {
			finest, mostBits = run, bitsPerKey
		}
	}
	if f := s.byRun[finest]; len(f)%2 == 0 && mostBits >= 2*leastBitsPerKey {
		s.replace(finest, f.halved())
	} else {
		s.replace(finest, nil)
	}
}

func (s *Filters) forget(runs []Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, run := range runs {
		s.replace(run, nil)
		delete(s.byRun, run)
	}
}

// filterOf returns a run's filter, or none. It builds one for a run that is far larger than the keys in hand, as such a run will last.
func (s *Sifter) filterOf(store Store, run Run, width int) (filter, error) {
	const larger = 8
	if s.Filters == nil || run.blocks() == 1 {
		return nil, nil
	}
	f, isKnown := s.Filters.get(run)
	if isKnown || run.Entries < larger*len(s.unknown) || !s.Filters.couldHold(run) {
		return f, nil
	}
	reader := s.reader(0)
	if err := reader.open(store, run, width, windowBlocks); err != nil {
		return nil, err
	}
	defer reader.file.Close()
	f, err := reader.buildFilter()
	if err == nil {
		s.Filters.put(run, f)
	}
	return f, err
}
