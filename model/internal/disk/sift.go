package disk

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

// A candidate is a state that may be new. All candidates of a search have serial numbers, in the
// order in which one worker would meet them. Of those with one key, the first is kept.
//
// A candidate is offered to its partition as its key and its index in its batch. If the search is
// linked, which means that it must know which state each candidate turned out to be, the hash of the
// whole state follows. A run has the key of each kept state, and if linked its serial number and that hash.
const (
	keyWords    = 2
	linkedWords = 5

	// MostOfferWords is the size of the largest kind of offer.
	MostOfferWords = linkedWords
)

// AppendOffer adds a candidate to the offers for its partition. state counts only if the search is linked.
func AppendOffer(offers []uint64, key [2]uint64, index int, linked bool, state [2]uint64) []uint64 {
	offers = append(offers, key[0], key[1], uint64(index))
	if linked {
		offers = append(offers, state[0], state[1])
	}
	return offers
}

// PartitionOf uses the half of a key that runs do not sort by first.
func PartitionOf(key [2]uint64, partitions int) int {
	partition, _ := bits.Mul64(key[1], uint64(partitions))
	return int(partition)
}

// Fate is what became of a candidate.
type Fate struct {
	Index   int  // in its batch
	Kept    int  // the serial number of the first candidate with its key
	Differs bool // that one is another state
}

// ReadFates yields those that a Sift wrote for one batch. Unless the search is linked, only kept candidates have one.
func ReadFates(words []uint64) iter.Seq[Fate] {
	return func(yield func(Fate) bool) {
		for i := 0; i < len(words); i += 2 {
			index, verdict := words[i], words[i+1]
			if !yield(Fate{Index: int(index), Kept: int(verdict >> keptShift), Differs: verdict&differsBit != 0}) {
				return
			}
		}
	}
}

// Offers are one batch's candidates for one partition.
type Offers struct {
	Part
	FirstSerial int // of the batch
}

// Sift is the task of finding the new states among a partition's candidates. Run twice, it writes the same files.
type Sift struct {
	Offers             []Offers // in the order of the batches
	Seen               []Run    // oldest first
	Linked             bool
	RunFile, FatesFile string // to write
}

// Sifted is the result of a Sift.
type Sifted struct {
	Fates []Part // for each of the Offers
	Fresh []int  // how many of each were kept
	Seen  []Run
	Spent []Run // those that were merged into the last of Seen
}

// Sifter has the buffers that one goroutine sifts in.
type Sifter struct {
	Filters *Filters // or nil

	offers, fresh, fates, written []uint64
	order                         []place
	buckets                       []int32
	unknown                       []int32 // places in order where a key starts that no run has had so far
	doubtful                      []int32 // indexes in unknown of the keys that a run may have
	verdicts                      []uint64
	readers                       []*runReader
}

// Bytes is about what its buffers hold on to.
func (s *Sifter) Bytes() int {
	words := cap(s.offers) + cap(s.fresh) + cap(s.fates) + cap(s.verdicts) + 2*cap(s.order)
	return 8*words + 4*(cap(s.buckets)+cap(s.unknown)+cap(s.doubtful))
}

// place is a candidate's, in Sifter.offers, with the first word of its key.
type place struct {
	lead uint64
	at   int
}

// A verdict is a Fate's Kept and Differs in one word.
const (
	differsBit = 1
	keptShift  = 1
	// dropped is the verdict for a candidate that is not kept, in a search that is not linked.
	dropped = ^uint64(0)
)

func (s *Sifter) reader(i int) *runReader {
	for len(s.readers) <= i {
		s.readers = append(s.readers, new(runReader))
	}
	return s.readers[i]
}

// widths returns the words in an offer, and in an entry of a run.
func (t *Sift) widths() (offer, entry int) {
	if t.Linked {
		return linkedWords, linkedWords
	}
	return keyWords + 1, keyWords
}

// Do runs a task.
func (s *Sifter) Do(store Store, t *Sift) (Sifted, error) {
	width, entryWidth := t.widths()
	if err := s.read(store, t); err != nil {
		return Sifted{}, err
	}
	s.sort(width)
	// States are most often met again soon, so the newest run leaves the fewest keys for the others.
	for _, run := range slices.Backward(t.Seen) {
		if err := s.dropSeen(store, t, run); err != nil {
			return Sifted{}, err
		}
	}
	s.fresh = s.fresh[:0]
	for _, start := range s.unknown {
		first := s.offers[s.order[start].at*width:][:width]
		s.fresh = append(s.fresh, first[:entryWidth]...)
		if t.Linked {
			s.resolve(int(start), first)
		} else {
			s.verdicts[s.order[start].at] = first[keyWords] << keptShift
		}
	}
	result, err := s.writeFates(store, t)
	if err != nil || len(s.unknown) == 0 {
		return result, err
	}
	left := runsLeftAlone(t.Seen, len(s.unknown))
	merged, err := s.merge(store, t.RunFile, entryWidth, s.fresh, t.Seen[left:])
	result.Seen = append(t.Seen[:left:left], merged)
	result.Spent = t.Seen[left:]
	if s.Filters != nil {
		s.Filters.forget(result.Spent)
	}
	return result, err
}

// runsLeftAlone returns how many of the oldest runs are not merged with some new entries.
// Each run stays several times as large as the next, so there are few.
func runsLeftAlone(runs []Run, entries int) int {
	const ratio = 3
	left := len(runs)
	for left > 0 && runs[left-1].Entries <= ratio*entries {
		left--
		entries += runs[left].Entries
	}
	return left
}

// read fills offers, with serial numbers in place of indexes.
func (s *Sifter) read(store Store, t *Sift) (err error) {
	width, _ := t.widths()
	s.offers = s.offers[:0]
	for _, offers := range t.Offers {
		start := len(s.offers)
		if s.offers, err = offers.Append(store, s.offers); err != nil {
			return err
		}
		for i := start + keyWords; i < len(s.offers); i += width {
			s.offers[i] += uint64(offers.FirstSerial)
		}
	}
	return nil
}

func resized[T any](list []T, length int) []T { return slices.Grow(list[:0], length)[:length] }

// sort puts the candidates in order by key, and then by serial number, and lists each key as unknown.
// Keys are spread evenly, so their top bits do most of that.
func (s *Sifter) sort(width int) {
	count := len(s.offers) / width
	topBits := bits.Len(uint(count / 2))
	s.order = resized(s.order, count)
	s.verdicts = resized(s.verdicts, count)
	s.buckets = resized(s.buckets, 1<<topBits+1)
	clear(s.buckets)
	for at := range count {
		s.buckets[s.offers[at*width]>>(64-topBits)+1]++
		s.verdicts[at] = dropped
	}
	for i := 1; i < len(s.buckets); i++ {
		s.buckets[i] += s.buckets[i-1]
	}
	for at := range count {
		lead := s.offers[at*width]
		next := &s.buckets[lead>>(64-topBits)]
		s.order[*next] = place{lead, at}
		*next++
	}
	compare := func(a, b place) int {
		if a.lead != b.lead {
			return cmp.Compare(a.lead, b.lead)
		}
		return cmp.Or(cmp.Compare(s.offers[a.at*width+1], s.offers[b.at*width+1]), a.at-b.at)
	}
	var start int32
	for _, end := range s.buckets {
		if end-start > 1 {
			slices.SortFunc(s.order[start:end], compare)
		}
		start = end
	}
	s.unknown = s.unknown[:0]
	for i, p := range s.order {
		if i == 0 || p.lead != s.order[i-1].lead || s.offers[p.at*width+1] != s.offers[s.order[i-1].at*width+1] {
			s.unknown = append(s.unknown, int32(i))
		}
	}
}

// dropSeen takes the keys that a run has out of unknown.
func (s *Sifter) dropSeen(store Store, t *Sift, run Run) error {
	if len(s.unknown) == 0 {
		return nil
	}
	width, entryWidth := t.widths()
	keyAt := func(i int32) []uint64 { return s.offers[s.order[s.unknown[i]].at*width:] }
	filter, err := s.filterOf(store, run, entryWidth)
	if err != nil {
		return err
	}
	s.doubtful = s.doubtful[:0]
	for i := range int32(len(s.unknown)) {
		if len(filter) == 0 || filter.mayHave(keyAt(i)) {
			s.doubtful = append(s.doubtful, i)
		}
	}
	if len(s.doubtful) == 0 {
		return nil
	}
	ahead := 1
	if 2*len(s.doubtful) > run.blocks() {
		ahead = windowBlocks
	}
	reader := s.reader(0)
	if err := reader.open(store, run, entryWidth, ahead); err != nil {
		return err
	}
	defer reader.file.Close()
	const known = -1
	key := func(k int) []uint64 { return keyAt(s.doubtful[k]) }
	err = reader.lookUp(len(s.doubtful), key, func(k int, entry []uint64) {
		i := s.doubtful[k]
		if t.Linked {
			s.resolve(int(s.unknown[i]), entry)
		}
		s.unknown[i] = known
	})
	s.unknown = slices.DeleteFunc(s.unknown, func(start int32) bool { return start == known })
	return err
}

// resolve gives the candidates of a linked search that have a kept state's key their verdicts. They are in order from start on.
func (s *Sifter) resolve(start int, kept []uint64) {
	for _, p := range s.order[start:] {
		offer := s.offers[p.at*linkedWords:][:linkedWords]
		if compareKeys(offer, kept) != 0 {
			return
		}
		s.verdicts[p.at] = kept[keyWords] << keptShift
		if !slices.Equal(offer[keyWords+1:], kept[keyWords+1:]) {
			s.verdicts[p.at] |= differsBit
		}
	}
}

func (s *Sifter) writeFates(store Store, t *Sift) (result Sifted, err error) {
	width, _ := t.widths()
	result = Sifted{Seen: t.Seen, Fresh: make([]int, len(t.Offers))}
	lists := make([][]uint64, len(t.Offers))
	s.fates = s.fates[:0]
	at := 0
	for i, offers := range t.Offers {
		start := len(s.fates)
		for end := at + offers.Words/width; at < end; at++ {
			serial, verdict := s.offers[at*width+keyWords], s.verdicts[at]
			if verdict != dropped {
				s.fates = append(s.fates, serial-uint64(offers.FirstSerial), verdict)
			}
			if verdict>>keptShift == serial {
				result.Fresh[i]++
			}
		}
		lists[i] = s.fates[start:]
	}
	result.Fates, err = Write(store, t.FatesFile, lists...)
	return result, err
}
