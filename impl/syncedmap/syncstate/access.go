package syncstate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/names"
)

// Get returns a key's cached value. It neither allocates nor waits on the store.
func (m *Map[V]) Get(key string) (value V, found bool) {
	m.mu.RLock()
	e := m.cache.entries[key]
	m.mu.RUnlock()
	return e.value, e.present()
}

// Snapshot returns a copy of the cache.
func (m *Map[V]) Snapshot() map[string]V {
	m.mu.RLock()
	defer m.mu.RUnlock()
	values := make(map[string]V, len(m.cache.entries))
	for key, e := range m.cache.entries {
		values[key] = e.value
	}
	return values
}

// List returns the cached values in the order of their keys.
func (m *Map[V]) List() []V {
	snapshot := m.Snapshot()
	values := make([]V, 0, len(snapshot))
	for _, key := range slices.Sorted(maps.Keys(snapshot)) {
		values = append(values, snapshot[key])
	}
	return values
}

// Revision returns the revision up to which the cache has every change.
func (m *Map[V]) Revision() int64 {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.cache.at.Revision
}

// Fetch is the read-through get: it asks the store, and neither uses nor
// changes the cache. An outage is an error, never "not found".
func (m *Map[V]) Fetch(ctx context.Context, key string) (value V, found bool, err error) {
	_, e, err := m.read(ctx, key)
	return e.value, e.present(), err
}

// read returns what a write can expect of a key, and a value of the caller's own.
func (m *Map[V]) read(ctx context.Context, key string) (data json.RawMessage, e entry[V], err error) {
	if err := m.admit(key); err != nil {
		return nil, e, err
	}
	if m.store == nil {
		return m.readInMemory(key)
	}
	data, err = m.store.Read(ctx, m.prefix+key)
	if err != nil {
		return nil, e, fmt.Errorf("syncstate: fetch key %q: %w", key, err)
	}
	e, err = decode[V](key, data)
	if err != nil {
		return nil, e, fmt.Errorf("syncstate: %w", err)
	}
	return data, e, nil
}

// Set commits a value. After an error other than [ErrInvalid] or
// [ErrNotRunning], the write may still have happened, or happen later.
func (m *Map[V]) Set(ctx context.Context, key string, value V) error {
	return m.set(ctx, key, value, nil)
}

func (m *Map[V]) set(ctx context.Context, key string, value V, expected *Expectation) error {
	if err := m.admit(key); err != nil {
		return err
	}
	data, e, err := encode(key, value)
	if err != nil {
		return fmt.Errorf("syncstate: %w", err)
	}
	return m.write(ctx, key, data, e, expected)
}

// Delete commits the removal of a key, present or not. Errors are as for Set.
func (m *Map[V]) Delete(ctx context.Context, key string) error {
	if err := m.admit(key); err != nil {
		return err
	}
	return m.write(ctx, key, nil, entry[V]{}, nil)
}

func (m *Map[V]) write(ctx context.Context, key string, data json.RawMessage, e entry[V], expected *Expectation) error {
	if m.store == nil {
		return m.writeInMemory(key, e, expected)
	}
	m.mu.RLock()
	before := m.cache.basis(key)
	m.mu.RUnlock()

	at, err := m.store.Commit(ctx, Change{Key: m.prefix + key, Value: data}, expected)
	if err != nil {
		if !errors.Is(err, ErrConflict) {
			m.count(&m.stats.WriteErrors)
		}
		return fmt.Errorf("syncstate: write key %q: %w", key, err)
	}
	m.mutate(func(c *cache[V]) {
		m.stats.Writes++
		c.overlay(edit[V]{key, e, at}, before)
	})
	return nil
}

// admit refuses a call on a bad key, or on a map that is not running.
func (m *Map[V]) admit(key string) error {
	if err := names.Check("key", key, MaxKeyBytes-len(m.prefix)); err != nil {
		return fmt.Errorf("syncstate: %w", err)
	}
	if !m.running() {
		return ErrNotRunning
	}
	return nil
}
