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
	m.mu.Lock()
	m.suspect = true
	m.mu.Unlock()
	signal(m.wake)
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
	return m.phase != closed && (m.suspect || m.cache.behind())
}

// hydrate reloads the cache. If it fails, the cache keeps what it had.
func (m *Map[V]) hydrate(ctx context.Context) error {
	m.mu.Lock()
	m.suspect = false
	committed := m.cache.seen
	m.mu.Unlock()

	rows, revision, err := m.load(ctx)
	if err != nil {
		return fmt.Errorf("syncstate: hydrate %q: %w", m.config.Store.Family(), err)
	}
	// A store that lacks what it had committed before the snapshot began was
	// restored from a backup. Its new deltas have looked stale, so load again.
	rewound := revision < committed
	m.mutate(func(c *cache[V]) {
		if rewound {
			c.forgetRevisions()
		}
		c.install(rows, revision)
		m.phase = running // already, so that OnApply can use the map on Start's events
	})
	if rewound {
		m.missed(fmt.Errorf("the store went back from revision %d to %d", committed, revision))
	}
	return nil
}

func (m *Map[V]) load(ctx context.Context) (map[string]entry[V], int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(m.config.Timeout, func() { cancel(errStalled) })
	defer stall.Stop()

	// The map is made once its size is known: growing a large one costs more
	// for each row than growing a small one, as it rehashes keys that are cold.
	const chunkRows = 256
	var chunks [][]edit[V]
	count := 0
	revision, err := m.config.Store.Scan(ctx, m.prefix, func(key string, data json.RawMessage) {
		stall.Reset(m.config.Timeout)
		if count%chunkRows == 0 {
			chunks = append(chunks, make([]edit[V], 0, min(count, chunkRows)))
		}
		key, chunk := strings.TrimPrefix(key, m.prefix), &chunks[count/chunkRows]
		*chunk = append(*chunk, edit[V]{key: key, entry: m.decodeOrDrop(key, data)})
		count++
	})
	if err != nil {
		return nil, 0, errors.Join(err, context.Cause(ctx))
	}
	rows := make(map[string]entry[V], count)
	for _, chunk := range chunks {
		for _, row := range chunk {
			store(rows, row.key, row.entry)
		}
	}
	return rows, revision, nil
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
