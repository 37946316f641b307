package distributed

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// ErrAlreadyInUse refuses wiring that would abandon what a service already holds.
var ErrAlreadyInUse = errors.New("distributed: a service must be wired once, before its first use")

// An adopter owns a map, which is in memory unless it is wired before its first use.
type adopter[V any] struct {
	// Logger hears of background failures. Set it before wiring.
	Logger *slog.Logger

	mu     sync.Mutex
	config syncstate.Config[V]
	shared atomic.Pointer[syncstate.Map[V]] // set under mu, which wiring holds for a whole hydrate
}

func (a *adopter[V]) wire(ctx context.Context, bus syncstate.Broadcaster, store syncstate.Store) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shared.Load() != nil {
		return ErrAlreadyInUse
	}
	config := syncstate.Config[V]{Bus: bus, Store: store, Logger: a.Logger}
	shared := syncstate.New(config)
	if err := shared.Start(ctx); err != nil {
		return err
	}
	a.config = config
	a.shared.Store(shared)
	return nil
}

func (a *adopter[V]) values() *syncstate.Map[V] {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shared.Load() == nil {
		inMemory := syncstate.New(a.config)
		_ = inMemory.Start(context.Background()) // a new map in memory always starts
		a.shared.Store(inMemory)
	}
	return a.shared.Load()
}

// Health returns nil while the service's map is current.
func (a *adopter[V]) Health() error {
	if shared := a.shared.Load(); shared != nil {
		return shared.Health()
	}
	return nil
}

// Stats returns the figures of the service's map.
func (a *adopter[V]) Stats() syncstate.Stats {
	if shared := a.shared.Load(); shared != nil {
		return shared.Stats()
	}
	return syncstate.Stats{}
}

// Close stops the service's map.
func (a *adopter[V]) Close() { a.values().Close() }
