package standard

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/model/internal/value"
)

// Inputs remembers the data files that a search has read, so that no part of it sees other
// data than the rest. The zero value remembers none. It is safe for concurrent use.
type Inputs struct {
	mu      sync.Mutex
	digests map[string]string // by the path that the spec gave
}

// ErrChanged is in the error for an input that is not what it was.
var ErrChanged = errors.New("has changed since the search began")

func digestOf(text []byte, err error) string {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "missing"
	case err != nil:
		return "unreadable"
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

func (in *Inputs) require(path, digest string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if known, isKnown := in.digests[path]; isKnown && known != digest {
		return fmt.Errorf("the data file %s %w", path, ErrChanged)
	}
	if in.digests == nil {
		in.digests = map[string]string{}
	}
	in.digests[path] = digest
	return nil
}

// Digests returns what Restore takes.
func (in *Inputs) Digests() map[string]string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return maps.Clone(in.digests)
}

// Restore takes over what an earlier run read, and fails if one of those files has changed.
func (in *Inputs) Restore(digests map[string]string) error {
	in.digests = maps.Clone(digests)
	for _, path := range slices.Sorted(maps.Keys(digests)) {
		if err := in.require(path, digestOf(readText(path))); err != nil {
			return err
		}
	}
	return nil
}

// read is the only way in which an operator reads a file.
func (c *Call) read(path string) ([]byte, error) {
	if c.run.Supplies != nil {
		return c.run.Supplies.file(path), nil
	}
	text, err := readText(path)
	if c.run.Inputs != nil {
		if changed := c.run.Inputs.require(path, digestOf(text, err)); changed != nil {
			panic(value.Halt{Cause: changed})
		}
	}
	return text, err
}
