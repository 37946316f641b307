package syncstate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/retry"
)

var errStalled = errors.New("the store made no progress within Config.Timeout")

// Refresh asks for a hydrate in the background, and does not wait for it.
func (m *Map[V]) Refresh() {
	m.mutate(func(c *cache[V]) { c.wanted = true })
}

// hydrateOnDemand runs every hydrate after the first, so that none overlap.
func (m *Map[V]) hydrateOnDemand() {
	attempt := func() error { return m.hydrate(m.life) }
	report := func(err error) { m.report("the cache may be stale", err) }
	for {
		for m.needsHydrate() {
			if retry.Forever(m.life, attempt, report) != nil {
				return
			}
		}
		select {
		case <-m.wake:
		case <-m.life.Done():
			return
		}
	}
}

func (m *Map[V]) needsHydrate() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.phase != closed && m.cache.needsHydrate()
}

// hydrate reloads the cache. If it fails, the cache keeps what it had.
func (m *Map[V]) hydrate(ctx context.Context) error {
	m.mutate((*cache[V]).beginHydrate)
	loaded, err := m.load(ctx)
	if err != nil {
		m.mutate(func(c *cache[V]) {
			m.stats.HydrateErrors++
			c.repairing = err
		})
		return fmt.Errorf("syncstate: hydrate %q: %w", m.store.Family(), err)
	}
	m.install(loaded)
	return nil
}

// A snapshot is what a hydrate loaded.
type snapshot[V any] struct {
	at     Position
	chunks [][]row[V]
	count  int
}

type row[V any] struct {
	key   string
	entry entry[V]
}

// add collects rows in chunks, so that the map can be made once its size is
// known: growing a large one rehashes keys that are cold.
func (s *snapshot[V]) add(r row[V]) {
	const chunkRows = 256
	if s.count%chunkRows == 0 {
		s.chunks = append(s.chunks, make([]row[V], 0, min(s.count, chunkRows)))
	}
	last := &s.chunks[len(s.chunks)-1]
	*last = append(*last, r)
	s.count++
}

func (s *snapshot[V]) all(yield func(string, entry[V]) bool) {
	for _, chunk := range s.chunks {
		for _, r := range chunk {
			if !yield(r.key, r.entry) {
				return
			}
		}
	}
}

func (m *Map[V]) load(ctx context.Context) (*snapshot[V], error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(m.config.Timeout, func() { cancel(errStalled) })
	defer stall.Stop()

	var loaded snapshot[V]
	at, err := m.store.Load(ctx, m.prefix, func(key string, data json.RawMessage) {
		stall.Reset(m.config.Timeout)
		key = strings.TrimPrefix(key, m.prefix)
		loaded.add(row[V]{key, m.decodeOrDrop(key, data)})
	})
	if err != nil {
		return nil, errors.Join(err, context.Cause(ctx))
	}
	loaded.at = at
	return &loaded, nil
}

// install holds the lock only to swap the entries. All work that grows with
// their number comes before or after, so that Get is not kept waiting.
func (m *Map[V]) install(loaded *snapshot[V]) {
	rows := make(map[string]entry[V], loaded.count)
	for key, e := range loaded.all {
		store(rows, key, e)
	}
	var done installation[V]
	m.mutate(func(c *cache[V]) {
		m.notifier.beginReload()
		done = c.install(rows, loaded.at)
		m.phase = running // already, so that OnApply can use the map on Start's events
		m.stats.Hydrates++
		m.stats.LastHydrate = time.Now()
	})
	if done.rewind != nil {
		m.count(&m.stats.Rewinds)
		m.report("the cache follows the store back in time", done.rewind)
	}
	if m.config.OnApply != nil && done.replaced != nil {
		m.tellDifferences(loaded, done)
	}
	m.notifier.endReload()
}

// tellDifferences uses up the former entries, which nothing else refers to.
func (m *Map[V]) tellDifferences(loaded *snapshot[V], done installation[V]) {
	tell := func(key string, before, after entry[V]) {
		if before.sum != after.sum && !done.kept[key] {
			m.notifier.addReloaded(change[V]{key, after, before.present()})
		}
	}
	for key, after := range loaded.all {
		tell(key, done.replaced[key], after)
		delete(done.replaced, key)
	}
	for key, before := range done.replaced {
		tell(key, before, entry[V]{})
	}
}

// decodeOrDrop treats an undecodable value as missing, so that the other keys
// go on and no replica keeps serving the value that it replaced.
func (m *Map[V]) decodeOrDrop(key string, data json.RawMessage) entry[V] {
	e, err := decode[V](key, data)
	if err != nil {
		m.report("a key is left out of the cache", err)
	}
	return e
}
