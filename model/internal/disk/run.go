package disk

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
	"sort"
)

// Run is a file of entries in the order of their keys. A key is an entry's first two words, and is a
// hash, so its size tells roughly where it is. The file is a row of blocks, each followed by its checksum.
type Run struct {
	File    string
	Entries int
	// Stamp is a checksum of the name and all the entries. It tells the file from one of the
	// same name that another attempt at the round wrote, as a folder put together from backups may have.
	Stamp uint32
}

const (
	blockEntries = 128
	windowBlocks = 64 // that are read or written at a time, when most are wanted
)

func compareKeys(a, b []uint64) int {
	if a[0] != b[0] {
		return cmp.Compare(a[0], b[0])
	}
	return cmp.Compare(a[1], b[1])
}

func (r Run) blocks() int { return (r.Entries + blockEntries - 1) / blockEntries }

// stampOf returns the stamp of a run that is merged from some entries and some runs.
func stampOf(name string, entries []uint64, runs []Run) uint32 {
	origin := []byte(name)
	for _, run := range runs {
		origin = binary.LittleEndian.AppendUint32(origin, run.Stamp)
	}
	return crc32.Update(crc32.Checksum(origin, castagnoli), castagnoli, bytesOf(entries))
}

// blockChecksum covers the run's stamp and the block's place too, so that one from elsewhere is noticed.
func (r Run) blockChecksum(index int, block []uint64) uint64 {
	return uint64(crc32.Update(r.Stamp, castagnoli, bytesOf(block))) | uint64(index)<<32
}

// runReader reads a run's blocks.
type runReader struct {
	Run
	file  File
	width int
	ahead int // blocks to read at a time

	window   []uint64
	from, to int // the blocks in window
}

// open keeps the reader's buffer.
func (r *runReader) open(store Store, run Run, width, ahead int) error {
	file, err := store.Open(run.File)
	*r = runReader{Run: run, file: file, width: width, ahead: ahead, window: r.window}
	return orDamaged(run.File, err)
}

// block returns a block's entries, which are valid until the next call.
func (r *runReader) block(index int) ([]uint64, error) {
	stride := blockEntries*r.width + 1
	if index < r.from || index >= r.to {
		r.from, r.to = index, min(index+r.ahead, r.blocks())
		words := min(r.to*stride, r.Entries*r.width+r.blocks()) - index*stride
		r.window = slices.Grow(r.window[:0], words)[:words]
		if n, err := r.file.ReadAt(bytesOf(r.window), 8*int64(index*stride)); n < 8*words {
			return nil, orDamaged(r.File, err)
		}
	}
	block := r.window[(index-r.from)*stride:]
	last := min(stride, len(block)) - 1
	if block[last] != r.blockChecksum(index, block[:last]) {
		return nil, damaged(r.File)
	}
	return block[:last], nil
}

// seek returns the block from low on that would have a key, or nil if there is none. No later key is in a block before next.
func (r *runReader) seek(key []uint64, low int, passed uint64) (block []uint64, next int, err error) {
	blocksIn := func(distance uint64) int {
		blocks, _ := bits.Mul64(distance, uint64(r.blocks()))
		return int(blocks)
	}
	guess := low + blocksIn(key[0]-passed)
	for high := r.blocks(); low < high; {
		guess = min(max(guess, low), high-1)
		if block, err = r.block(guess); err != nil {
			return nil, 0, err
		}
		switch last := block[len(block)-r.width:]; {
		case compareKeys(key, last) > 0:
			low = guess + 1
			guess = low + blocksIn(key[0]-last[0])
		case compareKeys(key, block) < 0:
			high = guess
			guess -= 1 + blocksIn(block[0]-key[0])
		default:
			return block, guess + 1, nil
		}
	}
	return nil, low, nil
}

// lookUp goes through some keys in rising order, and calls found with the entry of each that the run has.
func (r *runReader) lookUp(keys int, key func(i int) []uint64, found func(i int, entry []uint64)) (err error) {
	var block []uint64 // what is left of the one in hand
	var next int
	var passed uint64 // a key near the start of block next
	for i := range keys {
		wanted := key(i)
		if block == nil || compareKeys(wanted, block[len(block)-r.width:]) > 0 {
			if block, next, err = r.seek(wanted, next, passed); err != nil {
				return err
			}
			if block == nil {
				passed = wanted[0]
				continue
			}
			passed = block[len(block)-r.width]
		}
		at := sort.Search(len(block)/r.width, func(k int) bool { return compareKeys(block[k*r.width:], wanted) >= 0 })
		block = block[at*r.width:]
		if compareKeys(block, wanted) == 0 {
			found(i, block[:r.width])
		}
	}
	return nil
}

// runWriter writes entries that come in order.
type runWriter struct {
	Run
	file   io.WriteCloser
	window []uint64
	start  int // of the block that is being filled
}

func (w *runWriter) add(entry []uint64) error {
	w.window = append(w.window, entry...)
	w.Entries++
	if w.Entries%blockEntries != 0 {
		return nil
	}
	w.endBlock()
	if w.blocks()%windowBlocks != 0 {
		return nil
	}
	return w.flush()
}

func (w *runWriter) endBlock() {
	w.window = append(w.window, w.blockChecksum(w.blocks()-1, w.window[w.start:]))
	w.start = len(w.window)
}

func (w *runWriter) flush() error {
	_, err := w.file.Write(bytesOf(w.window))
	w.window, w.start = w.window[:0], 0
	return err
}

// source is a run that is being merged.
type source struct {
	reader *runReader
	rest   []uint64 // of its block
	next   int      // block
}

// refill leaves rest empty only at the run's end.
func (s *source) refill() (err error) {
	if len(s.rest) == 0 && s.reader != nil && s.next < s.reader.blocks() {
		s.rest, err = s.reader.block(s.next)
		s.next++
	}
	return err
}

// merge writes one run of some entries in order and of some runs. No key is in two of them.
func (s *Sifter) merge(store Store, name string, width int, entries []uint64, runs []Run) (run Run, err error) {
	sources := []source{{rest: entries}}
	for i, run := range runs {
		reader := s.reader(i)
		if err := reader.open(store, run, width, windowBlocks); err != nil {
			return Run{}, err
		}
		defer reader.file.Close()
		sources = append(sources, source{reader: reader})
	}
	file, err := store.Create(name)
	if err != nil {
		return Run{}, err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	w := runWriter{Run: Run{File: name, Stamp: stampOf(name, entries, runs)}, file: file, window: s.written[:0]}
	for {
		var least *source
		for i := range sources {
			from := &sources[i]
			if err := from.refill(); err != nil {
				return Run{}, err
			}
			if len(from.rest) > 0 && (least == nil || compareKeys(from.rest, least.rest) < 0) {
				least = from
			}
		}
		if least == nil {
			break
		}
		if err := w.add(least.rest[:width]); err != nil {
			return Run{}, err
		}
		least.rest = least.rest[width:]
	}
	if w.Entries%blockEntries != 0 {
		w.endBlock()
	}
	s.written = w.window
	return w.Run, w.flush()
}
