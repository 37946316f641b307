package syncstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/retry"
)

// Errors of a map's life cycle.
var (
	ErrBusWithoutStore = errors.New("syncstate: Config.Bus is set but Config.Store is nil, so a lost delta could never be recovered")
	ErrDeafBus         = errors.New("syncstate: Config.Bus does not hear the deltas of Config.Store")
	ErrStarted         = errors.New("syncstate: the map was already started")
	ErrNotRunning      = errors.New("syncstate: the map is not started, or is closed")
)

// Config describes a map. The zero value is a map in one process's memory.
type Config[V any] struct {
	// Store holds the truth. Nil keeps the map in memory only.
	Store Store
	// Bus brings the store's deltas. Nil means standalone.
	Bus Broadcaster
	// Tenant makes this a child map, which sees and changes only that tenant's
	// keys. The parent, with no tenant, sees them all as [TenantKey].
	Tenant string
	// OnApply is told of each change to the cache, whatever its source, one at
	// a time and in order. It may call any method but Close, and must be quick.
	OnApply func(Event[V])
	// Reconcile is the period of a precautionary hydrate. The default is ten
	// minutes, and a negative period turns it off.
	Reconcile time.Duration
	// Timeout bounds Start's check of the bus, and how long a hydrate may go
	// without progress. The default is 30 seconds.
	Timeout time.Duration
	// Logger hears of background failures. The default is [slog.Default].
	Logger *slog.Logger
}

type phase int

const (
	idle phase = iota
	starting
	running
	closed
)

// A Map is one replica's view of a family. It is safe for concurrent use.
// Values travel as JSON. Readers share the cached values, so must not change
// what those point to.
type Map[V any] struct {
	config Config[V]
	prefix string // of the tenant's keys in the store

	life    context.Context // ends at Close
	end     context.CancelFunc
	workers sync.WaitGroup
	wake    chan struct{} // tells the hydrator to look for work

	mu        sync.RWMutex
	phase     phase
	cache     cache[V]
	suspect   bool // a delta may have been lost since the last hydrate began
	notifying bool // some goroutine is calling OnApply
}

// New returns a map that is empty until Start.
func New[V any](config Config[V]) *Map[V] {
	config.Reconcile = cmp.Or(config.Reconcile, 10*time.Minute)
	config.Timeout = cmp.Or(config.Timeout, 30*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	m := &Map[V]{config: config, wake: make(chan struct{}, 1)}
	if config.Tenant != "" {
		m.prefix = TenantKey(config.Tenant, "")
	}
	m.cache = cache[V]{entries: map[string]entry[V]{}, ahead: map[string]int64{}, recording: config.OnApply != nil}
	m.life, m.end = context.WithCancel(context.Background())
	return m
}

// Start loads the cache and keeps it current until Close. The context bounds
// only the call. After an error, Start may be called again.
func (m *Map[V]) Start(ctx context.Context) error {
	if isNilPointer(m.config.Bus) || isNilPointer(m.config.Store) {
		return errors.New("syncstate: Config.Bus or Config.Store holds a nil pointer; to go without one, leave it unset")
	}
	if m.config.Bus != nil && m.config.Store == nil {
		return ErrBusWithoutStore
	}
	if m.config.Timeout < 0 {
		return errors.New("syncstate: Config.Timeout must not be negative")
	}
	if err := checkTenant(m.config.Tenant); err != nil {
		return fmt.Errorf("syncstate: %w", err)
	}
	if err := m.beginStart(); err != nil {
		return err
	}
	defer m.workers.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.life, cancel)()

	if m.config.Store != nil {
		if err := m.connect(ctx); err != nil {
			m.endStart(idle)
			return err
		}
	}
	if !m.endStart(running) {
		return ErrNotRunning
	}
	return nil
}

func isNilPointer(field any) bool {
	value := reflect.ValueOf(field)
	return value.Kind() == reflect.Pointer && value.IsNil()
}

func (m *Map[V]) beginStart() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase == closed {
		return ErrNotRunning
	}
	if m.phase != idle {
		return ErrStarted
	}
	m.phase = starting
	m.workers.Add(1)
	return nil
}

// endStart moves to the next phase, unless the map was closed meanwhile.
func (m *Map[V]) endStart(next phase) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase == closed {
		return false
	}
	m.phase = next
	return true
}

func (m *Map[V]) connect(ctx context.Context) error {
	// Subscribing comes first, so that each change is in the snapshot or heard.
	unsubscribe, err := m.subscribe(ctx)
	if err != nil {
		return err
	}
	if err := m.hydrate(ctx); err != nil {
		unsubscribe()
		return err
	}
	m.workers.Go(func() {
		defer unsubscribe()
		m.hydrateOnDemand()
	})
	if m.config.Reconcile > 0 {
		m.workers.Go(func() { retry.Every(m.life, m.config.Reconcile, m.Refresh) })
	}
	return nil
}

// Close stops the map's background work, and waits for that and for OnApply. The
// cache stays readable. The store and the bus stay open for other maps.
func (m *Map[V]) Close() {
	m.mu.Lock()
	m.phase = closed
	m.mu.Unlock()
	m.end()
	m.workers.Wait()
}

// mutate changes the cache under the lock, and then reports the changes.
func (m *Map[V]) mutate(change func(*cache[V])) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase == closed {
		return
	}
	change(&m.cache)
	if m.notifying {
		return // the goroutine that is notifying will find the new events
	}
	for len(m.cache.events) > 0 && m.phase != closed {
		m.notify()
	}
}

// notify passes the pending events to OnApply, releasing the lock meanwhile.
func (m *Map[V]) notify() {
	events := m.cache.events
	m.cache.events, m.notifying = nil, true
	m.workers.Add(1)
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		m.notifying = false
		m.workers.Done()
	}()
	for _, event := range events {
		m.config.OnApply(event)
	}
}

func (m *Map[V]) report(message string, err error) {
	m.config.Logger.Warn("syncstate: "+message, "family", m.config.Store.Family(), "error", err)
}
