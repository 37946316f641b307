// Package disk holds the files of a search that is too large for memory. It knows nothing of TLA+.
//
// A file is written once, and has a checksum for all that is ever read of it. Files hold
// 64-bit words in the machine's byte order.
package disk

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"unsafe"
)

// Store keeps files by name. It is safe for concurrent use.
type Store interface {
	// Create starts a file, or replaces it. It may be opened once Close has succeeded.
	Create(name string) (io.WriteCloser, error)
	// Open gives fs.ErrNotExist for a file that is missing.
	Open(name string) (File, error)
	// Remove says that a file is no longer needed.
	Remove(name string) error
}

// File is open for reading.
type File interface {
	io.ReaderAt
	io.Closer
}

// ErrDamaged is in the error for a file that is missing or is not as it was written.
var ErrDamaged = errors.New("is missing or damaged")

func damaged(name string) error { return fmt.Errorf("the file %s %w", name, ErrDamaged) }

// orDamaged tells a file that is absent or too short from one that cannot be read just now.
func orDamaged(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
		return damaged(name)
	}
	return err
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

// Part is a stretch of a file, counted in words. The zero Part is empty.
type Part struct {
	File          string
	Offset, Words int
	Checksum      uint32
}

// Write makes a file of some lists of words, and returns where each is.
func Write(store Store, name string, lists ...[]uint64) ([]Part, error) {
	file, err := store.Create(name)
	if err != nil {
		return nil, err
	}
	parts := make([]Part, len(lists))
	offset := 0
	for i, words := range lists {
		parts[i] = Part{File: name, Offset: offset, Words: len(words), Checksum: crc32.Checksum(bytesOf(words), castagnoli)}
		offset += len(words)
		if _, err := file.Write(bytesOf(words)); err != nil {
			return nil, cmp.Or(err, file.Close())
		}
	}
	return parts, file.Close()
}

// Append reads a part, and adds its words to a list.
func (p Part) Append(store Store, words []uint64) ([]uint64, error) {
	if p.Words == 0 {
		return words, nil
	}
	file, err := store.Open(p.File)
	if err != nil {
		return nil, orDamaged(p.File, err)
	}
	defer file.Close()
	start := len(words)
	words = append(words, make([]uint64, p.Words)...)
	data := bytesOf(words[start:])
	if n, err := file.ReadAt(data, 8*int64(p.Offset)); n < len(data) {
		return nil, orDamaged(p.File, err)
	}
	if crc32.Checksum(data, castagnoli) != p.Checksum {
		return nil, damaged(p.File)
	}
	return words, nil
}
