package syncstate

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// A map without a store has only its cache. That keeps no JSON, so an
// Expectation holds the entry's sum.

func (e entry[V]) fingerprint() json.RawMessage {
	if !e.present() {
		return nil
	}
	return strconv.AppendUint(nil, e.sum, 10)
}

func (m *Map[V]) readInMemory(key string) (fingerprint json.RawMessage, own entry[V], err error) {
	m.mu.RLock()
	shared := m.cache.entries[key]
	m.mu.RUnlock()
	if shared.present() {
		_, own, err = encode(key, shared.value)
	}
	return shared.fingerprint(), own, err
}

func (m *Map[V]) writeInMemory(key string, e entry[V], expected *Expectation) error {
	err := ErrNotRunning // unless mutate runs the function
	m.mutate(func(c *cache[V]) {
		if expected != nil && !bytes.Equal(c.entries[key].fingerprint(), expected.Value) {
			err = ErrConflict
			return
		}
		err = nil
		m.stats.Writes++
		c.put(key, e)
	})
	return err
}
