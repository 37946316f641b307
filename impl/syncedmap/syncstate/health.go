package syncstate

import (
	"errors"
	"fmt"
	"time"
)

// Errors of [Map.Health].
var (
	ErrStale       = errors.New("syncstate: the cache may be stale")
	ErrHookStalled = errors.New("syncstate: a call of OnApply has outlasted Config.Timeout")
)

// A watchedBus can say whether a subject's messages are arriving. pgbus.Bus does.
type watchedBus interface {
	SubjectErr(subject string) error
}

// Health returns nil while the map is current: it is
// running, its deltas arrive, and it knows of nothing that it missed. Otherwise
// it returns [ErrNotRunning], or [ErrStale] with the cause. A current map whose
// OnApply is stuck gives [ErrHookStalled]. Health does not query the store.
func (m *Map[V]) Health() error {
	// The bus is asked first, since news of a loss passes from it to the cache.
	var cause error
	if bus, watched := m.config.Bus.(watchedBus); watched && m.running() {
		cause = bus.SubjectErr(Subject(m.config.Store.Family()))
	}
	m.mu.RLock()
	phase := m.phase
	cause = errors.Join(cause, m.cache.err())
	m.mu.RUnlock()
	switch {
	case phase != running:
		return ErrNotRunning
	case cause != nil:
		return fmt.Errorf("%w: %w", ErrStale, cause)
	case m.notifier.callTime() > m.config.Timeout:
		return ErrHookStalled
	}
	return nil
}

// Stats describes a map. Its counters start at zero, and never fall.
type Stats struct {
	Keys        int
	Revision    int64     // as [Map.Revision]
	LastHydrate time.Time // when the last one succeeded

	Writes        uint64 // commits by Set, Delete, Update and Create
	WriteErrors   uint64 // writes that the store refused or did not answer
	Conflicts     uint64 // times that Update had to call its function again
	Deltas        uint64 // received from the bus
	Hydrates      uint64 // that succeeded
	HydrateErrors uint64
	Rewinds       uint64 // hydrates that found the store behind the cache

	Backlog      int    // events that wait for OnApply
	BacklogBytes int    // their size, as Config.BacklogBytes counts it
	MergedEvents uint64 // never told, since the backlog was full and their key changed again
	HookPanics   uint64
}

// Stats returns the map's current figures.
func (m *Map[V]) Stats() Stats {
	m.mu.RLock()
	stats := m.stats
	stats.Keys = len(m.cache.entries)
	stats.Revision = m.cache.at.Revision
	m.mu.RUnlock()

	n := &m.notifier
	n.mu.Lock()
	defer n.mu.Unlock()
	stats.Backlog = n.backlog.len()
	stats.BacklogBytes = n.backlog.bytes
	stats.MergedEvents = n.backlog.merged
	stats.HookPanics = n.panics
	return stats
}

// count adds one to a counter in m.stats.
func (m *Map[V]) count(counter *uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*counter++
}
