package distributed

import (
	"context"
	"errors"
	"log/slog"
	"sync"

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
	shared *syncstate.Map[V]
}

func (a *adopter[V]) wire(ctx context.Context, bus syncstate.Broadcaster, store syncstate.Store) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shared != nil {
		return ErrAlreadyInUse
	}
	config := syncstate.Config[V]{Bus: bus, Store: store, Logger: a.Logger}
	shared := syncstate.New(config)
	if err := shared.Start(ctx); err != nil {
		return err
	}
	a.config, a.shared = config, shared
	return nil
}

func (a *adopter[V]) values() *syncstate.Map[V] {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shared == nil {
		a.shared = syncstate.New(a.config)
		_ = a.shared.Start(context.Background()) // a new map in memory always starts
	}
	return a.shared
}

// Health returns nil while the service's map is current.
func (a *adopter[V]) Health() error {
	if shared := a.inUse(); shared != nil {
		return shared.Health()
	}
	return nil
}

// Stats returns the figures of the service's map.
func (a *adopter[V]) Stats() syncstate.Stats {
	if shared := a.inUse(); shared != nil {
		return shared.Stats()
	}
	return syncstate.Stats{}
}

// inUse returns the map, or nil. Unlike values, it leaves the service free to be wired.
func (a *adopter[V]) inUse() *syncstate.Map[V] {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.shared
}

// Close stops the service's map.
func (a *adopter[V]) Close() { a.values().Close() }
