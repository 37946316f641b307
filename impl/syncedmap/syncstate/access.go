package syncstate

import (
	"context"
	"encoding/json"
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
	return m.cache.revision
}

// Fetch is the read-through get: it asks the store, and neither uses nor
// changes the cache. An outage is an error, never "not found".
func (m *Map[V]) Fetch(ctx context.Context, key string) (value V, found bool, err error) {
	if err := m.admit(key); err != nil {
		return value, false, err
	}
	if m.config.Store == nil {
		value, found = m.Get(key)
		return value, found, nil
	}
	data, err := m.config.Store.Read(ctx, m.prefix+key)
	if err != nil {
		return value, false, fmt.Errorf("syncstate: fetch key %q: %w", key, err)
	}
	e, err := decode[V](key, data)
	if err != nil {
		return value, false, fmt.Errorf("syncstate: %w", err)
	}
	return e.value, e.present(), nil
}

// Set commits a value. After an error other than [ErrInvalid] or
// [ErrNotRunning], the write may still have happened, or happen later.
func (m *Map[V]) Set(ctx context.Context, key string, value V) error {
	if err := m.admit(key); err != nil {
		return err
	}
	data, e, err := encode(key, value)
	if err != nil {
		return fmt.Errorf("syncstate: %w", err)
	}
	return m.write(ctx, key, data, e)
}

// Delete commits the removal of a key, present or not. Errors are as for Set.
func (m *Map[V]) Delete(ctx context.Context, key string) error {
	if err := m.admit(key); err != nil {
		return err
	}
	return m.write(ctx, key, nil, entry[V]{})
}

func (m *Map[V]) write(ctx context.Context, key string, data json.RawMessage, e entry[V]) error {
	if m.config.Store == nil {
		m.mutate(func(c *cache[V]) { c.put(key, e) })
		return nil
	}
	revision, err := m.config.Store.Write(ctx, Change{Key: m.prefix + key, Value: data})
	if err != nil {
		return fmt.Errorf("syncstate: write key %q: %w", key, err)
	}
	own := edit[V]{key, e, revision}
	m.mutate(func(c *cache[V]) { c.overlay(own) })
	return nil
}

// admit refuses a call on a bad key, or on a map that is not running.
func (m *Map[V]) admit(key string) error {
	if err := names.Check("key", key, MaxKeyBytes-len(m.prefix)); err != nil {
		return fmt.Errorf("syncstate: %w", err)
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.phase != running {
		return ErrNotRunning
	}
	return nil
}
