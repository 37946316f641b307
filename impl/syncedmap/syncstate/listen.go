package syncstate

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// updateOverhead is roughly what a held update costs beside its keys and values.
const updateOverhead = 128

func (m *Map[V]) subscribe(ctx context.Context) (unsubscribe func(), err error) {
	if m.config.Bus == nil {
		return func() {}, nil
	}
	if err := m.probe(ctx); err != nil {
		return nil, err
	}
	unsubscribe, err = SubscribeJSON(m.config.Bus, Subject(m.config.Store.Family()), m.receive, m.missed)
	if err != nil {
		return nil, fmt.Errorf("syncstate: subscribe: %w", err)
	}
	return unsubscribe, nil
}

// probe checks that what the store publishes arrives on the bus.
func (m *Map[V]) probe(ctx context.Context) error {
	subject := "syncstate.probe." + rand.Text()
	heard := make(chan struct{}, 1)
	unsubscribe, err := m.config.Bus.Subscribe(subject, func([]byte) { signal(heard) }, func(error) {})
	if err != nil {
		return fmt.Errorf("syncstate: subscribe: %w", err)
	}
	defer unsubscribe()
	// The probe repeats, because the bus may be between two connections.
	const probes = 10
	for range probes {
		if err := m.config.Store.Probe(ctx, subject); err != nil {
			return fmt.Errorf("syncstate: probe the bus: %w", err)
		}
		select {
		case <-heard:
			return nil
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrDeafBus, ctx.Err())
		case <-time.After(m.config.Timeout / probes):
		}
	}
	return fmt.Errorf("%w: no probe arrived in %v; do both use the same database and schema?", ErrDeafBus, m.config.Timeout)
}

func (m *Map[V]) receive(delta Delta) {
	if delta.Version != DeltaVersion {
		m.missed(fmt.Errorf("a delta has version %d, and this release reads version %d", delta.Version, DeltaVersion))
		return
	}
	if _, ignored := m.store.(unstamped); ignored {
		delta = Delta{Revision: delta.Revision, Changes: delta.Changes}
	}
	u := update[V]{
		previous: Position{delta.Revision - int64(len(delta.Changes)), delta.Previous, delta.Server},
		at:       Position{delta.Revision, delta.Stamp, delta.Server},
		bytes:    updateOverhead,
	}
	for i, change := range delta.Changes {
		if key, ours := strings.CutPrefix(change.Key, m.prefix); ours {
			at := Position{u.previous.Revision + int64(i) + 1, delta.Stamp, delta.Server}
			u.edits = append(u.edits, edit[V]{key, m.entryFor(key, change.Value), at})
			u.bytes += len(change.Key) + len(change.Value)
		}
	}
	m.mutate(func(c *cache[V]) {
		m.stats.Deltas++
		c.receive(u)
	})
}

// entryFor spares decoding a value that the cache has already, as it has the map's own writes.
func (m *Map[V]) entryFor(key string, data json.RawMessage) entry[V] {
	m.mu.RLock()
	cached := m.cache.entries[key]
	m.mu.RUnlock()
	if cached.sum == sumOf(data) {
		return cached
	}
	return m.decodeOrDrop(key, data)
}

func (m *Map[V]) missed(cause error) {
	m.report("deltas may have been lost", cause)
	m.mutate(func(c *cache[V]) { c.suspect(cause) })
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
